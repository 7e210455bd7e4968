"""The options of a linker. Each has a flag of the same name on the command line."""

import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from platformdirs import user_cache_path

from ligate.errors import InputError
from ligate.textfile import StrPath

if TYPE_CHECKING:
    from ligate.tools.contract import Tool

POLICIES = ("gated", "always")


@dataclass(frozen=True, kw_only=True)
class Options:
    """See docs/linking.md for what each means."""

    encoder: str | None = None
    context_encoder: str | None = None
    profile: StrPath | None = None
    types: Sequence[str] = ()
    type_map: Mapping[str, str] = field(default_factory=dict)
    tools: Sequence["str | Tool"] = ()
    policy: str = "gated"
    gate: float = 0.8
    top_k: int = 20
    rrf_k: float = 1.0
    weights: Mapping[str, float] | str = field(default_factory=dict)
    device: str | None = None
    cache_dir: StrPath | None = None
    trace: bool = False

    def __post_init__(self) -> None:
        for name in ("types", "tools"):
            if isinstance(value := getattr(self, name), str):
                object.__setattr__(self, name, [p.strip() for p in value.split(",") if p.strip()])
        self._require("policy", self.policy in POLICIES, f"one of {', '.join(POLICIES)}")
        self._require("gate", 0 <= self.gate <= 1, "from 0 to 1")
        self._require("top_k", 1 <= self.top_k <= 1000, "from 1 to 1000")
        self._require("rrf_k", 0 <= self.rrf_k < math.inf, "0 or more")
        self._require(
            "weights",
            self.weights == "equal"
            if isinstance(self.weights, str)
            else all(0 <= weight < math.inf for weight in self.weights.values()),
            '"equal", or a number of 0 or more for each tool',
        )

    def _require(self, name: str, valid: bool, expected: str) -> None:
        if not valid:
            cause = f"--{name.replace('_', '-')} cannot be {getattr(self, name)!r}"
            raise InputError(cause, f"It must be {expected}.")

    @property
    def cache(self) -> Path:
        chosen = self.cache_dir or os.environ.get("LIGATE_CACHE_DIR")
        return Path(chosen).expanduser() if chosen else user_cache_path("ligate", appauthor=False)
