"""Runs side by side: what changed, and whether the difference is more than chance."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ligate.errors import InputError
from ligate.eval.bootstrap import shares
from ligate.eval.runs import Row, by_place, describe, with_gold
from ligate.eval.scoring import Scorer


def mcnemar(fixed: int, broken: int) -> float:
    """The two-sided p-value of McNemar's exact test."""
    n = fixed + broken
    logs = (
        math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1) - n * math.log(2)
        for k in range(min(fixed, broken) + 1)
    )
    return min(1.0, 2 * math.fsum(map(math.exp, logs)))


def aligned(runs: Mapping[str, Sequence[Row]], gold: Sequence[Row] | None) -> dict[str, list[Row]]:
    """Put runs into one order with one gold, refusing those that are over different mentions."""
    placed = {name: by_place(rows) for name, rows in runs.items()}
    (first, wanted), *others = placed.items()
    for name, given in others:
        differences = [
            f"{len(only):,} only in {owner}, such as {describe(min(only))}"
            for owner, only in ((first, wanted.keys() - given), (name, given.keys() - wanted))
            if only
        ]
        if differences:
            cause = f"the runs are over different mentions: {'; '.join(differences)}"
            raise InputError(cause, "Compare runs of the same corpus, with the same --types.")
    if gold is None:
        gold = []
        for place, row in wanted.items():
            stated = {frozenset(each[place].gold): each[place].gold for each in placed.values()}
            stated.pop(frozenset(), None)
            if len(stated) > 1:
                cause = f"the runs state different gold ids for {describe(place)}"
                raise InputError(cause, "Give the corpus with --gold.")
            gold.append(replace(row, gold=next(iter(stated.values()), ())))
    return {name: with_gold(gold, rows) for name, rows in runs.items()}


def compare(runs: Mapping[str, Sequence[Row]], scorer: Scorer) -> dict[str, Any]:
    """Hold aligned runs against the first. Without gold, only the changes are known."""
    (baseline, rows), *_ = runs.items()
    rulings = {name: scorer.rule(each) for name, each in runs.items()}
    scored = rulings[baseline]
    entries: dict[str, dict[str, Any]] = {
        name: {
            "name": name,
            "changed": [
                _change(a, b)
                for a, b in zip(rows, each, strict=True)
                if scorer.answer(a) != scorer.answer(b)
            ],
        }
        for name, each in runs.items()
    }
    for name, each in rulings.items() if scored else ():
        before, after = (np.array([ruling.is_right for ruling in r], int) for r in (scored, each))
        ratios = {"recall@1": after, "difference": after - before}
        units, every = [ruling.row.unit for ruling in scored], np.ones(len(after))
        fixed, broken = (
            [_change(scored[n].row, each[n].row) for n in np.flatnonzero(after - before == step)]
            for step in (1, -1)
        )
        entries[name] |= shares(units, {figure: (x, every) for figure, x in ratios.items()})
        entries[name] |= {
            "fixed": fixed,
            "broken": broken,
            "mcnemar_p": mcnemar(len(fixed), len(broken)),
        }
    return {
        "protocol": scorer.protocol,
        "mentions": len(scored),
        "without_gold": len(rows) - len(scored),
        "runs": [*entries.values()],
    }


def _change(before: Row, after: Row) -> dict[str, Any]:
    place = {"document": after.document, "start": after.start, "end": after.end, "text": after.text}
    return place | {"gold": [*after.gold], "before": [*before.ids], "after": [*after.ids]}
