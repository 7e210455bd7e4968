"""A table with a row for each mention, or flat JSONL: gold, predictions, or both."""

import math
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

from ligate.grids import as_text, check_row, read_grid
from ligate.ids import split_ids
from ligate.tables import find_columns, tsv_rows
from ligate.textfile import TextFile

# Each field's headers, without case or punctuation. An earlier spelling wins over a later one.
_HEADERS = {
    "document": "document documentid docid doc filename pmid",
    "start": "start startspan spanini off0 begin",
    "end": "end endspan spanend off1",
    "text": "mention span text",
    "type": "type label group",
    "gold": "gold goldids goldid goldcode code",
    "ids": "ids predicted predictedcode predictedids predictedid prediction",
    "candidates": "candidates",
    "confidence": "confidence score",
}
_MISSING = ("", "none", "nan", "na", "n/a")  # as Python, pandas and R write it
_NEEDED = ("document", "start", "end")


class MentionRow(NamedTuple):
    """`gold` and `ids` are None where the table has no such column."""

    document: str
    start: int
    end: int
    text: str
    type: str | None
    gold: tuple[str, ...] | None
    ids: tuple[str, ...] | None
    candidates: tuple[str, ...]
    confidence: float | None


def has_predictions(file: TextFile) -> bool:
    """Whether a file's first line is the header of a TSV with predictions."""
    header = file.head.lstrip().partition("\n")[0].split("\t")
    is_for_review = "concept_name" in header  # which is a corpus once it has been reviewed
    return {*_NEEDED, "ids"} <= find_columns(header, _HEADERS).keys() and not is_for_review


def read_mention_grid(file: TextFile) -> list[tuple[MentionRow, dict[str, Any]]] | None:
    """The rows of a CSV, Excel or Parquet file with their status, if it has such a header."""
    grid = read_grid(file, lambda header: {*_NEEDED} <= _columns(*header).keys())
    if grid is None:
        return None
    found, start = [], _columns(*grid.header)["start"]
    for number, cells in grid.rows:
        check_row(file, (number, cells), grid.header)
        record = dict(zip(grid.header, map(as_text, cells), strict=True))
        if record[start]:  # Ligate writes a row for a document without mentions too
            found.append((mention_row(file, number, record), {"status": record.get("status")}))
    return found


def read_mention_table(file: TextFile) -> Iterator[MentionRow]:
    lines = ((number, cells) for number, cells in tsv_rows(file) if "".join(cells).strip())
    _, header = next(lines)
    for number, cells in lines:
        if any(cells[len(header) :]):
            cause = f"this row has {len(cells)} cells, but the header has {len(header)}"
            raise file.error(number, cause, "Take the stray tab out.")
        record = dict(zip(header, cells + [""] * len(header), strict=False))
        if record.get("start") or "concept_name" not in record:
            yield mention_row(file, number, record)


@lru_cache(maxsize=64)
def _columns(*headers: str) -> dict[str, str]:
    return find_columns(headers, _HEADERS)


def mention_row(file: TextFile, number: int, record: dict[str, Any]) -> MentionRow:
    row = {field: record[name] for field, name in _columns(*record).items()}
    if missing := [field for field in _NEEDED if field not in row]:
        remedy = "Give tab-separated columns, or JSON keys, named document, start, end and ids."
        raise file.error(number, f"there is no {' or '.join(missing)} column", remedy)

    def ids(field: str) -> tuple[str, ...]:
        values = row[field] if isinstance(row.get(field), list) else [row.get(field)]
        texts = (value.get("id") if isinstance(value, dict) else value for value in values)
        return tuple(
            dict.fromkeys(i for text in texts if text is not None for i in split_ids(str(text)))
        )

    try:
        start, end = (int(str(row[name]).removesuffix(".0")) for name in ("start", "end"))
        stated = str(row.get("confidence")).strip().lower()
        confidence = None if stated in _MISSING else float(stated)
        if confidence is not None and not math.isfinite(confidence):
            raise ValueError
    except (ValueError, TypeError):
        cause = "the offsets or the confidence are not numbers"
        raise file.error(number, cause, "Write them as 12 and 0.9.") from None
    return MentionRow(
        str(row["document"]).strip(),
        start,
        end,
        str(row.get("text") or ""),
        str(row.get("type") or "") or None,
        ids("gold") if "gold" in row else None,
        ids("ids") if "ids" in row else None,
        ids("candidates"),
        confidence,
    )
