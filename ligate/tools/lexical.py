"""Lexical retrieval: the same name, the same words in any form and order, or the same trigrams."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import combinations, product

import numpy as np

from ligate.kb.arrays import Floats, Ints, Mask
from ligate.kb.names import NameIndex
from ligate.kb.swaps import NOTHING
from ligate.records import Candidate
from ligate.text import SYMBOL_LENGTH, cased_key, stems
from ligate.tools.retriever import Retriever
from ligate.tools.terms import Term, Terms, Wording
from ligate.words import MODULUS, hashes

# What each kind of match scores, where the very name scores 1.
_VARIANT = _SAME_WORDS = 0.93
_TRIGRAMS = 0.92
_SYMBOL = 0.7  # what a symbol usually means counts for less than the document's definition
_SWAP_DOUBT = 0.3  # of the score, lost by a swap that is never reliable
_PART = 0.9  # a name among the term's words, at best
_NAMESAKE = 0.93
_GOOD, _FIRST = 0.8, 3  # the exact and the inexact matches whose namesakes are looked up
_ELDEST = 0.85
_SHORT = 6  # words, up to which two at once are changed


#: The position of a term, the row of a name, and how well they match.
Matches = tuple[Ints, Ints, Floats]


class Lexical(Retriever):
    name = "lexical"
    floor = 0.1

    def __init__(self, indexes: Sequence[NameIndex], depth: int, terms: Terms) -> None:
        super().__init__(indexes, depth)
        self._terms = terms

    def search(self, wordings: Sequence[Wording], group: str | None) -> list[list[Candidate]]:
        found: list[list[Candidate]] = [[] for _ in wordings]
        for index in self.indexes:
            nearest = index.nearest(partial(self._search, index), wordings, self.depth, group)
            for matches, near in zip(found, nearest, strict=True):
                matches += near
        return found

    def _search(
        self, index: NameIndex, wordings: Sequence[Wording], k: int, mask: Mask | None
    ) -> list[tuple[Ints, Floats]]:
        terms = [self._terms.get(*each) for each in wordings]
        is_symbol = np.array([len(cased_key(text)) <= SYMBOL_LENGTH for _, text in wordings])
        found = [_by_key(index, terms, is_symbol), _by_bag(index, terms)]
        asked, rows, scores = found[0]
        named = asked[(scores > _VARIANT) & (True if mask is None else mask[rows])]
        texts = [stems(text) for _, text in wordings]
        similar = index.grams.search(texts, k, mask, {*named.tolist()})
        if len(index.species) > 1:
            found.append(_namesakes(index, found, similar))
        asked, rows, scores = map(np.concatenate, zip(*found, strict=True))
        order = asked.argsort(kind="stable")
        order = order if mask is None else order[mask[rows[order]]]
        rows, scores = rows[order], scores[order]
        bounds = asked[order].searchsorted(np.arange(len(terms) + 1)).tolist()
        return [
            (np.append(rows[first:last], near), np.append(scores[first:last], _TRIGRAMS * cosines))
            for first, last, (near, cosines) in zip(bounds, bounds[1:], similar, strict=False)
        ]


def _by_key(index: NameIndex, terms: Sequence[Term], is_symbol: Mask) -> Matches:
    wanted = [
        (n, *spelling, weight)
        for n, term in enumerate(terms)
        for spellings, weight in (
            ([term.spelling], 1.0),
            ([term.symbol], _SYMBOL),
            (term.variants, _VARIANT),
        )
        for spelling in spellings
    ]
    asked, keys, cases, weights = zip(*wanted, strict=True)
    which, rows = index.words.with_keys(np.array(keys, np.uint64))
    owners = np.array(asked)[which]
    # A capital may only start a sentence, but it also tells Actb, of mice, from actb, of fish.
    difference = (np.array(cases)[which] ^ index.words.cases[rows]) * is_symbol[owners]
    fit = np.array([1.0, 0.98, 0.95])[difference.clip(max=2)]
    return owners, rows, np.array(weights)[which] * fit


def _by_bag(index: NameIndex, terms: Sequence[Term]) -> Matches:
    wanted = [(n, *each) for n, term in enumerate(terms) for each in _bags(term)]
    if len(index.species) > 1:  # a gene that got siblings later is the first of them
        wanted += [
            (n, (t.bag + mark) % MODULUS, _ELDEST)
            for n, t in enumerate(terms)
            for mark in hashes("1 a")
        ]
    asked, bags, weights = zip(*wanted, strict=True)
    which, rows = index.words.with_bags(np.array(bags, np.uint64))
    return np.array(asked)[which], rows, np.array(weights)[which]


def _namesakes(
    index: NameIndex, found: Sequence[Matches], similar: Sequence[tuple[Ints, Floats]]
) -> Matches:
    """A name that the KB lists for one species' gene also points to that gene in the others."""
    nearest = [
        (np.full(len(rows[:_FIRST]), n), rows[:_FIRST], _TRIGRAMS * cosines[:_FIRST])
        for n, (rows, cosines) in enumerate(similar)
    ]
    good = [tuple(column[each[2] >= _GOOD] for column in each) for each in found]
    asked, rows, scores = map(np.concatenate, zip(*good, *nearest, strict=True))
    own_names = index.facts["row"][index.owners[rows]]
    which, rows = index.words.with_keys(index.words.keys[own_names])
    is_own = index.scopes[rows] == 0
    return asked[which[is_own]], rows[is_own], _NAMESAKE * scores[which[is_own]]


def _bags(term: Term) -> Iterator[tuple[int, float]]:
    """The term's bag of words, and those that a word or two swapped or left out would give."""
    yield term.bag or 1, _SAME_WORDS  # a name of joiners alone has the empty bag
    total = sum(term.weights)
    changes = [
        [(to - word, 1 - _SWAP_DOUBT * (1 - trust)) for to, trust in swaps]
        + [(NOTHING - word, _PART * (1 - weight / total) ** 0.5)]
        for word, weight, swaps in zip(term.words, term.weights, term.swaps, strict=True)
    ]
    for options in changes:
        for change, worth in options:
            yield (term.bag + change) % MODULUS or 1, _SAME_WORDS * worth
    for pair in combinations(changes, 2) if len(changes) <= _SHORT else ():
        for (one, worth), (other, also) in product(*pair):
            yield (term.bag + one + other) % MODULUS or 1, _SAME_WORDS * worth * also
