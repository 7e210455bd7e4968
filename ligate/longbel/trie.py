"""A prefix trie of token sequences, as two flat arrays that can be memory-mapped."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.int32]


class Trie(NamedTuple):
    """Nodes in breadth-first order, with the root at 0.

    Node `n` has the children `starts[n]` up to `starts[n + 1]`, and is reached by `tokens[n]`. A
    leaf ends a name, and holds `-1 - concept` there, so no id is ever read back from text.
    """

    tokens: Ints
    starts: Ints

    @classmethod
    def build(cls, flat: Ints, lengths: Ints, concepts: Ints) -> "Trie":
        """Index names whose tokens stand one after another in `flat`, a level at a time."""
        ends = lengths.cumsum(dtype=np.int64)
        at, nodes = ends - lengths, np.zeros(len(lengths), np.int64)
        tokens, children = [np.zeros(1, np.int32)], []
        while len(at):
            goes_on = at < ends
            labels = np.where(goes_on, flat[np.minimum(at, len(flat) - 1)], -1 - concepts)
            edges, nodes = np.unique(
                nodes << 32 | labels.astype(np.int64) + 2**31, return_inverse=True
            )
            children.append(np.bincount(edges >> 32, minlength=len(tokens[-1])).astype(np.int32))
            tokens.append(((edges & 0xFFFFFFFF) - 2**31).astype(np.int32))
            at, ends, nodes, concepts = (x[goes_on] for x in (at + 1, ends, nodes, concepts))
        counts = np.concatenate(
            [[1], *children, np.zeros(len(tokens[-1]))], dtype=np.int32, casting="unsafe"
        )
        return cls(np.concatenate(tokens), counts.cumsum(dtype=np.int32))

    def save(self, folder: Path) -> None:
        for name, array in self._asdict().items():
            np.save(folder / f"trie.{name}.npy", array)

    @classmethod
    def open(cls, folder: Path) -> "Trie":
        # Mapped copy-on-write only because torch takes no read-only array. Nothing writes.
        arrays = (np.load(folder / f"trie.{name}.npy", mmap_mode="c") for name in cls._fields)
        return cls(*map(np.asarray, arrays))

    def concept(self, leaf: int) -> int:
        return -1 - int(self.tokens[leaf])

    def path(self, leaf: int) -> list[int]:
        """The tokens of the name that ends at a leaf."""
        tokens, node = [], leaf
        while node := int(self.starts.searchsorted(np.int32(node), "right")) - 1:
            tokens.append(int(self.tokens[node]))
        return tokens[::-1]
