"""A review's documents and decisions, in SQLite. A decision is on disk before it is confirmed."""

import json
import sqlite3
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from ligate.errors import InputError, LigateError
from ligate.formats.jsonl import document_from_record, json_line, record_of
from ligate.records import PREDICTED, REVIEWED, Document, Mention
from ligate.text import SYMBOL_LENGTH, cased_key, digest

_APPLICATION, VERSION = 0x4C475254, 1
_SCHEMA = f"""
    BEGIN;
    CREATE TABLE documents (
        number INTEGER PRIMARY KEY, digest TEXT UNIQUE, id TEXT, record TEXT, setup TEXT
    );
    CREATE TABLE mentions (
        document INTEGER, position INTEGER, text TEXT, term TEXT, confidence REAL,
        PRIMARY KEY (document, position)
    ) WITHOUT ROWID;
    CREATE INDEX mentions_by_doubt ON mentions (confidence);
    CREATE TABLE decisions (step INTEGER, document INTEGER, position INTEGER, term TEXT, ids TEXT);
    CREATE INDEX decisions_by_place ON decisions (document, position);
    CREATE INDEX decisions_by_term ON decisions (term);
    CREATE VIEW standing AS SELECT * FROM decisions AS own WHERE NOT EXISTS (
        SELECT 1 FROM decisions
        WHERE document = own.document AND position = own.position AND step > own.step
    );
    PRAGMA application_id = {_APPLICATION};
    PRAGMA user_version = {VERSION};
    COMMIT;
"""
# With a checkpoint at every commit, a copy of the file without its log has every decision.
_DURABLE = "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA wal_autocheckpoint = 1;"
_ADD = """INSERT INTO documents VALUES (NULL, ?, ?, ?, ?) ON CONFLICT (digest)
    DO UPDATE SET record = excluded.record, setup = excluded.setup RETURNING number"""
_QUEUE = """
    SELECT document, position, id, text, confidence FROM mentions AS own
    JOIN documents ON number = document
    WHERE NOT EXISTS (
        SELECT 1 FROM decisions WHERE document = own.document AND position = own.position
    ) AND EXISTS (SELECT 1 FROM decisions WHERE term = own.term) = ?
    ORDER BY confidence, document, position LIMIT ?
"""


class Precedent(NamedTuple):
    """The latest decision on a term, with the documents that agree, of all that have one."""

    ids: tuple[str, ...]
    agreeing: int
    documents: int


def term_of(mention: Mention) -> str:
    """What mentions share that one decision holds for. Empty where Ligate did not link it."""
    evidence = mention.extra.get("evidence")
    if not isinstance(evidence, dict):
        return ""
    cased = cased_key(str(evidence.get("term") or mention.text))
    is_symbol = len(cased) <= SYMBOL_LENGTH and not cased[1:].islower()
    term = (cased if is_symbol else cased.casefold()) or mention.text
    return f"{term}|{evidence.get('group', '')}|{evidence.get('species', '')}"


class Decisions:
    """`setup` stands for the KB and the options that documents are linked with now."""

    def __init__(self, path: Path, setup: str) -> None:
        self.path, self._setup, self._lock = path, setup, threading.RLock()
        try:
            if not path.exists():
                path.touch(mode=0o600)  # it holds the documents
            self._database = sqlite3.connect(path, check_same_thread=False)
            self._check()
            self._database.executescript(_DURABLE)
        except (OSError, sqlite3.Error) as error:
            cause = f"this cannot be used as a review's database ({error})"
            raise InputError(cause, "Choose another file with --db.", str(path)) from None

    def _check(self) -> None:
        if not any(self._database.execute("SELECT 1 FROM sqlite_master")):
            self._database.executescript(_SCHEMA)
        [(application,)] = self._database.execute("PRAGMA application_id")
        [(version,)] = self._database.execute("PRAGMA user_version")
        if application != _APPLICATION:
            raise sqlite3.Error("it is another program's")
        if version > VERSION:
            cause = f"this review has format version {version}, newer than this Ligate's {VERSION}"
            raise InputError(cause, "Upgrade Ligate.", str(self.path))

    def close(self) -> None:
        self._database.close()

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        try:
            with self._lock, self._database as database:
                yield database
        except sqlite3.Error as error:
            cause = f"the review's database failed, and nothing was changed ({error})"
            raise LigateError(cause, "Check the disk.", str(self.path)) from None

    def _rows(self, query: str, *values: object) -> list[Any]:
        with self._transaction() as database:
            return database.execute(query, values).fetchall()

    def find(self, document: Document) -> int | None:
        """The number of a document that was added before."""
        rows = self._rows("SELECT number FROM documents WHERE digest = ?", _digest(document))
        return rows[0][0] if rows else None

    def is_current(self, document: Document) -> bool:
        query = "SELECT 1 FROM documents WHERE digest = ? AND setup = ?"
        return bool(self._rows(query, _digest(document), self._setup))

    def first(self, count: int) -> list[Document]:
        return [
            self.document(n) for (n,) in self._rows("SELECT number FROM documents LIMIT ?", count)
        ]

    def add(self, pairs: Iterable[tuple[Document, Document]]) -> None:
        """Add or refresh documents, each as it was given and with its links. Decisions stay."""
        with self._transaction() as database:
            for given, linked in pairs:
                row = _digest(given), linked.id, json_line(record_of(linked)), self._setup
                [(number,)] = database.execute(_ADD, row)
                database.execute("DELETE FROM mentions WHERE document = ?", [number])
                queued = [
                    (number, position, m.read(linked.text), term_of(m), _confidence(m))
                    for position, m in enumerate(linked.mentions or ())
                    if m.status == PREDICTED
                ]
                database.executemany("INSERT INTO mentions VALUES (?, ?, ?, ?, ?)", queued)

    def document(self, number: int) -> Document:
        """A document with the decisions that stand."""
        rows = self._rows("SELECT record FROM documents WHERE number = ?", number)
        if not rows:
            raise InputError(f"the review has no document {number}", "Reload the page.")
        document = document_from_record(json.loads(rows[0][0]))
        mentions = [*(document.mentions or ())]
        for at, ids in self._rows("SELECT position, ids FROM standing WHERE document = ?", number):
            mentions[at] = replace(mentions[at], ids=tuple(json.loads(ids)), status=REVIEWED)
        return replace(document, mentions=mentions)

    def decide(self, number: int, position: int, ids: Sequence[str], *, repeats: bool) -> int:
        """With `repeats`, decide the same mention throughout the document, as one step."""
        with self._transaction() as database:
            mentions = self.document(number).mentions or ()
            if not 0 <= position < len(mentions):
                raise InputError(f"the document has no mention {position}", "Reload the page.")
            chosen = repeats_of(mentions, position) if repeats else [position]
            [(step,)] = database.execute("SELECT coalesce(max(step), 0) + 1 FROM decisions")
            rows = [(step, number, at, term_of(mentions[at]), json.dumps(ids)) for at in chosen]
            database.executemany("INSERT INTO decisions VALUES (?, ?, ?, ?, ?)", rows)
        return len(chosen)

    def undo(self) -> tuple[int, int] | None:
        """Take the last step back, and give the document and the mention where it was made."""
        last = "FROM decisions WHERE step = (SELECT max(step) FROM decisions)"
        with self._transaction() as database:
            place = database.execute(f"SELECT document, position {last} ORDER BY rowid").fetchone()
            database.execute(f"DELETE {last}")
        return place  # type: ignore[no-any-return]

    def precedent(self, mention: Mention) -> Precedent | None:
        query = "SELECT document, ids FROM standing WHERE term = ? AND term != '' ORDER BY step"
        if not (votes := self._rows(query, term_of(mention))):
            return None
        latest = votes[-1][1]
        agreeing = sum(ids == latest for _, ids in set(votes))
        return Precedent(tuple(json.loads(latest)), agreeing, len(set(votes)))

    def queue(self, most: int) -> list[dict[str, Any]]:
        """The undecided mentions, the doubtful first, and those whose term was decided last."""
        keys = "document", "position", "id", "text", "confidence", "known"
        rows = [(*row, known) for known in (False, True) for row in self._rows(_QUEUE, known, most)]
        return [dict(zip(keys, row, strict=True)) for row in rows[:most]]

    def progress(self) -> dict[str, int]:
        decided = "SELECT count(*) FROM standing JOIN mentions USING (document, position)"
        [counts] = self._rows(f"SELECT ({decided}), count(*) FROM mentions")
        [(documents,)] = self._rows("SELECT count(*) FROM documents")
        return {"decided": counts[0], "mentions": counts[1], "documents": documents}

    def has_decision(self, number: int) -> bool:
        return bool(self._rows("SELECT 1 FROM decisions WHERE document = ? LIMIT 1", number))

    def reviewed(self) -> list[int]:
        return [n for (n,) in self._rows("SELECT DISTINCT document FROM decisions ORDER BY 1")]


def repeats_of(mentions: Sequence[Mention], position: int) -> list[int]:
    """A mention, and then the undecided ones that have its term."""
    own = mentions[position]
    same = (
        at
        for at, other in enumerate(mentions)
        if other.status == PREDICTED
        and (term_of(other) or other.text) == (term_of(own) or own.text)
    )
    return [*dict.fromkeys([position, *same])]


def _digest(document: Document) -> str:
    spans = None if document.mentions is None else [m.spans for m in document.mentions]
    return digest(repr((document.id, document.text, spans)))


def _confidence(mention: Mention) -> float:
    stated = mention.extra.get("confidence")
    return stated if isinstance(stated, float | int) else 0.0
