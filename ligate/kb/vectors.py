"""Unit vectors in memory-mapped FAISS indexes, in shards so that a build holds one at a time.

Up to `EXACT_ROWS` they are searched exactly. Beyond that they take six bits a dimension, and a
search reads only the nearest of their clusters. There the cosine is worked out from the distance,
in which most of a near vector's rounding cancels; an inner product would keep all of it.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ligate.kb.arrays import Floats, Ints, Mask

EXACT_ROWS = 400_000

_SHARD_ROWS = 1_000_000
_SAMPLE, _ITERATIONS = 24, 6  # vectors for each cluster, and the passes of k-means over them
_READ = 8  # rows for each one wanted
_PROBES, _MOST_PROBES = 24, 256
_PRODUCT_FROM = 2048  # numbers in a batch of queries, from which one matrix product is quicker
_COPY_FROM, _COPIED = 16, 16_384  # queries, and rows at a time


def write_vectors(
    stem: Path, chunks: Callable[[], Iterable[Floats]], rows: int, *, exact: bool | None = None
) -> None:
    """Store consecutive rows of vectors. A compressed index takes two passes over `chunks()`."""
    import faiss

    template = (
        None if (rows <= EXACT_ROWS if exact is None else exact) else _trained(chunks(), rows)
    )
    shard, number, done = None, 0, 0
    for vectors in chunks():
        if shard is None:
            shard = faiss.clone_index(template) if template else faiss.IndexFlatIP(vectors.shape[1])
        shard.add(np.asarray(vectors, np.float32))
        done += len(vectors)
        if shard.ntotal >= _SHARD_ROWS or done == rows:
            try:
                faiss.write_index(shard, f"{stem}.{number:04}.faiss")
            except RuntimeError as error:
                raise OSError(f"the vectors cannot be written ({error})") from None
            shard, number = None, number + 1


def _trained(chunks: Iterable[Floats], rows: int) -> Any:
    import faiss

    clusters = int(1.5 * math.sqrt(rows))
    step = max(1, rows // (clusters * _SAMPLE))
    sample = np.concatenate([np.array(vectors[::step], np.float32) for vectors in chunks])
    index = faiss.index_factory(sample.shape[1], f"IVF{clusters},SQ6", faiss.METRIC_L2)
    index.cp.niter, index.cp.min_points_per_centroid = _ITERATIONS, 1
    index.cp.spherical = True  # or the shortest centres are nearest to all, and hold most rows
    index.train(sample)
    return index


class VectorIndex:
    """Finds the rows with the highest cosine to a query."""

    def __init__(self, stem: Path) -> None:
        import faiss

        files = sorted(stem.parent.glob(f"{stem.name}.*.faiss"))
        self._shards = [faiss.read_index(str(file), faiss.IO_FLAG_MMAP_IFC) for file in files]
        # By default FAISS scans once for each of up to hundreds of queries, at a tenth the speed.
        least = min(faiss.cvar.distance_compute_blas_threshold, _PRODUCT_FROM)
        faiss.cvar.distance_compute_blas_threshold = least

    def search(
        self, queries: Sequence[Floats], k: int, mask: Mask | None
    ) -> list[tuple[Ints, Floats]]:
        """Give each query's `k` nearest rows among `mask`, and their cosines, best first."""
        cosines, rows, first, batch = [], [], 0, np.array(queries)
        share = 1.0 if mask is None else np.count_nonzero(mask) / len(mask)
        for shard in self._shards:
            own = None if mask is None else mask[first : first + shard.ntotal]
            if hasattr(shard, "nprobe"):
                scores, found = _in_clusters(shard, batch, min(k, shard.ntotal), own, share)
            else:
                scores, found = _exactly(shard, batch, min(k, shard.ntotal), own)
            cosines.append(scores)
            rows.append(np.where(found < 0, -1, found + first))
            first += shard.ntotal
        results = []
        for found, scores in zip(np.hstack(rows), np.hstack(cosines), strict=True):
            found, scores = found[found >= 0], scores[found >= 0]
            best = np.lexsort((found, -scores))[:k]
            results.append((found[best], scores[best]))
        return results


def _exactly(shard: Any, queries: Floats, k: int, mask: Mask | None) -> tuple[Floats, Ints]:
    import faiss

    if mask is None or len(queries) < _COPY_FROM:
        scores, found = _among(shard, queries, k, mask, faiss.SearchParameters())
    else:  # a selector rules a matrix product out, so the group's rows are copied, a few at a time
        heap, members = faiss.ResultHeap(len(queries), k, keep_max=True), np.flatnonzero(mask)
        for start in range(0, len(members), _COPIED):
            rows = members[start : start + _COPIED]
            vectors, most = shard.reconstruct_batch(rows), min(k, len(rows))
            scores, found = faiss.knn(queries, vectors, most, faiss.METRIC_INNER_PRODUCT)
            heap.add_result(scores, rows[found])
        heap.finalize()
        scores, found = heap.D, heap.I
    # A matrix product rounds differently with the size of the batch. This does not.
    for query, own, rows in zip(queries, scores, found, strict=True):
        own[:] = np.einsum("ij,j->i", shard.reconstruct_batch(rows.clip(0)), query)
    return scores, found


def _in_clusters(
    shard: Any, queries: Floats, k: int, mask: Mask | None, share: float
) -> tuple[Floats, Ints]:
    """More clusters are read for a small group, and for a search that has been widened."""
    import faiss

    for_group = min(_MOST_PROBES, _PROBES / math.sqrt(share or 1))
    for_results = _READ * k * shard.nlist / shard.ntotal
    probes = min(shard.nlist, round(max(for_group, for_results)))
    squares, found = _among(shard, queries, k, mask, faiss.SearchParametersIVF(nprobe=probes))
    return 1 - squares / 2, found


def _among(
    shard: Any, queries: Floats, k: int, mask: Mask | None, settings: Any
) -> tuple[Floats, Ints]:
    import faiss

    if mask is not None:
        bits = np.packbits(mask, bitorder="little")
        settings.sel = selector = faiss.IDSelectorBitmap(bits)  # noqa: F841, it must stay alive
    scores, found = shard.search(queries, k, params=settings)
    return scores, found
