"""Another system's candidates, taken from the input."""

from collections.abc import Sequence

from ligate.kb.store import KnowledgeBase
from ligate.records import Candidate
from ligate.tools.contract import Query, Ranking


class Given:
    """Ranks the ids under a mention's `candidates` key, in their order."""

    name = "given"

    def __init__(self, kb: KnowledgeBase) -> None:
        self._kb = kb

    def rank(self, queries: Sequence[Query]) -> list[Ranking]:
        return [self._resolve(query.given) for query in queries]

    def _resolve(self, spellings: Sequence[str]) -> Ranking:
        concepts = {spelling: self._kb.concept(spelling) for spelling in spellings}
        names = {concept.id: concept.name for concept in concepts.values() if concept}
        unknown = [spelling for spelling, concept in concepts.items() if concept is None]
        candidates = [Candidate(*pair, 1 / rank) for rank, pair in enumerate(names.items(), 1)]
        return Ranking(candidates, {"not_in_kb": unknown} if unknown else {})
