"""What lexical and dense retrieval share: from matching names to a ranking of concepts."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence

from cachetools import LRUCache

from ligate.kb.store import NameIndex
from ligate.records import Candidate
from ligate.tools.contract import Query, Ranking, best_first

#: A mention's text as written, and with its abbreviations expanded.
Wording = tuple[str, str]

_CACHED_TERMS = 5_000


class Retriever(ABC):
    """Searches the names of the KB and those of a profile as one list."""

    name: str
    #: A match below this is no better than chance. With none above it, the tool abstains.
    floor: float

    def __init__(self, indexes: Sequence[NameIndex], depth: int) -> None:
        self.indexes, self.depth = indexes, depth
        self._recent: LRUCache[tuple[Wording, str | None], Ranking] = LRUCache(_CACHED_TERMS)
        self._lock = threading.Lock()

    @abstractmethod
    def search(self, wordings: Sequence[Wording], group: str | None) -> list[list[Candidate]]:
        """Give the matches of each wording, in any order and perhaps several for a concept."""

    def rank(self, queries: Sequence[Query]) -> list[Ranking]:
        asked = [((query.mention.text, query.term), query.group) for query in queries]
        with self._lock:
            known = {each: self._recent[each] for each in asked if each in self._recent}
        new: dict[str | None, list[Wording]] = {}
        for wording, group in dict.fromkeys(asked):
            if (wording, group) not in known:
                new.setdefault(group, []).append(wording)
        for group, wordings in new.items():
            for wording, matches in zip(wordings, self.search(wordings, group), strict=True):
                known[wording, group] = self._ranking(matches)
        with self._lock:
            self._recent.update(known)
        return [known[each] for each in asked]

    def _ranking(self, matches: Iterable[Candidate]) -> Ranking:
        best: dict[str, Candidate] = {}
        for match in best_first(matches):
            if match.score <= self.floor or len(best) == self.depth:
                break
            best.setdefault(match.id, match)
        return Ranking(tuple(best.values()))
