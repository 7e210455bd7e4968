"""What the stored indexes share: mapped arrays, and lists of lists laid end to end."""

import os
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.int64]
Floats = NDArray[np.floating[Any]]
Hashes = NDArray[np.uint64]
Mask = NDArray[np.bool_]


def mapped(path: Path | str) -> NDArray[Any]:
    """Map a stored array as a plain ndarray, which indexes much faster than a memmap."""
    return np.asarray(np.load(path, mmap_mode="r", allow_pickle=False))


def new_mapped(path: str, kind: type, length: int) -> "np.memmap[Any, Any]":
    """Claim its room at once, since a mapped page that finds the disk full kills the process."""
    array: np.memmap[Any, Any] = np.lib.format.open_memmap(path, "w+", kind, (length,))
    if hasattr(os, "posix_fallocate"):
        with open(path, "r+b") as file:
            os.posix_fallocate(file.fileno(), 0, os.path.getsize(path))
    return array


def ranges(starts: Ints, lengths: Ints) -> Ints:
    """Concatenate `arange(start, start + length)` for each pair."""
    ends = lengths.cumsum()
    joined: Ints = (starts - ends + lengths).repeat(lengths) + np.arange(lengths.sum())
    return joined


def owners_of(lengths: Ints) -> Ints:
    """For lengths of 2 and 1, give 0, 0, 1."""
    return np.arange(len(lengths)).repeat(lengths)


def positions(ordered: Hashes, wanted: Hashes) -> Ints:
    """Where each wanted value stands in a sorted array, or -1."""
    if not len(ordered):
        return np.full(len(wanted), -1)
    at = ordered.searchsorted(wanted).clip(max=len(ordered) - 1)
    return np.where(ordered[at] == wanted, at, -1)


class Lists(NamedTuple):
    """List `n` is `values[starts[n] : starts[n + 1]]`."""

    starts: Ints
    values: Ints

    @classmethod
    def open(cls, stem: Path) -> "Lists":
        return cls(mapped(f"{stem}.starts.npy"), mapped(f"{stem}.values.npy"))

    def save(self, stem: Path) -> None:
        np.save(f"{stem}.starts.npy", self.starts)
        np.save(f"{stem}.values.npy", self.values.astype(np.int32))

    def gather(self, lists: Ints) -> tuple[Ints, Ints]:
        """The values of some lists, after the position in `lists` that each belongs to."""
        starts = self.starts[lists]
        lengths = self.starts[lists + 1] - starts
        return owners_of(lengths), self.values[ranges(starts, lengths)]
