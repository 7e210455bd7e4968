"""A mention in its context, as one cell. From such cells alone, a table gives its texts back."""

import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from ligate import limits
from ligate.errors import InputError
from ligate.records import Mention

_OPEN, _CLOSE = "[[", "]]"
_REACH = 200  # characters on each side: about what an example keeps
_WHITE = re.compile(r"[\s\x00-\x1f\ufffe\uffff]")


def excerpt(text: str, mention: Mention) -> str:
    """White space becomes spaces, which a spreadsheet leaves as they are."""
    first, last = max(0, mention.start - _REACH), mention.end + _REACH
    before, own, after = (
        _WHITE.sub(" ", text[start:end])
        for start, end in (
            (first, mention.start),
            (mention.start, mention.end),
            (mention.end, last),
        )
    )
    before = before.partition(" ")[2] if first else before
    after = after.rpartition(" ")[0] if last < len(text) else after
    return f"{before.replace(_OPEN, '[ ').lstrip()}{_OPEN}{own}{_CLOSE}{after.rstrip()}"


def pieced(rows: Sequence[tuple[Mention, str, str]]) -> list["Patchwork"]:
    """The texts behind mentions, each with its excerpt and its place in the file.

    There are several where two documents had one id. Accents may have been decomposed since.
    """
    with suppress(InputError):
        if len(found := _pieced(rows)) == 1:
            return found
    composed = [(m, unicodedata.normalize("NFC", cell), where) for m, cell, where in rows]
    with suppress(InputError):
        if len(found := _pieced(composed)) == 1:
            return found
    return _pieced(rows)


def _pieced(rows: Sequence[tuple[Mention, str, str]]) -> list["Patchwork"]:
    patchworks = [Patchwork()]
    for row in rows:
        if not any(each.add(*row) for each in patchworks):
            patchworks.append(Patchwork())
            patchworks[-1].add(*row)
    return patchworks


class Patchwork:
    """A text pieced together from excerpts, with spaces where there are none."""

    def __init__(self) -> None:
        self._characters: list[str] = []
        self._mentions: list[Mention] = []

    @property
    def text(self) -> str:
        return "".join(self._characters)

    @property
    def mentions(self) -> list[Mention]:
        """With the text of their spans, since a spreadsheet turns a cell like SEPT2 into a date."""
        text = self.text
        return [replace(mention, text=mention.read(text)) for mention in self._mentions]

    def add(self, mention: Mention, cell: str, where: str) -> bool:
        """False, and nothing is added, where the excerpt contradicts those before."""
        length = mention.end - mention.start
        opens = [match.start() for match in re.finditer(rf"(?={re.escape(_OPEN)})", cell)]
        at = next((n for n in reversed(opens) if cell.startswith(_CLOSE, n + 2 + length)), -1)
        if not 0 <= at <= mention.start or length < 1 or mention.end > limits.DOCUMENT:
            cause = f"the context has no {_OPEN}mention{_CLOSE} that fits these offsets"
            raise InputError(
                cause, "Leave both as they were, or give the texts with --texts.", where
            )
        piece = cell[:at] + cell[at + 2 : at + 2 + length] + cell[at + 4 + length :]
        first, known = mention.start - at, self._characters
        known += " " * (first + len(piece) - len(known))
        pairs = [*zip(known[first : first + len(piece)], piece, strict=True)]
        if any(" " != old != new != " " for old, new in pairs):
            return False
        known[first : first + len(piece)] = [old if new == " " else new for old, new in pairs]
        self._mentions.append(mention)
        return True
