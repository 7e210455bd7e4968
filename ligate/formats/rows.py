"""Documents from tables: a row for each note, for each bare term, or for each mention."""

import datetime
import logging
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import groupby
from pathlib import Path
from typing import Any

from ligate.errors import InputError
from ligate.formats import bigbio, sssom
from ligate.formats.answers import NOTED, from_notes
from ligate.formats.columns import BIGBIO, MENTIONS, NOTES, TERMS, Layout, layout_of, layouts
from ligate.formats.excerpts import pieced
from ligate.formats.offsets import placed
from ligate.formats.reading import Read, Reading, Rejected, attempt
from ligate.grids import Row, as_text, check_row, first_column, read_grid, text_header
from ligate.ids import is_ruined, split_ids
from ligate.records import APPROVALS, PREDICTED, REVIEWED, Document, Mention
from ligate.textfile import TextFile, read_text

logger = logging.getLogger(__name__)

#: In a table, the status of a mention that has none: it is as the input gave it.
GIVEN = "given"

_NO = {PREDICTED, "", "no", "n", "false", "0"}
_OFFSET = re.compile(r"\s*([0-9]{1,3}(?:[,.'\s][0-9]{3})+|[0-9]{1,12})(?:[.,]0{1,2})?\s*")
_TAKEN = {"status", "name", "candidates", "evidence", "text", "type", "ids", *NOTED}
_PARTS = re.compile(r"([0-9]{1,12})-([0-9]{1,12})")


def is_table(file: TextFile, reading: Reading) -> bool:
    """Without a suffix or an option, only a clear header on the first line makes a table."""
    if file.container or file.has_suffix(".csv", ".tsv", ".tab"):
        return True
    if reading.text_column or reading.term_column or re.match("# *curie_map:", file.head):
        return True
    found = text_header(file, lambda h: any("document" in k.columns for k in layouts(h, reading)))
    return bool(found and found[0] == 1)


def read_table(file: TextFile, reading: Reading) -> Iterator[Read]:
    if reading.term_column == "1":
        terms = _Table(file, Layout(TERMS, {"term": "term"}, ["term"]), reading)
        yield from terms.documents((n, [term]) for n, term in first_column(file, reading.sheet))
        return
    grid = read_grid(file, lambda header: bool(layouts(header, reading)), reading.sheet)
    if grid is None:
        wanted = reading.text_column or reading.term_column
        cause = f"there is no column {wanted!r}" if wanted else "no column is named text or term"
        remedy = "Name one with --text-column or --term-column; --term-column 1 needs no header."
        raise file.error(1, cause, remedy)
    layout = layout_of(grid.header, reading, file.name)
    comments = "".join(re.findall(r"^#.*\n", file.head, re.MULTILINE))
    layout = layout._replace(schema=grid.schema, comments=comments)
    if layout.kind == BIGBIO:
        for number, cells in grid.rows:
            record = dict(zip(grid.header, cells, strict=False))
            yield attempt(record, bigbio.document, record, file.at(number))
    else:
        yield from _Table(file, layout, reading).documents(grid.rows)


class _Table:
    def __init__(self, file: TextFile, layout: Layout, reading: Reading) -> None:
        self._file, self._layout, self._texts = file, layout, reading.texts
        self._at = {field: layout.header.index(name) for field, name in layout.columns.items()}
        self._ruined: list[str] = []

    def documents(self, rows: Iterator[Row]) -> Iterator[Read]:
        if self._layout.kind == MENTIONS:
            yield from self._of_mentions(rows)
        elif "justification" in self._at:  # SSSOM has a row for each of a term's ids
            for _, same in groupby(rows, lambda row: self._cells(row, "document", "term")):
                own = [*same]
                yield attempt(own, self._mappings, own)
        else:
            read = self._note if self._layout.kind == NOTES else self._term
            yield from (attempt(row[1], read, [row]) for row in rows)
        if self._ruined:
            logger.warning(
                "%d id(s) were ruined by a spreadsheet, which rounded them as numbers. The first "
                "is %s. Type them again in a column that is formatted as text.",
                len(self._ruined),
                self._ruined[0],
            )

    def _cell(self, row: Row, field: str) -> str:
        return as_text(row[1][self._at[field]]) if field in self._at else ""

    def _cells(self, row: Row, *fields: str) -> list[str]:
        return [self._cell(row, field).strip() for field in fields]

    def _others(self, row: Row) -> dict[str, Any]:
        """The cells that Ligate has no use for."""
        check_row(self._file, row, self._layout.header)
        used = self._at.values()
        cells = enumerate(zip(self._layout.header, row[1], strict=True))
        return {
            name or f"column {at + 1}": cell
            for at, (name, cell) in cells
            if at not in used and (name or cell not in (None, ""))
        }

    def _document(self, row: Row, text: str, mentions: Sequence[Mention] | None) -> Document:
        name, extra = self._cell(row, "document").strip() or str(row[0]), self._others(row)
        extra = {(f"{k} (input)" if k in ("id", "text") else k): v for k, v in extra.items()}
        where = self._file.at(row[0])
        return Document(text, mentions, name, extra, source=where, origin=self._layout)

    def _note(self, rows: list[Row]) -> Document:
        return self._document(rows[0], self._cell(rows[0], "text"), None)

    def _term(self, rows: list[Row]) -> Document:
        row, term = rows[0], self._cell(rows[0], "term").strip()
        if isinstance(row[1][self._at["term"]], datetime.date):
            cause = f"a spreadsheet has turned this term into the date {term}"
            raise self._file.error(row[0], cause, "Format the column as text, and type it again.")
        return self._document(row, term, [self._mention(row, 0, len(term), term)] if term else [])

    def _mappings(self, rows: list[Row]) -> Document:
        document = self._term(rows)
        records = tuple(dict(zip(self._layout.header, c, strict=False)) for _, c in rows)
        ids = sssom.ids_of(records)
        # A term that is only said to be unlike a concept, or broader, has not been linked yet.
        is_open = not ids and any(r.get("object_id") != sssom.NO_TERM for r in records)
        mentions = [
            replace(mention, ids=ids, status=None if is_open else mention.status, origin=records)
            for mention in document.mentions or ()
        ]
        return replace(document, id=sssom.without_prefix(document.id), mentions=mentions)

    def _mention(self, row: Row, start: int, end: int, text: str) -> Mention:
        ids = split_ids(self._cell(row, "ids"))
        self._ruined += [f"{i} in {self._file.at(row[0])}" for i in ids if is_ruined(i)]
        extra = from_notes(dict(zip(NOTED, self._cells(row, *NOTED), strict=True)))["extra"]
        extra |= {key: cell for key in ("name", "alternatives") if (cell := self._cell(row, key))}
        kind = self._cell(row, "type").strip() or None
        return Mention(start, end, text, kind, ids, self._status(row), extra)

    def _status(self, row: Row) -> str | None:
        if "justification" in self._at:
            return REVIEWED if "Manual" in self._cell(row, "justification") else PREDICTED
        marks = [
            self._cell(row, f).strip().lower() for f in ("status", "reviewed") if f in self._at
        ]
        named = zip(self._layout.header, row[1], strict=False)
        if not marks and any(n.lower() == "status" and c == PREDICTED for n, c in named):
            return PREDICTED  # whatever the other columns are called
        if unknown := set(marks) - APPROVALS - _NO - {GIVEN}:
            cause = f"{unknown.pop()!r:.40} does not say whether this row was reviewed"
            raise self._file.error(row[0], cause, f"Write {REVIEWED} or {PREDICTED}.")
        if APPROVALS & set(marks):
            return REVIEWED
        return PREDICTED if marks and GIVEN not in marks else None

    def _of_mentions(self, rows: Iterator[Row]) -> Iterator[Read]:
        """A curator may have sorted the rows, so the whole table is read first."""
        by_document: dict[str, list[Row]] = {}
        for row in rows:
            by_document.setdefault(self._cell(row, "document").strip(), []).append(row)
        for name, own in by_document.items():
            try:
                yield from [*self._assembled(name, own)]
            except InputError as error:
                yield Rejected(error, [cells for _, cells in own])

    def _assembled(self, name: str, rows: list[Row]) -> Iterator[Document]:
        marked = [(row, self._span(row)) for row in rows if any(self._cells(row, "start", "end"))]
        where, file = self._file.at(rows[0][0]), self._text_file(name)
        if file:
            text = read_text(file)
            mentions = placed(text, [(mention, self._file.at(row[0])) for row, mention in marked])
            yield Document(text, mentions, name, source=where, origin=self._layout)
            return
        if "context" not in self._at or self._texts:
            remedy = "Give the folder of the texts with --texts."
            raise InputError(f"the text of {name!r:.80} was not found", remedy, where)
        patchworks = pieced([(m, self._cell(r, "context"), self._file.at(r[0])) for r, m in marked])
        extra = {} if marked else self._others(rows[0])
        for each in patchworks:
            yield Document(each.text, each.mentions, name, extra, source=where, origin=self._layout)

    def _span(self, row: Row) -> Mention:
        offsets = [_OFFSET.fullmatch(cell) for cell in self._cells(row, "start", "end")]
        if not all(offsets):
            cause = "the offsets are not whole numbers"
            raise self._file.error(row[0], cause, "Count characters from 0.")
        start, end = (int(re.sub(r"\D", "", offset[1])) for offset in offsets if offset)
        text = self._cell(row, "mention")
        if len(text) > end - start and text[0] == text[-1] == '"':  # it was quoted twice
            text = text[1:-1].replace('""', '"')
        mention = self._mention(row, start, end, text)
        parts = tuple((int(a), int(b)) for a, b in _PARTS.findall(self._cell(row, "parts")))
        others = {(f"{k} (input)" if k in _TAKEN else k): v for k, v in self._others(row).items()}
        return replace(mention, parts=parts, extra=others | dict(mention.extra), origin=[*others])

    def _text_file(self, name: str) -> Path | None:
        """Look where the user says, or else beside the table and in the folders beside it."""
        if "context" in self._at and not self._texts:
            return None
        is_below = not Path(name).anchor and ".." not in Path(name).parts
        stems = [name, Path(name).name] if is_below else [Path(name).name]
        names = (stem + suffix for stem in dict.fromkeys(stems) for suffix in (".txt", ""))
        files = (folder / each for each in names for folder in self._folders)
        return next((file for file in files if os.path.isfile(file)), None)

    @cached_property
    def _folders(self) -> list[Path]:
        home = Path(self._file.name).resolve().parent
        tops = [home, *(home.parent / name for name in ("txt", "text", "texts"))]
        tops = [Path(self._texts).expanduser()] if self._texts else tops
        return [path for top in tops for path in (top, *sorted(top.glob("*"))) if path.is_dir()]
