"""Document memory: a concept that was linked earlier is likelier to be meant again."""

from collections.abc import Sequence

from ligate.records import Candidate
from ligate.tools.contract import Query, Ranking, best_first
from ligate.tools.ranker import INPUTS

_NEARLY_AS_GOOD = 0.8


class Recall:
    """Ranks the remembered concepts that match the mention nearly as well as any other does."""

    name = "memory"

    def rank(self, queries: Sequence[Query]) -> list[Ranking]:
        return [self._recall(query) for query in queries]

    def _recall(self, query: Query) -> Ranking:
        remembered = query.memory.concepts
        found: dict[str, Candidate] = {}
        for ranking in (query.rankings[name] for name in INPUTS if name in query.rankings):
            for candidate in ranking.candidates:
                if candidate.score < _NEARLY_AS_GOOD * ranking.candidates[0].score:
                    break
                if link := remembered.get(candidate.id):
                    found[candidate.id] = Candidate(
                        candidate.id, candidate.name, link.confidence, link.text
                    )
        return Ranking(best_first(found.values()))
