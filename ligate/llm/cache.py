"""The cache of answers. A row is a request's hash and its checked answer, never its prompt."""

import hashlib
import json
import sqlite3
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from filelock import FileLock

from ligate.errors import LigateError
from ligate.llm.protocol import Json, Request

FILE = "answers-v1.sqlite"
_SCHEMA = """
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = NORMAL;
    CREATE TABLE IF NOT EXISTS answers (request TEXT PRIMARY KEY, answer TEXT) WITHOUT ROWID;
"""


def request_key(backend: str, request: Request) -> str:
    whole = [backend, request.messages, request.max_tokens, request.schema, request.tools]
    return hashlib.sha256(json.dumps(whole).encode()).hexdigest()


class AnswerCache:
    """Commits each answer as it arrives, so that a killed run pays for none of them again."""

    def __init__(self, folder: Path) -> None:
        self._path, self._lock = folder / FILE, threading.Lock()
        try:
            folder.mkdir(parents=True, exist_ok=True)
            self._path.touch(mode=0o600)
            self._database = sqlite3.connect(
                self._path, timeout=60, check_same_thread=False, isolation_level=None
            )
            with FileLock(folder / "answers.lock"):  # SQLite does not wait to change its mode
                self._database.executescript(_SCHEMA)
        except (OSError, sqlite3.Error) as error:
            raise self._unusable(error) from None

    def get(self, key: str) -> Json | None:
        rows = self._execute("SELECT answer FROM answers WHERE request = ?", [key])
        return json.loads(rows[0][0]) if rows else None

    def put(self, key: str, answer: Json) -> None:
        self._execute("INSERT OR REPLACE INTO answers VALUES (?, ?)", [key, json.dumps(answer)])

    def _execute(self, statement: str, values: Sequence[str]) -> list[Any]:
        try:
            with self._lock:
                return self._database.execute(statement, values).fetchall()
        except sqlite3.Error as error:
            raise self._unusable(error) from None

    def _unusable(self, error: Exception) -> LigateError:
        remedy = "Move it away, choose another --cache-dir, or use --no-cache."
        return LigateError(
            f"the cache of answers cannot be used ({error})", remedy, str(self._path)
        )

    def __del__(self) -> None:
        if hasattr(self, "_database"):
            self._database.close()
