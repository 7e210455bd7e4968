"""A KB folder, opened without reading it: concepts in SQLite, and names in mapped indexes."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import fields
from functools import lru_cache
from pathlib import Path

from ligate.ids import curie
from ligate.kb.folder import KB, Database, Kind, Manifest, open_manifest
from ligate.kb.names import NameIndex
from ligate.records import Alias, Concept
from ligate.textfile import StrPath

SCHEMA = """
    CREATE TABLE concepts (number INTEGER PRIMARY KEY, id TEXT UNIQUE, name TEXT, record TEXT);
    CREATE TABLE names (row INTEGER PRIMARY KEY, concept INTEGER, text TEXT);
    CREATE TABLE alt_ids (id TEXT, concept TEXT, PRIMARY KEY (id, concept)) WITHOUT ROWID;
    CREATE TABLE children (id TEXT, child TEXT, PRIMARY KEY (id, child)) WITHOUT ROWID;
"""
_FIELDS = [field.name for field in fields(Concept)]


def concept_to_json(concept: Concept) -> str:
    record = {name: value for name in _FIELDS if (value := getattr(concept, name))}
    return json.dumps(record, ensure_ascii=False, separators=(",", ":"))


def concept_from_json(text: str) -> Concept:
    record = {"name": ""} | json.loads(text)
    record["aliases"] = [Alias(*alias) for alias in record.get("aliases", ())]
    record |= {name: tuple(value) for name, value in record.items() if isinstance(value, list)}
    return Concept(**record)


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
        path = Path(folder).expanduser()
        return cls(path, open_manifest(path, KB))

    def __len__(self) -> int:
        return int(self.manifest["concepts"])

    def concept(self, spelling: str) -> Concept | None:
        """The concept that an id names, in any spelling that `resolve` takes."""
        return self._recent(spelling)

    def name_of(self, ids: Iterable[str]) -> str | None:
        """The name of a concept, or those of a composite's parts."""
        return " + ".join(concept.name for concept in map(self.concept, ids) if concept) or None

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
        own = found.id if (found := self.concept(concept_id)) else concept_id
        rows = self._database.rows("SELECT child FROM children WHERE id = ?", [own])
        return tuple(child for (child,) in rows)

    def resolve(self, spelling: str) -> tuple[str, ...]:
        """The current ids behind an id that may be bare, alternative or obsolete.

        That is one id as a rule, none for an unknown id, and several for an alternative id
        that concepts share. A concept's own id always wins over another's alternative id.
        """
        full = curie(str(spelling))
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
