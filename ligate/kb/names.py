"""The searchable names of a KB or of a profile, in mapped indexes."""

import json
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from copy import copy
from functools import cached_property, lru_cache
from pathlib import Path
from typing import TypeVar

import numpy as np

from ligate.kb.arrays import Floats, Ints, Mask, mapped
from ligate.kb.folder import Database, Manifest
from ligate.kb.grams import GramIndex
from ligate.kb.vectors import VectorIndex
from ligate.kb.words import WordIndex
from ligate.records import Candidate, Concept

#: How much a match of each kind of name is worth. A KB stores the positions in this table.
SCOPES = {"name": 1.0, "exact": 0.99, "narrow": 0.96, "related": 0.95, "broad": 0.94}
#: What is stored of each concept. `groups` and `species` are positions in the manifest's lists,
#: and `type` is a hash.
FACTS = np.dtype(
    [(name, np.int32) for name in ("row", "names", "groups", "species", "type")]
    + [(name, np.int32) for name in ("alt_ids", "parents", "children")]
)

#: The file, if a KB has it, of the concepts that are never looked for in raw text.
UNDETECTED = "concepts.undetected.npy"

_WEIGHTS = np.array([*SCOPES.values()])
_NAMES = """SELECT row, id, name, text FROM names JOIN concepts ON concepts.number = names.concept
    WHERE row IN (SELECT value FROM json_each(?))"""
_ROWS_PER_CONCEPT = 7
_MOST_TIES = 500

Q = TypeVar("Q")
Search = Callable[[Sequence[Q], int, Mask | None], list[tuple[Ints, Floats]]]


class NameIndex:
    """Names are rows. A concept's rows follow each other, with its own name first."""

    def __init__(self, folder: Path, manifest: Manifest, database: Database) -> None:
        self._stem, self._database = folder / "names", database
        self._group_sets: list[list[str]] = manifest["group_sets"]
        self.species: list[str] = manifest["species"]
        self.roots = frozenset(manifest.get("roots", ()))
        self.facts = mapped(folder / "concepts.facts.npy")
        self.owners = mapped(folder / "names.owners.npy")
        self.scopes = mapped(folder / "names.scopes.npy")
        self.encoder: dict[str, str] | None = manifest["encoder"]
        self.grams, self.words = GramIndex(self._stem), WordIndex(folder)
        self.mask = lru_cache(maxsize=32)(self._mask)
        self._allowed: Collection[str] | None = None
        #: For a profile of another release: what has become of each concept.
        self.successors: Mapping[str, Concept | None] | None = None

    def __len__(self) -> int:
        return len(self.owners)

    @cached_property
    def vectors(self) -> VectorIndex:
        return VectorIndex(self._stem)

    def only(self, species: Collection[str]) -> "NameIndex":
        """The same index without the concepts of other species."""
        narrowed = copy(self)
        narrowed._allowed, narrowed.mask = species, lru_cache(maxsize=32)(narrowed._mask)
        return narrowed

    def _mask(self, group: str | None) -> Mask | None:
        """Mark the rows of a group; `None` stands for all rows."""
        member = np.array([group is None or group in groups for groups in self._group_sets])
        allowed = np.array([not (s and self._allowed) or s in self._allowed for s in self.species])
        if member.all() and allowed.all():
            return None
        mask: Mask = (member[self.facts["groups"]] & allowed[self.facts["species"]])[self.owners]
        return mask

    @cached_property
    def detectable(self) -> Mask | None:
        """Mark the rows that may be found in raw text."""
        file, mask = self._stem.with_name(UNDETECTED), self.mask(None)
        left_out = [*self.numbers(self.roots).values()] if self.roots else []
        left_out += mapped(file).tolist() if file.exists() else []
        if not left_out:
            return mask
        wanted = np.ones(len(self.facts), bool)
        wanted[left_out] = False
        rows: Mask = wanted[self.owners]
        return rows if mask is None else rows & mask

    def numbers(self, ids: Iterable[str]) -> dict[str, int]:
        """The positions in `facts` of those concepts that are here."""
        if self.successors is not None:
            rows = self._database.rows("SELECT id, number FROM concepts")
            return {now.id: number for old, number in rows if (now := self.successors[old])}
        query = "SELECT id, number FROM concepts WHERE id IN (SELECT value FROM json_each(?))"
        return dict(self._database.rows(query, [json.dumps([*ids])]))

    def names(self, rows: Iterable[int]) -> dict[int, tuple[str, str, str]]:
        """Each row's concept, by its id and its name, and the row's own text."""
        found = self._database.rows(_NAMES, [json.dumps(sorted(set(rows)))])
        if self.successors is None:
            return {row: (concept_id, name, text) for row, concept_id, name, text in found}
        current = ((row, self.successors[old], text) for row, old, _, text in found)
        return {row: (concept.id, concept.name, text) for row, concept, text in current if concept}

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
        names = self.names(row for rows, _ in hits.values() for row in rows)
        return [
            [
                Candidate(found[0], found[1], score, found[2])
                for found, score in zip(map(names.get, rows), scores, strict=True)
                if found
            ]
            for rows, scores in hits.values()
        ]

    def _best_names(
        self, rows: Ints, similarities: Floats, concepts: int
    ) -> tuple[list[int], list[float]]:
        scores = (similarities * _WEIGHTS[self.scopes[rows]]).round(4)
        order = np.lexsort((rows, -scores))
        _, firsts = np.unique(self.owners[rows[order]], return_index=True)
        firsts.sort()
        best = order[firsts]
        if len(self.species) > 1 and len(best) > concepts:  # every species may have this name
            concepts = min(_MOST_TIES, (scores[best] >= scores[best[concepts - 1]]).sum())
        return rows[best[:concepts]].tolist(), scores[best[:concepts]].tolist()
