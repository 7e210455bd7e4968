"""Taking documents in: which mentions to handle, in which group, and what to warn about."""

import logging
from collections import Counter
from dataclasses import replace

from ligate.agent.options import Options
from ligate.errors import InputError
from ligate.formats.offsets import same_text
from ligate.ids import group_code
from ligate.kb.store import KnowledgeBase
from ligate.records import APPROVALS, Document, Mention

logger = logging.getLogger(__name__)


class Intake:
    """Serves one run, and sums its oddities up in one warning for each kind."""

    def __init__(self, kb: KnowledgeBase, options: Options) -> None:
        self._groups = kb.groups
        self._several_groups = len(kb.manifest["group_sets"]) > 1
        self._types = {kind.casefold() for kind in options.types}
        self._keeps_reviewed = options.keep_reviewed
        self._type_map = {k.casefold(): group_code(v) for k, v in options.type_map.items()}
        if unknown := sorted(set(self._type_map.values()) - kb.groups) if kb.groups else []:
            cause = f"--type-map names a group that the KB lacks: {', '.join(unknown)}"
            raise InputError(cause, f"Its groups are {', '.join(sorted(kb.groups))}.")
        self._mismatches, self._first_mismatch = 0, ""
        self._unmatched: Counter[str] = Counter()
        self._seen_types: set[str] = set()
        self._has_raw_text = False

    def clean(self, document: Document) -> Document:
        """Give each mention the text of its span."""
        if document.mentions is None:
            return document
        mentions = []
        for mention in document.mentions:
            span = mention.read(document.text)
            if mention.text and not same_text(mention.text, span):
                self._mismatches += 1
                self._first_mismatch = (
                    self._first_mismatch or f"{document.where}: {mention.text!r} for {span!r}"
                )
            mentions.append(mention if mention.text == span else replace(mention, text=span))
        return (
            document if mentions == [*document.mentions] else replace(document, mentions=mentions)
        )

    def select(self, document: Document) -> list[tuple[Mention, str | None]]:
        """The mentions to handle, each with the group that its search keeps to."""
        mentions = document.mentions or ()
        self._has_raw_text = self._has_raw_text or document.mentions is None
        if self._keeps_reviewed:
            mentions = [m for m in mentions if m.status not in APPROVALS]
        if self._types:
            self._seen_types.update(mention.type or "(no type)" for mention in mentions)
            mentions = [m for m in mentions if (m.type or "").casefold() in self._types]
        return [(mention, self.group(mention.type)) for mention in mentions]

    def group(self, kind: str | None) -> str | None:
        if not kind:
            return None
        group = self._type_map.get(kind.casefold()) or group_code(kind)
        if group in self._groups:
            return group
        if self._several_groups:
            self._unmatched[kind] += 1
        return None

    def warn(self) -> None:
        if self._mismatches:
            logger.warning(
                "%d mention(s) have a text that differs from their span, and the span was used. "
                "The first is in %s.",
                self._mismatches,
                self._first_mismatch,
            )
        if self._unmatched:
            logger.warning(
                "%d mention(s) have a type that is none of the KB's groups (%s), so the whole KB "
                "was searched. Its groups are %s; see --type-map.",
                self._unmatched.total(),
                ", ".join(kind for kind, _ in self._unmatched.most_common(8)),
                ", ".join(sorted(self._groups)[:20]),
            )
        if self._types and self._has_raw_text:
            logger.warning("--types selects given mentions. Those that Ligate found are all kept.")
        if self._seen_types and (absent := self._types - {t.casefold() for t in self._seen_types}):
            logger.warning(
                "No mention has the type %s. The input's types are %s.",
                ", ".join(sorted(absent)),
                ", ".join(sorted(self._seen_types)[:20]),
            )
