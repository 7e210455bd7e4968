"""A page that shows the documents with their links highlighted. It has no script."""

from collections.abc import Iterator
from html import escape
from itertools import pairwise
from typing import TextIO

from ligate.formats.answers import unanswered
from ligate.grids import as_text
from ligate.records import Document, Mention

_HEAD = """<!doctype html>
<html lang="en"><meta charset="utf-8"><title>Links</title>
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<style>
body { font: 16px/1.7 system-ui, sans-serif; max-width: 52rem; margin: 2rem auto; padding: 0 1rem }
p { white-space: pre-wrap; overflow-wrap: anywhere }
mark { border-bottom: 2px solid #868e96; background: #e9ecef; border-radius: 3px }
.sure { background: #d3f9d8; border-color: #2b8a3e }
.unsure { background: #fff3bf; border-bottom: 2px dashed #b07d00 }
.doubtful { background: #ffe3e3; border-bottom: 2px dotted #c92a2a }
.negated { text-decoration: line-through }
table { border-collapse: collapse; font-size: 14px; width: 100% }
td, th { text-align: left; padding: 0 .6rem 0 0; border-bottom: 1px solid #dee2e6 }
</style>
<header>Confidence: <mark class="sure">0.9 or more</mark> <mark class="unsure">0.5 or more</mark>
<mark class="doubtful">less</mark> <mark>none</mark>. A <mark class="negated">negated</mark> mention
is struck through.</header>
"""


class PageWriter:
    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        stream.write(_HEAD)

    def write(self, document: Document) -> None:
        rows = "".join(_row(mention, document.text) for mention in document.mentions or ())
        table = f"<table><tr><th>Mention<th>Id<th>Concept<th>Confidence{rows}</table>"
        self._stream.write(f"<h2>{escape(document.id)}</h2><p>{''.join(_marked(document))}</p>\n")
        self._stream.write(f"<details><summary>Links</summary>{table}</details>\n" if rows else "")

    def close(self) -> None:
        pass


def _cells(mention: Mention) -> list[str]:
    confidence = mention.extra.get("confidence")
    rating = f"{confidence:.2f}" if isinstance(confidence, float) else mention.status or ""
    rating += " (uncalibrated)" if mention.extra.get("calibrated") is False else ""
    ids = " ".join(mention.ids) or unanswered(mention.extra.get("evidence"))
    return [ids, as_text(mention.extra.get("name")), rating]


def _row(mention: Mention, text: str) -> str:
    cells = mention.read(text), *_cells(mention)
    return "<tr>" + "".join(f"<td>{escape(cell)}" for cell in cells)


def _marked(document: Document) -> Iterator[str]:
    """Cut the text wherever a mention starts or ends. The shortest mention colours a stretch."""
    spans = [(*span, mention) for mention in document.mentions or () for span in mention.spans]
    spans.sort(key=lambda span: -span[0])
    edges = sorted({0, len(document.text), *(edge for span in spans for edge in span[:2])})
    inside: list[tuple[int, int, Mention]] = []
    for start, end in pairwise(edges):
        while spans and spans[-1][0] == start:
            inside.append(spans.pop())
        inside = sorted((s for s in inside if s[1] > start), key=lambda span: span[1] - span[0])
        text = escape(document.text[start:end])
        if inside:
            title = escape("\n".join(" · ".join(filter(None, _cells(m))) for *_, m in inside))
            text = f'<mark class="{_style(inside[0][2])}" title="{title}">{text}</mark>'
        yield text


def _style(mention: Mention) -> str:
    confidence, level = mention.extra.get("confidence"), ""
    if mention.ids and isinstance(confidence, float):
        level = "sure" if confidence >= 0.9 else "unsure" if confidence >= 0.5 else "doubtful"
    return f"{level} negated" if mention.extra.get("negated") else level
