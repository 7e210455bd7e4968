"""Boosted trees that correct the ranker's weighted sum, fitted to a softmax over each pool."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import lightgbm
import numpy as np

from ligate.kb.arrays import Floats, Ints, Mask
from ligate.learn.folds import Trial
from ligate.tools.evidence import POOL
from ligate.tools.ranker import Ranker, matrix

_ROUNDS, _STEP = 300, 20
_SETTINGS = {
    "learning_rate": 0.06,
    "num_leaves": 12,
    "min_data_in_leaf": 20,
    "min_sum_hessian_in_leaf": 1.0,
    "lambda_l2": 10.0,
    "feature_fraction": 0.5,
    "max_bin": 63,
    "feature_pre_filter": False,
    "deterministic": True,
    "force_col_wise": True,
    "num_threads": 1,
    "verbosity": -1,
}


class Rows(NamedTuple):
    """The ranker's table with its answers. A case in which no row is gold has "no concept"."""

    names: list[str]
    features: Floats
    case: Ints
    is_gold: Mask
    weight: Floats  # of each case

    @classmethod
    def of(cls, ranker: Ranker, trials: Sequence[Trial]) -> "Rows":
        table = ranker.table([trial.query for trial in trials])
        golds: list[Counter[frozenset[str]]] = [Counter() for _ in table.queries]
        for case, trial in zip(table.case_of, trials, strict=True):
            golds[case][trial.gold] += 1
        is_gold = [
            candidate.id in usual
            for query, gold in zip(table.queries, golds, strict=True)
            for usual, _ in gold.most_common(1)
            for candidate in query.rankings[POOL].candidates
        ]
        # A term's repeats in one document are mostly one piece of evidence, told again.
        weight = np.sqrt([gold.total() for gold in golds])
        names = sorted(table.columns)
        features = matrix(table.columns, names)
        return cls(names, features, table.case, np.array(is_gold, bool), weight)

    @classmethod
    def joined(cls, parts: Sequence["Rows"]) -> "Rows":
        firsts = np.cumsum([0, *(len(part.weight) for part in parts)])
        return cls(
            parts[0].names,
            np.vstack([part.features for part in parts]),
            np.concatenate([part.case + first for part, first in zip(parts, firsts, strict=False)]),
            np.concatenate([part.is_gold for part in parts]),
            np.concatenate([part.weight for part in parts]),
        )

    @property
    def sums(self) -> Floats:
        return self.features[:, self.names.index("sum")].astype(float)

    def loss(self, logits: Floats) -> tuple[float, Floats, Floats]:
        """The negative log-likelihood of the gold, with its gradient and its curvature."""
        odds = np.exp(logits.clip(-50, 50))
        whole = 1 + np.bincount(self.case, odds, len(self.weight))
        gold = np.bincount(self.case, odds * self.is_gold, len(self.weight))
        gold[gold == 0] = 1
        chance, weight = odds / whole[self.case], self.weight[self.case]
        gradient = weight * (chance - odds * self.is_gold / gold[self.case])
        return float(self.weight @ np.log(whole / gold)), gradient, weight * chance * (1 - chance)


def cross_validated(folds: Sequence[Rows]) -> tuple[Any, list[Any]]:
    """Give the trees of all the folds, and for each fold those of the others.

    They get as many rounds as did best on the held-out folds. That may be none, and then None.
    """
    boosters = [_fit([f for f in folds if f is not held], _ROUNDS) for held in folds]
    losses = np.zeros(1 + _ROUNDS // _STEP)
    for held, booster in zip(folds, boosters, strict=True):
        logits = held.sums
        for step in range(len(losses)):
            losses[step] += held.loss(logits)[0]
            logits += booster.predict(held.features, step * _STEP, _STEP, True, num_threads=1)
    if not (rounds := _STEP * int(losses.argmin())):
        return None, [None] * len(folds)
    cut = [lightgbm.Booster(model_str=booster.model_to_string(rounds)) for booster in boosters]
    return _fit(folds, rounds), cut


def _fit(folds: Sequence[Rows], rounds: int) -> Any:
    rows = Rows.joined(folds)
    sums = rows.sums
    settings = _SETTINGS | {"objective": lambda correction, _: rows.loss(sums + correction)[1:]}
    data = lightgbm.Dataset(rows.features, rows.is_gold, feature_name=rows.names)
    return lightgbm.train(settings, data, rounds)
