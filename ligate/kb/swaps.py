"""The synonymous words of a vocabulary, learned from its own names.

Where two names of one concept differ in one word, as "renal failure" and "kidney failure" do, that
speaks for swapping those words. Where the swap leads to another concept, that speaks against it.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ligate.kb.arrays import Hashes, Ints, Lists, owners_of, positions, ranges

#: What a word is swapped for where a name simply goes without it.
NOTHING = 0
SWAP = np.dtype([("word", np.uint64), ("to", np.uint64), ("trust", np.float32)])

_MOST_NAMES = 1_000_000
_RUN = 256  # rows that are sampled together, so that a concept's names mostly stay together
_RIVALS = 6  # names of one concept that are compared, of those that differ in the same place
_TRIALS = 100
_LEAST_CONCEPTS, _LEAST_TRUST, _MOST_SWAPS = 2, 0.25, 8
_MIX = np.uint64(0x9E3779B97F4A7C15)


def find_swaps(names: Lists, vocabulary: Hashes, bags: Hashes, owners: Ints) -> NDArray[Any]:
    """Give each word's most reliable swaps, in the order of the words' hashes."""
    rows = np.flatnonzero(np.arange(len(bags)) // _RUN % (1 + len(bags) // _MOST_NAMES) == 0)
    owned, firsts = np.unique(bags[rows] + owners[rows].astype(np.uint64) * _MIX, True)
    rows = rows[firsts]
    which, numbers = names.gather(rows)
    words = vocabulary[numbers]
    which, words = which[words & 1 == 0], words[words & 1 == 0]  # a mark is never a synonym

    # Each name once whole, and once without each of its words.
    rests = np.concatenate([owned, owned[which] - words])
    missing = np.concatenate([np.full(len(owned), NOTHING, np.uint64), words])
    concepts = owners[np.concatenate([rows, rows[which]])].astype(np.uint64)
    pairs, support = _agreements(rests, missing, concepts)

    # Each swap is tried on some of the names that have its word.
    order = words.argsort(kind="stable")
    first, last = (words[order].searchsorted(pairs[:, 0], side) for side in ("left", "right"))
    tried = np.minimum(last - first, _TRIALS)
    pair, name = owners_of(tried), which[order[ranges(first, tried)]]
    change = (pairs[:, 1] - pairs[:, 0])[pair]
    exists = positions(np.sort(bags[rows]), bags[rows[name]] + change) >= 0
    strays = exists & (positions(owned, owned[name] + change) < 0)
    against = np.bincount(pair, strays, len(pairs)) * (last - first) / tried.clip(1)
    # A word that has hundreds of names, and is swapped in two of them, is no synonym either.
    trust = support / (support + against + 1 + 0.02 * (last - first))

    swaps = np.zeros(len(pairs), SWAP)
    swaps["word"], swaps["to"], swaps["trust"] = *pairs.T, trust.round(3)
    swaps = swaps[np.lexsort((-swaps["trust"], swaps["word"]))]
    place = np.arange(len(swaps)) - swaps["word"].searchsorted(swaps["word"])
    return swaps[(swaps["trust"] >= _LEAST_TRUST) & (place < _MOST_SWAPS)]


def _agreements(rests: Hashes, missing: Hashes, concepts: Hashes) -> tuple[Hashes, Ints]:
    """The pairs of words that complete the same rest, and in how many concepts each does."""
    order = rests.argsort(kind="stable")
    rests, missing, concepts = rests[order], missing[order], concepts[order]
    found = []
    for gap in range(1, _RIVALS):
        [at] = ((rests[gap:] == rests[:-gap]) & (missing[gap:] != missing[:-gap])).nonzero()
        for one, other in ((at, at + gap), (at + gap, at)):
            found.append(np.stack([missing[one], missing[other], concepts[at]], 1))
    votes = np.concatenate(found)
    votes = votes[votes[:, 0] != NOTHING]
    pair = votes[:, 0] * _MIX + votes[:, 1]
    _, distinct = np.unique(pair * _MIX + votes[:, 2], True)
    _, firsts, support = np.unique(pair[distinct], True, return_counts=True)
    kept = support >= _LEAST_CONCEPTS
    return votes[distinct[firsts[kept]], :2], support[kept]
