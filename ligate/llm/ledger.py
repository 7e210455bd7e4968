"""The calls that a job has paid for in its unfinished blocks.

The cache of answers would make them free for a resumed run, whose budget would then reach further
than an unbroken run's. From here they are replayed at their price, with or without a cache.
"""

import json
import sqlite3
import threading
from pathlib import Path
from typing import Any

from filelock import FileLock

from ligate.errors import LigateError
from ligate.llm.budget import Spend

_SCHEMA = """
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = NORMAL;
    CREATE TABLE IF NOT EXISTS calls (block INTEGER, request TEXT, outcome TEXT);
    CREATE INDEX IF NOT EXISTS calls_by_block ON calls (block);
"""


class Ledger:
    def __init__(self, folder: Path) -> None:
        self._path, self._lock = folder / "calls.sqlite", threading.Lock()
        self._database = sqlite3.connect(
            self._path, timeout=60, check_same_thread=False, isolation_level=None
        )
        with FileLock(folder / "calls.lock"):  # SQLite does not wait to change its mode
            self._database.executescript(_SCHEMA)
        self._block = 0
        self._paid: dict[str, list[str]] = {}

    def turn_to(self, block: int) -> None:
        self._block, self._paid = block, {}
        query = "SELECT request, outcome FROM calls WHERE block = ? ORDER BY rowid DESC"
        for request, outcome in self._execute(query, block):
            self._paid.setdefault(request, []).append(outcome)

    def record(self, request: str, answer: tuple[Any, ...], spent: Spend) -> None:
        outcome = json.dumps([answer, spent])
        self._execute("INSERT INTO calls VALUES (?, ?, ?)", self._block, request, outcome)

    def replay(self, request: str) -> tuple[list[Any], Spend] | None:
        if not self._paid.get(request):
            return None
        answer, spent = json.loads(self._paid[request].pop())
        return answer, Spend(*spent)

    def close(self) -> None:
        self._database.close()

    def _execute(self, statement: str, *values: object) -> list[Any]:
        try:
            with self._lock:
                return self._database.execute(statement, values).fetchall()
        except sqlite3.Error as error:
            cause = f"the record of paid calls cannot be used ({error})"
            raise LigateError(cause, "Check that the disk has room.", str(self._path)) from None
