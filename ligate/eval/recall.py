"""Recall@k, with a bootstrap over whole documents."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from ligate.errors import InputError
from ligate.kb.store import KnowledgeBase
from ligate.records import LinkedDocument

CUTOFFS = (1, 5, 20)
_RESAMPLES = 1000


def evaluate(run: Iterable[LinkedDocument], kb: KnowledgeBase) -> dict[str, Any]:
    """Score every mention that has a gold id, also where the KB lacks that id."""
    rows, without_gold, outside_kb = [], 0, 0
    for linked in run:
        row = np.zeros(1 + len(CUTOFFS))
        for link in linked.links:
            if not link.mention.gold:
                without_gold += 1
                continue
            gold = {found for spelling in link.mention.gold for found in kb.resolve(spelling)}
            outside_kb += not gold
            ranked = [candidate.id for candidate in link.candidates]
            answers = (ranked[:k] if k > 1 else link.ids[:1] for k in CUTOFFS)  # it may abstain
            row += [1, *(not gold.isdisjoint(answer) for answer in answers)]
        if row[0]:
            rows.append(row)
    if not rows:
        remedy = 'Give annotated documents. Mentions with the status "predicted" are not gold.'
        raise InputError("no mention has a gold id", remedy)
    table, random = np.array(rows), np.random.default_rng(0)
    samples = np.array([random.choice(table, len(table)).sum(0) for _ in range(_RESAMPLES)])
    result: dict[str, Any] = {"mentions": int(table[:, 0].sum()), "documents": len(rows)}
    for column, k in enumerate(CUTOFFS, 1):
        result[f"recall@{k}"] = table[:, column].sum() / result["mentions"]
        shares = samples[:, column] / samples[:, 0]
        result[f"recall@{k}_interval"] = np.percentile(shares, [2.5, 97.5]).tolist()
    return result | {"without_gold": without_gold, "gold_outside_kb": outside_kb}
