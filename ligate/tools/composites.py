"""Composite mentions: "breast and ovarian cancer" and "SMAD2/3" name several concepts at once."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import product

from ligate.records import Candidate
from ligate.tools.abbreviations import expand
from ligate.tools.contract import Query, Ranking

_CONJUNCTION = re.compile(
    r"(?:,?\s+(?:and\s*/\s*or|and|or|&|plus|as well as)\s+|\s*/\s*|,\s+|(?<=\d),(?=-?\d{1,2}$))-?"
)
_RANGE = re.compile(r"(?<![\d.-])(\d{1,2})\s*(?:-|–|to|through)\s*(\d{1,2})$")
# Where the part that conjuncts share may end: at a word, or between a symbol and its number.
_EDGE = re.compile(
    r"[\s-]+|(?<=[^\W\d_])(?=\d)|(?<=\d)(?=[^\W\d_])|(?<=\w\w)(?=[A-Zα-ω]$|alpha$|beta$)"
)
_MOST_PARTS, _MOST_SHARED = 8, 5
_NAME = 0.9  # the lexical score from which the whole is taken to be one name
_BENEFIT = 0.1  # by which the parts may match worse than a whole that is no name
_WEAKEST = 0.55  # and that which each part needs


def readings(text: str) -> Iterator[tuple[str, ...]]:
    """Yield the ways to share the start of the first conjunct and the end of the last."""
    if (span := _RANGE.search(text)) and 1 <= int(span[2]) - int(span[1]) < _MOST_PARTS:
        numbers = range(int(span[1]), int(span[2]) + 1)
        text = text[: span.start()] + ", ".join(map(str, numbers))
    conjuncts = [each.strip() for each in _CONJUNCTION.split(text)]
    if not 2 <= len(conjuncts) <= _MOST_PARTS or not all(conjuncts):
        return
    first, *middle, last = conjuncts
    heads = [0, *(edge.end() for edge in _EDGE.finditer(first))][-_MOST_SHARED:]
    tails = [*(edge.start() for edge in _EDGE.finditer(last)), len(last)][:_MOST_SHARED]
    for head, tail in product(heads, tails):
        parts = first[head:], *middle, last[:tail]
        if all(parts):
            yield tuple(first[:head] + part + last[tail:] for part in parts)


class Composites:
    """Splits a mention where its parts are names, and it is none itself."""

    def __init__(self, retrieve: Callable[[Sequence[Query]], Sequence[Ranking]]) -> None:
        """`retrieve` is the tool whose scores choose between the readings."""
        self._retrieve = retrieve

    def split(self, queries: Sequence[Query]) -> dict[int, list[Query]]:
        """Give a query for each part, by the position of the mentions that have parts."""
        options = {n: found for n, query in enumerate(queries) if (found := _options(query))}
        parts = [part for found in options.values() for reading in found for part in reading]
        scores = iter([_best(ranking) for ranking in self._retrieve(parts)])
        chosen = {}
        for n, found in options.items():
            matches = [[next(scores) for _ in reading] for reading in found]
            worth = [
                (round(sum(match) / len(match), 2), sum(len(part.term) for part in reading))
                for match, reading in zip(matches, found, strict=True)
            ]
            best = worth.index(max(worth))
            if min(matches[best]) >= _WEAKEST and worth[best][0] > _whole(queries[n]) - _BENEFIT:
                chosen[n] = found[best]
        return chosen


def _best(ranking: Ranking) -> float:
    return ranking.candidates[0].score if ranking.candidates else 0.0


def _whole(query: Query) -> float:
    return _best(query.rankings["lexical"])


def _options(query: Query) -> list[list[Query]]:
    examples = query.rankings.get("examples")
    if _whole(query) >= _NAME or (examples and examples.candidates):
        return []
    # A slash in an expanded abbreviation may be the definition's own, so the text is tried too.
    found = dict.fromkeys((*readings(query.mention.text), *readings(query.term)))
    return [[_part(query, text) for text in reading] for reading in found]


def _part(query: Query, text: str) -> Query:
    mention, term = replace(query.mention, text=text), expand(text, query.abbreviations)
    return replace(query, mention=mention, term=term, rankings={})


def joined(whole: Ranking, parts: Sequence[Query]) -> Ranking:
    """Put each part's first choice at the head of a ranking, as sure as the weakest of them."""
    firsts = [ranking.candidates[0] for p in parts if (ranking := p.rankings["ranker"]).candidates]
    firsts.sort(key=lambda candidate: -candidate.score)
    return _led_by(whole, firsts, min(c.score for c in firsts), [part.term for part in parts])


def as_annotated(whole: Ranking, ids: Sequence[str]) -> Ranking:
    """Give a term the several ids that the examples mostly gave it."""
    members = [candidate for candidate in whole.candidates if candidate.id in ids]
    if len(members) < len(ids):
        return whole
    return _led_by(whole, members, sum(candidate.score for candidate in members), [])


def _led_by(
    whole: Ranking, members: Sequence[Candidate], chance: float, parts: list[str]
) -> Ranking:
    leaders = {member.id: member._replace(score=chance) for member in members}
    rest = [
        candidate._replace(score=min(chance, candidate.score * (1 - chance)))
        for candidate in whole.candidates
        if candidate.id not in leaders
    ]
    composite = [*leaders] if len(leaders) > 1 else []
    return Ranking(
        [*leaders.values(), *rest], {"parts": parts} if parts else {}, composite=composite
    )
