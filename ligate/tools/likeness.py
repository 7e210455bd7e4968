"""How terms compare with every name of their candidates, and documents with their descriptions.

Each function works on many pairs of a term and a concept at once, as flat arrays.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ligate.kb.arrays import Floats, Hashes, Ints, Mask, owners_of, ranges
from ligate.kb.names import SCOPES, NameIndex
from ligate.kb.words import WordIndex
from ligate.tools.terms import Term

#: What is measured. All are 0 for a concept that the index lacks.
MEASURES = (
    "exact",  # a name has the term's key
    "own_name",  # that is the concept's own name
    "synonym",  # or at least an exact synonym
    "same_case",
    "same_case_inside",  # but for the first letter
    "variant",  # a name is another spelling of the term
    "variant_own_name",
    "variant_same_case",
    "symbol",  # a name is the abbreviation that the document defines for the term
    "symbol_own_name",
    "symbol_same_case",
    "same_words",
    "named_elsewhere",  # the weight of other words, where the document has all of a name's
    "overlap",  # the F-score of the closest name's words
    "name_covered",
    "term_covered",
    "marks_added",  # numbers and letters that only the closest name has
    "marks_lost",
    "term_known",  # the term's share that any name or the definition has
    "context",  # the cosine of those with the rest of the document
)
_EXACT = [*SCOPES].index("exact")
_VARIANTS = 8
_CLOSEST = 0.2  # in a short note, a single shared word would give more than a whole abstract does


class Pairs(NamedTuple):
    """Each pair's term and concept, each term's document, and each document's words."""

    term: Ints
    concept: Ints
    terms: Sequence[Term]
    document: Ints
    documents: Sequence[Hashes]


def likeness(index: NameIndex, pairs: Pairs) -> Floats:
    """Give a row for each of the `MEASURES`, and a column for each pair."""
    measures = np.zeros((len(MEASURES), len(pairs.term)), np.float32)
    facts = index.facts[pairs.concept]
    [present] = ((pairs.concept >= 0) & (facts["names"] > 0)).nonzero()
    if not len(present):
        return measures
    term, counts = pairs.term[present], facts["names"][present]
    rows, pair = ranges(facts["row"][present], counts), owners_of(counts)
    firsts, words = counts.cumsum() - counts, _Words(index.words, pairs)
    elsewhere, overlap, *details = words.of_names(rows, term[pair])
    best = np.maximum.reduceat(overlap, firsts)
    [closest] = (overlap == best[pair]).nonzero()
    closest = closest[pair[closest].searchsorted(np.arange(len(present)))]
    measures[:, present] = [
        *np.logical_or.reduceat(_spellings(index, pairs.terms, rows, term[pair]), firsts, 1),
        np.maximum.reduceat(elsewhere, firsts),
        best,
        *(detail[closest] for detail in details),
        *words.of_concepts(pairs.concept[present], term),
    ]
    # Another spelling of the whole term covers it, whatever words it has.
    named = dict(zip(MEASURES, measures, strict=True))
    is_spelled = named["exact"] + named["variant"] > 0
    for name in ("overlap", "name_covered", "term_covered", "term_known"):
        named[name][is_spelled] = 1
    named["marks_added"][is_spelled] = named["marks_lost"][is_spelled] = 0
    return measures


def _spellings(index: NameIndex, terms: Sequence[Term], rows: Ints, term: Ints) -> Mask:
    keys, scopes = index.words.keys[rows], index.scopes[rows]
    wanted = np.zeros((len(terms), 2 + _VARIANTS, 2), np.uint64)
    for n, each in enumerate(terms):
        spellings = [each.spelling, each.symbol, *each.variants[:_VARIANTS]]
        wanted[n, : len(spellings)] = spellings
    width = 2 + min(_VARIANTS, max(len(each.variants) for each in terms))
    name, place = (wanted[:, :width, 0][term] == keys[:, None]).nonzero()
    cases = wanted[term[name], place, 1] ^ index.words.cases[rows[name]]
    is_own, is_cased = scopes[name] == 0, cases == 0
    exact, symbol, variant = place == 0, place == 1, place > 1
    matches = [exact, exact & is_own, exact & (scopes[name] <= _EXACT)]
    matches += [exact & is_cased, exact & (cases <= 1)]
    for kind in (variant, symbol):
        matches += [kind, kind & is_own, kind & is_cased]
    found = np.zeros((len(matches) + 1, len(rows)), bool)
    for line, match in zip(found, matches, strict=False):
        line[name[match]] = True
    found[-1] = index.words.bags[rows] == np.array([each.bag for each in terms], np.uint64)[term]
    return found


class _Words:
    """The words of some terms and documents, as tables that a stored word can be looked up in."""

    def __init__(self, index: WordIndex, pairs: Pairs) -> None:
        self._index, self._document = index, pairs.document
        # Each word of each term stands for itself, and its synonyms stand for it in part.
        entries = [
            (n, word, other, trust)
            for n, term in enumerate(pairs.terms)
            for word, swaps in zip(term.words, term.swaps, strict=True)
            for other, trust in (*swaps, (word, 1.0))
        ]
        table = np.array(entries, "i8,u8,u8,f4")
        table = table[table["f3"].argsort(kind="stable")]  # so that the most reliable is kept
        owner, word, other, trust = (table[field] for field in ("f0", "f1", "f2", "f3"))
        weights, is_own = self._weights(index.numbers(word)), word == other
        self._totals = np.bincount(owner, weights * is_own, len(pairs.terms)).clip(1e-6)
        self._marks = np.bincount(owner, is_own & (word & 1 > 0), len(pairs.terms))
        self._term_column, columns = self._columns(index.numbers(other))
        self._credit = np.zeros((len(pairs.terms), columns.max(initial=0) + 1), np.float32)
        self._gain = np.zeros_like(self._credit)
        self._credit[owner, columns], self._gain[owner, columns] = trust, trust * weights
        self._credit[:, 0] = self._gain[:, 0] = 0

        numbers = index.numbers(np.concatenate(pairs.documents))
        owner = owners_of(np.array([*map(len, pairs.documents)]))
        self._text_column, columns = self._columns(numbers)
        self._in_text = np.zeros((len(pairs.documents), columns.max(initial=0) + 1), bool)
        self._in_text[owner, columns] = columns > 0
        squares = self._weights(numbers) ** 2 * (numbers >= 0)
        self._norms = np.sqrt(np.bincount(owner, squares, len(pairs.documents))).clip(1e-6)

    def _weights(self, numbers: Ints) -> Floats:
        weights = np.append(self._index.weights[numbers[numbers >= 0]], self._index.unknown_weight)
        return weights[np.where(numbers < 0, -1, (numbers >= 0).cumsum() - 1)]

    def _columns(self, numbers: Ints) -> tuple[Ints, Ints]:
        """Number some of the stored words from 1: give all words' columns, and those words'."""
        column = np.zeros(len(self._index.hashes) + 1, np.int32)
        distinct = np.unique(numbers[numbers >= 0])
        column[distinct] = np.arange(1, len(distinct) + 1)
        return column, column[numbers]  # type: ignore[return-value]

    def _look_up(self, words: Ints, term: Ints) -> tuple[Floats, Floats, Floats, Mask]:
        cells = term * self._credit.shape[1] + self._term_column[words]
        in_text = self._document[term] * self._in_text.shape[1] + self._text_column[words]
        tables = self._credit.take(cells), self._gain.take(cells), self._in_text.take(in_text)
        return self._index.weights[words], *tables

    def of_names(self, rows: Ints, term: Ints) -> list[Floats]:
        name, words = self._index.names.gather(rows)
        weights, credit, gain, in_text = self._look_up(words, term[name])
        is_mark = (self._index.hashes[words] & 1).astype(bool)
        total, shared, gained, absent, added, kept = (
            np.bincount(name, values, len(rows))
            for values in (
                weights,
                weights * credit,
                gain,
                ~in_text,
                is_mark & (credit == 0),
                is_mark & (credit > 0),
            )
        )
        of_name, of_term = shared / total.clip(1e-6), (gained / self._totals[term]).clip(max=1)
        overlap = 2 * of_name * of_term / (of_name + of_term).clip(1e-6)
        elsewhere = (total - shared) * (absent == 0) / self._index.unknown_weight
        lost = (self._marks[term] - kept).clip(0, 2)
        return [elsewhere.clip(max=2), overlap.round(5), of_name, of_term, added.clip(0, 2), lost]

    def of_concepts(self, concepts: Ints, term: Ints) -> list[Floats]:
        pair, words = self._index.concepts.gather(concepts)
        weights, credit, gain, in_text = self._look_up(words, term[pair])
        squares = weights * weights
        known, shared, norms = (
            np.bincount(pair, values, len(concepts))
            for values in (gain, squares * (in_text & (credit == 0)), squares)
        )
        cosines = shared / np.sqrt(norms).clip(1e-6) / self._norms[self._document[term]]
        return [(known / self._totals[term]).clip(max=1), cosines.clip(max=_CLOSEST)]
