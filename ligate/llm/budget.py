"""Counting what the LLM was asked, and holding it to a budget."""

import threading
from dataclasses import astuple, dataclass, replace
from typing import NamedTuple


class Spend(NamedTuple):
    calls: int = 0
    prompt_tokens: int = 0
    completion_tokens: int = 0

    def plus(self, other: "Spend", times: int = 1) -> "Spend":
        return Spend(*(a + times * b for a, b in zip(self, other, strict=True)))


@dataclass(frozen=True)
class Usage:
    """What a linker has asked of its LLM. `cost` is known only where prices were given."""

    calls: int = 0
    prompt_tokens: int = 0
    completion_tokens: int = 0
    cost: float | None = None
    cache_hits: int = 0
    failures: int = 0
    over_budget: int = 0

    def plus(self, other: "Usage", times: int = 1) -> "Usage":
        pairs = zip(astuple(self), astuple(other), strict=True)
        sums = (None if a is b is None else (a or 0) + times * (b or 0) for a, b in pairs)
        return Usage(*sums)  # type: ignore[arg-type]

    def __str__(self) -> str:
        cost = "" if self.cost is None else f", cost {self.cost:.4f}"
        return (
            f"{self.calls:,} calls, {self.prompt_tokens:,} prompt and "
            f"{self.completion_tokens:,} completion tokens{cost}"
        )


@dataclass(frozen=True)
class Budget:
    """Limits, and the prices of a million prompt tokens and a million completion tokens."""

    calls: int | None = None
    tokens: int | None = None
    cost: float | None = None
    prices: tuple[float, float] | None = None

    @property
    def is_limited(self) -> bool:
        return (self.calls, self.tokens, self.cost) != (None, None, None)

    def usage(self, calls: int, prompt: int, completion: int) -> Usage:
        cost = (
            (self.prices[0] * prompt + self.prices[1] * completion) / 1e6 if self.prices else None
        )
        return Usage(calls, prompt, completion, cost)

    def covers(self, spend: Spend) -> bool:
        used = (
            spend.calls,
            spend.prompt_tokens + spend.completion_tokens,
            self.usage(*spend).cost or 0,
        )
        limits = self.calls, self.tokens, self.cost
        return all(limit is None or x <= limit for x, limit in zip(used, limits, strict=True))


class Meter:
    """Sets a call's greatest cost aside as it starts, so that calls in flight cannot overrun."""

    def __init__(self, budget: Budget) -> None:
        self.budget, self._lock = budget, threading.Lock()
        self._spent = self._reserved = Spend()
        self._counts = {"cache_hits": 0, "failures": 0, "over_budget": 0}

    def carry_on(self, used: Usage) -> None:
        """Count from what a job has used so far."""
        self._spent = Spend(used.calls, used.prompt_tokens, used.completion_tokens)

    def reserve(self, most: Spend) -> bool:
        with self._lock:
            fits = self.budget.covers(self._spent.plus(self._reserved).plus(most))
            self._reserved = self._reserved.plus(most, fits)
            return fits

    def settle(self, most: Spend, spent: Spend) -> None:
        with self._lock:
            self._reserved, self._spent = self._reserved.plus(most, -1), self._spent.plus(spent)

    def count(self, event: str) -> None:
        with self._lock:
            self._counts[event] += 1

    @property
    def usage(self) -> Usage:
        with self._lock:
            return replace(self.budget.usage(*self._spent), **self._counts)
