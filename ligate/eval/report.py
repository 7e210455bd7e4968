"""A result as one self-contained HTML page, as Markdown, or on a terminal."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, TextIO

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from ligate.eval.analysis import CUTOFFS
from ligate.eval.runs import Row
from ligate.eval.scoring import Ruling, Scorer
from ligate.eval.summary import Result, provenance_table, tables
from ligate.formats.terminal import write_figures
from ligate.text import Context

_LISTED = {"terminal": 10, "file": 500}
_CONTEXT_WORDS = 40


def write_terminal(result: Result, stream: TextIO) -> None:
    for table in tables(result, mentions=_LISTED["terminal"]):
        write_figures(stream, *table)


def write_markdown(result: Result, stream: TextIO) -> None:
    stream.write("# Ligate evaluation\n")
    for table in (*tables(result, mentions=_LISTED["file"]), provenance_table(result)):
        rule = [":--" if n < table.labels else "--:" for n in range(len(table.headers))]
        first, *rest = ([*map(_literal, cells)] for cells in (table.headers, *table.rows))
        lines = "".join(f"| {' | '.join(cells)} |\n" for cells in (first, rule, *rest))
        note = f"\n{_literal(table.note)}\n" if table.note else ""
        stream.write(f"\n## {_literal(table.title)}\n\n{lines}{note}")


def _literal(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&~!])", r"\\\1", " ".join(text.split()))


def write_html(result: Result, stream: TextIO, rows: Sequence[Row], scorer: Scorer | None) -> None:
    """The errors are data that the page's script shows as text, a hundred at a time."""
    wrong = [ruling for ruling in scorer.rule(rows) if not ruling.is_right] if scorer else []
    ids = {
        each
        for ruling in wrong
        for each in (*ruling.row.gold, *ruling.row.ids, *ruling.row.candidates)
    }
    kb = scorer.kb if scorer else None
    names = {each: concept.name for each in sorted(ids) if kb and (concept := kb.concept(each))}
    loader = FileSystemLoader(Path(__file__).parent)
    environment = Environment(loader=loader, autoescape=True, undefined=StrictUndefined)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    page = environment.get_template("report.html").render(
        result=result,
        tables=tables(result, mentions=_LISTED["file"]),
        provenance=provenance_table(result),
        errors=[_error(ruling, scorer, result["has_candidates"]) for ruling in wrong if scorer],
        names=names,
    )
    stream.write(page)


def _error(ruling: Ruling, scorer: Scorer, has_candidates: bool) -> dict[str, Any]:
    row = ruling.row
    if scorer.kb and not any(map(scorer.in_kb, row.gold)):
        kind = "gold outside the KB"
    elif not ruling.answer:
        kind = "no answer"
    else:
        is_listed = 0 < ruling.rank <= CUTOFFS[-1] or not has_candidates
        kind = "wrong choice" if is_listed else "candidate miss"
    context = Context.around(row.passage, row.start, row.end, _CONTEXT_WORDS)
    return {
        "place": f"{row.document} {row.start}-{row.end}",
        "context": context if row.passage else ["", row.text, ""],
        "type": row.type or "",
        "kind": kind,
        "gold": row.gold,
        "ids": row.ids,
        "candidates": row.candidates[: CUTOFFS[-1]],
        "confidence": row.confidence,
        "evidence": row.evidence,
    }
