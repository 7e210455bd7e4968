"""What lexical and dense retrieval share: from matching names to a ranking of concepts."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence

from cachetools import LRUCache

from ligate.kb.names import NameIndex
from ligate.records import Candidate
from ligate.tools.contract import Query, Ranking, best_first
from ligate.tools.terms import Wording, wording

_CACHED_TERMS = 5_000
_NAMED = 0.9  # an ontology's root must be named to be a candidate, or it would catch all the rest


class Retriever(ABC):
    """Searches the names of the KB and those of a profile as one list."""

    name: str
    #: A match below this is no better than chance. With none above it, the tool abstains.
    floor: float

    def __init__(self, indexes: Sequence[NameIndex], depth: int) -> None:
        self.indexes, self.depth = indexes, depth
        self._recent: LRUCache[tuple[Wording, str | None], Ranking] = LRUCache(_CACHED_TERMS)
        self._lock = threading.Lock()
        self._keeps_ties = len(indexes[0].species) > 1  # only the ranker can tell orthologs apart

    @abstractmethod
    def search(self, wordings: Sequence[Wording], group: str | None) -> list[list[Candidate]]:
        """Give the matches of each wording, in any order and perhaps several for a concept."""

    def rank(self, queries: Sequence[Query]) -> list[Ranking]:
        asked = [(wording(query), query.group) for query in queries]
        with self._lock:
            known = {each: self._recent[each] for each in asked if each in self._recent}
        new: dict[str | None, list[Wording]] = {}
        for words, group in dict.fromkeys(asked):
            if (words, group) not in known:
                new.setdefault(group, []).append(words)
        for group, wordings in new.items():
            for words, matches in zip(wordings, self.search(wordings, group), strict=True):
                known[words, group] = self._ranking(matches)
        with self._lock:
            self._recent.update(known)
        return [known[each] for each in asked]

    def _ranking(self, matches: Iterable[Candidate]) -> Ranking:
        best: dict[str, Candidate] = {}
        last = self.floor
        for match in best_first(matches):
            is_tied = self._keeps_ties and match.score == last
            if match.score <= self.floor or (len(best) >= self.depth and not is_tied):
                break
            if match.score >= _NAMED or match.id not in self.indexes[0].roots:
                last = best.setdefault(match.id, match).score
        return Ranking(tuple(best.values()))
