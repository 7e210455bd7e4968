"""Links as a table: in a notebook, and as a data frame."""

from collections.abc import Iterable
from html import escape
from typing import Any

from ligate.errors import LigateError

COLUMNS = ("start", "end", "text", "ids", "name", "confidence", "calibrated", "negated")


def as_html(links: Iterable[Any]) -> str:
    header = "".join(f"<th>{name}</th>" for name in COLUMNS)
    cells = ("".join(_cell(getattr(link, name)) for name in COLUMNS) for link in links)
    rows = "".join(f"<tr>{row}</tr>" for row in cells)
    # The classes keep a notebook from typesetting a dollar sign as mathematics.
    return f'<table class="tex2jax_ignore mathjax_ignore"><tr>{header}</tr>{rows}</table>'


def _cell(value: object) -> str:
    text = " ".join(value) if isinstance(value, tuple) else "" if value is None else str(value)
    return f"<td>{escape(text)}</td>"


def as_frame(links: Iterable[Any]) -> Any:
    try:
        import pandas
    except ImportError:
        raise LigateError("a data frame needs pandas", "Run `pip install pandas`.") from None
    rows = [[getattr(link, name) for name in COLUMNS] for link in links]
    return pandas.DataFrame(rows, columns=COLUMNS)
