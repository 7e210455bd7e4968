"""Shares with 95% intervals, from seeded resamples of whole documents."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

RESAMPLES = 1000
_AT_ONCE = 50

Name = TypeVar("Name")


def shares(
    units: Sequence[int], ratios: Mapping[Name, tuple[ArrayLike, ArrayLike]]
) -> dict[Name, dict[str, Any]]:
    """Sum each numerator and denominator over mentions, whose documents are `units`.

    All the ratios see the same resamples, so the interval of a difference is a paired one.
    """
    _, documents = np.unique(units, return_inverse=True)
    columns = (np.asarray(column, float) for pair in ratios.values() for column in pair)
    table = np.stack([np.bincount(documents, column) for column in columns], axis=1)
    random, size = np.random.default_rng(0), len(table)
    sums = np.concatenate(
        [
            random.multinomial(size, np.full(size, 1 / size), _AT_ONCE) @ table
            for _ in range(RESAMPLES // _AT_ONCE)
        ]
    )
    figures = {}
    for n, name in enumerate(ratios):
        count, total = table[:, 2 * n : 2 * n + 2].sum(0).tolist()
        drawn = sums[sums[:, 2 * n + 1] > 0]  # a resample can miss a rare slice
        samples = drawn[:, 2 * n] / drawn[:, 2 * n + 1]
        figures[name] = {
            "count": int(count) if count.is_integer() else count,
            "support": int(total),
            "value": count / total if total else None,
            "interval": np.percentile(samples, [2.5, 97.5]).tolist() if total else None,
        }
    return figures
