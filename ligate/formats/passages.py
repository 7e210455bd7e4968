"""Laying passages out at their offsets, as BioC and BigBio give them."""

import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import pairwise
from typing import NamedTuple

from ligate import limits
from ligate.errors import InputError
from ligate.formats.offsets import agreement, aligned
from ligate.records import Mention


class Passage(NamedTuple):
    offset: int
    text: str
    where: str


def laid_out(passages: Sequence[Passage], mentions: Sequence[Mention]) -> tuple[str, list[int]]:
    """Give the text, with spaces in the gaps, and where each passage starts in it.

    The offsets may count characters, bytes, or letters with their accents.
    """
    counts = [[len(each.text) for each in passages]]
    if not all(each.text.isascii() for each in passages):
        counts.append([len(each.text.encode()) for each in passages])
        counts.append([len(unicodedata.normalize("NFC", each.text)) for each in passages])
    layouts = []
    for sizes in counts:
        with suppress(InputError):
            text, starts = _joined(passages, sizes)
            pairs = pairwise(zip(passages, sizes, strict=True))
            is_snug = all(b.offset - a.offset - size == 1 for (a, size), (b, _) in pairs)
            fit = agreement(text, aligned(text, mentions)) if counts[1:] else 0
            layouts.append(((fit, is_snug), text, starts))
    if not layouts:
        return _joined(passages, counts[0])
    return max(layouts, key=lambda layout: layout[0])[1:]


def _joined(passages: Sequence[Passage], sizes: Sequence[int]) -> tuple[str, list[int]]:
    pieces, starts, end, length = [], [], 0, 0
    for (offset, text, where), size in zip(passages, sizes, strict=True):
        if not end <= offset <= limits.DOCUMENT:
            cause = f"this passage is at {offset}, but the text before it ends at {end}"
            raise InputError(cause, "Count offsets from the document's start.", where)
        pieces += [" " * (offset - end), text]
        starts.append(length + offset - end)
        end, length = offset + size, starts[-1] + len(text)
    return "".join(pieces), starts


@contextmanager
def following(schema: str, where: str) -> Iterator[None]:
    """Turn a missing key or a value of the wrong kind into an error about the record."""
    try:
        yield
    except (KeyError, IndexError, TypeError, ValueError, AttributeError, OverflowError) as error:
        detail = f"it lacks {error}" if isinstance(error, KeyError) else str(error)
        cause = f"this record does not follow {schema} ({detail})"
        raise InputError(cause, "Export it again.", where) from None


def string(value: object) -> str:
    if not isinstance(value, str | int | None):
        raise TypeError(f"{value!r:.40} is not text")
    return "" if value is None else str(value)
