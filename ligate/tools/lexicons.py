"""The generator's tries for one KB: a trie for each semantic group, and one for the whole."""

import hashlib
import json
import logging
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path

from ligate.errors import InputError
from ligate.ids import group_code, group_name
from ligate.kb.store import KnowledgeBase
from ligate.longbel.layouts import LAYOUTS
from ligate.longbel.lexicon import Lexicon
from ligate.longbel.names import unambiguous_names
from ligate.longbel.tokens import Tokens
from ligate.records import Concept
from ligate.tools.species import species_name

logger = logging.getLogger(__name__)

_VERSION = 1
_SAMPLE = 200


def check_fit(kb: KnowledgeBase, ids: list[str], folder: Path) -> None:
    """Refuse a generator most of whose concepts the KB lacks. A later release still fits."""
    if 2 * sum(bool(kb.resolve(each)) for each in ids) < len(ids):
        cause = f"this generator was trained for another vocabulary, with ids such as {ids[0]}"
        raise InputError(cause, "Use the KB that it was trained for, or train one.", str(folder))


class Lexicons:
    """`published` is a published checkpoint's own file of names, which then come first."""

    def __init__(
        self,
        kb: KnowledgeBase,
        tokens: Tokens,
        layout: str,
        cache: Path,
        published: Path | None = None,
    ) -> None:
        self._kb, self._tokens, self._layout, self._cache = kb, tokens, layout, cache / "tries"
        self._opened: dict[str | None, Lexicon] = {}
        self._published: dict[str, dict[str, str]] = {}
        self._identity = [_VERSION, kb.manifest["vocabulary_hash"], tokens.fingerprint, layout]
        if published:
            self._read(published)

    def __call__(self, group: str | None) -> Lexicon:
        group = group if len(self._kb.manifest["group_sets"]) > 1 else None
        if group not in self._opened:
            name = hashlib.sha256(json.dumps([*self._identity, group]).encode()).hexdigest()[:24]
            self._opened[group] = Lexicon.cached(
                self._cache / name, lambda: self._names(group), self._tokens
            )
        return self._opened[group]

    def label(self, group: str | None) -> str:
        """How a prompt names a group. `stream` leaves out one that tells nothing."""
        if self._layout == "stream":
            return group if group and len(self._kb.manifest["group_sets"]) > 1 else ""
        groups = {group_code(label): label for label in self._published}
        only = groups or self._kb.groups
        group = group or (next(iter(only)) if len(only) == 1 else "")
        return groups.get(group) or group_name(group)

    def _read(self, file: Path) -> None:
        content = file.read_bytes()
        try:
            self._published = json.loads(content)
            samples = [islice(names.values(), _SAMPLE) for names in self._published.values()]
        except (ValueError, AttributeError):
            raise InputError(
                "this is not {group: {name: id}}", "Download it again.", str(file)
            ) from None
        check_fit(self._kb, [str(code) for sample in samples for code in sample], file.parent)
        self._identity.append(hashlib.sha256(content).hexdigest())

    def _names(self, group: str | None) -> Iterator[tuple[str, list[str]]]:
        def concepts() -> Iterator[Concept]:
            for concept in self._kb.concepts():
                if group is None or group in concept.groups:
                    yield replace(concept, species=species_name(concept.species))

        theirs: dict[str, list[str]] = {}
        unknown = 0
        for label, names in self._published.items():
            for name, code in names.items() if group in (None, group_code(label)) else ():
                found = self._kb.resolve(str(code))
                unknown += not found
                for concept_id in found[:1]:
                    theirs.setdefault(concept_id, []).append(name.strip())
        if unknown:
            logger.warning("%d of the generator's names have an id that the KB lacks.", unknown)
        for concept_id, own in unambiguous_names(concepts, lowered=LAYOUTS[self._layout].lowered):
            yield concept_id, theirs.get(concept_id, own)
