"""A stored folder (a KB, a profile or a model): written whole or not at all, checked on opening."""

import json
import os
import shutil
import sqlite3
import threading
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from filelock import FileLock

from ligate.errors import InputError, LigateError

MANIFEST = "manifest.json"
_BLOCK, _BLOCKS = 1 << 16, 256

Manifest = dict[str, Any]


class Kind(NamedTuple):
    """A kind of stored folder, with the format version that this release writes."""

    format: str
    version: int
    noun: str
    command: str

    def damaged(self, folder: Path, detail: object) -> InputError:
        cause = f"this {self.noun} is damaged ({detail})"
        return InputError(cause, f"Copy it again, or rebuild it with {self.command}.", str(folder))


KB = Kind("ligate-kb", 1, "KB", "`ligate index`")
PROFILE = Kind("ligate-profile", 1, "profile", "`ligate learn`")
GENERATOR = Kind("ligate-generator", 1, "generator", "`ligate train generator`")
ENCODER = Kind("ligate-encoder", 1, "trained encoder", "`ligate train encoder`")


def _fingerprint(path: Path) -> str:
    """The size and a checksum: of all of a file up to 16 MB, and of spread blocks beyond that."""
    size, checksum = path.stat().st_size, 0
    with path.open("rb") as file:
        for start in range(0, size, max(_BLOCK, size // _BLOCKS)):
            file.seek(start)
            checksum = zlib.crc32(file.read(_BLOCK), checksum)
    return f"{size}:{checksum:08x}"


def _checksum(manifest: Manifest) -> int:
    return zlib.crc32(json.dumps(manifest, sort_keys=True).encode())


def open_manifest(folder: Path, kind: Kind) -> Manifest:
    """Read a folder's manifest, and refuse a folder that is foreign, newer or damaged."""
    remedy = f"Give a folder that {kind.command} has finished."
    if not (folder / MANIFEST).is_file():
        found = f"it has no {MANIFEST}" if folder.exists() else "there is no such folder"
        raise InputError(f"this is not a {kind.noun} ({found})", remedy, str(folder))
    try:
        manifest: Manifest = json.loads((folder / MANIFEST).read_bytes())
        if manifest["format"] != kind.format:
            cause = f"this is a {manifest['format']} folder, not a {kind.noun}"
            raise InputError(cause, remedy, str(folder))
        if manifest["format_version"] > kind.version:
            raise InputError(
                f"this {kind.noun} has format version {manifest['format_version']}, "
                f"newer than version {kind.version}, which this Ligate reads",
                f"Upgrade Ligate, or rebuild it with {kind.command}.",
                str(folder),
            )
        if manifest.pop("checksum") != _checksum(manifest):
            raise kind.damaged(folder, f"{MANIFEST} has changed")
    except (ValueError, KeyError, TypeError):
        raise kind.damaged(folder, f"{MANIFEST} cannot be read") from None
    for name, fingerprint in manifest["files"].items():
        if not (folder / name).is_file():
            raise kind.damaged(folder, f"{name} is missing")
        if _fingerprint(folder / name) != fingerprint:
            raise kind.damaged(folder, f"{name} has changed")
    return manifest


@contextmanager
def writing(target: Path, kind: Kind) -> Iterator[tuple[Path, Manifest]]:
    """Give a scratch folder and a manifest to fill, and put them at `target` once whole."""
    check_replaceable(target, kind)
    target = target.resolve()
    scratch, old, lock = (target.with_name(f".{target.name}.{s}") for s in ("new", "old", "lock"))
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        held = FileLock(lock).acquire()
    except OSError as error:
        cause = f"cannot write here ({error.strerror})"
        raise InputError(cause, "Choose another place with --out.", str(target)) from None
    with held:
        shutil.rmtree(scratch, ignore_errors=True)  # left by a build that was killed
        scratch.mkdir()
        try:
            manifest: Manifest = {"format": kind.format, "format_version": kind.version}
            yield scratch, manifest
            _seal(scratch, manifest)
            if target.exists():
                shutil.rmtree(old, ignore_errors=True)
                target.rename(old)
            scratch.rename(target)
            shutil.rmtree(old, ignore_errors=True)
        except sqlite3.OperationalError as error:
            cause = f"the {kind.noun} cannot be written ({error})"
            remedy = "Check that this disk, and that of the temporary folder, have room."
            raise LigateError(cause, remedy, str(target)) from None
        finally:
            shutil.rmtree(scratch, ignore_errors=True)


def check_replaceable(target: Path, kind: Kind) -> None:
    """Only an empty folder, or one of this kind with nothing else in it, may be replaced."""
    if not target.exists():
        return
    if target.is_dir():
        own: set[str] = set()
        with suppress(OSError, ValueError, KeyError, TypeError):
            manifest = json.loads((target / MANIFEST).read_bytes())
            if manifest["format"] == kind.format:
                own = {MANIFEST, ".DS_Store", *manifest["files"]}
        if all(name in own for name in _files(target)):
            return
    cause = f"this exists and holds something other than a {kind.noun}, so it is not replaced"
    raise InputError(cause, "Choose another --out, or remove it yourself.", str(target))


def claim_work(target: Path, run: str) -> Path:
    """Give the folder of a training's resume state, unless it holds another run's."""
    work = target.resolve().with_name(f"{target.resolve().name}.training")
    mark = work / f"run-{run[:16]}"
    if not mark.exists() and any(not path.name.startswith("run-") for path in work.glob("*")):
        cause = "this holds an unfinished training with other data or settings"
        raise InputError(
            cause, "Repeat that command to finish it, or remove the folder.", str(work)
        )
    work.mkdir(parents=True, exist_ok=True)
    for stale in set(work.glob("run-*")) - {mark}:
        stale.unlink()
    mark.touch()
    return work


def _files(folder: Path) -> Iterator[str]:
    for path in sorted(folder.iterdir()):
        if path.is_dir():
            yield from (f"{path.name}/{name}" for name in _files(path))
        else:
            yield path.name


def _seal(folder: Path, manifest: Manifest) -> None:
    manifest["files"] = {name: _fingerprint(folder / name) for name in _files(folder)}
    sealed = manifest | {"checksum": _checksum(manifest)}
    (folder / MANIFEST).write_text(json.dumps(sealed, indent=1), encoding="utf-8")
    for name in _files(folder):  # or a power cut could keep the rename and lose the data
        with (folder / name).open("r+b") as file:
            os.fsync(file.fileno())


def new_database(path: Path, schema: str) -> sqlite3.Connection:
    """Create a database in a scratch folder, where a journal would protect nothing."""
    database = sqlite3.connect(path)
    database.executescript(f"PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; {schema}")
    return database


class Database:
    """A read-only SQLite file of a stored folder, safe to share between threads."""

    def __init__(self, path: Path, kind: Kind) -> None:
        self._folder, self._kind, self._lock = path.parent, kind, threading.Lock()
        uri = f"{path.resolve().as_uri()}?immutable=1"
        self._connection = sqlite3.connect(uri, uri=True, check_same_thread=False)
        self.rows("PRAGMA mmap_size = 2000000000")

    def rows(self, query: str, values: Sequence[object] = ()) -> list[Any]:
        try:
            with self._lock:
                return self._connection.execute(query, values).fetchall()
        except sqlite3.DatabaseError as error:
            raise self._kind.damaged(self._folder, error) from None

    def __del__(self) -> None:
        if hasattr(self, "_connection"):
            self._connection.close()
