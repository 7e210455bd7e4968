"""The frozen records that every part of Ligate shares."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from numbers import Real
from typing import Any, Literal, NamedTuple

from ligate import limits
from ligate.display import as_frame, as_html
from ligate.errors import InputError
from ligate.settings import each_of

Scope = Literal["exact", "narrow", "broad", "related"]
PREDICTED, REVIEWED = "predicted", "reviewed"
#: The statuses by which a person says that they have reviewed a mention.
APPROVALS = {
    REVIEWED,
    *"ok yes y x true 1 ✓ accepted correct corrected confirmed checked done".split(),
}


class Alias(NamedTuple):
    """Another name of a concept, and how closely it means the same."""

    text: str
    scope: Scope = "exact"


@dataclass(frozen=True, slots=True)
class Concept:
    """An entry of a knowledge base. `species` is an NCBI Taxonomy id."""

    id: str
    name: str
    aliases: tuple[Alias, ...] = ()
    alt_ids: tuple[str, ...] = ()
    definition: str = ""
    types: tuple[str, ...] = ()
    groups: tuple[str, ...] = ()
    parents: tuple[str, ...] = ()
    species: str = ""


@dataclass(frozen=True, slots=True)
class Mention:
    """A span of a document, in characters with the end excluded. `extra` passes through.

    A discontinuous mention has its stretches of text in `parts`. `origin` is private to the
    format that it was read from, as is a document's.
    """

    start: int
    end: int
    text: str = ""
    type: str | None = None
    ids: Sequence[str] = ()
    status: str | None = None
    extra: Mapping[str, Any] = field(default_factory=dict, repr=False, hash=False)

    parts: Sequence[tuple[int, int]] = field(default=(), kw_only=True)
    origin: Any = field(default=None, repr=False, compare=False, kw_only=True)

    def __post_init__(self) -> None:
        if isinstance(self.ids, str):
            object.__setattr__(self, "ids", (self.ids,) if self.ids else ())
        if type(self.start) is not int or type(self.end) is not int:
            for name, offset in (("start", self.start), ("end", self.end)):
                if not isinstance(offset, Real) or not float(offset).is_integer():
                    raise InputError(f"a mention cannot {name} at {offset!r}", "Give an offset.")
                object.__setattr__(self, name, int(offset))

    @property
    def spans(self) -> Sequence[tuple[int, int]]:
        return self.parts or [(self.start, self.end)]

    def read(self, text: str) -> str:
        """What `text` has at this mention's offsets, with a space between its parts."""
        if not self.parts:
            return text[self.start : self.end]
        return " ".join(text[start:end] for start, end in self.parts)

    @property
    def gold(self) -> tuple[str, ...]:
        """The ids that a person gave. A prediction is never gold."""
        return () if self.status == PREDICTED else tuple(self.ids)

    def check(self, text: str, where: str) -> None:
        """Raise `InputError` unless this is a span of `text`."""
        if not 0 <= self.start < self.end <= len(text):
            raise InputError(
                f"the offsets {self.start}-{self.end} are not a span of the text, "
                f"which has {len(text)} characters",
                "Count characters from 0, with the end excluded.",
                where,
            )
        if self.end - self.start > limits.MENTION:
            cause = f"the mention at {self.start} has more than {limits.MENTION:,} characters"
            raise InputError(cause, "Mark a name, or let Ligate find the mentions in it.", where)
        if self.parts and not all(self.start <= a < b <= self.end for a, b in self.parts):
            cause = f"the parts of the mention at {self.start} are not spans within it"
            raise InputError(cause, "Count them from the document's start.", where)


@dataclass(frozen=True, slots=True)
class Document:
    """A text and its mentions. With `mentions=None`, Ligate finds them.

    `passages` holds the offsets at which the passages after the first begin, where that is known.
    """

    text: str
    mentions: Sequence[Mention] | None = None
    id: str = ""
    extra: Mapping[str, Any] = field(default_factory=dict, repr=False, hash=False)
    passages: Sequence[int] = field(default=(), repr=False, hash=False)
    source: str = field(default="", repr=False, compare=False)
    origin: Any = field(default=None, repr=False, compare=False, kw_only=True)

    def __post_init__(self) -> None:
        object.__setattr__(self, "id", str(self.id))
        if not isinstance(self.text, str):
            cause = f"the text is a {type(self.text).__name__}"
            raise InputError(cause, "Give a string.", self.where)
        if len(self.text) > limits.DOCUMENT:
            cause = f"this document has more than {limits.DOCUMENT:,} characters"
            raise InputError(cause, "Split it into several.", self.where)
        if self.mentions is not None:
            remedy = "Write Document(text, [Mention(start, end)])."
            object.__setattr__(self, "mentions", (*each_of(self.mentions, (Mention,), remedy),))
            for mention in self.mentions:
                mention.check(self.text, self.where)

    @property
    def where(self) -> str:
        """How messages name this document."""
        return self.source or f"document {self.id}".strip()


class Candidate(NamedTuple):
    """A concept that a tool proposes, with the alias that matched if there was one."""

    id: str
    name: str
    score: float
    alias: str = ""


def zipped(*columns: Iterable[Any]) -> list[Candidate]:
    """Zip ids, names, scores and aliases, several times faster than the constructor would."""
    return [*map(_new_candidate, zip(*columns, strict=False))]


_new_candidate = partial(tuple.__new__, Candidate)


@dataclass(frozen=True, slots=True)
class Link:
    """Ligate's answer for one mention. `ids` is empty where it abstains.

    `calibrated` says whether a profile has fitted the confidence to the tools that were used.
    `negated` is None where that was not assessed.
    """

    mention: Mention
    ids: tuple[str, ...]
    name: str | None
    confidence: float
    candidates: tuple[Candidate, ...] = field(repr=False)
    evidence: Mapping[str, Any] = field(repr=False, hash=False)
    calibrated: bool = False
    negated: bool | None = None

    @property
    def start(self) -> int:
        return self.mention.start

    @property
    def end(self) -> int:
        return self.mention.end

    @property
    def text(self) -> str:
        return self.mention.text


class Links(list[Link]):
    """A list of links, which a notebook shows as a table."""

    def to_pandas(self) -> Any:
        return as_frame(self)

    def _repr_html_(self) -> str:
        return as_html(self)


@dataclass(frozen=True, slots=True)
class LinkedDocument:
    """A document and the links of its selected mentions, in the order of those mentions."""

    document: Document
    links: tuple[Link, ...]

    def to_pandas(self) -> Any:
        """A row for each link, with the document's id."""
        return as_frame(self.links).assign(document=self.document.id)

    def _repr_html_(self) -> str:
        return as_html(self.links)
