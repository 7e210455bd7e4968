"""A mention's wording, prepared for look-ups: its other spellings, its words and their synonyms."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from ligate.kb.names import NameIndex
from ligate.kb.words import spelling
from ligate.text import fold
from ligate.tools.chemistry import chemical_names, parent_compounds
from ligate.tools.contract import Query
from ligate.tools.species import split_prefix, without_species
from ligate.words import MODULUS, hashes

_GREEK = re.compile(r"alpha|beta|gamma|delta|epsilon|zeta|theta|kappa|lambda|sigma")
_GREEK_LETTERS = {"theta": "q"}
_PLURAL = re.compile(r"(?<=[A-Z\d])s$")
_PRODUCT = re.compile(r"^p(?:hospho)?-?(?=[A-Z]\w\w)|(?<=[a-z]\d)p$|(?<=[a-z]\d\d)p$")
_ASIDE = re.compile(r"\s*[(\[]([^()\[\]]+)[)\]]?\s*$|/(?=[^\W\d_]\w\w)")
_MOST_WORDS = 24

#: A mention's symbol, where the document defines one, and its text with abbreviations expanded.
Wording = tuple[str, str]


class Term(NamedTuple):
    """All as hashes. A spelling is a key and a case; that of a missing symbol matches nothing."""

    spelling: tuple[int, int]
    symbol: tuple[int, int]
    variants: list[tuple[int, int]]
    words: list[int]
    weights: list[float]
    bag: int
    #: For each word, the words that may stand for it, and how reliably.
    swaps: list[list[tuple[int, float]]]
    #: The taxon that a prefix stands for, as in hTERT.
    prefix: str


def wording(query: Query) -> Wording:
    text = query.mention.text
    if text != query.term:
        return text, query.term
    symbols = (short for short, long in query.abbreviations.items() if long == text)
    return next(symbols, ""), text


class Terms:
    """Prepares wordings for some indexes, and keeps the recent ones."""

    def __init__(self, indexes: Sequence[NameIndex]) -> None:
        self._indexes, self._has_species = indexes, any(indexes[0].species)
        self.get = lru_cache(maxsize=20_000)(self._prepare)
        self._weight = lru_cache(maxsize=50_000)(indexes[0].words.weight)
        self._swaps = lru_cache(maxsize=50_000)(self._merge_swaps)

    def _prepare(self, symbol: str, text: str) -> Term:
        own, words = spelling(text), hashes(text)
        others = (
            [*self._variants(text), *self._variants(symbol)] if symbol else self._variants(text)
        )
        variants = dict(map(spelling, others))
        variants.pop(own[0], None)
        return Term(
            own,
            spelling(symbol),
            [*variants.items()],
            words[:_MOST_WORDS],
            [*map(self._weight, words[:_MOST_WORDS])],
            sum(words) % MODULUS,
            [*map(self._swaps, words[:_MOST_WORDS])],
            split_prefix(symbol or text)[0] if self._has_species else "",
        )

    def _merge_swaps(self, word: int) -> list[tuple[int, float]]:
        found = (swap for index in self._indexes for swap in index.words.swaps(word))
        return [*dict(sorted(found, key=lambda swap: swap[1])).items()]

    def _variants(self, text: str) -> Iterator[str]:
        """Other spellings that are worth an exact look-up."""
        yield from chemical_names(unicodedata.normalize("NFKC", text))
        yield from parent_compounds(text)
        if self._has_species:
            text = split_prefix(without_species(text))[1]
            yield from (text, _PRODUCT.sub("", text))
            yield from filter(None, _ASIDE.split(text))  # two names of one gene, as in p21/WAF1
        yield _PLURAL.sub("", text)
        if _GREEK.search(folded := fold(text)):  # PPAR-γ is PPARG
            yield _GREEK.sub(lambda name: _GREEK_LETTERS.get(name[0], name[0][0]), folded)
