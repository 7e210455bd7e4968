"""Fitting the confidence to held-out answers."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from ligate.agent.confidence import Calibration
from ligate.agent.verdict import Arbiter
from ligate.kb.arrays import Floats
from ligate.learn.folds import Trial

#: How many distinct mentions a calibration needs. Repeats within a document count once.
LEAST = 200

_PRIOR = 2.0  # pulls the weights towards the ranker's own estimate
_POINTS = 200


def distinct(trials: Sequence[Trial]) -> Counter[tuple[int, str]]:
    return Counter(_case(trial) for trial in trials)


def _case(trial: Trial) -> tuple[int, str]:
    return id(trial.query.document), trial.query.term


def calibrate(arbiter: Arbiter, trials: Sequence[Trial]) -> Calibration | None:
    """A composite answer counts as right only if each of its ids is."""
    verdicts = [arbiter.decide(trial.query, 1) for trial in trials]
    answered = [(trial, v) for trial, v in zip(trials, verdicts, strict=True) if v.ids]
    cases = distinct([trial for trial, _ in answered])
    if len(cases) < LEAST:
        return None
    found = [arbiter.signals(trial.query, verdict) for trial, verdict in answered]
    names = sorted({name for each in found for name in each})
    signals = np.array([[each.get(name, 0.0) for name in names] for each in found])
    right = np.array([trial.gold >= set(verdict.ids) for trial, verdict in answered], float)
    weights = _logistic(signals, right, np.array([name == "odds" for name in names], float))
    chances = (1 / (1 + np.exp(-signals @ weights))).round(4)
    curve = _curve(chances, right, len(cases) / len(right), len(trials))
    return Calibration(dict(zip(names, weights.round(5).tolist(), strict=True)), curve)


def _logistic(signals: Floats, right: Floats, prior: Floats) -> Floats:
    from scipy.optimize import minimize

    def loss(weights: Floats) -> tuple[float, Floats]:
        odds, off = signals @ weights, weights - prior
        misfit = (np.logaddexp(0, odds) - right * odds).sum()
        gradient = signals.T @ (0.5 + np.tanh(odds / 2) / 2 - right)
        return float(misfit + _PRIOR * off @ off / 2), gradient + _PRIOR * off

    return minimize(loss, prior, jac=True, method="L-BFGS-B").x  # type: ignore[no-any-return]


def _curve(chances: Floats, right: Floats, independent: float, total: int) -> list[list[float]]:
    """Each precision is one standard error below the measured one, since a user relies on it."""
    curve = []
    for threshold in np.unique(np.quantile(chances, np.arange(_POINTS) / _POINTS, method="lower")):
        kept = right[chances >= threshold]
        count = len(kept) * independent
        precision = (kept.mean() * count + 0.5) / (count + 1)
        precision -= np.sqrt(precision * (1 - precision) / (count + 1))
        curve.append([float(threshold), round(float(precision), 4), round(len(kept) / total, 4)])
    return curve
