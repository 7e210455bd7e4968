"""What the readers of users' tables share: headers in many spellings, and quoted cells."""

import re
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice

from ligate.textfile import TextFile

_QUOTED = re.compile(r'"((?:[^"]|"")*+)"')


def find_columns(headers: Iterable[str], spellings: Mapping[str, str]) -> dict[str, str]:
    """Map each field to its header. Spellings are between spaces, and an earlier one wins."""
    plain = {_plain(header): header for header in headers}
    return {
        field: plain[spelling]
        for field, listed in spellings.items()
        for spelling in reversed(listed.split())
        if spelling in plain
    }


def _plain(header: str) -> str:
    return re.sub(r"[\W_]", "", header).lower()


def tsv_rows(
    file: TextFile, first: int = 1, *, checked: bool = True
) -> Iterator[tuple[int, list[str]]]:
    """Yield each row from line `first` on, with the number of the line that it starts on.

    Most TSV is never quoted and may hold a lone quote mark, which the csv module would misread.
    Spreadsheets do quote cells, and only those may hold tabs and line breaks.
    """
    lines = islice(file.lines(checked=checked), first - 1, None)
    for number, line in lines:
        pieces, cells = deque(line.split("\t")), []
        while pieces:
            cell = pieces.popleft()
            if cell.startswith('"') and cell.count('"') % 2:
                cell = _rest_of_cell(cell, pieces, lines)
                if not _QUOTED.fullmatch(cell):
                    raise file.error(
                        number, "a quoted cell is never closed", "Check its quote marks."
                    )
            cells.append(_unquote(cell))
        yield number, cells


def _rest_of_cell(start: str, pieces: deque[str], lines: Iterator[tuple[int, str]]) -> str:
    parts = [start]
    while len(parts) == 1 or parts[-1].count('"') % 2 == 0:
        separator = "\t" if pieces else "\n"
        if not pieces and (following := next(lines, None)):
            pieces.extend(following[1].split("\t"))
        if not pieces:
            break
        parts.append(separator + pieces.popleft())
    return "".join(parts)


def _unquote(cell: str) -> str:
    quoted = _QUOTED.fullmatch(cell)
    return quoted[1].replace('""', '"') if quoted else cell
