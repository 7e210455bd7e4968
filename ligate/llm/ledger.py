"""The calls that a job has paid for in one unfinished block, so that none is paid for again.

It is a plain file that is only appended to, since a cluster's shared disk cannot hold SQLite.
"""

import json
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any

from ligate.errors import LigateError
from ligate.llm.budget import Spend


class Ledger:
    """With `charges`, a replayed call costs the budget what it did the first time.

    A job that forgets an unfinished block's usage needs that, or its budget would reach further
    than an unbroken run's.
    """

    def __init__(self, file: Path, *, charges: bool) -> None:
        self._file, self.charges, self._lock = file, charges, threading.Lock()
        self._paid: dict[str, list[tuple[list[Any], Spend]]] = {}
        for line in file.read_bytes().splitlines() if file.exists() else ():
            with suppress(ValueError):  # a line that a kill or a full disk cut off
                request, answer, spent = json.loads(line)
                self._paid.setdefault(request, []).append((answer, Spend(*spent)))

    def record(self, request: str, answer: tuple[Any, ...], spent: Spend) -> None:
        try:
            with self._lock, self._file.open("a", encoding="ascii") as file:
                file.write(f"\n{json.dumps([request, answer, spent])}")
        except OSError as error:
            cause = f"a paid call cannot be recorded ({error.strerror})"
            raise LigateError(cause, "Check that the disk has room.", str(self._file)) from None

    def replay(self, request: str) -> tuple[list[Any], Spend] | None:
        return self._paid[request].pop(0) if self._paid.get(request) else None
