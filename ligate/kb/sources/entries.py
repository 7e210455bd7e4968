"""What the vocabulary readers yield, and the row handling that they share."""

from collections.abc import Iterator
from typing import NamedTuple

from ligate.records import Concept
from ligate.textfile import TextFile


class Obsolete(NamedTuple):
    """A retired id and an id that replaces it."""

    id: str
    replaced_by: str


Entry = Concept | Obsolete


def listed(cell: str) -> tuple[str, ...]:
    """Split a cell that holds several values between bars."""
    return tuple(value for part in cell.split("|") if (value := part.strip()))


def published_rows(file: TextFile, *required: str) -> Iterator[tuple[int, dict[str, str]]]:
    """Yield the rows of a publisher's TSV, whose header may stand in a comment."""
    header: list[str] = []
    for number, line in file.lines():
        if not header:
            cells = line.lstrip("# ").split("\t")
            header = cells if len(cells) > 1 and required[0] in cells else []
            if header and (missing := set(required) - set(header)):
                cause = f"the header lacks {', '.join(sorted(missing))}"
                raise file.error(number, cause, "Use the file as its publisher offers it.")
        elif line.strip() and not line.startswith("#"):
            cells = line.split("\t")
            row = dict(zip(header, cells + [""] * len(header), strict=False))
            if any(cells[len(header) :]) or not all(row[name].strip() for name in required):
                cause = f"this row does not fit the header, or lacks {' or '.join(required)}"
                raise file.error(number, cause, "Mend the line, or download the file again.")
            yield number, row
