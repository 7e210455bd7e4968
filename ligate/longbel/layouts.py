"""The two layouts of a prompt, `paper` and `stream`, each in four views."""

from abc import ABC, abstractmethod
from bisect import bisect_right
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from ligate.longbel.beams import MAX_TOKENS
from ligate.longbel.tokens import PLUS, Tokens, clean
from ligate.text import Context, sentence_starts

_LONGEST_MENTION = 200
_CARRIED_LINES = 8
_LINE_WORDS = 6


class Span(NamedTuple):
    """A mention. `term` has its abbreviations expanded, and `label` names its group."""

    start: int
    end: int
    term: str
    label: str


class Layout(ABC):
    """Writes one document's prompts in one view, as its mentions are remembered in order.

    A document too long for the window is cut into fixed blocks, and the memory is cut back in
    jumps, so that most prompts still begin like the one before.
    """

    #: Whether the trie's names are lower-cased.
    lowered = False
    #: Whether a concept keeps, throughout a document, the name that its first mention got.
    keeps_names = True

    def __init__(self, tokens: Tokens, view: str, window: int, text: str, passages: Sequence[int]):
        self._tokens, self._room = tokens, window - MAX_TOKENS
        self._global, self._remembers = "global" in view, "memory" in view
        self._text = clean(text)

    @abstractmethod
    def prompt(self, span: Span) -> list[int]: ...

    @abstractmethod
    def remember(self, span: Span, names: Sequence[str]) -> None:
        """Add a mention and its answer, which may have no name or several, to the memory."""

    @staticmethod
    def wording(text: str, span: Span) -> str:
        """The words that a target should be closest to."""
        return text[span.start : span.end]

    @cached_property
    def _cuts(self) -> list[int]:
        # A short document leaves the memory more room, and a long one at least a third.
        size = self._room * 2 // 3 if self._remembers else self._room * 7 // 8
        *cuts, end = self._tokens.cuts(self._text, size)
        starts = sentence_starts(self._text)
        earlier = (starts[bisect_right(starts, cut) - 1] for cut in cuts)
        # A cut moves back to the start of its sentence, where that is near.
        moved = (
            start if cut - start < size // 3 else cut
            for cut, start in zip(cuts, earlier, strict=True)
        )
        return [*moved, end]

    def _block(self, span: Span) -> tuple[int, int]:
        after = bisect_right(self._cuts, span.start)
        return self._cuts[after - 1], self._cuts[after]

    def _fitted(self, tokens: list[int]) -> list[int]:
        """Only an absurdly long mention or sentence gets here with too many."""
        return [*self._tokens.start, *tokens[-(self._room - 1) :]]

    def _mention(self, span: Span) -> str:
        return self._text[span.start : span.end][:_LONGEST_MENTION]


class Paper(Layout):
    """The published prompt. It marks the mention inside the text, so the cache ends there."""

    def __init__(self, tokens: Tokens, view: str, window: int, text: str, passages: Sequence[int]):
        super().__init__(tokens, view, window, text, passages)
        self._lines: list[str] = []
        self._sentences = sorted({*sentence_starts(text), *passages, len(text)})
        characters = [*self._text]
        for start in passages:
            if start and characters[start - 1] == " ":
                characters[start - 1] = "\n"
        self._text = "".join(characters)

    def prompt(self, span: Span) -> list[int]:
        start, end = self._block(span)
        if not self._global:
            start = max(start, self._sentences[bisect_right(self._sentences, span.start) - 1])
            end = min(end, self._sentences[bisect_right(self._sentences, span.end - 1)])
        before, after = self._text[start : span.start], self._text[span.end : end]
        context = f"{before}[{self._mention(span)}]{after}".strip()
        first = 0
        while True:
            listed = "\n".join(self._lines[first:]) or "None"
            memory = f"### Previous Normalizations\n{listed}\n\n" if self._remembers else ""
            text = f"### Context\n{context}\n\n{memory}### Prediction\n{self._tag(span)}"
            tokens = self._tokens.encode(text)
            if len(tokens) < self._room or first == len(self._lines):
                return self._fitted(tokens)
            first = (first + len(self._lines) + 1) // 2

    def remember(self, span: Span, names: Sequence[str]) -> None:
        if self._remembers:
            self._lines.append(f"{self._tag(span)} {PLUS.join(names) or 'None'}")
            del self._lines[: -self._room // 4]  # more could never fit

    def _tag(self, span: Span) -> str:
        return f"[{self._mention(span)}]{{{span.label or 'Concept'}}}"


class Stream(Layout):
    """The document once, then a line for each mention with its answer. It only ever grows.

    A line ends in the term in lower case, as the trie holds its names, so that the model can copy.
    """

    lowered, keeps_names = True, False

    def __init__(self, tokens: Tokens, view: str, window: int, text: str, passages: Sequence[int]):
        super().__init__(tokens, view, window, text, passages)
        self._shown: tuple[int, int] | None = None
        self._head: list[int] = []
        self._lines: list[list[int]] = []

    @staticmethod
    def wording(text: str, span: Span) -> str:
        return span.term

    def prompt(self, span: Span) -> list[int]:
        line = self._make_room(span)
        return self._fitted(
            [*self._head, *(token for each in self._lines for token in each), *line]
        )

    def remember(self, span: Span, names: Sequence[str]) -> None:
        if self._remembers:
            line = self._make_room(span)
            self._lines.append(line + self._tokens.joined(self._tokens.names(names or ["none"])))

    def _make_room(self, span: Span) -> list[int]:
        """Give a mention's line, first starting a new block where the old one cannot take it."""
        line = self._tokens.encode(self._line(span))
        if self._global and (block := self._block(span)) != self._shown:
            self._shown, self._head = block, self._tokens.encode(self._text[slice(*block)] + "\n")
            del self._lines[:-_CARRIED_LINES]
        spare = self._room - 1 - len(self._head) - len(line)
        if sum(map(len, self._lines)) > spare:
            while self._lines and sum(map(len, self._lines)) > spare // 3:
                del self._lines[0]
        return line

    def _line(self, span: Span) -> str:
        around = Context.around(self._text, span.start, span.end, _LINE_WORDS)
        term = clean(span.term)[:_LONGEST_MENTION].lower()
        group = f"{{{span.label}}}" if span.label else ""
        return f"\n{around.before}[{self._mention(span)}]{around.after}{group}: {term} ="


LAYOUTS: dict[str, type[Layout]] = {"stream": Stream, "paper": Paper}
