"""Fitting RRF's constant and the tools' weights to held-out answers."""

import logging
import math
from collections.abc import Sequence
from dataclasses import replace

from ligate.agent.fusion import Fusion
from ligate.agent.verdict import Arbiter
from ligate.learn.folds import Trial

logger = logging.getLogger(__name__)

_KS = (1.0, 0.0, 3.0, 10.0, 60.0)
_WEIGHTS = (0.0, 0.25, 0.5, 0.9, 1.1, 1.6, 2.5, 4.0, 8.0, 16.0, 64.0)
_PASSES = 2


def fit_fusion(arbiter: Arbiter, trials: Sequence[Trial]) -> Fusion:
    """Start from the first voter alone, and move one weight at a time while that clearly helps."""
    first, *others = arbiter.fusion.weights
    contested = [t for t in trials if len(arbiter.votes(t.query)) > 1]

    def outcomes(fusion: Fusion) -> list[bool]:
        verdicts = (replace(arbiter, fusion=fusion).decide(t.query, 1) for t in contested)
        return [
            verdict.ids[0] in trial.gold if verdict.ids else not trial.gold
            for trial, verdict in zip(contested, verdicts, strict=True)
        ]

    alone = best = Fusion(_KS[0], {first: 1.0} | dict.fromkeys(others, 0.0))
    base, most = outcomes(alone), 0.0
    for name in others * min(_PASSES, len(others)):
        for fusion in [Fusion(k, {**best.weights, name: w}) for k in _KS for w in _WEIGHTS]:
            if (gain := _sure_gain(contested, base, outcomes(fusion))) > most:
                best, most = fusion, gain
    for name in others:
        loudest = outcomes(replace(alone, weights={**alone.weights, name: _WEIGHTS[-1]}))
        _report(name, best.weights[name], base, loudest)
    return best


def _sure_gain(trials: Sequence[Trial], before: list[bool], after: list[bool]) -> float:
    """The answers gained, less one standard error, so that luck earns nothing."""
    by_document: dict[int, int] = {}
    for trial, was, now in zip(trials, before, after, strict=True):
        at = id(trial.query.document)
        by_document[at] = by_document.get(at, 0) + now - was
    return sum(by_document.values()) - math.hypot(*by_document.values())


def _report(name: str, weight: float, base: list[bool], loudest: list[bool]) -> None:
    mends = sum(now and not was for was, now in zip(base, loudest, strict=True))
    breaks = sum(was and not now for was, now in zip(base, loudest, strict=True))
    record = f"Left to decide, {name} mends {mends} held-out answer(s) and breaks {breaks}"
    if not weight:
        logger.warning("%s. It gets the weight 0, so linking without it is as good.", record)
    elif breaks > mends:
        logger.warning("%s. It is weighted down to %s, to settle close calls.", record, weight)
    else:
        logger.info("%s. It gets the weight %s.", record, weight)
