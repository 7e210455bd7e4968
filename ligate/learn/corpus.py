"""Annotated documents as the learners need them: gold ids resolved, and the rest accounted for."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple, TypeVar

from ligate import settings
from ligate.agent.intake import EDITED, Intake, describe, is_edited
from ligate.agent.options import Options
from ligate.errors import InputError
from ligate.ids import is_ruined
from ligate.kb.profile import Example
from ligate.kb.store import KnowledgeBase
from ligate.progress import progress
from ligate.records import APPROVALS, PREDICTED, Document, Mention
from ligate.text import Context, digest, key
from ligate.tools.abbreviations import expand, find_abbreviations

logger = logging.getLogger(__name__)

Recipe = TypeVar("Recipe")

_READ = "Give what read_documents yields."
_OF_CORPUS = ("encoder", "types", "type_map", "device", "cache_dir")


class Annotation(NamedTuple):
    """A mention with its expanded term and its group. `ids` is empty where it teaches nothing."""

    mention: Mention
    term: str
    group: str | None
    ids: tuple[str, ...]


class Annotated(NamedTuple):
    """A document's selected mentions, in the order of its text."""

    document: Document
    annotations: list[Annotation]

    @property
    def digest(self) -> str:
        return digest(self.document.text)

    def examples(self) -> list[Example]:
        text, document = self.document.text, self.digest
        return [
            Example(document, term, ids, Context.around(text, mention.start, mention.end), group)
            for mention, term, group, ids in self.annotations
            if ids
        ]

    def plain(self) -> Document:
        """The document to be linked: the same mentions, typed by their groups, without gold."""
        mentions = [
            Mention(m.start, m.end, type=group, parts=m.parts)
            for m, _, group, _ in self.annotations
        ]
        return Document(self.document.text, mentions)


def divided(
    given: Mapping[str, Any], recipe: type[Recipe], presets: Mapping[str, Any] | None = None
) -> tuple[Recipe, Options]:
    """A training's settings: its own, and those that say how the corpus and the KB are read."""
    own = settings.names_of(recipe)
    settings.refuse_unknown(given, [*own, *_OF_CORPUS])
    return (
        settings.record(recipe, {name: given[name] for name in own if name in given}, presets),
        Options.of({name: given[name] for name in _OF_CORPUS if name in given}),
    )


def annotated(
    documents: Iterable[Document], kb: KnowledgeBase, options: Options
) -> Iterator[Annotated]:
    """Read a corpus, and at its end report the mentions that cannot be learned from."""
    intake = Intake(kb, replace(options, keep_reviewed=False))
    left_out: Counter[str] = Counter()
    firsts: dict[str, str] = {}
    usable = 0
    with progress("Reading documents") as advance:
        for document in map(intake.clean, settings.each_of(documents, (Document,), _READ)):
            chosen = sorted(intake.select(document), key=lambda pair: (pair[0].start, pair[0].end))
            defined = find_abbreviations(document.text, [mention for mention, _ in chosen])
            annotations = []
            for mention, group in chosen:
                ids = tuple(dict.fromkeys(i for gold in mention.gold for i in kb.resolve(gold)))
                if flaw := _flaw(mention, ids, kb):
                    left_out[flaw] += 1
                    firsts.setdefault(flaw, describe(mention, document))
                usable += not flaw
                term = expand(mention.text, defined)
                annotations.append(Annotation(mention, term, group, () if flaw else ids))
            yield Annotated(document, annotations)
            advance(1)
    intake.warn()
    reasons = "; ".join(f"{n} {flaw}, such as {firsts[flaw]}" for flaw, n in left_out.items())
    if not usable:
        cause = f"there is no annotated mention to learn from ({reasons or 'none was found'})"
        raise InputError(cause, "Give mentions with ids of this KB, checked by a person.")
    if reasons:
        logger.warning("Mentions that give no example: %s.", reasons)


def _flaw(mention: Mention, ids: tuple[str, ...], kb: KnowledgeBase) -> str:
    if mention.status == PREDICTED:
        return EDITED if is_edited(mention, kb) else 'with the status "predicted"'
    if not ids and any(map(is_ruined, mention.gold)):
        return "with ids that a spreadsheet ruined (like 1.6E+16)"
    if not mention.gold:
        return "reviewed as no concept" if mention.status in APPROVALS else "without an id"
    if not ids:
        return "with ids that the KB lacks"
    return "" if key(mention.text) else "without a letter or a digit"
