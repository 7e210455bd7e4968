"""A user's own term list, as a table or as JSONL. scispaCy's files and SPACCC's are such lists."""

import datetime
import logging
import re
from collections.abc import Iterator
from typing import Any

from ligate.grids import as_text, check_row, read_grid
from ligate.ids import curie, is_ruined
from ligate.kb.sources.entries import Entry, Obsolete, listed
from ligate.kb.sources.semantics import groups_of
from ligate.records import Alias, Concept, Scope
from ligate.tables import find_columns
from ligate.textfile import TextFile

logger = logging.getLogger(__name__)

# Each field's headers, without case or punctuation. An earlier spelling wins over a later one.
_HEADERS = {
    "id": "id conceptid termid curie cui code identifier",
    "name": "name preferredname canonicalname preferredterm preferredlabel conceptname label term",
    "exact": "synonyms synonym aliases alias exactsynonyms",
    "narrow": "narrowsynonyms",
    "broad": "broadsynonyms",
    "related": "relatedsynonyms",
    "alt_ids": "altids altid alternativeids",
    "definition": "definition description",
    "types": "types type semantictypes semantictype semantictag",
    "groups": "groups group semanticgroup",
    "parents": "parents parent parentids parentid",
    "species": "species taxid taxon",
    "replaced_by": "replacedby",
    "is_main": "mainterm",
}
_BARE = [(re.compile(r"C\d{7}"), "UMLS"), (re.compile(r"[CD]\d{6}(?:\d{3})?"), "MESH")]
_SCOPES: tuple[Scope, ...] = ("exact", "narrow", "broad", "related")


def read_term_lines(file: TextFile) -> Iterator[Entry]:
    for number, record in file.json_lines():
        row = {field: record[key] for field, key in find_columns(record, _HEADERS).items()}
        if "canonical_name" in record and isinstance(row.get("id"), str):  # scispaCy's ids are bare
            row["id"] = next(
                (f"{p}:{row['id']}" for form, p in _BARE if form.fullmatch(row["id"])), row["id"]
            )
        yield from _entries(file, number, row)


def read_term_table(file: TextFile, sheet: str | None) -> Iterator[Entry]:
    grid = read_grid(file, lambda h: {"id", "name"} <= find_columns(h, _HEADERS).keys(), sheet)
    if grid is None:
        raise file.error(
            1,
            "this is no vocabulary that Ligate knows",
            "Give OBO, MeSH XML, CTD's TSV, gene_info, or a table with id and name columns.",
        )
    header = grid.header
    columns = {field: header.index(name) for field, name in find_columns(header, _HEADERS).items()}
    if unused := [name for n, name in enumerate(header) if name and n not in columns.values()]:
        logger.warning("%s: these columns are not used: %s.", file.name, ", ".join(unused))
    for number, cells in grid.rows:
        check_row(file, (number, cells), header)
        if isinstance(date := cells[columns["name"]], datetime.date):
            cause = f"a spreadsheet has turned this name into the date {as_text(date)}"
            raise file.error(number, cause, "Format the column as text, and type it again.")
        row = {field: as_text(cells[n]) for field, n in columns.items()}
        if "is_main" in row and row["id"].strip().isdigit():
            row["id"] = f"SNOMEDCT:{row['id'].strip()}"
        yield from _entries(file, number, row)


def _entries(file: TextFile, number: int, row: dict[str, Any]) -> Iterator[Entry]:
    def one(field: str, value: object) -> str:
        if value is not None and type(value) not in (str, int):
            raise file.error(number, f"the {field} value is not text", "Give it as a string.")
        return "" if value is None else str(value).strip()

    def several(field: str) -> tuple[str, ...]:
        value = row.get(field)
        if isinstance(value, list):
            return tuple(text for each in value if (text := one(field, each)))
        return listed(one(field, value))

    term, name = curie(one("id", row.get("id"))), one("name", row.get("name"))
    if is_ruined(term):
        cause = f"a spreadsheet has ruined the id {term}, by rounding it as a number"
        raise file.error(number, cause, "Format the column as text, and enter the ids again.")
    if term and (replacements := several("replaced_by")):
        yield from (Obsolete(term, curie(replacement)) for replacement in replacements)
        return
    if not term or not name:
        cause = f"this term has no {'name' if term else 'id'}"
        raise file.error(number, cause, "Give every term an id and a name.")
    aliases = [Alias(text, scope) for scope in _SCOPES for text in several(scope)]
    is_main = one("is_main", row.get("is_main")).lower() not in ("0", "false")
    yield Concept(
        id=term,
        name=name if is_main else "",
        aliases=tuple(aliases if is_main else [Alias(name), *aliases]),
        alt_ids=tuple(map(curie, several("alt_ids"))),
        definition=one("definition", row.get("definition")),
        types=several("types"),
        groups=groups_of(several("groups") or several("types")),
        parents=tuple(map(curie, several("parents"))),
        species=one("species", row.get("species")).removeprefix("NCBITaxon:"),
    )
