"""A memory-mapped inverted index of character trigrams, scored by TF-IDF cosine.

A search reads the postings of the query's rarest trigrams, up to a budget, and then scores the
best of those rows exactly. Its cost follows the budget rather than the size of the index.
"""

from collections.abc import Callable, Container, Iterable, Sequence
from pathlib import Path

import numpy as np

from ligate.kb.arrays import Floats, Ints, Mask, mapped, new_mapped, ranges

_POSTINGS_PER_RESULT, _FOR_EASY = 50, 12
_SLOT_BITS = 8  # a query reads the postings of at most 2**8 trigrams


def _trigrams(texts: Sequence[str]) -> tuple[Ints, Ints]:
    """Give (text number, trigram) for each distinct trigram within the words of folded texts."""
    padded = "".join(f" {text} " for text in texts)
    chars = np.frombuffer(padded.encode("utf-32-le"), np.uint32).astype(np.int64)
    owners = np.repeat(np.arange(len(texts)), [len(text) + 2 for text in texts])
    within = chars[1:-1] != ord(" ")
    grams = (chars[:-2] << 42 | chars[1:-1] << 21 | chars[2:])[within]
    distinct, numbers = np.unique(grams, return_inverse=True)
    pairs = np.sort(owners[1:-1][within] << 32 | numbers)
    pairs = pairs[np.diff(pairs, prepend=-1) != 0]
    return pairs >> 32, distinct[pairs & 0xFFFFFFFF]


def _weights(frequencies: Ints, rows: int) -> Floats:
    """Squared IDF: what a trigram adds to the product of two texts that share it."""
    return np.asarray((np.log((rows + 1) / (frequencies + 1)) + 1) ** 2, np.float32)


def write_grams(stem: Path, chunks: Callable[[], Iterable[Sequence[str]]]) -> None:
    """Index folded texts in two passes over `chunks()`, holding one chunk at a time."""
    counts: dict[int, int] = {}
    rows = 0
    for texts in chunks():
        rows += len(texts)
        found, times = np.unique(_trigrams(texts)[1], return_counts=True)
        for gram, count in zip(found.tolist(), times.tolist(), strict=True):
            counts[gram] = counts.get(gram, 0) + count
    vocabulary = np.array(sorted(counts), np.int64)
    frequencies = np.array([counts[gram] for gram in vocabulary.tolist()], np.int64)
    weights, starts = _weights(frequencies, rows), np.append(0, frequencies.cumsum())
    np.save(f"{stem}.vocabulary.npy", vocabulary)
    np.save(f"{stem}.starts.npy", starts)

    postings = new_mapped(f"{stem}.postings.npy", np.int32, int(starts[-1]))
    row_grams = new_mapped(f"{stem}.row_grams.npy", np.int32, int(starts[-1]))
    row_starts = new_mapped(f"{stem}.row_starts.npy", np.int64, rows + 1)
    norms = new_mapped(f"{stem}.norms.npy", np.float32, rows)
    free, first = starts[:-1].copy(), 0
    for texts in chunks():
        owners, grams = _trigrams(texts)
        numbers = np.searchsorted(vocabulary, grams)
        last, done = first + len(texts), row_starts[first]
        row_grams[done : done + len(numbers)] = numbers
        row_starts[first + 1 : last + 1] = done + np.bincount(owners, None, len(texts)).cumsum()
        norms[first:last] = np.sqrt(np.bincount(owners, weights[numbers], len(texts)))
        added = np.bincount(numbers, minlength=len(vocabulary))
        postings[ranges(free, added)] = first + owners[np.argsort(numbers, kind="stable")]
        free += added
        first = last
    for array in (postings, row_grams, row_starts, norms):
        array.flush()


class GramIndex:
    """Finds the rows whose folded text is most like a query's."""

    def __init__(self, stem: Path) -> None:
        self._vocabulary = mapped(f"{stem}.vocabulary.npy")
        self._starts = mapped(f"{stem}.starts.npy")
        self._postings = mapped(f"{stem}.postings.npy")
        self._row_grams = mapped(f"{stem}.row_grams.npy")
        self._row_starts = mapped(f"{stem}.row_starts.npy")
        self._norms = mapped(f"{stem}.norms.npy")
        self._frequencies = np.diff(self._starts)
        self._weights = _weights(self._frequencies, len(self._norms))

    def search(
        self, texts: Sequence[str], k: int, mask: Mask | None, easy: Container[int] = ()
    ) -> list[tuple[Ints, Floats]]:
        """Give each folded text's `k` nearest rows among `mask`, and their cosines, best first.

        The texts at the `easy` positions have their answer, so fewer rivals are read for them.
        """
        if not len(self._vocabulary):
            return [(np.zeros(0, np.int64), np.zeros(0, np.float32))] * len(texts)
        owners, grams = _trigrams(texts)
        numbers = np.searchsorted(self._vocabulary, grams).clip(max=len(self._vocabulary) - 1)
        known = self._vocabulary[numbers] == grams
        # A trigram that no row has still lengthens the query, or nonsense would match well.
        weights = _weights(self._frequencies[numbers] * known, len(self._norms))
        norms = np.sqrt(np.bincount(owners, weights, len(texts))).tolist()
        numbers, bounds = numbers[known], np.searchsorted(owners[known], np.arange(len(texts) + 1))
        scratch = np.zeros(len(self._vocabulary), np.float32)
        return [
            self._rescore(self._shortlist(query, k, mask, n in easy), query, norms[n], scratch)
            for n, query in enumerate(np.split(numbers, bounds[1:-1])[: len(texts)])
        ]

    def _shortlist(self, query: Ints, k: int, mask: Mask | None, is_easy: bool) -> Ints:
        rarest = query[self._frequencies[query].argsort(kind="stable")][: 1 << _SLOT_BITS]
        found, read = [], 0
        for start, end in zip(*self._starts[[rarest, rarest + 1]].tolist(), strict=True):
            if read >= k * (_FOR_EASY if is_easy else _POSTINGS_PER_RESULT):
                break
            rows = self._postings[start:end]
            found.append(rows if mask is None else rows[mask[rows]])
            read += len(found[-1])
        if not read:
            return np.zeros(0, np.int64)
        # Sorting row and trigram as one number gathers each row's matches in a single pass.
        slots = np.arange(len(found)).repeat([len(rows) for rows in found])
        packed = np.concatenate(found, dtype=np.int64) << _SLOT_BITS | slots
        packed.sort()
        rows = packed >> _SLOT_BITS
        last = np.append(rows[1:] != rows[:-1], True).nonzero()[0]
        rows = rows[last]
        if len(rows) <= k:
            return rows
        totals = self._weights[rarest].astype(float)[packed & (1 << _SLOT_BITS) - 1].cumsum()[last]
        totals[1:] -= totals[:-1].copy()
        # Keeping all that ties with the last place makes the list the same on every machine.
        scores = totals / self._norms[rows]
        return rows[scores >= np.partition(scores, -k)[-k]]  # type: ignore[no-any-return]

    def _rescore(
        self, rows: Ints, query: Ints, norm: float, scratch: Floats
    ) -> tuple[Ints, Floats]:
        if not len(rows):
            return rows, np.zeros(0, np.float32)
        starts = self._row_starts[rows]
        lengths = self._row_starts[rows + 1] - starts
        scratch[query] = self._weights[query]
        shared = scratch[self._row_grams[ranges(starts, lengths)]]
        scratch[query] = 0
        cosines = np.add.reduceat(shared, lengths.cumsum() - lengths) / (self._norms[rows] * norm)
        order = (-cosines).argsort(kind="stable")
        return rows[order], cosines[order]
