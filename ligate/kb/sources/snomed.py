"""SNOMED CT's RF2 snapshots: the folder of a release, or of an edition with its extensions."""

import re
from collections.abc import Iterator
from pathlib import Path

from ligate.errors import InputError
from ligate.kb.sources.entries import Entry, Obsolete, published_rows
from ligate.kb.sources.selection import Selection
from ligate.kb.sources.semantics import groups_of
from ligate.kb.sources.spool import Gathered, Spooled, gathered
from ligate.records import Alias, Concept
from ligate.textfile import open_text

CONCEPTS = "sct2_Concept_*Snapshot*"

_FULL_NAME, _DEFINITION = "900000000000003001", "900000000000550004"
_PREFERRED, _US_ENGLISH = "900000000000548007", "900000000000509007"
_IS_A = "116680003"
_SAME_AS, _REPLACED_BY = "900000000000527005", "900000000000526001"
_TAG = re.compile(r"(.+) \(([^()]+)\)")


def read_snomed(folder: Path, selection: Selection) -> Iterator[Entry]:
    wanted = {kind.casefold() for kind in selection.semantic_types}
    for code, found in gathered(_rows(folder)):
        # An extension may change a concept of the release below it. The latest row holds.
        if not found["concept"] or max(found["concept"])[1] != "1":
            yield from (Obsolete(_id(code), _id(new)) for (new,) in found["successor"])
        elif concept := _concept(code, found, [each.lower() for each in selection.languages]):
            labels = {each.casefold() for each in concept.types + concept.groups}
            yield from [concept] if not wanted or wanted & labels else []


def _id(code: str) -> str:
    return f"SNOMEDCT:{code}"


def _concept(code: str, found: Gathered, languages: list[str]) -> Concept | None:
    def precedence(row: list[str]) -> tuple[object, ...]:
        kind, language, _, preference = row
        order = languages.index(language) if language in languages else len(languages)
        return order, kind == _FULL_NAME, preference, language != "en"

    names, definitions, tags = list[str](), list[str](), []
    for kind, language, term, _ in sorted(found["description"], key=precedence):
        tagged = _TAG.fullmatch(term) if kind == _FULL_NAME else None
        if tagged:
            tags.append((language != "en", tagged[2]))
        if not languages or language in languages:
            (definitions if kind == _DEFINITION else names).append(tagged[1] if tagged else term)
    if not names:
        return None
    types = tuple(tag for _, tag in sorted(tags)[:1])
    return Concept(
        _id(code),
        names[0],
        tuple(map(Alias, dict.fromkeys(names[1:]))),
        definition=next(iter(definitions), ""),
        types=types,
        groups=groups_of(types),
        parents=tuple(dict.fromkeys(_id(parent) for (parent,) in found["parent"])),
    )


def _rows(folder: Path) -> Iterator[Spooled]:
    for row in _table(folder, CONCEPTS, "effectiveTime", every=True):
        yield row["id"], "concept", [row["effectiveTime"], row["active"]]
    for _, found in gathered(_descriptions(folder)):
        for _, active, concept_id, *description in sorted(found["description"])[-1:]:
            dialects = [dialect for (dialect,) in found["preferred"]]
            preference = "0" if _US_ENGLISH in dialects else "1" if dialects else "2"
            if active == "1":
                yield concept_id, "description", [*description, preference]
    for row in _table(
        folder, "sct2_Relationship_*Snapshot*", "sourceId", "destinationId", "typeId"
    ):
        if row["typeId"] == _IS_A:
            yield row["sourceId"], "parent", [row["destinationId"]]
    columns = "refsetId", "referencedComponentId", "targetComponentId"
    for row in _table(folder, "der2_cRefset_Association*Snapshot*", *columns):
        if row["refsetId"] in (_SAME_AS, _REPLACED_BY):
            yield row["referencedComponentId"], "successor", [row["targetComponentId"]]


def _descriptions(folder: Path) -> Iterator[Spooled]:
    if not any(folder.rglob("sct2_Description_*Snapshot*")):
        cause = "this release has no sct2_Description_Snapshot file"
        raise InputError(cause, "Give the whole folder of the release.", str(folder))
    columns = "effectiveTime", "active", "conceptId", "typeId", "languageCode", "term"
    for pattern in ("sct2_Description_*Snapshot*", "sct2_TextDefinition_*Snapshot*"):
        for row in _table(folder, pattern, *columns, every=True):
            yield row["id"], "description", [row[name].replace("\x1f", " ") for name in columns]
    columns_of_sets = "refsetId", "referencedComponentId", "acceptabilityId"
    for row in _table(folder, "der2_cRefset_Language*Snapshot*", *columns_of_sets):
        if row["acceptabilityId"] == _PREFERRED:
            yield row["referencedComponentId"], "preferred", [row["refsetId"]]


def _table(
    folder: Path, pattern: str, *columns: str, every: bool = False
) -> Iterator[dict[str, str]]:
    """The active rows, or `every` row, of the files that match."""
    for path in sorted(folder.rglob(pattern)):
        with open_text(path) as file:
            if not file.head.startswith("id\t"):
                raise file.error(1, "this is not an RF2 file", "Unpack the release again.")
            rows = published_rows(file, "id", "active", *columns)
            yield from (row for _, row in rows if every or row["active"] == "1")
