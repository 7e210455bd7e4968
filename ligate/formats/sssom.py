"""SSSOM: a term list's links as mappings. Only an exact name makes a `skos:exactMatch`."""

import csv
import hashlib
import re
import shutil
import tempfile
from typing import TextIO
from urllib.parse import quote

from ligate.errors import InputError
from ligate.formats.rows import NO_TERM
from ligate.grids import as_text, guarded
from ligate.records import PREDICTED, Document, Mention

_HEADER = (
    "subject_id subject_label predicate_id object_id object_label mapping_justification confidence"
).split()
_OWN, _BARE = "term", "id"  # the prefixes of ids that have none
_CURIE = re.compile(r"([A-Za-z_][\w.-]*):\S+", re.ASCII)


class SssomWriter:
    """The rows wait in a file, because the prefixes that they use are declared above them."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self._rows = tempfile.TemporaryFile("w+", encoding="utf-8", newline="")  # noqa: SIM115
        self._writer = csv.writer(self._rows, delimiter="\t", lineterminator="\n")
        self._writer.writerow(_HEADER)
        self._prefixes = {_OWN}
        self._digest = hashlib.sha256()

    def write(self, document: Document) -> None:
        for mention in document.mentions or ():
            if mention.read(document.text).strip() != document.text.strip():
                cause = "SSSOM maps whole terms, and this is a text with mentions in it"
                raise InputError(cause, "Give a column of terms, or write CSV.", document.where)
            names = as_text(mention.extra.get("name")).split(" + ", len(mention.ids) - 1)
            ids = [self._curie(each, _BARE) for each in mention.ids] or [NO_TERM]
            for concept_id, name in zip(ids, [*names, *[""] * len(ids)], strict=False):
                row = [self._curie(document.id, _OWN), " ".join(document.text.split())]
                row += [_predicate(mention), concept_id, name, _justification(mention)]
                is_rated = mention.ids and mention.status == PREDICTED
                row.append(as_text(mention.extra.get("confidence")) if is_rated else "")
                self._writer.writerow(map(guarded, row))
                self._digest.update(repr(row).encode())

    def _curie(self, name: str, prefix: str) -> str:
        found = _CURIE.fullmatch(name)
        self._prefixes.add(found[1] if found else prefix)
        return name if found else f"{prefix}:{quote(name, safe='')}"

    def close(self) -> None:
        own = f"https://w3id.org/sssom/mappings/{self._digest.hexdigest()[:32]}"
        self._stream.write("#curie_map:\n")
        for prefix in sorted(self._prefixes):
            is_local = prefix in (_OWN, _BARE)
            base = f"{own}/{prefix}/" if is_local else f"https://bioregistry.io/{prefix.lower()}:"
            self._stream.write(f'#  {prefix}: "{base}"\n')
        self._stream.write(f"#mapping_set_id: {own}\n#mapping_tool: Ligate\n")
        self._stream.write("#license: https://w3id.org/sssom/license/unspecified\n")
        with self._rows:
            self._rows.seek(0)
            shutil.copyfileobj(self._rows, self._stream)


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
