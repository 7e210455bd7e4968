"""What a table holds, told from its header: mentions, notes or bare terms."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from ligate.errors import InputError
from ligate.formats.reading import Reading
from ligate.tables import find_columns

MENTIONS, NOTES, TERMS, BIGBIO = "mentions", "notes", "terms", "bigbio"

_GOLD = "ids goldids goldid gold conceptids conceptid cuis cui"
_LINK = {
    "type": "type entitytype semantictype semanticgroup",
    "name": "conceptname",
    **{key: key for key in ("status", "reviewed", "confidence", "calibrated", "negated")},
    "alternatives": "alternatives",
}
# Each field's headers, without case or punctuation. An earlier spelling wins over a later one.
_HEADERS = {
    MENTIONS: {
        **_LINK,
        "document": "document documentid docid doc filename file pmid noteid",
        "start": "start startspan spanini off0 begin startoffset startchar",
        "end": "end endspan spanend off1 endoffset endchar",
        "parts": "parts",
        "mention": "mention span text term",
        "type": f"{_LINK['type']} label group",
        "ids": f"{_GOLD} goldcode code codes",
        "context": "context",
    },
    NOTES: {
        "document": "id noteid documentid docid document pmid reportid",
        "text": "text notetext note notes documenttext reporttext report abstract content body",
    },
    TERMS: {
        **_LINK,
        "document": "id termid subjectid localid code",
        "term": "term terms subjectlabel mention mentions phrase verbatim name label",
        "ids": f"{_GOLD} objectid",
        "justification": "mappingjustification",
    },
}
# In a table that Ligate did not write, these are the user's own, and mean something else.
_OURS = ("name", "status", "confidence", "calibrated", "negated", "alternatives", "context")


class Layout(NamedTuple):
    """`columns` has the header of each field that the table has.

    `schema` is a Parquet file's, and `comments` are the lines above an SSSOM file's header.
    """

    kind: str
    columns: dict[str, str]
    header: Sequence[str] = ()
    schema: Any = None
    comments: str = ""


def layouts(header: Sequence[str], reading: Reading) -> list[Layout]:
    """The kinds of table that a header may belong to."""
    if {"passages", "entities"} <= set(header):
        return [Layout(BIGBIO, {})]
    found = {kind: find_columns(header, spellings) for kind, spellings in _HEADERS.items()}
    for columns in found.values():
        if "status" not in columns or columns.get("ids", "").lower() != "ids":
            for field in _OURS:
                columns.pop(field, None)
        if reading.id_column:
            columns.pop("document", None)
            columns |= _named(header, "document", reading.id_column)
    if reading.text_column or reading.term_column:
        kind, field = (NOTES, "text") if reading.text_column else (TERMS, "term")
        named = _named(header, field, reading.text_column or reading.term_column or "")
        rest = {f: name for f, name in found[kind].items() if name not in named.values()}
        return [Layout(kind, rest | named, header)] if named else []
    if {"document", "start", "end"} <= found[MENTIONS].keys():
        is_timed = (
            not found[MENTIONS].keys() & {"ids", "type", "context"} and "text" in found[NOTES]
        )
        if not is_timed or reading.texts:  # notes may have a start and an end too
            return [Layout(MENTIONS, found[MENTIONS], header)]
    kinds = [kind for kind, field in ((NOTES, "text"), (TERMS, "term")) if field in found[kind]]
    if "name" in found[TERMS] and TERMS in kinds:
        kinds = [TERMS]
    return [Layout(kind, found[kind], header) for kind in kinds]


def _named(header: Sequence[str], field: str, name: str) -> dict[str, str]:
    alike = [each for each in header if each.casefold() == name.strip().casefold()]
    return {field: name if name in alike else alike[0]} if alike else {}


def layout_of(header: Sequence[str], reading: Reading, where: str) -> Layout:
    layout, *others = layouts(header, reading)
    if others:
        text, term = layout.columns["text"], others[0].columns["term"]
        cause = f"the column {text!r} may hold texts to search, and {term!r} terms to look up"
        raise InputError(cause, "Choose with --text-column or --term-column.", where)
    if reading.id_column and "document" not in layout.columns:
        remedy = f"Its columns are {', '.join(header)}."
        raise InputError(f"there is no column {reading.id_column!r}", remedy, where)
    return layout
