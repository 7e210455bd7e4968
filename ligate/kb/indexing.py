"""Writing the tables and the name indexes of a stream of concepts."""

import hashlib
import shutil
import sqlite3
from array import array
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import groupby
from pathlib import Path

import numpy as np

from ligate.errors import InputError
from ligate.ids import curie
from ligate.kb.embedding import CHUNK, embed
from ligate.kb.encoder import Encoder
from ligate.kb.folder import Manifest, new_database
from ligate.kb.grams import write_grams
from ligate.kb.names import FACTS, SCOPES
from ligate.kb.sources.entries import Entry, Obsolete
from ligate.kb.store import SCHEMA, concept_from_json, concept_to_json
from ligate.kb.words import WordWriter
from ligate.progress import progress
from ligate.records import Alias, Concept
from ligate.text import SYMBOL_LENGTH, cased_key, fold, stems
from ligate.words import fingerprint

_SCOPE_ORDER = {scope: position for position, scope in enumerate(SCOPES)}
_MOST_ROOTS = 5
_STAGING = "CREATE TABLE staged (id, record); CREATE TABLE retired (id, target);"
_EDGES = """
    CREATE TABLE staging.edges AS
        SELECT value AS parent, staged.id AS child
        FROM staging.staged, json_each(record, '$.parents');
    CREATE INDEX staging.by_parent ON edges (parent);
    CREATE TABLE staging.kept (id TEXT PRIMARY KEY) WITHOUT ROWID;
"""
_NAMED = "SELECT DISTINCT id FROM staging.staged WHERE ? IN (id, substr(id, instr(id, ':') + 1))"
_DESCEND = """
    WITH RECURSIVE branch (id) AS (
        SELECT ? UNION SELECT child FROM staging.edges JOIN branch ON parent = branch.id
    )
    INSERT OR IGNORE INTO staging.kept SELECT id FROM branch
"""
_COUNT_CHILDREN = "SELECT number, count(*) FROM children JOIN concepts USING (id) GROUP BY id"
_RESOLVE_RETIRED = """
    WITH RECURSIVE chain (id, target) AS (
        SELECT id, target FROM staging.retired
        UNION SELECT chain.id, next.target FROM chain JOIN staging.retired next
            ON next.id = chain.target
    )
    INSERT OR IGNORE INTO alt_ids
    SELECT chain.id, concepts.id FROM chain JOIN concepts ON concepts.id = chain.target
    UNION SELECT chain.id, alt_ids.concept FROM chain JOIN alt_ids ON alt_ids.id = chain.target
"""


def write_index(
    folder: Path,
    entries: Iterable[Entry],
    encoder: Encoder | None,
    under: Sequence[str] = (),
    spool: Path | None = None,
) -> Manifest:
    """Write the tables and the name indexes into `folder`, and give their part of a manifest.

    The vectors wait in `spool`, which should outlive a build that fails.
    """
    # The encoder loads first, so that a missing model stops the build before the long part.
    manifest: Manifest = {"encoder": encoder.record() if encoder else None}
    staging = folder / "staging.sqlite"
    with closing(new_database(staging, _STAGING)) as staged:
        for entry in entries:
            if isinstance(entry, Obsolete):
                staged.execute("INSERT INTO retired VALUES (?, ?)", entry)
            else:
                staged.execute(
                    "INSERT INTO staged VALUES (?, ?)", (entry.id, concept_to_json(entry))
                )
        staged.commit()
    with closing(new_database(folder / "concepts.sqlite", SCHEMA)) as database:
        database.execute("ATTACH ? AS staging", [str(staging)])
        if under:
            _keep_branches(database, under)
        manifest |= _write_concepts(folder, database, is_cut=bool(under))
        database.execute(_RESOLVE_RETIRED)
        database.commit()
        # Only the concepts' own prefixes, or a gene that is missing could pass for HGNC's number.
        ids = database.execute("SELECT id FROM concepts")
        manifest["prefixes"] = sorted({i.partition(":")[0] for (i,) in ids if ":" in i})
        with progress("Indexing names", 2 * manifest["names"]) as advance:

            def folded() -> Iterator[list[str]]:
                for texts in _name_chunks(database, 50_000):
                    yield [*map(stems, texts)]
                    advance(len(texts))

            write_grams(folder / "names", folded)
        if encoder:
            chunks = _name_chunks(database, CHUNK)
            embed(folder / "names", chunks, manifest["names"], encoder, spool or folder / "spool")
            shutil.rmtree(spool or folder / "spool")
    staging.unlink()
    return manifest


def _name_chunks(database: sqlite3.Connection, size: int) -> Iterator[list[str]]:
    rows = database.execute("SELECT text FROM names ORDER BY row")
    while chunk := rows.fetchmany(size):
        yield [text for (text,) in chunk]


def _keep_branches(database: sqlite3.Connection, tops: Sequence[str]) -> None:
    database.executescript(_EDGES)
    for top in tops:
        if not (found := database.execute(_NAMED, [curie(top)]).fetchall()):
            raise InputError(f"--under names {top}, which the vocabulary lacks", "Check the id.")
        database.executemany(_DESCEND, found)
    database.execute("DELETE FROM staging.staged WHERE id NOT IN staging.kept")


def _is_kept(database: sqlite3.Connection, concept_id: str) -> bool:
    return any(database.execute("SELECT 1 FROM staging.kept WHERE id = ?", [concept_id]))


def _write_concepts(folder: Path, database: sqlite3.Connection, *, is_cut: bool) -> Manifest:
    """Number the concepts in the order of their ids, so that a tie in any index breaks by id."""
    owners, scopes, facts, digest = array("i"), array("b"), array("i"), hashlib.sha256()
    group_sets: dict[tuple[str, ...], int] = {}
    species: dict[str, int] = {}
    words = WordWriter()
    [(total,)] = database.execute("SELECT count(DISTINCT id) FROM staging.staged")
    staged = database.execute("SELECT id, record FROM staging.staged ORDER BY id, rowid")
    with progress("Storing concepts", total) as advance:
        for number, (_, rows) in enumerate(groupby(staged, key=lambda row: row[0])):
            concept = _merge([concept_from_json(record) for _, record in rows])
            if is_cut:
                parents = tuple(each for each in concept.parents if _is_kept(database, each))
                concept = replace(concept, parents=parents)
            record, names = concept_to_json(concept), dict(_names(concept))
            digest.update(record.encode())
            _insert(database, number, concept, record, enumerate(names, len(owners)))
            facts.extend(
                (
                    len(owners),
                    len(names),
                    group_sets.setdefault(tuple(sorted(concept.groups)), len(group_sets)),
                    species.setdefault(concept.species, len(species)),
                    fingerprint("".join(concept.types[:1])) >> 33,
                    len(concept.alt_ids),
                    len(concept.parents),
                    0,
                )
            )
            owners.extend([number] * len(names))
            scopes.extend(map(_SCOPE_ORDER.__getitem__, names.values()))
            words.add(names, concept.definition)
            advance(1)
    if not owners:
        raise InputError("no concept has a name with a letter or a digit", "Check the name column.")
    table = np.frombuffer(facts, FACTS)
    for number, children in database.execute(_COUNT_CHILDREN):
        table["children"][number] = children
    np.save(folder / "concepts.facts.npy", table)
    np.save(folder / "names.owners.npy", np.asarray(owners))
    np.save(folder / "names.scopes.npy", np.asarray(scopes))
    words.save(folder, np.asarray(owners))
    return {
        "concepts": total,
        "names": len(owners),
        "group_sets": [list(groups) for groups in group_sets],
        "species": [*species],
        "roots": _roots(database, table),
        "vocabulary_hash": digest.hexdigest(),
    }


def _roots(database: sqlite3.Connection, facts: np.ndarray) -> list[str]:
    """The tops of the hierarchy, where the vocabulary is one, and has but a few of them."""
    tops = np.flatnonzero((facts["parents"] == 0) & (facts["children"] > 0))
    if 2 * (facts["parents"] > 0).sum() <= len(facts) or len(tops) > _MOST_ROOTS:
        return []
    query = "SELECT id FROM concepts WHERE number = ?"
    return [database.execute(query, [number]).fetchone()[0] for number in tops.tolist()]


def _insert(
    database: sqlite3.Connection,
    number: int,
    concept: Concept,
    record: str,
    names: Iterable[tuple[int, str]],
) -> None:
    row = number, concept.id, concept.name, record
    database.execute("INSERT INTO concepts VALUES (?, ?, ?, ?)", row)
    database.executemany("INSERT INTO names VALUES (?, ?, ?)", [(n, number, t) for n, t in names])
    for table, ids in (("alt_ids", concept.alt_ids), ("children", concept.parents)):
        if ids:
            pairs = [(other, concept.id) for other in ids]
            database.executemany(f"INSERT INTO {table} VALUES (?, ?)", pairs)


def _merge(records: list[Concept]) -> Concept:
    """Join the records of one id. The first that has a name gives it; later ones are aliases."""

    def union(field: str) -> tuple[str, ...]:
        return tuple(dict.fromkeys(value for each in records for value in getattr(each, field)))

    aliases = [a for each in records for a in (Alias(each.name), *each.aliases) if a.text]
    first = next((r for r in records if r.name), None) or replace(records[0], name=aliases[0].text)
    strongest: dict[str, Alias] = {}
    for alias in sorted(aliases, key=lambda alias: _SCOPE_ORDER[alias.scope]):
        strongest.setdefault(alias.text, alias)
    return replace(
        first,
        aliases=tuple(alias for alias in strongest.values() if alias.text != first.name),
        alt_ids=tuple(other for other in union("alt_ids") if other != first.id),
        definition=next((each.definition for each in records if each.definition), ""),
        types=union("types"),
        groups=union("groups"),
        parents=union("parents"),
        species=next((each.species for each in records if each.species), ""),
    )


def _names(concept: Concept) -> Iterator[tuple[str, str]]:
    """Yield (text, scope) for each name that a search could tell from the others."""
    seen = {""}
    for text, scope in [(concept.name, "name"), *concept.aliases]:
        cased = cased_key(text)
        form = cased if len(cased) <= SYMBOL_LENGTH else fold(text)
        if form not in seen:
            seen.add(form)
            yield text, scope
