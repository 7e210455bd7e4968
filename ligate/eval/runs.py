"""A run: any system's answers for some mentions, with their gold where it is known."""

import logging
import os
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from ligate.errors import InputError
from ligate.formats import read_documents
from ligate.formats.predictions import (
    MentionRow,
    mention_row,
    read_mention_grid,
    read_mention_table,
)
from ligate.records import PREDICTED, Document, LinkedDocument
from ligate.textfile import StrPath, TextFile, open_text

logger = logging.getLogger(__name__)

#: A mention's document, start and end, and how often those came before.
Place = tuple[str, int, int, int]
_Found = tuple[MentionRow, dict[str, Any]]

_BIOC = re.compile(r'^\{\s*$|"(?:documents|passages|PubTator3)"\s*:\s*\[')


@dataclass(frozen=True, slots=True)
class Row:
    """One mention. `unit` numbers its document, which is what the bootstrap resamples."""

    document: str
    unit: int
    start: int
    end: int
    text: str
    type: str | None = None
    gold: tuple[str, ...] = ()
    ids: tuple[str, ...] = ()
    candidates: tuple[str, ...] = ()
    confidence: float | None = None
    evidence: Mapping[str, Any] = field(default_factory=dict)
    #: The document's whole text, or nothing where only a table is known.
    passage: str = ""


def rows_of_links(run: Iterable[LinkedDocument]) -> list[Row]:
    return [
        Row(
            linked.document.id,
            unit,
            link.start,
            link.end,
            link.text,
            link.mention.type,
            link.mention.gold,
            link.ids,
            tuple(candidate.id for candidate in link.candidates),
            link.confidence,
            link.evidence,
            linked.document.text,
        )
        for unit, linked in enumerate(run)
        for link in linked.links
    ]


def rows_of_gold(documents: Iterable[Document]) -> list[Row]:
    return [
        Row(d.id, unit, m.start, m.end, m.read(d.text), m.type, m.gold, passage=d.text)
        for unit, d in enumerate(documents)
        for m in d.mentions or ()
    ]


def of_types(rows: Iterable[Row], types: Collection[str]) -> list[Row]:
    """Keep the mentions of some types, or all where none is named."""
    wanted = {kind.casefold() for kind in types}
    return [row for row in rows if not wanted or (row.type or "").casefold() in wanted]


def read_predictions(path: StrPath) -> list[Row]:
    """Read a row for each mention, or documents in any format, whose ids are the answers."""
    found = _rows(path)
    if found is None:
        found = [*_document_rows(path)]
    if any(more.get("status") == PREDICTED for _, more in found):  # the rest passed through
        found = [pair for pair in found if pair[1].get("status") == PREDICTED]
    if all(row.ids is None and not row.candidates for row, _ in found):
        remedy = "Give each mention its predicted ids, under ids or predicted."
        raise InputError("the file holds no predictions", remedy, f"{path}:1")
    units: dict[object, int] = {}
    return [
        Row(
            row.document,
            units.setdefault(more.get("unit", row.document), len(units)),
            row.start,
            row.end,
            row.text or more.get("passage", "")[row.start : row.end],
            row.type,
            row.gold or (),
            row.candidates[:1] if row.ids is None else row.ids,
            row.candidates,
            row.confidence,
            evidence if isinstance(evidence := more.get("evidence"), dict) else {},
            more.get("passage", ""),
        )
        for row, more in found
    ]


def _rows(path: StrPath) -> list[_Found] | None:
    if os.path.isdir(path) or os.fspath(path).endswith(".ann"):
        return None
    with open_text(path) as file:
        first = file.head.lstrip().partition("\n")[0]
        if first.startswith("{"):
            return None if _BIOC.search(first) else [*_json_rows(file)]
        if file.container or file.has_suffix(".csv"):
            return read_mention_grid(file)
        return [(row, {}) for row in read_mention_table(file)] if "\t" in first else None


def _document_rows(path: StrPath) -> Iterator[_Found]:
    for unit, document in enumerate(read_documents(path)):
        for m in document.mentions or ():
            stated = m.extra.get("confidence")
            confidence = stated if isinstance(stated, float) else None
            place = document.id, m.start, m.end, m.read(document.text), m.type
            row = MentionRow(*place, None, tuple(m.ids), (), confidence)
            yield row, {"unit": unit, "passage": document.text, "status": m.status}


def _json_rows(file: TextFile) -> Iterator[_Found]:
    for number, record in file.json_lines():
        if "mentions" not in record:
            yield mention_row(file, number, record), {}
            continue
        mentions = record["mentions"] or []
        if not isinstance(mentions, list) or not all(isinstance(each, dict) for each in mentions):
            raise file.error(number, '"mentions" is not a list of objects', "Mend the line.")
        shared = {"unit": number, "passage": str(record.get("text") or "")}
        for mention in mentions:
            row = mention_row(file, number, mention | {"document": record.get("id", number)})
            yield row, mention | shared


def by_place(rows: Iterable[Row]) -> dict[Place, Row]:
    seen: Counter[tuple[str, int, int]] = Counter()
    placed = {}
    for row in rows:
        span = row.document, row.start, row.end
        placed[*span, seen[span]] = row
        seen[span] += 1
    return placed


def with_gold(gold: Sequence[Row], predictions: Sequence[Row], *, found: bool = False) -> list[Row]:
    """Give each gold mention its prediction. One that has none stays, without an answer.

    With `found`, the system found its own mentions, so spans are not expected to agree.
    """
    wanted, given = by_place(gold), by_place(predictions)
    missing, extra = wanted.keys() - given.keys(), given.keys() - wanted.keys()
    if not found and len(missing) == len(wanted):
        cause = "no prediction is for a mention of the corpus"
        remedy = (
            "Document ids and offsets must agree. If the system found the mentions, add --detect."
        )
        raise InputError(cause, remedy)
    if not found and (missing or extra):
        logger.warning(
            "%d mention(s) have no prediction and count as unanswered; %d prediction(s) are for no "
            "mention that is scored. The first is %s.",
            len(missing),
            len(extra),
            describe(min(missing or extra)),
        )
    return [
        replace(
            row, ids=p.ids, candidates=p.candidates, confidence=p.confidence, evidence=p.evidence
        )
        if (p := given.get(place))
        else row
        for place, row in wanted.items()
    ]


def describe(place: Place) -> str:
    return f"{place[1]}-{place[2]} of document {place[0]}"
