"""A profile: annotated mentions, stored as extra names and as examples in their context."""

import json
import logging
from collections import Counter
from collections.abc import Sequence
from contextlib import closing
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from ligate.errors import InputError
from ligate.kb.encoder import Encoder
from ligate.kb.folder import PROFILE, Database, Manifest, new_database, open_manifest
from ligate.kb.grams import GramIndex, write_grams
from ligate.kb.indexing import write_index
from ligate.kb.store import KnowledgeBase
from ligate.kb.vectors import VectorIndex, write_vectors
from ligate.progress import progress
from ligate.records import Alias, Concept
from ligate.text import Context, fold, key, stems
from ligate.textfile import StrPath

logger = logging.getLogger(__name__)

_CONTEXT_WORDS = 200
_SCHEMA = """
    CREATE TABLE examples (
        row INTEGER PRIMARY KEY, document TEXT, term TEXT, ids TEXT, before TEXT, mention TEXT,
        after TEXT, key TEXT, semantic_group TEXT
    );
    CREATE INDEX examples_by_key ON examples (key);
    CREATE TABLE counts (id TEXT PRIMARY KEY, documents INTEGER) WITHOUT ROWID;
"""
_COUNT = """INSERT INTO counts SELECT value, count(DISTINCT document)
    FROM examples, json_each(examples.ids) GROUP BY value"""
_EXAMPLES = "SELECT row, document, term, ids, before, mention, after, semantic_group FROM examples"


class Example(NamedTuple):
    """An annotated mention. `term` is its text with the document's abbreviations expanded."""

    document: str
    term: str
    ids: tuple[str, ...]
    context: Context
    group: str | None


def marked(context: Context) -> str:
    """What the context encoder reads. The mention leads, or the topic alone would decide."""
    return f"{context.mention}: {context.before}[{context.mention}]{context.after}"


def write_profile(
    folder: Path,
    examples: Sequence[Example],
    kb: KnowledgeBase,
    name_encoder: Encoder | None,
    context_encoder: Encoder | None,
) -> Manifest:
    """Write a profile's files into `folder`, and give their part of the manifest."""
    manifest: Manifest = {
        "examples": len(examples),
        "context_encoder": context_encoder.record() if context_encoder else None,
        "kb": {name: kb.manifest[name] for name in ("sources", "vocabulary_hash")},
    }
    manifest |= write_index(folder, _named_concepts(examples, kb), name_encoder)
    with closing(new_database(folder / "examples.sqlite", _SCHEMA)) as database:
        database.executemany(
            "INSERT INTO examples VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (
                (row, e.document, e.term, json.dumps(e.ids), *e.context, key(e.term), e.group)
                for row, e in enumerate(examples)
            ),
        )
        database.execute(_COUNT)
        database.commit()
    write_grams(folder / "examples", lambda: [[stems(example.term) for example in examples]])
    if context_encoder:
        texts = [marked(example.context) for example in examples]
        with progress("Encoding contexts", len(texts)) as advance:
            vectors = context_encoder.encode_many(texts, advance)
        write_vectors(folder / "examples", lambda: [vectors], len(texts))
    return manifest


def _named_concepts(examples: Sequence[Example], kb: KnowledgeBase) -> list[Concept]:
    """Each concept with its mentions as names, and the words around them as its definition."""
    names: dict[str, list[Alias]] = {}
    words: dict[str, Counter[str]] = {}
    for example in examples:
        around = fold(f"{example.context.before} {example.context.after}").split()
        for concept_id in example.ids:
            # One span with several ids names each of them only in part.
            whole = Alias(example.term, "exact" if len(example.ids) == 1 else "related")
            names.setdefault(concept_id, []).append(whole)
            if example.term != example.context.mention:
                names[concept_id].append(Alias(example.context.mention, "related"))
            words.setdefault(concept_id, Counter()).update(around)
    return [
        Concept(
            concept.id,
            concept.name,
            tuple(aliases),
            definition=" ".join(w for w, _ in words[concept_id].most_common(_CONTEXT_WORDS)),
            groups=concept.groups,
            species=concept.species,
        )
        for concept_id, aliases in names.items()
        if (concept := kb.concept(concept_id))
    ]


class Profile:
    """What `ligate learn` took from annotated documents."""

    def __init__(self, folder: Path, manifest: Manifest) -> None:
        self.folder, self.manifest = folder, manifest
        self._named = KnowledgeBase(folder, manifest, PROFILE)
        self.names = self._named.names
        self.terms = GramIndex(folder / "examples")
        self._database = Database(folder / "examples.sqlite", PROFILE)
        #: In how many annotated documents each concept occurs.
        self.frequency: dict[str, int] = dict(self._database.rows("SELECT * FROM counts"))

    @classmethod
    def open(cls, folder: StrPath, kb: KnowledgeBase) -> "Profile":
        """Open a profile for the vocabulary that it was learned on, in that release or another."""
        profile = cls(Path(folder), open_manifest(Path(folder), PROFILE))
        if profile.manifest["kb"]["vocabulary_hash"] != kb.manifest["vocabulary_hash"]:
            profile._follow(kb)
        return profile

    def _follow(self, kb: KnowledgeBase) -> None:
        """Take each id to what has become of it, and say which were replaced or lost."""
        learned = [*self._named.concepts()]
        now = {old.id: kb.concept(old.id) for old in learned}
        if 2 * sum(_is_alike(old, now[old.id]) for old in learned) < len(learned):
            files = ", ".join(source["file"] for source in self.manifest["kb"]["sources"])
            cause = f"this profile was learned on another vocabulary ({files})"
            raise InputError(cause, "Run `ligate learn` again with this KB.", str(self.folder))
        self.names.successors = now
        counts, self.frequency = self.frequency, Counter()
        for old, new in now.items():
            if new:
                self.frequency[new.id] += counts[old]
        replaced = [f"{old} by {new.id}" for old, new in now.items() if new and new.id != old]
        lost = [old for old, new in now.items() if not new]
        for label, ids in (("replaced", replaced), ("lost, with their examples", lost)):
            if ids:
                message = "In this release of the vocabulary, %d of the profile's ids are %s: %s."
                logger.warning(message, len(ids), label, ", ".join(ids))

    def _current(self, ids: list[str]) -> tuple[str, ...]:
        if (successors := self.names.successors) is None:
            return tuple(ids)
        return tuple(dict.fromkeys(new.id for old in ids if (new := successors[old])))

    @cached_property
    def contexts(self) -> VectorIndex:
        return VectorIndex(self.folder / "examples")

    def examples(self) -> list[Example]:
        return [*self._select("ORDER BY row").values()]

    def with_key(self, term_key: str) -> list[Example]:
        """The examples whose term has this key."""
        return [*self._select("WHERE key = ? ORDER BY row", term_key).values()]

    def fetch(self, rows: Sequence[int]) -> list[Example]:
        found = self._select("WHERE row IN (SELECT value FROM json_each(?))", json.dumps(rows))
        return [found[row] for row in rows if found[row].ids]

    def _select(self, condition: str, *values: str) -> dict[int, Example]:
        return {
            row: Example(document, term, self._current(json.loads(ids)), Context(*context), group)
            for row, document, term, ids, *context, group in self._database.rows(
                f"{_EXAMPLES} {condition}", values
            )
        }


def _is_alike(old: Concept, new: Concept | None) -> bool:
    """Two vocabularies may both count from 1, so an id that was kept must have kept a name."""
    if new is None or new.id != old.id:
        return new is not None
    return key(old.name) in {key(text) for text in (new.name, *(a.text for a in new.aliases))}
