"""Users' tables as rows of cells, from CSV, TSV, Excel or Parquet, with their header found."""

import csv
import datetime
import re
import warnings
import zipfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import chain, islice
from typing import Any, NamedTuple

from ligate import limits
from ligate.errors import InputError
from ligate.tables import tsv_rows
from ligate.textfile import TextFile

Row = tuple[int, list[Any]]
#: Tells a header from a title above it.
Recogniser = Callable[[Sequence[str]], bool]

_DELIMITERS = "\t,;|"
_TITLE_ROWS, _BELOW_TITLE = 60, 3
_EXACT_DIGITS = 10**15  # a spreadsheet keeps no more
# An apostrophe keeps a spreadsheet from reading these as a formula, or rounding them as a number.
_NEEDS_GUARD = re.compile(r"'*(?:[=+\-@\t\r]|(?:\d{12,}|0\d+)$)")


class Grid(NamedTuple):
    """`rows` has the numbered rows below the header that are not blank, as wide as the header."""

    header: list[str]
    rows: Iterator[Row]
    #: A Parquet file's own.
    schema: Any = None


def guarded(cell: str) -> str:
    return f"'{cell}" if _NEEDS_GUARD.match(cell) else cell


def as_text(cell: Any) -> str:
    """A cell as it was typed. A number too long for a spreadsheet shows that it was rounded."""
    if isinstance(cell, float):
        if abs(cell) >= _EXACT_DIGITS:
            return f"{cell:.14E}"
        return "" if cell != cell else str(int(cell)) if cell.is_integer() else str(cell)
    if isinstance(cell, list):
        return "|".join(map(as_text, cell))
    if isinstance(cell, datetime.datetime) and cell.time() == datetime.time():
        return cell.date().isoformat()
    return "" if cell is None else str(cell)


def text_header(file: TextFile, is_header: Recogniser) -> tuple[int, str] | None:
    """The line of a text file's header, and its delimiter."""
    found = []
    for number, line in enumerate(file.head.split("\n")[:_TITLE_ROWS], 1):
        splits = ((line.split(delimiter), delimiter) for delimiter in _DELIMITERS)
        for cells, delimiter in sorted(splits, key=lambda pair: -len(pair[0])):
            if is_header([cell.strip().strip('"') for cell in cells]) and line[:1] != "#":
                found.append((cells, (number, delimiter if len(cells) > 1 else "")))
                break
        if found and not _may_be_title(found[-1][0]):
            return found[-1][1]
        if found and number > found[0][1][0] + _BELOW_TITLE:
            break
    return found[0][1] if found else None


def _may_be_title(cells: Sequence[Any]) -> bool:
    """A lone word such as "Terms" is the header only if no wider one follows closely."""
    return sum(not _is_blank([cell]) for cell in cells) < 2


def read_grid(file: TextFile, is_header: Recogniser, sheet: str | None = None) -> Grid | None:
    """Find the header, in the one sheet that has such a header unless one is named."""
    if file.container == "parquet":
        return _parquet(file, is_header)
    if file.container:
        return _excel(file, is_header, sheet)
    found = text_header(file, is_header)
    return found and _grid(file, _text_rows(file, *found), lambda header: True)


def first_column(file: TextFile, sheet: str | None) -> Iterator[tuple[int, str]]:
    """The cells of a list that has no header."""
    if file.container == "parquet":
        raise InputError("a Parquet file's columns have names", "Give the name.", file.name)
    if _has_columns(file.head):
        remedy = "Give it a header and name the column. If each line is one term, put it in quotes."
        raise file.error(1, "each line seems to have several cells", remedy)
    rows = _sheet_rows(file, _sheets(file, sheet)[0]) if file.container else _text_rows(file, 1, "")
    return ((number, as_text(cells[0])) for number, cells in rows if not _is_blank(cells[:1]))


def _has_columns(text: str) -> bool:
    """A comma that is followed by a space is taken to be a term's own."""
    lines = [re.sub(r'"[^"]*"|, ', "", line) for line in text.split("\n")[:_TITLE_ROWS] if line]
    counts = ({line.count(delimiter) for line in lines} for delimiter in _DELIMITERS)
    return len(lines) > 1 and any(len(each) == 1 and 0 not in each for each in counts)


def _is_blank(cells: Sequence[Any]) -> bool:
    return all(cell is None or (isinstance(cell, str) and not cell.strip()) for cell in cells)


def _grid(file: TextFile, rows: Iterator[Row], is_header: Recogniser) -> Grid | None:
    for number, cells in islice(rows, _TITLE_ROWS):
        header = [as_text(cell).strip() for cell in cells]
        if any(header) and is_header(header):
            if file.container and _may_be_title(header):
                below = [*islice(rows, _BELOW_TITLE)]
                rows = chain(below, rows)
                if any(not _may_be_title(c) and is_header([*map(as_text, c)]) for _, c in below):
                    return _grid(file, rows, is_header)
            file.check(number, "".join(header))
            if twice := [name for n, name in enumerate(header) if name and name in header[:n]]:
                raise file.error(number, f"two columns are named {twice[0]!r}", "Rename one.")
            return Grid(header, _body(rows, header))
    return None


def _body(rows: Iterator[Row], header: list[str]) -> Iterator[Row]:
    """A row that is too wide keeps its further cells, for `check_row` to refuse."""
    for number, cells in rows:
        if not _is_blank(cells) and cells[: len(header)] != header:
            cut = len(header) if _is_blank(cells[len(header) :]) else None
            yield number, [*cells[:cut], *[None] * (len(header) - len(cells))]


def check_row(file: TextFile, row: Row, header: Sequence[str]) -> None:
    """Rows are checked one by one, so that a bad one can be skipped."""
    number, cells = row
    file.check(number, "".join(cell for cell in cells if isinstance(cell, str)))
    if len(cells) > len(header):
        cause = f"this row has {len(cells)} cells, but the header has {len(header)}"
        raise file.error(number, cause, "Put quotes around a cell that holds the delimiter.")


def _text_rows(file: TextFile, first: int, delimiter: str) -> Iterator[Row]:
    rows = (
        tsv_rows(file, first, checked=False)
        if delimiter == "\t"
        else _csv_rows(file, first, delimiter)
    )
    for number, cells in rows:
        yield number, [c[1:] if c[:1] == "'" and _NEEDS_GUARD.match(c) else c for c in cells]


def _csv_rows(file: TextFile, first: int, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """Without a delimiter there is one column, in which a comma is only a comma."""
    csv.field_size_limit(max(csv.field_size_limit(), limits.DOCUMENT))
    lines = islice(file.raw_lines(checked=False), first - 1, None)
    reader = csv.reader(lines, delimiter=delimiter or "\0", skipinitialspace=True, strict=True)
    number = first
    try:
        for cells in reader:
            yield number, cells
            number = first + reader.line_num
    except csv.Error as error:
        cause = f"this row is not valid CSV ({error})"
        raise file.error(number, cause, "Check its quote marks.") from None


@contextmanager
def _reading(file: TextFile, kind: str) -> Iterator[None]:
    try:
        with warnings.catch_warnings(action="ignore"):  # about styles, which play no part
            yield
    except InputError:
        raise
    except Exception as error:  # each part of such a file fails in its own way
        cause = f"this is not a whole {kind} file ({error})"
        raise InputError(cause, "Save it again, or as CSV or plain text.", file.name) from None


@contextmanager
def _workbook(file: TextFile) -> Iterator[Any]:
    import openpyxl

    with open(file.name, "rb") as stream:  # by its name, the suffix would have to be right
        with _reading(file, "Excel"):
            parts = zipfile.ZipFile(stream).infolist()
            if limits.is_bomb(sum(p.compress_size for p in parts), sum(p.file_size for p in parts)):
                raise InputError(*limits.BOMB, file.name)
            book = openpyxl.load_workbook(stream, read_only=True, data_only=True)
        with closing(book):
            yield book


def _sheets(file: TextFile, wanted: str | None) -> list[str]:
    with _workbook(file) as book:
        names = [each.title for each in book.worksheets]
    if wanted is not None and wanted not in names:
        remedy = f"Its sheets are {', '.join(names)}."
        raise InputError(f"there is no sheet named {wanted!r}", remedy, file.name)
    return names if wanted is None else [wanted]


def _sheet_rows(file: TextFile, name: str) -> Iterator[Row]:
    with _workbook(file) as book:
        book[name].reset_dimensions()  # some programs state them wrongly
        rows = enumerate(book[name].iter_rows(values_only=True), 1)
        while True:
            with _reading(file, "Excel"):
                chunk = [*islice(rows, 1000)]
            if not chunk:
                return
            yield from ((number, [*map(_excel_value, cells)]) for number, cells in chunk)


def _excel_value(cell: Any) -> Any:
    if isinstance(cell, str):
        return re.sub("_x(00[01][0-9A-F]|005F)_", lambda code: chr(int(code[1], 16)), cell)
    return float(cell) if type(cell) is int and abs(cell) >= _EXACT_DIGITS else cell


def _excel(file: TextFile, is_header: Recogniser, sheet: str | None) -> Grid | None:
    grids = {n: _grid(file, _sheet_rows(file, n), is_header) for n in _sheets(file, sheet)}
    found = {name: grid for name, grid in grids.items() if grid}
    if len(found) > 1:
        cause = f"the sheets {', '.join(found)} could each be the table"
        raise InputError(cause, "Name one with --sheet.", file.name)
    return next(iter(found.values()), None)


def _parquet(file: TextFile, is_header: Recogniser) -> Grid | None:
    from pyarrow import parquet

    with _reading(file, "Parquet"), parquet.ParquetFile(file.name) as table:
        schema = table.schema_arrow
        for group in map(table.metadata.row_group, range(table.num_row_groups)):
            packed = sum(group.column(n).total_compressed_size for n in range(group.num_columns))
            if limits.is_bomb(packed, group.total_byte_size):
                raise InputError(*limits.BOMB, file.name)

    def batches() -> Iterator[Iterator[tuple[Any, ...]]]:
        with parquet.ParquetFile(file.name) as table:
            remaining = table.iter_batches(256)
            while True:
                with _reading(file, "Parquet"):
                    batch = next(remaining, None)
                    columns = [] if batch is None else [c.to_pylist() for c in batch.columns]
                if batch is None:
                    return
                yield zip(*columns, strict=True)

    rows = enumerate(map(list, chain.from_iterable(batches())), 1)
    return (
        Grid(schema.names, _body(rows, schema.names), schema) if is_header(schema.names) else None
    )
