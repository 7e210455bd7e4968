"""Every figure of one run, as plain data."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from ligate.agent.linker import open_kb
from ligate.agent.options import Options
from ligate.errors import InputError
from ligate.eval.bootstrap import shares
from ligate.eval.confidence import confidence_figures
from ligate.eval.runs import Row, rows_of_links
from ligate.eval.scoring import Scorer
from ligate.eval.slices import Training, copied_errors, slice_members
from ligate.kb.store import KnowledgeBase
from ligate.records import LinkedDocument
from ligate.settings import each_of
from ligate.textfile import StrPath

CUTOFFS = (1, 5, 20)


def evaluate(
    run: Iterable[LinkedDocument], kb: KnowledgeBase | StrPath, *, protocol: str = "any"
) -> dict[str, Any]:
    """Score every mention that has a gold id, also where the KB lacks that id."""
    rows = rows_of_links(each_of(run, (LinkedDocument,), "Give what a linker's `stream` yields."))
    return analyse(rows, Scorer(open_kb(kb, Options(encoder="none")), protocol, rows))


def analyse(
    rows: Sequence[Row], scorer: Scorer, training: Training | None = None
) -> dict[str, Any]:
    rulings = scorer.rule(rows)
    if not rulings:
        remedy = (
            'Give annotated documents, and check any --types. A "predicted" mention is not gold; '
            "score such a file with `ligate eval CORPUS --predictions FILE`."
        )
        raise InputError("no mention has a gold id", remedy)
    units, ranks = [each.row.unit for each in rulings], np.array([each.rank for each in rulings])
    every, right, listed = np.ones(len(ranks)), ranks == 1, (ranks > 0) & (ranks <= CUTOFFS[-1])
    scores = {f"recall@{k}": ((ranks > 0) & (ranks <= k), every) for k in CUTOFFS}
    scores["mrr"] = (np.where(ranks > 0, 1 / ranks.clip(min=1), 0), every)
    errors: dict[str, Any] = {"cwme": copied_errors(rulings)}
    if has_candidates := any(each.row.candidates for each in rulings):
        errors |= {"candidate_misses": (~listed, every), "wrong_choices": (listed & ~right, every)}
    slices = {}
    for label, members in slice_members(rulings, scorer, training).items():
        inside = np.bincount(members, minlength=len(ranks))
        slices[label] = inside * right, inside
    ratios: dict[Any, Any] = {**scores, **errors, **slices}
    figures = shares(units, ratios)

    outside = sum(not any(map(scorer.in_kb, each.row.gold)) for each in rulings)
    result: dict[str, Any] = {
        "protocol": scorer.protocol,
        "mentions": len(rulings),
        "documents": len(set(units)),
        "correct": int(right.sum()),
        "without_gold": len(rows) - len(rulings),
        "gold_outside_kb": outside if scorer.kb else None,
        "without_answer": sum(not each.answer for each in rulings),
        "has_candidates": has_candidates,
    }
    for name in scores:
        result |= {name: figures[name]["value"], f"{name}_interval": figures[name]["interval"]}
    return result | {
        "errors": {name: figures[name] for name in errors},
        "slices": [
            {"family": family, "name": name, **figures[family, name]} for family, name in slices
        ],
        "confidence": confidence_figures(rulings),
    }
