"""Taking documents in: which mentions to handle, in which group, and what to warn about."""

import logging
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from ligate.agent.options import Options
from ligate.errors import InputError
from ligate.formats.offsets import same_text
from ligate.ids import group_code
from ligate.kb.store import KnowledgeBase
from ligate.records import APPROVALS, PREDICTED, Document, Mention

logger = logging.getLogger(__name__)


EDITED = 'whose ids seem changed, but whose status is still "predicted"'

_ASKED = object()


def is_edited(mention: Mention, kb: KnowledgeBase) -> bool:
    """Whether a prediction's ids are no longer those that its name was written for."""
    name = mention.extra.get("name")
    return mention.status == PREDICTED and bool(name) and name != kb.name_of(mention.ids)


def describe(mention: Mention, document: Document) -> str:
    return f"{mention.text!r:.60} ({'|'.join(mention.ids) or 'no id'}) in {document.where}"


def bare_term(term: str, kind: str | None) -> Document:
    """A term to look up, which `--types` never leaves out."""
    if not term.strip():
        raise InputError("the term is empty", "Give a word or a phrase to look up.")
    return Document(term, [Mention(0, len(term), term, kind, origin=_ASKED)])


@dataclass
class Oddities:
    """What a run's documents gave cause to warn of."""

    counts: Counter[str] = field(default_factory=Counter)
    firsts: dict[str, str] = field(default_factory=dict)
    unmatched: Counter[str] = field(default_factory=Counter)
    types: set[str] = field(default_factory=set)
    has_raw_text: bool = False

    def note(self, kind: str, example: str) -> None:
        self.counts[kind] += 1
        self.firsts.setdefault(kind, example)

    def add(self, other: "Oddities") -> None:
        self.counts += other.counts
        self.firsts = other.firsts | self.firsts
        self.unmatched += other.unmatched
        self.types |= other.types
        self.has_raw_text |= other.has_raw_text


class Intake:
    """Serves one run, and sums its oddities up in one warning for each kind."""

    def __init__(self, kb: KnowledgeBase, options: Options) -> None:
        self._kb, self._groups = kb, kb.groups
        self._several_groups = len(kb.manifest["group_sets"]) > 1
        self._types = {kind.casefold() for kind in options.types}
        self._keeps_reviewed = options.keep_reviewed
        self._type_map = {k.casefold(): group_code(v) for k, v in options.type_map.items()}
        if unknown := sorted(set(self._type_map.values()) - kb.groups) if kb.groups else []:
            cause = f"--type-map names a group that the KB lacks: {', '.join(unknown)}"
            raise InputError(cause, f"Its groups are {', '.join(sorted(kb.groups))}.")
        self.odd = Oddities()

    def clean(self, document: Document) -> Document:
        """Give each mention the text of its span."""
        if document.mentions is None:
            return document
        mentions = []
        for mention in document.mentions:
            span = mention.read(document.text)
            if mention.text and not same_text(mention.text, span):
                kind = "have a text that differs from their span, and the span was used"
                self.odd.note(kind, f"in {document.where}: {mention.text!r} for {span!r}")
            mentions.append(mention if mention.text == span else replace(mention, text=span))
        return (
            document if mentions == [*document.mentions] else replace(document, mentions=mentions)
        )

    def select(self, document: Document) -> list[tuple[Mention, str | None]]:
        """The mentions to handle, each with the group that its search keeps to."""
        mentions = document.mentions or ()
        self.odd.has_raw_text |= document.mentions is None
        if self._keeps_reviewed:
            self._check_review(document)
            mentions = [m for m in mentions if m.status not in APPROVALS]
        if self._types and not (mentions and mentions[0].origin is _ASKED):
            self.odd.types.update(mention.type or "(no type)" for mention in mentions)
            mentions = [m for m in mentions if (m.type or "").casefold() in self._types]
        return [(mention, self.group(mention.type)) for mention in mentions]

    def _check_review(self, document: Document) -> None:
        for mention in document.mentions or ():
            if is_edited(mention, self._kb):
                self.odd.note(f"{EDITED}, were linked again", describe(mention, document))
            elif mention.status in APPROVALS and not all(map(self._kb.concept, mention.ids)):
                self.odd.note(
                    "were reviewed with an id that the KB lacks", describe(mention, document)
                )

    def survey(self, documents: Iterable[Document]) -> None:
        """Note the oddities of documents that are linked elsewhere."""
        for document in documents:
            self.select(self.clean(document))

    def group(self, kind: str | None) -> str | None:
        if not kind:
            return None
        group = self._type_map.get(kind.casefold()) or group_code(kind)
        if group in self._groups:
            return group
        if self._several_groups:
            self.odd.unmatched[kind] += 1
        return None

    def warn(self) -> None:
        odd = self.odd
        for kind, count in odd.counts.items():
            logger.warning("%d mention(s) %s. The first is %s.", count, kind, odd.firsts[kind])
        if odd.unmatched:
            logger.warning(
                "%d mention(s) have a type that is none of the KB's groups (%s), so the whole KB "
                "was searched. Its groups are %s; see --type-map.",
                odd.unmatched.total(),
                ", ".join(kind for kind, _ in odd.unmatched.most_common(8)),
                ", ".join(sorted(self._groups)[:20]),
            )
        if self._types and odd.has_raw_text:
            logger.warning("--types selects given mentions. Those that Ligate found are all kept.")
        if odd.types and (absent := self._types - {t.casefold() for t in odd.types}):
            logger.warning(
                "No mention has the type %s. The input's types are %s.",
                ", ".join(sorted(absent)),
                ", ".join(sorted(odd.types)[:20]),
            )
