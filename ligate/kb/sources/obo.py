"""OBO ontologies. The libraries for it drop obsolete terms or reject files in common use."""

import re
from collections import defaultdict
from collections.abc import Iterator

from ligate.ids import curie, group_code
from ligate.kb.sources.entries import Entry, Obsolete
from ligate.records import Alias, Concept, Scope
from ligate.textfile import TextFile

Stanza = defaultdict[str, list[str]]

_SCOPES: dict[str, Scope] = {"EXACT": "exact", "NARROW": "narrow", "BROAD": "broad"}
_SYNONYM_TAGS = ("synonym", "exact_synonym", "narrow_synonym", "broad_synonym", "related_synonym")
_QUOTED = re.compile(r'"((?:[^"\\]|\\.)*)"\s*(\w*)')
# A value may end in a comment after " !", or in qualifiers such as {source="PMID:1"}.
_TRAILER = re.compile(r'\s!(?:\s.*)?$|\s\{[\w:/.#-]+=".*\}.*$')


def read_obo(file: TextFile) -> Iterator[Entry]:
    namespace = ""
    for number, kind, stanza in _stanzas(file):
        if not kind:
            namespace = _first(stanza, "default-namespace")
        elif kind == "[Term]":
            if not _first(stanza, "id"):
                raise file.error(number, "this term has no id", "Add an id: line.")
            yield from _entries(stanza, namespace)


def _stanzas(file: TextFile) -> Iterator[tuple[int, str, Stanza]]:
    start, kind, stanza = 1, "", Stanza(list)
    for number, line in file.lines():
        line = line.strip()
        if line.startswith("["):
            yield start, kind, stanza
            start, kind, stanza = number, line, Stanza(list)
        elif line and not line.startswith("!"):
            tag, colon, value = line.partition(":")
            if not colon:
                raise file.error(number, "this line has no tag", "Write it as tag: value.")
            if tag in (*_SYNONYM_TAGS, "def") and not _QUOTED.match(value.strip()):
                raise file.error(number, f"this {tag} is not quoted", "Put it in double quotes.")
            stanza[tag].append(value.strip())
    yield start, kind, stanza


def _entries(stanza: Stanza, namespace: str) -> Iterator[Entry]:
    term, alt_ids = _ids(stanza, "id")[0], _ids(stanza, "alt_id")
    if _first(stanza, "is_obsolete") == "true":
        for replacement in _ids(stanza, "replaced_by"):
            yield from (Obsolete(old, replacement) for old in (term, *alt_ids))
    elif name := _first(stanza, "name"):  # a term without one only stands for an import
        namespace = _first(stanza, "namespace") or namespace
        yield Concept(
            id=term,
            name=name,
            aliases=tuple(_aliases(stanza)),
            alt_ids=alt_ids,
            definition=next((text for text, _ in _quoted(stanza, "def")), ""),
            groups=(group_code(namespace),) if namespace else (),
            parents=_ids(stanza, "is_a"),
        )


def _aliases(stanza: Stanza) -> Iterator[Alias]:
    for tag in _SYNONYM_TAGS:
        for text, word in _quoted(stanza, tag):
            scope = word if tag == "synonym" else tag.removesuffix("_synonym")
            yield Alias(text, _SCOPES.get(scope.upper(), "related"))


def _unescape(text: str) -> str:
    return re.sub(r"\\(.)", lambda escape: " " if escape[1] in "ntW" else escape[1], text).strip()


def _quoted(stanza: Stanza, tag: str) -> list[tuple[str, str]]:
    return [(_unescape(m[1]), m[2]) for value in stanza[tag] if (m := _QUOTED.match(value))]


def _first(stanza: Stanza, tag: str) -> str:
    return _unescape(_TRAILER.sub("", stanza[tag][0])) if stanza[tag] else ""


def _ids(stanza: Stanza, tag: str) -> tuple[str, ...]:
    return tuple(curie(_unescape(value.split()[0])) for value in stanza[tag] if value)
