"""Progress bars for long work. The library shows none until a program asks for them."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.console import Console

#: Where bars are drawn. The command line sets it when standard error is a terminal.
console: ContextVar["Console | None"] = ContextVar("console", default=None)


@contextmanager
def progress(
    label: str, total: int | None = None, *, is_shown: bool = True
) -> Iterator[Callable[[int], None]]:
    """Show a bar while the block runs, and give the function that advances it."""
    screen = console.get()
    if screen is None or not is_shown:
        yield lambda steps: None
        return
    from rich import progress as bars

    with bars.Progress(
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.MofNCompleteColumn(),
        bars.TimeElapsedColumn() if total is None else bars.TimeRemainingColumn(),
        console=screen,
        transient=True,
        redirect_stdout=False,
    ) as display:
        task = display.add_task(label, total=total)
        yield lambda steps: display.advance(task, steps)
