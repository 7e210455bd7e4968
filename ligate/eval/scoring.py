"""When an answer is right, under a named protocol."""

from collections.abc import Iterable, Sequence
from functools import cache
from typing import NamedTuple

from ligate.errors import InputError
from ligate.eval.protocols import PROTOCOLS
from ligate.eval.runs import Row
from ligate.ids import curie
from ligate.kb.store import KnowledgeBase

Ids = frozenset[str]


class Ruling(NamedTuple):
    """A row with its ids resolved. Each gold part is the set of concepts that its id can mean."""

    row: Row
    parts: frozenset[Ids]
    #: The ids that the protocol judges: the first, or all.
    answer: Ids
    #: Where the right answer stands among the candidates, from 1; 0 if nowhere.
    rank: int

    @property
    def is_right(self) -> bool:
        return self.rank == 1

    @property
    def gold(self) -> Ids:
        return frozenset().union(*self.parts)


class Scorer:
    """Ids are resolved in the KB. Those it lacks are compared as text, bare if any of them is."""

    def __init__(self, kb: KnowledgeBase | None, protocol: str, rows: Iterable[Row]) -> None:
        if protocol not in PROTOCOLS:
            raise InputError(f"there is no protocol {protocol!r}", f"Choose from {[*PROTOCOLS]}.")
        self.kb, self.protocol = kb, protocol
        self.in_kb = cache(lambda spelling: frozenset(kb.resolve(spelling) if kb else ()))
        self.resolve = cache(self._resolve)
        spellings = {spelling for row in rows for spelling in (*row.gold, *row.ids)}
        self._bare = any(":" not in curie(each) and not self.in_kb(each) for each in spellings)

    def _resolve(self, spelling: str) -> Ids:
        text = curie(spelling).rpartition(":")[2] if self._bare else curie(spelling)
        return self.in_kb(spelling) or frozenset([text])

    def answer(self, row: Row) -> Ids:
        judged = row.ids if self.protocol == "exact" else row.ids[:1]
        return frozenset().union(*map(self.resolve, judged))

    def rule(self, rows: Sequence[Row]) -> list[Ruling]:
        """Judge the rows that have gold."""
        return [self._rule(row) for row in rows if row.gold]

    def _rule(self, row: Row) -> Ruling:
        parts, answer = frozenset(map(self.resolve, row.gold)), self.answer(row)
        gold = frozenset().union(*parts)
        ranked = dict.fromkeys((*row.ids, *row.candidates))
        places = [
            next((n for n, i in enumerate(ranked, 1) if self.resolve(i) & part), 0)
            for part in parts
        ]
        if self.protocol == "exact":
            is_right = all(part & answer for part in parts) and all(
                self.resolve(i) & gold for i in row.ids
            )
            place = max(places) if all(places) else 0
        else:
            is_right, place = bool(answer & gold), min(filter(None, places), default=0)
        # Only the answer can be right at 1. A first candidate that was not given counts as second.
        return Ruling(row, parts, answer, 1 if is_right else place and max(2, place))
