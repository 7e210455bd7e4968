"""SSSOM: a term list's links as mappings. Only an exact name makes a `skos:exactMatch`."""

import csv
import hashlib
import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from typing import Any, TextIO
from urllib.parse import quote, unquote

from ligate.errors import InputError
from ligate.formats.columns import Layout
from ligate.grids import as_text, guarded
from ligate.records import PREDICTED, Document, Mention

NO_TERM = "sssom:NoTermFound"

Row = dict[str, Any]

_MAP = re.compile(r"^# *curie_map: *\n(?=(# +)?)", re.MULTILINE)
_HEADER = (
    "subject_id subject_label predicate_id object_id object_label mapping_justification confidence"
).split()
_OWN, _BARE = "term", "id"  # the prefixes of ids that have none
_CURIE = re.compile(r"([A-Za-z_][\w.-]*):\S+", re.ASCII)


def without_prefix(spelling: str) -> str:
    prefix, _, rest = spelling.partition(":")
    return unquote(rest) if prefix in (_OWN, _BARE) else spelling


def ids_of(rows: Iterable[Row]) -> tuple[str, ...]:
    """The concepts that a term's mappings say it stands for."""
    linking = (row for row in rows if _is_link(row) and row.get("object_id") not in ("", NO_TERM))
    return tuple(without_prefix(as_text(row.get("object_id")).strip()) for row in linking)


def _is_link(row: Row) -> bool:
    is_denied = as_text(row.get("predicate_modifier")).strip().lower() == "not"
    return not is_denied and not re.search("broad|narrow", as_text(row.get("predicate_id")))


class SssomWriter:
    """The rows wait in a file, because the prefixes that they use are declared above them."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self._rows = tempfile.TemporaryFile("w+", encoding="utf-8", newline="")  # noqa: SIM115
        self._writer = csv.writer(self._rows, delimiter="\t", lineterminator="\n")
        self._header: list[str] = []
        self._comments = ""
        self._prefixes: set[str] = set()
        self._digest = hashlib.sha256()

    def write(self, document: Document) -> None:
        layout = document.origin
        is_sssom = isinstance(layout, Layout) and "justification" in layout.columns
        if not self._header:
            self._header = [*dict.fromkeys([*_HEADER, *(layout.header if is_sssom else ())])]
            self._comments = layout.comments if is_sssom else ""
        for mention in document.mentions or ():
            if mention.read(document.text).strip() != document.text.strip():
                cause = "SSSOM maps whole terms, and this is a text with mentions in it"
                raise InputError(cause, "Give a column of terms, or write CSV.", document.where)
            rows = [*mention.origin] if is_sssom else []
            if mention.status == PREDICTED or ids_of(rows) != tuple(mention.ids) or not rows:
                rows = [*self._mappings(document, mention), *(r for r in rows if not _is_link(r))]
            for row in rows:
                self._writer.writerow(guarded(as_text(row.get(name))) for name in self._header)
                self._digest.update(repr(row).encode())

    def _mappings(self, document: Document, mention: Mention) -> Iterator[Row]:
        names = as_text(mention.extra.get("name")).split(" + ", len(mention.ids) - 1)
        ids = [self._curie(each, _BARE) for each in mention.ids] or [NO_TERM]
        is_rated = mention.ids and mention.status == PREDICTED
        for concept_id, name in zip(ids, [*names, *[""] * len(ids)], strict=False):
            cells: list[Any] = [self._curie(document.id, _OWN), " ".join(document.text.split())]
            cells += [_predicate(mention), concept_id, name, _justification(mention)]
            cells.append(mention.extra.get("confidence") if is_rated else "")
            yield dict(zip(_HEADER, cells, strict=True))

    def _curie(self, name: str, prefix: str) -> str:
        found = _CURIE.fullmatch(name)
        self._prefixes.add(found[1] if found else prefix)
        return name if found else f"{prefix}:{quote(name, safe='')}"

    def close(self) -> None:
        own = f"https://w3id.org/sssom/mappings/{self._digest.hexdigest()[:32]}"
        above = self._comments or (
            f"#curie_map:\n#mapping_set_id: {own}\n#mapping_tool: Ligate\n"
            "#license: https://w3id.org/sssom/license/unspecified\n"
        )
        if not (start := _MAP.search(above)):
            above = f"#curie_map:\n{above}"
        indent = (start and start[1]) or "#  "
        new = "".join(
            f'{indent}{prefix}: "{_base(prefix, own)}"\n'
            for prefix in sorted(self._prefixes)
            if f" {prefix}:" not in above
        )
        self._stream.write(_MAP.sub(lambda line: line[0] + new, above, count=1))
        self._stream.write("\t".join(self._header or _HEADER) + "\n")
        with self._rows:
            self._rows.seek(0)
            shutil.copyfileobj(self._rows, self._stream)


def _base(prefix: str, own: str) -> str:
    is_local = prefix in (_OWN, _BARE)
    return f"{own}/{prefix}/" if is_local else f"https://bioregistry.io/{prefix.lower()}:"


def _is_exact(mention: Mention) -> bool:
    evidence = mention.extra.get("evidence")
    return isinstance(evidence, dict) and [evidence.get("exact")] == [*mention.ids]


def _predicate(mention: Mention) -> str:
    if len(mention.ids) > 1:
        return "skos:relatedMatch"
    return "skos:exactMatch" if _is_exact(mention) else "skos:closeMatch"


def _justification(mention: Mention) -> str:
    if mention.status != PREDICTED:
        return "semapv:ManualMappingCuration"
    return "semapv:LexicalMatching" if _is_exact(mention) else "semapv:CompositeMatching"
