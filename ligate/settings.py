"""Checking what a program passes: its options, and its lists of records."""

import math
import os
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import fields
from difflib import get_close_matches
from numbers import Integral, Real
from typing import Any, TypeVar

from ligate.errors import InputError

Record = TypeVar("Record")


def names_of(kind: Any) -> list[str]:
    return [each.name for each in fields(kind)]


def refuse_unknown(given: Collection[str], known: Sequence[str]) -> None:
    for name in given:
        if name not in known:
            close = get_close_matches(name, known, 1)
            remedy = f"Did you mean {close[0]}?" if close else f"There are {', '.join(known)}."
            raise InputError(f"there is no option {name!r}", remedy)


def record(
    kind: type[Record], given: Mapping[str, Any], presets: Mapping[str, Any] | None = None
) -> Record:
    """Take what the user set, over what their preset sets. None sets nothing."""
    refuse_unknown(given, names_of(kind))
    given = {name: value for name, value in given.items() if value is not None}
    return kind(**{**(presets or {}).get(str(given.get("preset")), {}), **given})


def split_lists(options: object, *names: str) -> None:
    """A list may be given as the command line has it, or as its only item."""
    for name in names:
        value = getattr(options, name)
        if isinstance(value, str):
            value = [part.strip() for part in value.split(",") if part.strip()]
        elif isinstance(value, os.PathLike) or not isinstance(value, Collection):
            value = [value]
        object.__setattr__(options, name, value)


def require(options: object, name: str, valid: bool, expected: str) -> None:
    if not valid:
        cause = f"--{name.replace('_', '-')} cannot be {getattr(options, name)!r}"
        raise InputError(cause, f"It must be {expected}.")


def check(
    options: object, choices: Mapping[str, Sequence[str]], ranges: Mapping[str, tuple[float, float]]
) -> None:
    """A range from an int takes whole numbers only."""
    for name, listed in choices.items():
        is_valid = getattr(options, name) in (None, *listed)
        require(options, name, is_valid, f"one of {', '.join(listed)}")
    for name, (low, high) in ranges.items():
        value, is_whole = getattr(options, name), isinstance(low, int)
        is_valid = isinstance(value, Integral if is_whole else Real) and low <= value <= high  # type: ignore[operator]
        bounds = f"of {low:g} or more" if high == math.inf else f"from {low:g} to {high:g}"
        require(options, name, is_valid or value is None, f"a{' whole' * is_whole} number {bounds}")


def each_of(items: Any, kinds: tuple[type, ...], remedy: str) -> Iterator[Any]:
    """Refuse a text, a mapping or a data frame, which iterate over something else."""
    wanted = " or ".join(kind.__name__ for kind in kinds)
    is_other = isinstance(items, str | Mapping) or hasattr(items, "columns")
    if is_other or not isinstance(items, Iterable):
        raise InputError(f"expected a list of {wanted}, not one {type(items).__name__}", remedy)
    for item in items:
        if not isinstance(item, kinds):
            raise InputError(f"expected a {wanted}, not a {type(item).__name__}", remedy)
        yield item
