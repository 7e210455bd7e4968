"""Tables to review in a spreadsheet: a row for each mention, as CSV, TSV, Excel or Parquet."""

import csv
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Protocol, TextIO

from ligate.errors import InputError, LigateError
from ligate.formats.answers import NOTED
from ligate.formats.columns import TERMS, Layout
from ligate.formats.excerpts import excerpt
from ligate.formats.rows import GIVEN
from ligate.grids import as_text, guarded
from ligate.records import APPROVALS, PREDICTED, REVIEWED, Document, Mention

_LINK = ("type", "ids", "concept_name", "status", *NOTED, "alternatives")
_OF_MENTIONS = ("document", "start", "end", "mention", *_LINK, "context", "parts")
_OF_TERMS = ("id", "term", *_LINK)
_ALTERNATIVES = 4
_WIDTHS = {"mention": 28, "term": 36, "ids": 20, "concept_name": 36, "alternatives": 48}
_WIDTHS |= {"context": 120}
_EXCEL_ROWS, _EXCEL_CELL = 1_048_576, 32_767
_ROW_GROUP = 10_000


class Sheet(Protocol):
    def begin(self, header: Sequence[str], schema: Any) -> None: ...
    def add(self, row: Sequence[Any]) -> None: ...
    def close(self) -> None: ...


class TableWriter:
    """The first document sets the columns: Ligate's own, and then those of its table."""

    def __init__(self, sheet: Sheet) -> None:
        self._sheet = sheet
        self._header: list[str] = []

    def write(self, document: Document) -> None:
        rows = [*_rows(document)]
        if not self._header:
            layout = document.origin if isinstance(document.origin, Layout) else None
            self._header = [*dict.fromkeys([*rows[0], *_other_columns(layout, rows[0])])]
            self._sheet.begin(self._header, layout and layout.schema)
        for row in rows:
            if new := [name for name in row if name not in self._header]:
                cause = f"the column {new[0]!r} is not among those of the first input"
                raise InputError(cause, "Link the two apart, or write JSONL.", document.where)
            self._sheet.add([row.get(name) for name in self._header])

    def close(self) -> None:
        if not self._header:
            self._sheet.begin(_OF_MENTIONS, None)
        self._sheet.close()


def _other_columns(layout: Layout | None, row: dict[str, Any]) -> list[str]:
    """The first row need not show all the columns of its table."""
    header = enumerate(layout.header if layout else (), 1)
    used = layout.columns.values() if layout else ()
    names = (name or f"column {n}" for n, name in header if name not in used)
    return [name for name in names if f"{name} (input)" not in row]


def _rows(document: Document) -> Iterator[dict[str, Any]]:
    layout = document.origin if isinstance(document.origin, Layout) else None
    is_term = layout is not None and layout.kind == TERMS
    mentions: Sequence[Mention | None] = document.mentions or ()
    for mention in mentions or [None]:
        row: dict[str, Any] = dict.fromkeys(_OF_TERMS if is_term else _OF_MENTIONS)
        row |= {"id": document.id, "term": document.text} if is_term else {"document": document.id}
        if mention:
            row |= _link(mention) | ({} if is_term else _place(mention, document.text))
        others = dict(document.extra) if layout else {}
        if layout and mention and isinstance(mention.origin, list):
            others |= {name: mention.extra[name] for name in mention.origin}
        taken = {re.sub(r"[\W_]", "", name) for name in (*row, "reviewed")}
        yield row | {
            f"{name} (input)" if re.sub(r"[\W_]", "", name.lower()) in taken else name: cell
            for name, cell in others.items()
        }


def _place(mention: Mention, text: str) -> dict[str, Any]:
    return {
        "start": mention.start,
        "end": mention.end,
        "mention": mention.read(text),
        "context": excerpt(text, mention),
        "parts": ";".join(f"{start}-{end}" for start, end in mention.parts) or None,
    }


def _link(mention: Mention) -> dict[str, Any]:
    extra = mention.extra
    listed = extra["candidates"] if isinstance(extra.get("candidates"), list) else ()
    rivals = [c for c in listed if isinstance(c, dict) and c.get("id") not in mention.ids]
    alternatives = "; ".join(f"{c.get('id')} {c.get('name')}" for c in rivals[:_ALTERNATIVES])
    kinds = {"confidence": float, "calibrated": bool, "negated": bool}
    return {
        "type": mention.type,
        "ids": "|".join(mention.ids),
        "concept_name": as_text(extra.get("name")),
        "status": _status(mention),
        **{key: extra[key] for key, kind in kinds.items() if isinstance(extra.get(key), kind)},
        "alternatives": alternatives or as_text(extra.get("alternatives")),
    }


def _status(mention: Mention) -> str:
    if mention.status in APPROVALS:
        return REVIEWED
    return PREDICTED if mention.status == PREDICTED else GIVEN


class CsvSheet:
    def __init__(self, stream: TextIO, delimiter: str) -> None:
        self._stream, self._writer = stream, csv.writer(stream, delimiter=delimiter)

    def begin(self, header: Sequence[str], schema: Any) -> None:
        if self._writer.dialect.delimiter == "," and self._stream.seekable():
            self._stream.write("\ufeff")  # without which Excel takes it for Windows-1252
        self.add(header)

    def add(self, row: Sequence[Any]) -> None:
        self._writer.writerow([guarded(as_text(cell).replace("\0", " ")) for cell in row])

    def close(self) -> None:
        pass


class ExcelSheet:
    def __init__(self, path: Path) -> None:
        import openpyxl

        self._path, self._book = path, openpyxl.Workbook(write_only=True)
        self._sheet, self._count = self._book.create_sheet("Links"), 0

    def begin(self, header: Sequence[str], schema: Any) -> None:
        from openpyxl.utils import get_column_letter
        from openpyxl.worksheet.datavalidation import DataValidation

        letters = {name: get_column_letter(n) for n, name in enumerate(header, 1)}
        for name, letter in letters.items():
            self._sheet.column_dimensions[letter].width = _WIDTHS.get(name, 13)
        self._sheet.freeze_panes = "A2"
        self._sheet.auto_filter.ref = f"A1:{letters[header[-1]]}1"
        choice = DataValidation(type="list", formula1=f'"{REVIEWED},{PREDICTED},{GIVEN}"')
        choice.add(f"{letters['status']}2:{letters['status']}{_EXCEL_ROWS}")
        self._sheet.data_validations.append(choice)
        self.add(header)

    def add(self, row: Sequence[Any]) -> None:
        if self._count == _EXCEL_ROWS:
            raise LigateError("Excel holds no more rows", "Write CSV or Parquet.")
        self._count += 1
        self._sheet.append([*map(self._cell, row)])

    def _cell(self, value: Any) -> Any:
        from openpyxl.cell import WriteOnlyCell

        is_number = isinstance(value, int | float) and abs(value) < 1e15
        if (
            value is None
            or is_number
            or (hasattr(value, "year") and not getattr(value, "tzinfo", 0))
        ):
            return value
        text = re.sub("_(?=x00[015][0-9A-F]_)", "_x005F_", as_text(value))
        text = re.sub(r"[\x00-\x08\x0b-\x1f]", lambda char: f"_x{ord(char[0]):04X}_", text)
        if len(text) > _EXCEL_CELL:
            raise LigateError(f"a cell has more than {_EXCEL_CELL:,} characters", "Write CSV.")
        cell = WriteOnlyCell(self._sheet, re.sub("[\ufffe\uffff]", " ", text))
        cell.data_type, cell.number_format = "s", "@"  # so an id that is typed over stays text too
        return cell

    def close(self) -> None:
        self._book.save(self._path)


class ParquetSheet:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._rows: list[Sequence[Any]] = []

    def begin(self, header: Sequence[str], schema: Any) -> None:
        import pyarrow as pa
        from pyarrow import parquet

        kinds = {f"{field.name} (input)": field.type for field in schema or ()}
        kinds |= {field.name: field.type for field in schema or ()}
        own = _OF_MENTIONS if "start" in header[:2] else _OF_TERMS
        kinds |= dict.fromkeys(own, pa.string())
        numbers = {"start": pa.int64(), "end": pa.int64(), "confidence": pa.float64()}
        numbers |= dict.fromkeys(("calibrated", "negated"), pa.bool_())
        kinds |= {name: kind for name, kind in numbers.items() if name in own}
        self._schema = pa.schema([(name, kinds.get(name, pa.string())) for name in header])
        self._writer = parquet.ParquetWriter(self._path, self._schema)

    def add(self, row: Sequence[Any]) -> None:
        self._rows.append(row)
        if len(self._rows) == _ROW_GROUP:
            self._flush()

    def _flush(self) -> None:
        import pyarrow as pa

        columns = [
            [None if c is None else as_text(c) for c in cells] if field.type == "string" else cells
            for field, cells in zip(self._schema, zip(*self._rows, strict=True), strict=True)
        ]
        self._rows = []
        try:
            self._writer.write_table(pa.table(columns, schema=self._schema))
        except (pa.ArrowInvalid, pa.ArrowTypeError) as error:
            cause = f"a column's values differ in kind between the inputs ({error})"
            raise InputError(cause, "Link them apart, or write CSV.") from None

    def close(self) -> None:
        with self._writer:
            if self._rows:
                self._flush()
