"""Lexical retrieval: exact matches of the folded text, then character trigrams."""

from collections.abc import Sequence

from ligate.kb.grams import Floats, Ints, Mask
from ligate.kb.store import NameIndex, Search
from ligate.records import Candidate
from ligate.text import SYMBOL_LENGTH, cased_key, stems
from ligate.tools.retriever import Retriever, Wording

INEXACT = 0.92  # the same trigrams in another order are weaker than any exact match
_SHORT_FORM = 0.7  # what a symbol usually means counts for less than the document's definition


class Lexical(Retriever):
    name = "lexical"
    floor = 0.1

    def search(self, wordings: Sequence[Wording], group: str | None) -> list[list[Candidate]]:
        texts = [stems(term) for _, term in wordings]
        found: list[list[Candidate]] = [[] for _ in wordings]
        for index in self.indexes:
            nearest = index.nearest(_inexact(index), texts, self.depth, group)
            for matches, (text, term), near in zip(found, wordings, nearest, strict=True):
                matches += near + _exact(index, term, group, 1.0)
                if text != term:
                    matches += _exact(index, text, group, _SHORT_FORM)
        return found


def _inexact(index: NameIndex) -> Search[str]:
    def search(texts: Sequence[str], k: int, mask: Mask | None) -> list[tuple[Ints, Floats]]:
        return [(rows, INEXACT * cosines) for rows, cosines in index.grams.search(texts, k, mask)]

    return search


def _exact(index: NameIndex, text: str, group: str | None, weight: float) -> list[Candidate]:
    cased = cased_key(text)
    return [
        match._replace(score=round(weight * match.score * _case_fit(cased, match.alias), 4))
        for match in index.exact(cased.casefold(), group)
    ]


def _case_fit(cased: str, name: str) -> float:
    """How well a mention's case fits a name with the same key. Only short symbols can differ."""
    if len(cased) > SYMBOL_LENGTH or cased == (other := cased_key(name)):
        return 1.0
    # A capital may only start a sentence, but it also tells Actb, of mice, from actb, of fish.
    return 0.98 if cased[1:] == other[1:] else 0.95
