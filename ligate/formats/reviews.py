"""A table that a person has reviewed in place is their work, and no later run may lose it."""

import logging
import shutil
from contextlib import suppress
from itertools import count
from pathlib import Path

from ligate.errors import InputError
from ligate.grids import as_text, read_grid
from ligate.records import APPROVALS
from ligate.textfile import open_text

logger = logging.getLogger(__name__)


def keep_review(table: Path) -> None:
    """Copy a table that is about to be replaced, if any of its rows was reviewed."""
    if _has_review(table):
        copies = (table.with_name(f"{table.stem}.reviewed-{n}{table.suffix}") for n in count(1))
        copy = shutil.copy2(table, next(each for each in copies if not each.exists()))
        logger.warning("%s has reviewed rows, so it is kept as %s.", table, copy)


def _has_review(table: Path) -> bool:
    with suppress(InputError), open_text(table) as file:
        if grid := read_grid(file, lambda header: {"ids", "status"} <= {*header}):
            at = grid.header.index("status")
            return any(as_text(cells[at]).strip().lower() in APPROVALS for _, cells in grid.rows)
    return False
