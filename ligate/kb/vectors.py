"""Unit vectors in memory-mapped FAISS indexes, in shards so that a build holds one at a time."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from ligate.kb.arrays import Floats, Ints, Mask

SHARD_ROWS = 200_000


def write_vectors(stem: Path, shards: Iterable[Floats]) -> None:
    """Store consecutive rows of vectors, a file for each shard."""
    import faiss

    for number, vectors in enumerate(shards):
        index = faiss.IndexFlatIP(vectors.shape[1])
        index.add(vectors)
        faiss.write_index(index, f"{stem}.{number:04}.faiss")


class VectorIndex:
    """Finds the rows with the highest cosine to a query."""

    def __init__(self, stem: Path) -> None:
        import faiss

        files = sorted(stem.parent.glob(f"{stem.name}.*.faiss"))
        self._shards = [faiss.read_index(str(file), faiss.IO_FLAG_MMAP_IFC) for file in files]

    def search(
        self, queries: Sequence[Floats], k: int, mask: Mask | None
    ) -> list[tuple[Ints, Floats]]:
        """Give each query's `k` nearest rows among `mask`, and their cosines, best first."""
        import faiss

        cosines, rows, first = [], [], 0
        for shard in self._shards:
            only = None
            if mask is not None:
                bits = np.packbits(mask[first : first + shard.ntotal], bitorder="little")
                only = faiss.SearchParameters(sel=faiss.IDSelectorBitmap(bits))
            scores, found = shard.search(np.array(queries), min(k, shard.ntotal), params=only)
            cosines.append(scores)
            rows.append(np.where(found < 0, -1, found + first))
            first += shard.ntotal
        results = []
        for found, scores in zip(np.hstack(rows), np.hstack(cosines), strict=True):
            found, scores = found[found >= 0], scores[found >= 0]
            best = np.lexsort((found, -scores))[:k]
            results.append((found[best], scores[best]))
        return results
