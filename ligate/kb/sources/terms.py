"""A user's own term list, as CSV, TSV or JSONL."""

import csv
import logging
from collections.abc import Iterator
from itertools import islice
from typing import Any

from ligate.ids import curie, group_code
from ligate.kb.sources.entries import Entry, Obsolete, listed
from ligate.records import Alias, Concept, Scope
from ligate.tables import find_columns, tsv_rows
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
    "types": "types type semantictypes semantictype",
    "groups": "groups group semanticgroup",
    "parents": "parents parent parentids parentid",
    "species": "species taxid taxon",
    "replaced_by": "replacedby",
}
_SCOPES: tuple[Scope, ...] = ("exact", "narrow", "broad", "related")


def read_term_lines(file: TextFile) -> Iterator[Entry]:
    for number, record in file.json_lines():
        yield from _entries(
            file, number, {f: record[h] for f, h in find_columns(record, _HEADERS).items()}
        )


def read_term_table(file: TextFile) -> Iterator[Entry]:
    header_line, delimiter = _find_header(file)
    rows = _rows(file, header_line, delimiter)
    _, header = next(rows)
    columns = {field: header.index(name) for field, name in find_columns(header, _HEADERS).items()}
    if unused := [name for n, name in enumerate(header) if name and n not in columns.values()]:
        logger.warning("%s: these columns are not used: %s.", file.name, ", ".join(unused))
    for number, cells in rows:
        if "".join(cells[len(header) :]).strip():
            cause = f"this row has {len(cells)} cells, but the header has {len(header)}"
            raise file.error(number, cause, f"Put quotes around a cell that holds {delimiter!r}.")
        if "".join(cells).strip() and cells != header:
            row = {field: cells[n] for field, n in columns.items() if n < len(cells)}
            yield from _entries(file, number, row)


def _find_header(file: TextFile) -> tuple[int, str]:
    for number, line in enumerate(file.head.split("\n"), 1):
        for delimiter in "\t,;":
            if {"id", "name"} <= find_columns(line.split(delimiter), _HEADERS).keys():
                return number, delimiter
    raise file.error(
        1,
        "this is no vocabulary that Ligate knows",
        "Give OBO, CTD's TSV, gene_info, id||name lines, or a table with id and name columns.",
    )


def _rows(file: TextFile, first: int, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    if delimiter == "\t":
        yield from tsv_rows(file, first)
        return
    lines = islice(file.raw_lines(), first - 1, None)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    number = first
    try:
        for cells in reader:
            yield number, cells
            number = first + reader.line_num
    except csv.Error as error:
        cause = f"this row is not valid CSV ({error})"
        raise file.error(number, cause, "Check its quote marks.") from None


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
    if term and (replacements := several("replaced_by")):
        yield from (Obsolete(term, curie(replacement)) for replacement in replacements)
        return
    if not term or not name:
        cause = f"this term has no {'name' if term else 'id'}"
        raise file.error(number, cause, "Give every term an id and a name.")
    yield Concept(
        id=term,
        name=name,
        aliases=tuple(Alias(text, scope) for scope in _SCOPES for text in several(scope)),
        alt_ids=tuple(map(curie, several("alt_ids"))),
        definition=one("definition", row.get("definition")),
        types=several("types"),
        groups=tuple(map(group_code, several("groups") or several("types"))),
        parents=tuple(map(curie, several("parents"))),
        species=one("species", row.get("species")).removeprefix("NCBITaxon:"),
    )
