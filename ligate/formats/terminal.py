"""Tables for people to read. Every cell is literal text, never markup or a terminal code."""

from collections.abc import Sequence
from typing import TextIO

from rich import box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from ligate.formats.answers import unanswered
from ligate.records import Document, Link
from ligate.text import printable

_FILE_WIDTH = 160


class TerminalWriter:
    """Writes each document's links, a row for each."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def write(self, document: Document) -> None:
        linked = [
            m for m in document.mentions or () if isinstance(m.extra.get("confidence"), float)
        ]
        rows = [
            [
                _cell(f"{mention.start}-{mention.end}", "dim"),
                _cell(mention.text, "bold")
                + (" (negated)" if mention.extra.get("negated") else ""),
                _cell(" ".join(mention.ids) or "-"),
                _cell(str(mention.extra.get("name") or unanswered(mention.extra.get("evidence")))),
                _confidence(mention.extra["confidence"]),
            ]
            for mention in linked
        ]
        title = _cell(document.id + ("" if rows else ": no mentions"), "bold")
        is_calibrated = all(mention.extra.get("calibrated") for mention in linked)
        confidence = "Confidence" if is_calibrated else "Confidence\n(uncalibrated)"
        _write(self._stream, title, ["Span", "Mention", "Id", "Concept", confidence], rows)

    def close(self) -> None:
        pass


def write_candidates(link: Link, stream: TextIO) -> None:
    """Write the candidates of one term, a row for each."""
    rows = [
        [_cell(str(rank), "dim"), _cell(candidate.id), _cell(candidate.name)]
        for rank, candidate in enumerate(link.candidates, 1)
    ]
    title = _cell(f"{link.text}: {link.name or unanswered(link.evidence)}", "bold")
    label = ", confidence " if link.calibrated else ", uncalibrated confidence "
    title = Text.assemble(title, label, _confidence(link.confidence))
    _write(stream, title, ["Rank", "Id", "Concept"], rows)


def write_figures(
    stream: TextIO,
    title: str,
    headers: Sequence[str],
    rows: Sequence[Sequence[str]],
    note: str,
    labels: int,
) -> None:
    """Write a table whose columns after the first `labels` hold figures."""
    cells = [[*map(_cell, row)] for row in rows]
    _write(stream, _cell(title, "bold"), headers, cells, labels, note)


def _write(
    stream: TextIO,
    title: Text,
    headers: Sequence[str],
    rows: list[list[Text]],
    labels: int = 9,
    note: str = "",
) -> None:
    console = Console(file=stream, width=None if stream.isatty() else _FILE_WIDTH)
    console.print(title)
    if rows:
        columns = (
            Column(
                h,
                overflow="fold",
                no_wrap=h in ("Span", "Id"),
                justify="left" if n < labels else "right",
            )
            for n, h in enumerate(headers)
        )
        table = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
        for row in rows:
            table.add_row(*row)
        console.print(table)
    if note:
        console.print(_cell(note, "dim"), width=min(console.width, 100))
    console.print()


def _cell(text: str, style: str = "") -> Text:
    return Text(printable(" ".join(text.split())), style)


def _confidence(value: float) -> Text:
    return Text(f"{value:.2f}", "green" if value >= 0.8 else "yellow" if value >= 0.5 else "red")
