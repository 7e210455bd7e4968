"""Offsets that were counted another way. The mentions' own texts show which way that was."""

import unicodedata
from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import accumulate

from ligate import limits
from ligate.records import Mention

#: How long each character was taken to be, given the one after it.
_COUNTS: list[Callable[[str, str], int]] = [
    lambda char, after: char + after != "\r\n",  # as brat, and any text mode, count
    lambda char, after: 1 + (char == "\n"),  # as on Windows, before the file was converted
    lambda char, after: len(char.encode(errors="replace")),
    lambda char, after: 1 + (char > "\uffff"),  # as Java and JavaScript count
    lambda char, after: not unicodedata.combining(char),
    lambda char, after: len(unicodedata.normalize("NFD", char)),
]


def same_text(one: str, other: str) -> bool:
    """Whether two texts differ in no more than their white space and how accents are stored."""
    return one == other or _plain(one) == _plain(other)


def _plain(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).split())


def agreement(text: str, mentions: Sequence[Mention]) -> int:
    """How many mentions have their own text at their offsets."""
    return sum(_stands(mention, text) for mention in mentions)


def _stands(mention: Mention, text: str) -> bool:
    found = mention.read(text) if mention.end <= len(text) else ""
    # Levelling the white space must not hide a span that is off by one.
    is_trim = found[:1].isspace() == mention.text[:1].isspace()
    return found == mention.text != "" or (
        is_trim and bool(found) and same_text(found, mention.text)
    )


def aligned(text: str, mentions: Sequence[Mention]) -> Sequence[Mention]:
    """Count the offsets in characters of `text`, in the way that makes the most mentions agree."""
    best, most = mentions, agreement(text, mentions)
    is_plain = text.isascii() and "\n" not in text
    if is_plain or len(text) > limits.DOCUMENT or most == sum(bool(m.text) for m in mentions):
        return mentions
    for count in _COUNTS:
        sizes = [*map(count, text, text[1:] + " ")]
        before = [0, *accumulate(sizes)]
        if before[-1] != len(text):
            moved = [_moved(mention, text, before) for mention in mentions]
            if (agreeing := agreement(text, moved)) > most:
                best, most = moved, agreeing
    return best


def _moved(mention: Mention, text: str, before: list[int]) -> Mention:
    def place(offset: int) -> int:
        at = bisect_left(before, offset)
        while at < len(text) and before[at + 1] == offset and text[at] != "\r":
            at += 1  # an accent goes with its letter
        return at if offset >= 0 else offset

    parts = tuple((place(start), place(end)) for start, end in mention.parts)
    return replace(mention, start=place(mention.start), end=place(mention.end), parts=parts)


def spanning(parts: Sequence[tuple[int, int]], text: str, **fields: object) -> Mention:
    """A mention of one stretch of text, or of several."""
    parts = sorted(set(parts))
    start, end = parts[0][0], max(end for _, end in parts)
    return Mention(start, end, text, parts=tuple(parts) if parts[1:] else (), **fields)  # type: ignore[arg-type]


def placed(text: str, found: Sequence[tuple[Mention, str]]) -> list[Mention]:
    """Align and check mentions, each given with the place that an error would name."""
    mentions = aligned(text, [mention for mention, _ in found])
    for mention, (_, where) in zip(mentions, found, strict=True):
        mention.check(text, where)
    return [*mentions]
