"""The chance that an answer is right. RRF scores play no part: they say nothing of a match."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ligate.errors import InputError
from ligate.tools.contract import Query, Ranking

_TRUST = 0.7  # how much of the doubt a tool removes when it is sure and agrees
_SUREST = 1e-4

Signals = dict[str, float]


def estimate(query: Query, winner: str, others: Mapping[str, Ranking]) -> float:
    """Start from the ranker's estimate, and move it by each other tool's first choice."""
    chance = _score(query.rankings["ranker"], winner)
    firsts = [ranking.candidates[0] for ranking in others.values() if ranking.candidates]
    for first in sorted(firsts, key=lambda first: first.id != winner):
        trust = _TRUST * min(1.0, max(0.0, first.score))
        chance += trust * (1 - chance) if first.id == winner else -trust * chance
    return chance * (1 - _TRUST) ** sum(ranking.rejects for ranking in others.values())


def signals(query: Query, ids: Sequence[str], others: Mapping[str, Ranking]) -> Signals:
    """What a calibration weighs. `odds` alone would give the ranker's own estimate."""
    chance = min(1 - _SUREST, max(_SUREST, _score(query.rankings["ranker"], ids[0])))
    odds = math.log(chance / (1 - chance))
    found = {"bias": 1.0, "odds": odds, "doubt": min(odds, 0.0), "composite": float(len(ids) > 1)}
    for name in ("lexical", "examples"):
        if name in query.rankings:
            found[name] = _score(query.rankings[name], ids[0])
    for name, ranking in others.items():
        if ranking.candidates and ranking.candidates[0].id == ids[0]:
            found[f"{name} agrees"] = 1.0
            found[f"{name} is sure"] = min(1.0, max(0.0, ranking.candidates[0].score))
            found[f"{name} overrules"] = found["doubt"]
        elif ranking.candidates or ranking.rejects:
            found[f"{name} differs"] = 1.0
    return found


def _score(ranking: Ranking, concept_id: str) -> float:
    for candidate in ranking.candidates:
        if candidate.id == concept_id:
            return candidate.score
    return 0.0


@dataclass(frozen=True)
class Calibration:
    """A logistic model of the signals, and the precision that each threshold gave in training."""

    weights: Mapping[str, float]
    #: Thresholds from the lowest, each with the precision and the share of mentions from it up.
    curve: Sequence[Sequence[float]] = ()

    def __call__(self, found: Signals) -> float:
        odds = sum(self.weights.get(name, 0.0) * value for name, value in found.items())
        return 1 / (1 + math.exp(-odds))

    def threshold(self, precision: float) -> float:
        for threshold, reached, _ in self.curve:
            if reached >= precision:
                return threshold
        most = math.floor(1000 * max(reached for _, reached, _ in self.curve)) / 1000
        cause = f"no threshold gave a precision of {precision} on the profile's documents"
        raise InputError(cause, f"Ask for {most} or less, or learn from more documents.")
