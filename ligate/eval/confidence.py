"""Whether a confidence can be acted on: calibration, separation, and precision against coverage."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ligate.eval.scoring import Ruling

BINS = 10
_CURVE_POINTS = 100


def confidence_figures(rulings: Sequence[Ruling]) -> dict[str, Any] | None:
    """Figures over the answered mentions. Coverage is a share of all the mentions with gold."""
    rated = [each for each in rulings if each.answer and each.row.confidence is not None]
    if not rated:
        return None
    stated = np.array([each.row.confidence for each in rated], float)
    right = np.array([each.is_right for each in rated])
    # Each distinct confidence, from the highest, with the right and wrong answers that have it.
    levels, level = np.unique(-stated, return_inverse=True)
    hits, misses = np.bincount(level, right), np.bincount(level, ~right)
    pairs = hits.sum() * misses.sum()
    above = (misses * (hits.cumsum() - hits / 2)).sum()
    answered = (hits + misses).cumsum()
    steps = np.unique(answered.searchsorted(np.linspace(1, len(rated), _CURVE_POINTS)))
    figures = {
        "mentions": len(rated),
        "auroc": float(above / pairs) if pairs else None,
        "coverage": [
            {"threshold": -t, "coverage": n / len(rulings), "precision": hit / n}
            for t, n, hit in np.stack([levels, answered, hits.cumsum()], 1)[steps].tolist()
        ],
    }
    if stated.min() < 0 or stated.max() > 1:  # another system's scores may not be chances
        return figures | {"calibration_error": None, "bins": []}
    which = np.minimum((stated * BINS).astype(int), BINS - 1)
    bins = [
        {
            "support": int(m.sum()),
            "confidence": float(stated[m].mean()),
            "accuracy": float(right[m].mean()),
        }
        for m in (which == n for n in np.unique(which))
    ]
    error = sum(b["support"] * abs(b["confidence"] - b["accuracy"]) for b in bins) / len(rated)
    return figures | {"calibration_error": error, "bins": bins}
