"""A KB folder, opened without reading it: concepts in SQLite, and names in mapped indexes."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import fields
from functools import cached_property, lru_cache
from pathlib import Path
from typing import TypeVar

import numpy as np

from ligate.ids import curie
from ligate.kb.folder import KB, Database, Kind, Manifest, open_manifest
from ligate.kb.grams import Floats, GramIndex, Ints, Mask, mapped
from ligate.kb.vectors import VectorIndex
from ligate.records import Alias, Candidate, Concept
from ligate.textfile import StrPath

SCHEMA = """
    CREATE TABLE concepts (number INTEGER PRIMARY KEY, id TEXT UNIQUE, name TEXT, record TEXT);
    CREATE TABLE names (row INTEGER PRIMARY KEY, concept INTEGER, key TEXT, text TEXT);
    CREATE TABLE alt_ids (id TEXT, concept TEXT, PRIMARY KEY (id, concept)) WITHOUT ROWID;
    CREATE TABLE children (id TEXT, child TEXT, PRIMARY KEY (id, child)) WITHOUT ROWID;
"""
#: How much a match of each kind of name is worth. A KB stores the positions in this table.
SCOPES = {"name": 1.0, "exact": 0.99, "narrow": 0.96, "related": 0.95, "broad": 0.94}

_WEIGHTS = np.array([*SCOPES.values()])
_NAMES = "SELECT row, id, name, text FROM names JOIN concepts ON concepts.number = names.concept"
_FIELDS = [field.name for field in fields(Concept)]
_ROWS_PER_CONCEPT = 7

Q = TypeVar("Q")
Search = Callable[[Sequence[Q], int, Mask | None], list[tuple[Ints, Floats]]]


def concept_to_json(concept: Concept) -> str:
    record = {name: value for name in _FIELDS if (value := getattr(concept, name))}
    return json.dumps(record, ensure_ascii=False, separators=(",", ":"))


def concept_from_json(text: str) -> Concept:
    record = json.loads(text)
    record["aliases"] = [Alias(*alias) for alias in record.get("aliases", ())]
    record |= {name: tuple(value) for name, value in record.items() if isinstance(value, list)}
    return Concept(**record)


class NameIndex:
    """The searchable names of a KB or of a profile."""

    def __init__(self, folder: Path, manifest: Manifest, database: Database) -> None:
        self._stem, self._database = folder / "names", database
        self._group_sets: list[list[str]] = manifest["group_sets"]
        self._concept_groups = mapped(folder / "concepts.group_sets.npy")
        self._owners = mapped(folder / "names.owners.npy")
        self._scopes = mapped(folder / "names.scopes.npy")
        self.encoder: dict[str, str] | None = manifest["encoder"]
        self.grams = GramIndex(self._stem)
        self.mask = lru_cache(maxsize=32)(self._mask)

    def __len__(self) -> int:
        return len(self._owners)

    @cached_property
    def vectors(self) -> VectorIndex:
        return VectorIndex(self._stem)

    def _mask(self, group: str | None) -> Mask | None:
        """Mark the rows of a group; `None` stands for all rows."""
        member = np.array([group in groups for groups in self._group_sets])
        return None if group is None or member.all() else member[self._concept_groups][self._owners]

    def exact(self, key: str, group: str | None = None) -> list[Candidate]:
        """Every name with this key, scored by its scope, in the order of the concepts' ids."""
        mask = self.mask(group)
        rows = self._database.rows(f"{_NAMES} WHERE key = ? ORDER BY row", [key])
        return [
            Candidate(concept_id, name, float(_WEIGHTS[self._scopes[row]]), text)
            for row, concept_id, name, text in rows
            if mask is None or mask[row]
        ]

    def next_key(self, key: str) -> str:
        """The first key that does not sort before this one."""
        rows = self._database.rows(
            "SELECT key FROM names WHERE key >= ? ORDER BY key LIMIT 1", [key]
        )
        return rows[0][0] if rows else ""

    def nearest(
        self, search: Search[Q], queries: Sequence[Q], concepts: int, group: str | None
    ) -> list[list[Candidate]]:
        """Give each query its nearest concepts in a group, each scored by its best name.

        A concept with many aliases can fill a whole result, so such a search is widened.
        """
        hits: dict[int, tuple[list[int], list[float]]] = {}
        waiting, k = [*range(len(queries))], _ROWS_PER_CONCEPT * concepts
        while waiting:
            results = search([queries[n] for n in waiting], k, self.mask(group))
            short = []
            for n, (rows, similarities) in zip(waiting, results, strict=True):
                hits[n] = self._best_names(rows, similarities, concepts)
                if len(hits[n][0]) < concepts and len(rows) >= k:
                    short.append(n)
            waiting, k = short, 3 * k
        wanted = json.dumps(sorted({row for rows, _ in hits.values() for row in rows}))
        query = f"{_NAMES} WHERE row IN (SELECT value FROM json_each(?))"
        names = {found[0]: found for found in self._database.rows(query, [wanted])}
        return [
            [
                Candidate(concept_id, name, score, text)
                for (_, concept_id, name, text), score in zip(
                    map(names.__getitem__, rows), scores, strict=True
                )
            ]
            for rows, scores in hits.values()
        ]

    def _best_names(
        self, rows: Ints, similarities: Floats, concepts: int
    ) -> tuple[list[int], list[float]]:
        scores = (similarities * _WEIGHTS[self._scopes[rows]]).round(4)
        order = np.lexsort((rows, -scores))
        _, firsts = np.unique(self._owners[rows[order]], return_index=True)
        firsts.sort()
        best = order[firsts[:concepts]]
        return rows[best].tolist(), scores[best].tolist()


class KnowledgeBase:
    """A read-only vocabulary that `ligate index` or `build_kb` has built."""

    def __init__(self, folder: Path, manifest: Manifest, kind: Kind = KB) -> None:
        self.folder, self.manifest = folder, manifest
        self._database = Database(folder / "concepts.sqlite", kind)
        self.names = NameIndex(folder, manifest, self._database)
        self._recent = lru_cache(maxsize=16_384)(self._read_concept)
        self.groups = frozenset(group for groups in manifest["group_sets"] for group in groups)

    @classmethod
    def open(cls, folder: StrPath) -> "KnowledgeBase":
        """Open a KB folder, refusing one that is damaged or from a newer release."""
        return cls(Path(folder), open_manifest(Path(folder), KB))

    def __len__(self) -> int:
        return int(self.manifest["concepts"])

    def concept(self, spelling: str) -> Concept | None:
        """The concept that an id names, in any spelling that `resolve` takes."""
        return self._recent(spelling)

    def _read_concept(self, spelling: str) -> Concept | None:
        for found in self.resolve(spelling):
            [(record,)] = self._database.rows("SELECT record FROM concepts WHERE id = ?", [found])
            return concept_from_json(record)
        return None

    def concepts(self) -> Iterator[Concept]:
        """Every concept, in the order of their ids."""
        query = "SELECT record FROM concepts WHERE number >= ? ORDER BY number LIMIT 10000"
        for first in range(0, len(self), 10_000):
            yield from (concept_from_json(text) for (text,) in self._database.rows(query, [first]))

    def children(self, concept_id: str) -> tuple[str, ...]:
        """The ids of the concepts that have this one as a parent."""
        rows = self._database.rows("SELECT child FROM children WHERE id = ?", [concept_id])
        return tuple(child for (child,) in rows)

    def resolve(self, spelling: str) -> tuple[str, ...]:
        """The current ids behind an id that may be bare, alternative or obsolete.

        That is one id as a rule, none for an unknown id, and several for an alternative id
        that concepts share. A concept's own id always wins over another's alternative id.
        """
        full = curie(spelling)
        if ":" in full:
            others = [full.partition(":")[2]]  # a term list may have bare ids
        else:
            others = [f"{prefix}:{full}" for prefix in self.manifest["prefixes"]]
        for spellings in ([full], others):
            for column, table in (("id", "concepts"), ("concept", "alt_ids")):
                query = f"SELECT {column} FROM {table} WHERE id IN (SELECT value FROM json_each(?))"
                if rows := self._database.rows(query, [json.dumps(spellings)]):
                    return tuple(sorted({found for (found,) in rows}))
        return ()
