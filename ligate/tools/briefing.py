"""What an LLM is shown of a mention, from the fullest prompt down to the shortest."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from string import ascii_letters
from typing import Any, NamedTuple

from ligate.kb.profile import Example
from ligate.kb.store import KnowledgeBase
from ligate.prompts import Prompts
from ligate.records import Candidate, Concept
from ligate.text import Context, fold
from ligate.tools.actions import BadCall
from ligate.tools.contract import Query
from ligate.tools.examples import Examples
from ligate.tools.species import species_name

LETTERS = ascii_letters[26:] + ascii_letters[:26]
#: How many concepts a tool call gives back.
SHOWN = 10
_LONGEST_VALUE = 300  # characters of any one name, so that none can crowd out the rest


class Detail(NamedTuple):
    """The most that a prompt shows of each thing. `shared` counts abbreviations and links."""

    definition_words: int
    aliases: int
    example_words: int
    shared: int
    examples: int = 100
    candidates: int = len(LETTERS)
    context_words: int = 10_000


# Candidates go last: one that is not shown cannot be chosen.
DETAILS = (
    Detail(30, 5, 32, 20),
    Detail(15, 3, 16, 20),
    Detail(8, 2, 12, 10),
    Detail(0, 2, 12, 5, examples=3),
    Detail(0, 1, 8, 3, examples=1, candidates=10, context_words=64),
    Detail(0, 0, 0, 0, examples=0, candidates=10, context_words=32),
    Detail(0, 0, 0, 0, examples=0, candidates=5, context_words=16),
)


@dataclass(frozen=True)
class Case:
    """A mention with the candidates and examples to show. `searched` holds proposed names."""

    query: Query
    candidates: Sequence[Candidate]
    examples: Sequence[Example] = ()
    searched: Sequence[str] = ()


@dataclass(frozen=True)
class Briefing:
    """Writes the message about a mention. Without `document`, it leaves out the shared part."""

    kb: KnowledgeBase
    prompts: Prompts
    examples: Examples | None
    example_count: int
    context_words: int
    document: bool

    def nearest_examples(
        self, queries: Sequence[Query], *, skip: bool = False
    ) -> list[list[Example]]:
        if self.examples is None or skip:
            return [[] for _ in queries]
        return self.examples.nearest(queries, self.example_count)

    def drafts(self, case: Case, *, lettered: bool = False) -> Iterator[tuple[str, list[str]]]:
        """Yield ever shorter messages, each with the ids of the candidates that it shows."""
        query, mention = case.query, case.query.mention
        concepts = [concept for c in case.candidates if (concept := self.kb.concept(c.id))]
        for detail in DETAILS:
            shown = concepts[: detail.candidates]
            words = min(self.context_words, detail.context_words)
            context = Context.around(query.document.text, mention.start, mention.end, words)
            shared = detail.shared if self.document else 0
            variables = {
                "abbreviations": [
                    (short, _clip(long))
                    for short, long in islice(query.abbreviations.items(), shared)
                ],
                "memory": remembered(query, shared),
                "examples": [self.example(e, detail) for e in case.examples[: detail.examples]],
                "candidates": [
                    {"letter": letter if lettered else "", **describe(concept, detail, query.term)}
                    for letter, concept in zip(LETTERS, shown, strict=False)
                ],
                "searched": case.searched[-1] if case.searched else "",
                "before": context.before,
                "mention": _clip(context.mention),
                "after": context.after,
                "term": _clip(query.term),
                "species": species_name(query.species),
            }
            yield self.prompts.render("mention", variables), [concept.id for concept in shown]

    def example(self, example: Example, detail: Detail) -> dict[str, Any]:
        concepts = filter(None, map(self.kb.concept, example.ids))
        named = [{"id": concept.id, "name": _clip(concept.name)} for concept in concepts]
        return _excerpt(example.context, detail.example_words) | {"concepts": named}


@lru_cache(maxsize=8192)
def _excerpt(context: Context, words: int) -> dict[str, Any]:
    start = len(context.before)
    shorter = Context.around("".join(context), start, start + len(context.mention), words)
    return shorter._asdict() | {"mention": _clip(context.mention)}


def remembered(query: Query, count: int) -> list[dict[str, str]]:
    """The concepts that the document brought up last, in its order."""
    latest = deque(query.memory.concepts.items(), maxlen=count)
    return [{"text": _clip(k.text), "id": i, "name": _clip(k.name or "")} for i, k in latest]


def known(kb: KnowledgeBase, spelling: str) -> Concept:
    """The concept that a model names."""
    if (concept := kb.concept(spelling)) is None:
        raise BadCall(f"The vocabulary has no concept {spelling!r}. Use an id that you saw.")
    return concept


def named(kb: KnowledgeBase, ids: Sequence[str]) -> list[dict[str, str]]:
    return [{"id": concept.id, "name": concept.name} for concept in map(kb.concept, ids) if concept]


def listing(kb: KnowledgeBase, candidates: Sequence[Candidate]) -> list[dict[str, Any]]:
    """The result of a search."""
    described = (describe(known(kb, c.id), DETAILS[2], c.alias) for c in candidates[:SHOWN])
    return [{key: value for key, value in each.items() if value} for each in described]


def concept_page(kb: KnowledgeBase, spelling: str) -> dict[str, Any]:
    """The result of reading a concept."""
    concept = known(kb, spelling)
    children = kb.children(concept.id)
    return describe(concept, Detail(80, 10, 0, 0)) | {
        "parents": named(kb, concept.parents[:SHOWN]),
        "children": named(kb, children[: 2 * SHOWN]),
        "child_count": len(children),
    }


def describe(concept: Concept, detail: Detail, term: str = "") -> dict[str, Any]:
    """Sum a concept up. Of its aliases, those most like `term` come first, in one word order."""
    words = _words(term)
    aliases = sorted(
        _distinct_aliases(concept), key=lambda a: -len(a[0] & words) / (len(a[0] | words) or 1)
    )
    definition = concept.definition.split(None, detail.definition_words)
    kept = " ".join(definition[: detail.definition_words])
    return {
        "id": concept.id,
        "name": _clip(concept.name),
        "types": [*map(_clip, (concept.types or concept.groups)[: min(2, detail.aliases)])],
        "aliases": [text for _, text in aliases[: detail.aliases]],
        "definition": f"{kept} ..." if kept and len(definition) > detail.definition_words else kept,
        "species": species_name(concept.species),
    }


@lru_cache(maxsize=8192)
def _distinct_aliases(concept: Concept) -> list[tuple[frozenset[str], str]]:
    aliases: dict[frozenset[str], str] = {}
    for text in (concept.name, *(alias.text for alias in concept.aliases[:60])):
        aliases.setdefault(_words(text), _clip(text))
    return [*aliases.items()][1:]


@lru_cache(maxsize=256)
def _words(text: str) -> frozenset[str]:
    return frozenset(fold(text).split())


def _clip(text: str) -> str:
    return " ".join(text[:_LONGEST_VALUE].split())
