"""A result as tables of text, for the terminal, Markdown and the HTML report alike."""

import json
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from ligate.eval.analysis import CUTOFFS
from ligate.eval.protocols import PROTOCOLS

Result = dict[str, Any]

_ERRORS = {
    "candidate_misses": f"Candidate misses: gold not in the first {CUTOFFS[-1]}",
    "wrong_choices": "Wrong choices among the candidates",
    "cwme": "CWME: repeats of a concept's first wrong answer",
}
_PRECISIONS = (0.9, 0.95, 0.99)


class Table(NamedTuple):
    """The first `labels` columns hold words, and the rest hold figures."""

    title: str
    headers: Sequence[str]
    rows: Sequence[Sequence[str]]
    note: str = ""
    labels: int = 1


def tables(result: Result, *, mentions: int) -> list[Table]:
    """Lay a result out, with at most `mentions` rows in any list of mentions."""
    laid = [*_comparison(result, mentions)] if "runs" in result else [*_one_run(result)]
    return [table for table in (*laid, *_published(result)) if table.rows]


def provenance_table(result: Result) -> Table:
    rows = [
        [section, name, value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)]
        for section, entries in result["provenance"].items()
        for name, value in entries.items()
        if value not in (None, [], {})
    ]
    return Table(
        "Provenance", ["Of", "Name", "Value"], rows, "Inputs are given with their SHA-256.", 3
    )


def _percent(value: float | None, sign: str = "") -> str:
    return "-" if value is None else f"{value:{sign}.1%}"


def _interval(bounds: Sequence[float] | None, sign: str = "") -> str:
    return " to ".join(_percent(bound, sign) for bound in bounds) if bounds else "-"


def _cells(figure: Result) -> list[str]:
    counts = [f"{figure['count']:,}", f"{figure['support']:,}"]
    return [*counts, _percent(figure["value"]), _interval(figure["interval"])]


def _under(result: Result) -> str:
    return f"protocol {result['protocol']}"


def _basis(result: Result) -> str:
    sentences = [
        f"An answer is right when {PROTOCOLS[result['protocol']]}.",
        "Intervals resample whole documents.",
        f"{result['without_gold']:,} mention(s) have no gold and are not scored.",
        *(f"{n:,} test document(s) are also in {where}." for where, n in result["leaks"].items()),
    ]
    return " ".join(sentences)


def _one_run(result: Result) -> Iterator[Table]:
    under = _under(result)
    names = {f"recall@{k}": f"Recall@{k}" for k in CUTOFFS} | {"mrr": "MRR"}
    scores = [
        [label, _percent(result[name]), _interval(result[f"{name}_interval"])]
        for name, label in names.items()
        if result["has_candidates"] or name == "recall@1"
    ]
    outside = result["gold_outside_kb"]
    note = (
        f"{result['correct']:,} right of {result['mentions']:,} mentions "
        f"in {result['documents']:,} documents, "
        f"counting {result['without_answer']:,} without an answer"
        + ("" if outside is None else f" and {outside:,} with gold outside the KB")
        + f". {_basis(result)}"
    )
    yield Table(f"Scores, {under}", ["Measure", "Value", "95% interval"], scores, note)
    found = [
        [f"By {level}", name.capitalize(), *_cells(figure)[2:]]
        for level, figures in result.get("detection", {}).items()
        for name, figure in figures.items()
    ]
    yield Table(
        f"Finding mentions, {under}", ["Level", "Measure", "Value", "95% interval"], found, "", 2
    )
    errors = [
        [_ERRORS[name], *_cells(figure)] for name, figure in reversed(result["errors"].items())
    ]
    yield Table(f"Errors, {under}", ["Kind", "Count", "Of", "Share", "95% interval"], errors)
    if result["confidence"]:
        yield _confidence(result["confidence"], under)
    slices = [[each["family"], each["name"], *_cells(each)] for each in result["slices"]]
    yield Table(
        f"Slices, {under}",
        ["By", "Slice", "Right", "Of", "Recall@1", "95% interval"],
        slices,
        "",
        2,
    )


def _confidence(figures: Result, under: str) -> Table:
    rows = [
        [label, "-" if figures[name] is None else f"{figures[name]:.3f}"]
        for name, label in (("calibration_error", "Calibration error"), ("auroc", "AUROC"))
    ]
    for wanted in _PRECISIONS:
        reached = [point for point in figures["coverage"] if point["precision"] >= wanted]
        at = (
            f"{reached[-1]['coverage']:.1%}, from {reached[-1]['threshold']:.3g}"
            if reached
            else "-"
        )
        rows.append([f"Coverage at {wanted:.0%} precision", at])
    note = f"Over the {figures['mentions']:,} answers with a confidence."
    return Table(f"Confidence, {under}", ["Measure", "Value"], rows, note)


def _comparison(result: Result, most: int) -> Iterator[Table]:
    first, *others = result["runs"]
    if result["mentions"]:
        headers = ["Run", "Recall@1", "Difference", "95% interval", "Fixed", "Broken", "McNemar p"]
        rows = [[first["name"], _percent(first["recall@1"]["value"]), *[""] * 5]] + [
            [
                run["name"],
                _percent(run["recall@1"]["value"]),
                _percent(run["difference"]["value"], "+"),
                _interval(run["difference"]["interval"], "+"),
                *(f"{len(run[kind]):,}" for kind in ("fixed", "broken")),
                f"{run['mcnemar_p']:.2g}",
            ]
            for run in others
        ]
        note = f"{result['mentions']:,} mentions, against the first run. {_basis(result)}"
        yield Table(f"Comparison, {_under(result)}", headers, rows, note)
    else:
        rows = [[run["name"], f"{len(run['changed']):,}"] for run in others]
        note = f"Of {result['without_gold']:,} mentions, against {first['name']}. There is no gold."
        yield Table(f"Changes, {_under(result)}", ["Run", "Changed"], rows, note)
    if "seconds" in first:
        yield _costs(result["runs"])
    for run in others:
        for kind in ("fixed", "broken") if result["mentions"] else ("changed",):
            yield _changes(f"{kind.capitalize()} by {run['name']}", run[kind], most)


def _costs(runs: Sequence[Result]) -> Table:
    rows = []
    for run in runs:
        usage = run["usage"]
        tokens = usage["prompt_tokens"] + usage["completion_tokens"]
        counts = usage["calls"], tokens, usage["cache_hits"], usage["over_budget"] + run["failures"]
        recall = _percent(run["recall@1"]["value"])
        rows.append([run["name"], recall, f"{run['seconds']:.1f}", *(f"{n:,}" for n in counts)])
    headers = ["Run", "Recall@1", "Seconds", "Calls", "Tokens", "Cached", "Unjudged"]
    return Table("Time and tokens", headers, rows, "Cached answers cost neither; see --no-cache.")


def _changes(title: str, changes: Sequence[Result], most: int) -> Table:
    rows = [
        [f"{each['document']} {each['start']}-{each['end']}", each["text"]]
        + [" ".join(each[ids]) or "-" for ids in ("gold", "before", "after")]
        for each in changes[:most]
    ]
    note = f"The first {most} of {len(changes):,}; --json has all." if len(changes) > most else ""
    return Table(title, ["Place", "Mention", "Gold", "Before", "After"], rows, note, 5)


def _published(result: Result) -> Iterator[Table]:
    split = result.get("provenance", {}).get("options", {}).get("split")
    runs = result.get("runs") or [{"name": "This run", "recall@1": {"value": result["recall@1"]}}]
    ours = [
        [f"{run['name']} ({split}, {_under(result)})", _percent(run["recall@1"]["value"])]
        for run in runs
        if "recall@1" in run
    ]
    for paper in result.get("published", ()):
        theirs = [[system, _percent(value)] for system, value in paper["recall@1"].items()]
        title = f"Beside {paper['title']} (test, protocol {paper['protocol']})"
        yield Table(
            title, ["System", "Recall@1"], [*theirs, *ours], f"Not level: {paper['caveat']}"
        )
