"""Precision, recall and F1 where a system finds the mentions itself."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from ligate.eval.bootstrap import shares
from ligate.eval.runs import Row, with_gold
from ligate.eval.scoring import Ids, Scorer


def detection_figures(gold: Sequence[Row], found: Sequence[Row], scorer: Scorer) -> dict[str, Any]:
    """By mention, span and answer must be right. By document, only the set of concepts counts.

    A mention found where the corpus has one without an id counts neither way.
    """
    unscored = {(row.document, row.start, row.end) for row in gold if not row.gold}
    found = [row for row in found if row.ids and (row.document, row.start, row.end) not in unscored]
    # For each document and level: right answers, answers, gold that was found, and gold.
    counts: dict[str, Any] = defaultdict(lambda: np.zeros((2, 4)))
    wanted: dict[str, set[Ids]] = defaultdict(set)
    given: dict[str, set[Ids]] = defaultdict(set)
    for ruling in scorer.rule(with_gold(gold, found, found=True)):
        counts[ruling.row.document][0] += [ruling.is_right, 0, ruling.is_right, 1]
        wanted[ruling.row.document] |= ruling.parts
    for row in found:
        counts[row.document][0, 1] += 1
        given[row.document].update(map(scorer.resolve, row.ids))
    for document, table in counts.items():
        pairs = [(a, b) for a in given[document] for b in wanted[document] if a & b]
        right, recalled = len({a for a, _ in pairs}), len({b for _, b in pairs})
        table[1] = right, len(given[document]), recalled, len(wanted[document])
    figures = {}
    for level, columns in zip(
        ("mention", "document"), np.stack([*counts.values()], 2), strict=True
    ):
        right, answers, recalled, total = columns
        ratios = {"precision": (right, answers), "recall": (recalled, total)}
        figures[level] = shares(
            range(len(counts)), ratios | {"f1": (right + recalled, answers + total)}
        )
    return figures
