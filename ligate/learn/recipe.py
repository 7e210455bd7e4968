"""The settings of an encoder's training. Each has a flag of the same name."""

import math
from dataclasses import dataclass

from ligate import settings

_LEAST = {"pairs": 2, "epochs": 1, "batch_size": 2, "learning_rate": 1e-9, "seed": 0}


@dataclass(frozen=True, kw_only=True)
class EncoderRecipe:
    """docs/knowledge-bases.md explains each."""

    model: str = "sapbert"
    pairs: int = 200_000
    epochs: int = 1
    batch_size: int = 128
    learning_rate: float = 2e-5
    seed: int = 0

    def __post_init__(self) -> None:
        object.__setattr__(self, "model", str(self.model))
        settings.check(self, {}, {name: (least, math.inf) for name, least in _LEAST.items()})
