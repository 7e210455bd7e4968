"""Made-up documents that teach a generator the vocabulary's own names.

A small corpus has few concepts. From it alone, a model learns to answer with one of those even
where the mention spells another concept's name out.
"""

import random
from collections.abc import Sequence

from ligate.kb.store import KnowledgeBase
from ligate.learn.corpus import Annotated, Annotation
from ligate.records import Concept, Document, Mention

_EVERY = 2  # one drill for so many documents
_POOL = 50_000
_LONGEST_NAME = 48


def drills(corpus: Sequence[Annotated], kb: KnowledgeBase, seed: int) -> list[Annotated]:
    """Copy some documents, with a random name in place of each distinct mention."""
    chance = random.Random(seed)
    by_group: dict[str | None, list[Concept]] = {}
    for concept in kb.concepts():
        if chance.random() * len(kb) < _POOL and _names(concept):
            for group in (None, *concept.groups):
                by_group.setdefault(group, []).append(concept)
    return [_drill(each, by_group, chance) for each in corpus[_EVERY - 1 :: _EVERY]]


def _names(concept: Concept) -> list[str]:
    names = (concept.name, *(alias.text for alias in concept.aliases if alias.scope == "exact"))
    return [name for name in names if len(name) <= _LONGEST_NAME and ", " not in name]


def _drill(
    original: Annotated, by_group: dict[str | None, list[Concept]], chance: random.Random
) -> Annotated:
    source, text, done = original.document.text, "", 0
    annotations, seen = [], set()
    for mention, term, group, _ in original.annotations:
        if mention.start < done or term in seen or group not in by_group:
            continue
        seen.add(term)
        concept = chance.choice(by_group[group])
        name = chance.choice(_names(concept))
        name = name.lower() if " " in name else name  # capitals would give a drill away
        text += source[done : mention.start] + name
        done = mention.end
        span = Mention(len(text) - len(name), len(text), name)
        annotations.append(Annotation(span, name, group, (concept.id,)))
    return Annotated(Document(text + source[done:]), annotations)
