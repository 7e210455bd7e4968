"""Names as hashes and as words: for exact look-ups, and to compare a term with many names."""

from array import array
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path

import numpy as np

from ligate.kb.arrays import Hashes, Ints, Lists, mapped, owners_of, positions, ranges
from ligate.kb.swaps import NOTHING, find_swaps
from ligate.text import cased_key
from ligate.words import MODULUS, fingerprint, hashes

_DEFINITION_WORDS = 400
_DISCOUNT = 0.8  # of the weight of a word that names can always do without


def spelling(text: str) -> tuple[int, int]:
    """The hash of a text's key, and of its case. The lowest bit is the first letter's case."""
    cased = cased_key(text)
    return fingerprint(cased.casefold()), fingerprint(cased[1:]) & 0xFFFE | cased[:1].isupper()


class WordWriter:
    """Takes each concept's names and definition, in the order of their rows."""

    def __init__(self) -> None:
        self._keys, self._cases, self._bags = array("Q"), array("H"), array("Q")
        self._name_words, self._name_starts = array("Q"), array("q", [0])
        self._concept_words, self._concept_starts = array("Q"), array("q", [0])

    def add(self, names: Iterable[str], definition: str) -> None:
        first = len(self._name_words)
        for name in names:
            key, case = spelling(name)
            words = hashes(name)
            self._keys.append(key)
            self._cases.append(case)
            self._bags.append(sum(words) % MODULUS)
            self._name_words.extend(words)
            self._name_starts.append(len(self._name_words))
        described = [*dict.fromkeys(hashes(definition))][:_DEFINITION_WORDS]
        self._concept_words.extend(sorted({*self._name_words[first:], *described}))
        self._concept_starts.append(len(self._concept_words))

    def save(self, folder: Path, owners: Ints) -> None:
        vocabulary, counts = np.unique(np.asarray(self._concept_words), return_counts=True)
        names, concepts = (
            Lists(np.asarray(starts), vocabulary.searchsorted(np.asarray(words)))
            for starts, words in (
                (self._name_starts, self._name_words),
                (self._concept_starts, self._concept_words),
            )
        )
        names.save(folder / "names.words")
        concepts.save(folder / "concepts.words")
        keys, bags = np.asarray(self._keys), np.asarray(self._bags)
        swaps = find_swaps(names, vocabulary, bags, owners)
        weights = np.log(len(concepts.starts) / counts) + 0.5
        spare = swaps[swaps["to"] == NOTHING]
        weights[positions(vocabulary, spare["word"])] *= 1 - _DISCOUNT * spare["trust"]
        arrays = {
            "names.keys": keys,
            "names.by_key": keys.argsort(kind="stable"),
            "names.bags": bags,
            "names.by_bag": bags.argsort(kind="stable"),
            "names.cases": np.asarray(self._cases),
            "words.hashes": vocabulary,
            "words.weights": weights.astype(np.float32),
            "words.swaps": swaps,
        }
        for name, values in arrays.items():
            np.save(folder / f"{name}.npy", values)


class WordIndex:
    """`names` has each name's words, and `concepts` those of its names and its definition."""

    def __init__(self, folder: Path) -> None:
        self.keys, self.bags, self.cases, self._by_key, self._by_bag = (
            mapped(folder / f"names.{name}.npy")
            for name in ("keys", "bags", "cases", "by_key", "by_bag")
        )
        self.names = Lists.open(folder / "names.words")
        self.concepts = Lists.open(folder / "concepts.words")
        self.hashes = mapped(folder / "words.hashes.npy")
        #: How much each word says: its IDF, less where names often go without it.
        self.weights = mapped(folder / "words.weights.npy")
        self.unknown_weight = float(np.log(len(self.concepts.starts)) + 0.5)
        self._swaps = mapped(folder / "words.swaps.npy")
        self._swapped = np.ascontiguousarray(self._swaps["word"])
        self.swaps = lru_cache(maxsize=50_000)(self._swaps_of)

    def numbers(self, words: Hashes) -> Ints:
        """Each word's position in the vocabulary, or -1."""
        return positions(self.hashes, words)

    def _number(self, word: int) -> int | None:
        at = int(self.hashes.searchsorted(np.uint64(word)))
        return at if at < len(self.hashes) and self.hashes[at] == word else None

    def has(self, word: int) -> bool:
        return self._number(word) is not None

    def weight(self, word: int) -> float:
        number = self._number(word)
        return self.unknown_weight if number is None else float(self.weights[number])

    def with_keys(self, keys: Hashes) -> tuple[Ints, Ints]:
        """The rows that have some keys, after the position of each one's key."""
        return _matches(self.keys, self._by_key, keys)

    def with_bags(self, bags: Hashes) -> tuple[Ints, Ints]:
        return _matches(self.bags, self._by_bag, bags)

    def _swaps_of(self, word: int) -> list[tuple[int, float]]:
        """The words that stand for this one in other names of a concept, and how reliably."""
        first, last = self._swapped.searchsorted(np.array([word, word + 1], np.uint64))
        return [(to, trust) for _, to, trust in self._swaps[first:last].tolist()]


def _matches(values: Hashes, order: Ints, wanted: Hashes) -> tuple[Ints, Ints]:
    first = values.searchsorted(wanted, "left", order)
    [found] = (values[order[first.clip(max=len(order) - 1)]] == wanted).nonzero()
    counts = values.searchsorted(wanted[found], "right", order) - first[found]
    return found[owners_of(counts)], order[ranges(first[found], counts)]
