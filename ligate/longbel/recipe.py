"""The settings of a generator's training. Each has a flag of the same name."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ligate import settings
from ligate.errors import InputError

VIEWS = ("local", "global", "memory", "global+memory")
PRESETS: dict[str, dict[str, Any]] = {
    "paper": {
        "layout": "paper",
        "memory": "oof",
        "epochs": 50,
        "learning_rate": 3e-5,
        "batch_tokens": 16_384,
        "train_embeddings": True,
    }
}
CHOICES = {"layout": ("stream", "paper"), "memory": ("agent", "oof", "gold"), "preset": (*PRESETS,)}
_LEAST = {
    "epochs": 1,
    "learning_rate": 1e-9,
    "batch_tokens": 1,
    "lora": 0,
    "window": 256,
    "seed": 0,
}


def parse_views(views: str | Sequence[str]) -> tuple[str, ...]:
    """Read a list of views, or `all`, into the usual order."""
    names = [name.strip() for name in views.split(",")] if isinstance(views, str) else [*views]
    if not names or not set(names) <= {*VIEWS, "all"}:
        raise InputError(f"--views cannot be {views!r}", f"Choose from {', '.join(VIEWS)}, or all.")
    return tuple(view for view in VIEWS if view in names or "all" in names)


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """docs/generator.md explains each."""

    model: str = "meta-llama/Llama-3.2-1B-Instruct"
    preset: str | None = None
    layout: str = "stream"
    views: Sequence[str] = "global+memory"
    memory: str = "agent"
    epochs: int = 3
    learning_rate: float = 1e-4
    batch_tokens: int = 4096
    lora: int = 0
    train_embeddings: bool = False
    window: int = 4096
    seed: int = 0

    def __post_init__(self) -> None:
        object.__setattr__(self, "views", parse_views(self.views))
        object.__setattr__(self, "model", str(self.model))
        settings.check(self, CHOICES, {name: (least, math.inf) for name, least in _LEAST.items()})
