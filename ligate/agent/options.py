"""The options of a linker. Each has a flag of the same name on the command line."""

import math
import os
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ligate import settings
from ligate.errors import InputError
from ligate.hub import cache_folder
from ligate.llm.budget import Budget
from ligate.longbel.recipe import parse_views
from ligate.textfile import StrPath

if TYPE_CHECKING:
    from ligate.llm.protocol import Backend
    from ligate.tools.contract import Tool

DISAMBIGUATOR, LONGBEL = "disambiguator", "longbel"
PRESETS: dict[str, dict[str, Any]] = {
    DISAMBIGUATOR: {"policy": "always", "candidates": 20, "examples": 3, "searches": 0},
    LONGBEL: {"policy": "always"},
}
CHOICES = {
    "policy": ("gated", "always", "planner"),
    "preset": tuple(PRESETS),
    "task": ("pick", "rank", "reason"),
}
_RANGES: dict[str, tuple[float, float]] = {
    "gate": (0.0, 1),
    "min_confidence": (0.0, 1),
    "min_precision": (0.0, 1),
    "top_k": (1, 1000),
    "rrf_k": (0.0, 10_000),
    "candidates": (1, 50),
    "examples": (0, 50),
    "context_words": (0, 2000),
    "searches": (0, 5),
    "steps": (1, 50),
    "concurrency": (1, 512),
    "llm_context": (512, math.inf),
    "llm_timeout": (0.01, 86_400),
    "max_calls": (0, math.inf),
    "max_tokens": (0, math.inf),
    "max_cost": (0.0, math.inf),
}


def _pairs(text: str) -> dict[str, str]:
    pairs = ([*map(str.strip, part.split("="))] for part in text.split(",") if part.strip())
    return dict([half for half in pair if half] for pair in pairs)


_READERS: dict[str, Callable[[str], Any]] = {
    "type_map": _pairs,
    "weights": lambda text: {name: float(weight) for name, weight in _pairs(text).items()},
    "prices": lambda text: tuple(map(float, text.split(","))),
    **dict.fromkeys(("encoder", "context_encoder", "profile", "prompts"), os.path.expanduser),
}


@dataclass(frozen=True, kw_only=True)
class Options:
    """docs/linking.md explains the first group, and docs/llm.md the second."""

    encoder: str | None = None
    context_encoder: str | None = None
    profile: StrPath | None = None
    types: Sequence[str] = ()
    type_map: Mapping[str, str] = field(default_factory=dict)
    keep_reviewed: bool = False
    nested: bool = False
    ner: StrPath | None = None
    species: Sequence[str] = ()
    tools: Sequence["str | Tool"] = ()
    preset: str | None = None
    policy: str = "gated"
    gate: float = 0.9
    min_confidence: float = 0.0
    min_precision: float | None = None
    top_k: int = 20
    rrf_k: float | None = None
    weights: Mapping[str, float] | str = field(default_factory=dict)
    device: str | None = None
    cache_dir: StrPath | None = None
    trace: bool = False
    generator: Sequence[StrPath] = ()
    views: Sequence[str] = ()

    llm: "str | Backend | None" = None
    llm_url: str | None = field(default=None, repr=False)
    llm_key_env: str | None = None
    llm_context: int | None = None
    llm_effort: str | None = None
    llm_timeout: float = 120.0
    concurrency: int = 8
    task: str = "pick"
    candidates: int = 15
    examples: int = 3
    context_words: int = 64
    searches: int = 1
    steps: int = 6
    prompts: StrPath | None = None
    no_cache: bool = False
    max_calls: int | None = None
    max_tokens: int | None = None
    max_cost: float | None = None
    prices: tuple[float, float] | None = None

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> "Options":
        return settings.record(cls, given, PRESETS)

    def __post_init__(self) -> None:
        settings.split_lists(self, "types", "species", "tools", "generator")
        object.__setattr__(self, "species", [*map(str, self.species)])
        if self.views:
            object.__setattr__(self, "views", parse_views(self.views))
        settings.check(self, CHOICES, _RANGES)
        self._read_texts()
        is_mapping = isinstance(self.type_map, Mapping)
        settings.require(self, "type_map", is_mapping, "TYPE=GROUP,...")
        for name in ("encoder", "context_encoder"):
            is_name = isinstance(getattr(self, name), str | None)
            settings.require(self, name, is_name, 'a model\'s name or folder, or "none"')
        weights, prices = self.weights, (0, 0) if self.prices is None else self.prices
        are_weights = _are_amounts(weights.values()) if isinstance(weights, Mapping) else False
        expected = "equal, or TOOL=W,... with numbers of 0 or more"
        settings.require(self, "weights", weights == "equal" or are_weights, expected)
        settings.require(
            self, "prices", _are_amounts(prices) and len(prices) == 2, "IN,OUT: two prices"
        )
        self._check_together()

    def _read_texts(self) -> None:
        """Take a value as the command line has it. One that cannot be read stays, to be refused."""
        for name, read in _READERS.items():
            if isinstance(value := getattr(self, name), str | os.PathLike):
                with suppress(ValueError):
                    object.__setattr__(self, name, read(os.fspath(value)))
        object.__setattr__(self, "generator", [*map(os.path.expanduser, self.generator)])

    def _check_together(self) -> None:
        if self.max_cost is not None and self.prices is None:
            remedy = "Give --prices IN,OUT, the cost of a million prompt and completion tokens."
            raise InputError("--max-cost needs the model's prices", remedy)
        if self.min_confidence and self.min_precision is not None:
            raise InputError("--min-precision chooses the threshold", "Leave out --min-confidence.")
        if self.nested and self.ner:
            raise InputError("a token classifier finds no nested mentions", "Leave out --nested.")
        if self.preset and self.tools:
            raise InputError("a --preset chooses its own tools", "Leave out --tools.")
        if not self.llm and (
            self.policy == "planner" or self.preset == DISAMBIGUATOR or self.llm_url
        ):
            raise InputError("these options need an LLM", "Name one with --llm.")
        if not self.generator and (self.preset == LONGBEL or self.views):
            raise InputError("these options need a generator", "Give its folder with --generator.")
        if self.preset == LONGBEL and (self.llm or self.profile):
            raise InputError(
                "--preset longbel is the generator alone", "Leave out --llm and --profile."
            )
        if self.preset == DISAMBIGUATOR and self.generator:
            raise InputError("--preset disambiguator has no generator", "Leave out --generator.")
        if self.llm_key_env and self.llm_key_env not in os.environ:  # it may be the key itself
            cause = "--llm-key-env names no variable that is set"
            raise InputError(cause, "Give the variable's name, not the key.")

    @property
    def budget(self) -> Budget:
        return Budget(self.max_calls, self.max_tokens, self.max_cost, self.prices)

    @property
    def cache(self) -> Path:
        return cache_folder(self.cache_dir)


def _are_amounts(values: Any) -> bool:
    return isinstance(values, Collection) and all(
        isinstance(value, Real) and 0 <= float(value) < math.inf for value in values
    )
