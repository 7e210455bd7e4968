"""Weighted reciprocal rank fusion."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from itertools import repeat

from ligate.records import Candidate, zipped
from ligate.tools.contract import Ranking


@dataclass(frozen=True)
class Fusion:
    """Scores a concept with the sum of `weight / (k + rank)` over the tools that rank it."""

    k: float
    weights: Mapping[str, float]

    def __call__(self, rankings: Mapping[str, Ranking], top_k: int) -> list[Candidate]:
        votes = [
            (weight, ranking.candidates)
            for name, ranking in rankings.items()
            if ranking.candidates and (weight := self.weights.get(name, 1.0))
        ]
        if len(votes) == 1:  # the usual case, and a lone voter's order stands
            [(weight, only)] = votes
            ids, names, *_ = zip(*only[:top_k], strict=True)
            return zipped(ids, names, _shares(weight, self.k, top_k), repeat(""))
        losses: dict[tuple[str, str], float] = {}
        for weight, candidates in votes:
            for rank, candidate in enumerate(candidates, 1):
                concept = candidate[:2]
                losses[concept] = losses.get(concept, 0.0) - weight / (self.k + rank)
        best = sorted(zip(losses.values(), losses, strict=True))[:top_k]
        return [Candidate(*concept, round(-loss, 6)) for loss, concept in best]

    def rejects(self, rankings: Mapping[str, Ranking], winner: Candidate) -> bool:
        """Whether "no concept", ranked first by the tools that say so, outscores the winner."""
        against = sum(self.weights.get(name, 1.0) for name, r in rankings.items() if r.rejects)
        return against / (self.k + 1) > winner.score


@cache
def _shares(weight: float, k: float, ranks: int) -> list[float]:
    return [round(weight / (k + rank), 6) for rank in range(1, ranks + 1)]
