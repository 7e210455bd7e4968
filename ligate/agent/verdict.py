"""From what the tools said of a mention to its answer."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from typing import NamedTuple

from ligate.agent.confidence import Calibration, Signals, estimate, signals
from ligate.agent.fusion import Fusion
from ligate.agent.planner import PLANNER, SEARCH
from ligate.records import Candidate
from ligate.tools.contract import Query, Ranking
from ligate.tools.ranker import INPUTS

#: What an LLM said of a mention holds for its repeats in the document.
PAID = (SEARCH, "judge", PLANNER)
_CHEAP = (*INPUTS, "ranker", SEARCH)


class Verdict(NamedTuple):
    """`others` is what the tools beyond the cheap ones said."""

    ids: tuple[str, ...]
    candidates: tuple[Candidate, ...]
    others: dict[str, Ranking]
    decided_by: str


@dataclass(frozen=True)
class Arbiter:
    """Fuses the voters' rankings, and rates the result by a calibration if it has one."""

    fusion: Fusion
    voters: Collection[str]
    calibration: Calibration | None = None
    #: Tells the concepts of the species that the user chose, which not every tool keeps to.
    allows: Callable[[str], bool] | None = None

    def votes(self, query: Query) -> dict[str, Ranking]:
        said = {name: each for name, each in query.rankings.items() if name in self.voters}
        if (allows := self.allows) is None:
            return said
        return {
            name: replace(
                each,
                candidates=[c for c in each.candidates if allows(c.id)],
                composite=[*filter(allows, each.composite)],
            )
            for name, each in said.items()
        }

    def decide(self, query: Query, top_k: int) -> Verdict:
        votes, weights = self.votes(query), self.fusion.weights
        candidates = tuple(self.fusion(votes, top_k))
        others = {name: ranking for name, ranking in votes.items() if name not in _CHEAP}
        heard = {name: ranking for name, ranking in others.items() if weights.get(name, 1)}
        if not candidates or (heard and self.fusion.rejects(votes, candidates[0])):
            rejecting = (name for name in reversed(heard) if heard[name].rejects)
            return Verdict((), candidates, others, next(rejecting, "retrieval"))
        winner = candidates[0].id
        agreeing = (n for n, r in reversed(heard.items()) if r.candidates[:1] and _leads(r, winner))
        decided_by = next(agreeing, "retrieval")
        composites = [r.composite for r in (*heard.values(), votes.get("ranker")) if r]
        # A tool that picks one part of a composite has not denied the others.
        parts = next((ids for ids in composites if winner in ids), ())
        return Verdict(tuple(dict.fromkeys((winner, *parts))), candidates, others, decided_by)

    def signals(self, query: Query, verdict: Verdict) -> Signals:
        return signals(query, verdict.ids, verdict.others)

    def confidence(self, query: Query, verdict: Verdict) -> float:
        if not verdict.ids:
            return 0.0
        if self.calibration:
            return round(self.calibration(self.signals(query, verdict)), 4)
        heard = {n: r for n, r in verdict.others.items() if self.fusion.weights.get(n, 1)}
        return round(estimate(query, verdict.ids[0], heard), 4)


def _leads(ranking: Ranking, concept_id: str) -> bool:
    return ranking.candidates[0].id == concept_id
