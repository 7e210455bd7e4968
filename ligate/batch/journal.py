"""A job's finished blocks, kept beside its output until the job is done."""

import json
import logging
import shutil
import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from ligate.batch.blocks import Result
from ligate.batch.identity import Identity, check_same
from ligate.errors import InputError, LigateError
from ligate.llm.budget import Usage
from ligate.llm.protocol import is_bad_input

logger = logging.getLogger(__name__)

_SCHEMA = """
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = NORMAL;
    CREATE TABLE IF NOT EXISTS job (identity TEXT);
    CREATE TABLE IF NOT EXISTS blocks (number INTEGER PRIMARY KEY, digest TEXT, result BLOB);
"""
_FILE = "blocks.sqlite"


class Journal:
    def __init__(self, folder: Path, database: sqlite3.Connection) -> None:
        self.folder, self._database = folder, database

    def get(self, number: int, digest: str) -> Result | None:
        query = "SELECT digest, result FROM blocks WHERE number = ?"
        for kept, packed in self._database.execute(query, [number]).fetchall():
            check_same({"the inputs": kept}, {"the inputs": digest}, self.folder)
            lines, rejected, failures, usage = json.loads(zlib.decompress(packed))
            return Result(lines, rejected, failures, Usage(**usage))
        return None

    def put(self, number: int, digest: str, result: Result) -> None:
        packed = zlib.compress(json.dumps([*result[:3], asdict(result.usage)]).encode(), 1)
        self._database.execute("INSERT INTO blocks VALUES (?, ?, ?)", [number, digest, packed])
        calls_file(self.folder, number).unlink(missing_ok=True)


def calls_file(folder: Path, block: int) -> Path:
    """The ledger of a block that is not in the journal yet."""
    return folder / f"calls.{block}.jsonl"


@contextmanager
def open_journal(out: str, identity: Identity, *, resume: bool) -> Iterator[Journal]:
    """It is removed when the block ends well, or on bad input, which no resuming would mend."""
    folder = Path(out).resolve().with_name(f"{Path(out).resolve().name}.resume")
    is_over = False
    try:
        with _locked(folder):
            _check(folder, identity, resume)
            with closing(sqlite3.connect(folder / _FILE, isolation_level=None)) as database:
                database.executescript(_SCHEMA)
                if not any(database.execute("SELECT * FROM job")):
                    database.execute("INSERT INTO job VALUES (?)", [json.dumps(identity)])
                try:
                    yield Journal(folder, database)
                    is_over = True
                except BaseException as error:
                    is_bad = is_bad_input(error)
                    is_over = is_bad and not resume
                    if not is_bad:
                        error.add_note("Repeat the command with --resume to finish it.")
                    raise
    except sqlite3.Error as error:
        remedy = "If the disk is full, make room and repeat the command with --resume."
        raise LigateError(f"the journal cannot be used ({error})", remedy, str(folder)) from None
    finally:
        if is_over:
            shutil.rmtree(folder, ignore_errors=True)


def _locked(folder: Path) -> Any:
    try:
        folder.mkdir(exist_ok=True)
        if any(not path.name.startswith((_FILE, "calls.", "lock")) for path in folder.iterdir()):
            raise InputError("this is not Ligate's folder", "Choose another --out.", str(folder))
        return FileLock(folder / "lock").acquire(timeout=0)
    except Timeout:
        raise InputError(
            "another run is writing this output", "Wait for it.", str(folder)
        ) from None
    except OSError as error:
        cause = f"cannot write this file ({error.strerror})"
        remedy = "Choose a file in a folder that you can write to."
        raise InputError(cause, remedy, str(folder).removesuffix(".resume")) from None


def _check(folder: Path, identity: Identity, resume: bool) -> None:
    """Go on with what is there, or clear it away, or refuse to lose it."""
    with closing(sqlite3.connect(folder / _FILE, isolation_level=None)) as database:
        database.executescript(_SCHEMA)
        kept = [json.loads(text) for (text,) in database.execute("SELECT * FROM job")]
        [(blocks,)] = database.execute("SELECT count(*) FROM blocks")
    if resume and kept:
        check_same(kept[0], identity, folder)
        return
    if resume:
        logger.warning(
            "There is no unfinished run to resume, so this one starts from the beginning."
        )
    if blocks and kept == [identity]:
        cause = "this holds the work of the same run, which was cut short"
        raise InputError(cause, "Finish it with --resume, or remove the folder.", str(folder))
    for path in folder.iterdir():
        if path.name != "lock":
            path.unlink()
