"""Cross-validation over documents, so that no mention is ever its own example."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from ligate.agent.cohorts import walk_all
from ligate.agent.graph import Agent
from ligate.agent.intake import Intake
from ligate.agent.options import Options
from ligate.agent.toolbox import Toolbox
from ligate.kb.encoder import Encoder
from ligate.kb.profile import Profile, write_profile
from ligate.kb.store import KnowledgeBase
from ligate.learn.corpus import Annotated, Annotation
from ligate.records import APPROVALS
from ligate.tools.contract import Query

FOLDS = 5


class Fold(NamedTuple):
    """Some documents, and a profile of all the others."""

    held: list[Annotated]
    profile: Profile


class Trial(NamedTuple):
    """A held-out mention as the tools left it, with its gold. Empty gold means "no concept"."""

    query: Query
    gold: frozenset[str]


def fold_numbers(corpus: Sequence[Annotated]) -> list[int]:
    """Each document's fold. Copies of one text stay together."""
    fold_of = {digest: n % FOLDS for n, digest in enumerate(sorted({d.digest for d in corpus}))}
    return [fold_of[each.digest] for each in corpus]


@contextmanager
def scratch_profile(
    corpus: Sequence[Annotated], kb: KnowledgeBase, names: Encoder | None, contexts: Encoder | None
) -> Iterator[Profile]:
    """A profile of examples alone, which lasts for the block."""
    examples = [example for each in corpus for example in each.examples()]
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        yield Profile(Path(scratch), write_profile(Path(scratch), examples, kb, names, contexts))


def trials(tools: Toolbox, corpus: Sequence[Annotated]) -> list[Trial]:
    """Link documents without their gold, and pair what the tools said with it."""
    documents = (each.plain() for each in corpus)
    walks = walk_all(Agent(tools), documents, Intake(tools.kb, Options()))
    return [
        Trial(query, frozenset(annotation.ids))
        for each, (_, walk) in zip(corpus, walks, strict=True)
        for annotation, query in zip(each.annotations, walk.queries, strict=True)
        if is_telling(annotation)
    ]


def is_telling(annotation: Annotation) -> bool:
    """Gold that the KB lacks shows what a wrong answer looks like. So does a review's "none"."""
    return bool(annotation.mention.gold) or annotation.mention.status in APPROVALS
