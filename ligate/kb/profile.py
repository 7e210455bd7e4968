"""A profile: annotated mentions, stored as extra names and as examples in their context."""

import json
from collections.abc import Sequence
from contextlib import closing
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from ligate.errors import InputError
from ligate.kb.build import write_index
from ligate.kb.encoder import Encoder
from ligate.kb.folder import PROFILE, Database, Manifest, new_database, open_manifest
from ligate.kb.grams import GramIndex, write_grams
from ligate.kb.store import KnowledgeBase
from ligate.kb.vectors import SHARD_ROWS, VectorIndex, write_vectors
from ligate.records import Alias, Concept
from ligate.text import Context, key, stems
from ligate.textfile import StrPath

_SCHEMA = """
    CREATE TABLE examples (
        row INTEGER PRIMARY KEY, document TEXT, term TEXT, ids TEXT, before TEXT, mention TEXT,
        after TEXT, key TEXT, semantic_group TEXT
    );
    CREATE INDEX examples_by_key ON examples (key);
    CREATE TABLE counts (id TEXT PRIMARY KEY, mentions INTEGER, documents INTEGER) WITHOUT ROWID;
"""
_COUNT = """INSERT INTO counts SELECT value, count(*), count(DISTINCT document)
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
        shards = (texts[start : start + SHARD_ROWS] for start in range(0, len(texts), SHARD_ROWS))
        vectors = (context_encoder.encode_many(shard, "Encoding contexts") for shard in shards)
        write_vectors(folder / "examples", vectors)
    return manifest


def _named_concepts(examples: Sequence[Example], kb: KnowledgeBase) -> list[Concept]:
    names: dict[str, list[Alias]] = {}
    for example in examples:
        for concept_id in example.ids:
            # One span with several ids names each of them only in part.
            whole = Alias(example.term, "exact" if len(example.ids) == 1 else "related")
            names.setdefault(concept_id, []).append(whole)
            if example.term != example.context.mention:
                names[concept_id].append(Alias(example.context.mention, "related"))
    return [
        Concept(concept.id, concept.name, tuple(aliases), groups=concept.groups)
        for concept_id, aliases in names.items()
        if (concept := kb.concept(concept_id))
    ]


class Profile:
    """What `ligate learn` took from annotated documents."""

    def __init__(self, folder: StrPath, kb: KnowledgeBase) -> None:
        self.folder = Path(folder)
        self.manifest = open_manifest(self.folder, PROFILE)
        if self.manifest["kb"]["vocabulary_hash"] != kb.manifest["vocabulary_hash"]:
            files = ", ".join(source["file"] for source in self.manifest["kb"]["sources"])
            raise InputError(
                f"this profile was learned on another vocabulary or release ({files})",
                "Run `ligate learn` again with this KB.",
                str(folder),
            )
        self.names = KnowledgeBase(self.folder, self.manifest, PROFILE).names
        self.terms = GramIndex(self.folder / "examples")
        self._database = Database(self.folder / "examples.sqlite", PROFILE)
        #: In how many annotated documents each concept occurs.
        self.frequency: dict[str, int] = dict(
            self._database.rows("SELECT id, documents FROM counts")
        )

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
        return [found[row] for row in rows]

    def _select(self, condition: str, *values: str) -> dict[int, Example]:
        return {
            row: Example(document, term, tuple(json.loads(ids)), Context(*context), group)
            for row, document, term, ids, *context, group in self._database.rows(
                f"{_EXAMPLES} {condition}", values
            )
        }
