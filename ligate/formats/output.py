"""Where results go, and in which format."""

import io
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from ligate.errors import InputError
from ligate.formats.jsonl import write_jsonl
from ligate.formats.table import write_table
from ligate.records import LinkedDocument

WRITERS: dict[str, Callable[[LinkedDocument, TextIO], None]] = {
    "jsonl": write_jsonl,
    "table": write_table,
}
_SUFFIXES = {".jsonl": "jsonl", ".ndjson": "jsonl", ".json": "jsonl", "": "jsonl", ".txt": "table"}


def output_format(path: str | None) -> str:
    """Follow the suffix. Without a file, a terminal gets the table and a pipe gets JSONL."""
    if path in (None, "-"):
        return "table" if sys.stdout.isatty() else "jsonl"
    suffix = Path(path or "").suffix.lower()
    if suffix not in _SUFFIXES:
        remedy = "End the name in .jsonl, or in .txt for the table."
        raise InputError(f"Ligate does not write {suffix} files", remedy, path or "")
    return _SUFFIXES[suffix]


@contextmanager
def open_output(path: str | None, inputs: Sequence[str]) -> Iterator[TextIO]:
    """Open a file, or standard output. A run that fails never replaces an existing file."""
    if path is None or path == "-":
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
        yield sys.stdout
        return
    target = Path(path)
    if target.exists() and any(each != "-" and target.samefile(each) for each in inputs):
        raise InputError("this is also an input", "Choose another name for the output.", path)
    if target.exists() and not target.is_file():  # a device or a pipe cannot be renamed over
        with _create(target, path) as stream:
            yield stream
        return
    target = target.resolve()
    partial = target.with_name(f"{target.name}.partial")
    stream = _create(partial, path)
    try:
        with stream:
            yield stream
    except BaseException as error:
        if not partial.stat().st_size:
            partial.unlink()
        else:
            kept = partial if target.exists() else partial.replace(target)
            error.add_note(f"The run is not complete. What it finished is in {kept}.")
        raise
    os.replace(partial, target)


def _create(file: Path, name: str) -> TextIO:
    try:
        return file.open("w", encoding="utf-8", errors="backslashreplace", newline="\n")
    except OSError as error:
        cause = f"cannot write this file ({error.strerror})"
        raise InputError(cause, "Choose a file in a folder that you can write to.", name) from None
