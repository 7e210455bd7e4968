"""The one contract of every ranking tool."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol, runtime_checkable

from ligate.records import Candidate, Document, Link, Mention

#: The name, in a query's rankings, of the fusion of all that has been said so far.
FUSED = "fused"


class Memory:
    """The links made so far in one document. Iterating gives them in the order of the text."""

    def __init__(self) -> None:
        self._links: list[Link] = []
        self._surest: dict[str, Link] = {}

    def __iter__(self) -> Iterator[Link]:
        return iter(self._links)

    def __len__(self) -> int:
        return len(self._links)

    @property
    def concepts(self) -> Mapping[str, Link]:
        """The most confident link to each concept, in the order of their first mentions."""
        return self._surest

    def add(self, link: Link) -> None:
        self._links.append(link)
        for concept_id in link.ids:
            if link.confidence > self._surest.setdefault(concept_id, link).confidence:
                self._surest[concept_id] = link


@dataclass(frozen=True, slots=True)
class Ranking:
    """A tool's candidates, best first and scored from 0 to 1. None at all is an abstention.

    `notes` go into the mention's evidence. `error` says why the tool failed on this mention.
    `rejects` is more than an abstention: it votes that the KB has no concept for the mention.
    `composite` holds all the ids where the first choice is several concepts in one mention.
    """

    candidates: Sequence[Candidate] = ()
    notes: Mapping[str, Any] = field(default_factory=dict)
    error: str = ""
    rejects: bool = False
    composite: Sequence[str] = ()


@dataclass(frozen=True, slots=True)
class Query:
    """All that a tool may know of a mention. Gold ids and the corpus's types are left out.

    `term` is the mention's text with abbreviations expanded, and `group` the semantic group that
    the answer must belong to. `rankings` holds what the tools before have said, by their names.
    `species` is the NCBI Taxonomy id named nearest to it, where the KB has species, and `given`
    the ids of the input's own candidates, where the `given` tool is on.
    """

    mention: Mention
    document: Document
    term: str
    group: str | None = None
    abbreviations: Mapping[str, str] = field(default_factory=dict)
    memory: Memory = field(default_factory=Memory)
    rankings: dict[str, Ranking] = field(default_factory=dict)
    species: str = ""
    given: Sequence[str] = ()


@runtime_checkable
class Tool(Protocol):
    """Ranks concepts for a batch of mentions.

    A tool may also set `weight`, its vote in the fusion, and `costly = True`, to be asked only
    about the mentions that the policy picks, in document order and with the memory filled.
    """

    name: str

    def rank(self, queries: Sequence[Query]) -> Sequence[Ranking]:
        """Give one ranking for each query, in the same order."""
        ...


def best_first(candidates: Iterable[Candidate]) -> list[Candidate]:
    """Sort by score, and break ties by id."""
    return sorted(candidates, key=lambda candidate: (-candidate.score, candidate.id))
