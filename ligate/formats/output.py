"""Where results go, and in which format."""

import io
import os
import re
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Protocol, TextIO

from ligate.errors import InputError
from ligate.formats.answers import answered
from ligate.formats.bioc import BiocJsonWriter
from ligate.formats.bioc_xml import BiocXmlWriter
from ligate.formats.brat import BratWriter
from ligate.formats.jsonl import JsonlWriter
from ligate.formats.page import PageWriter
from ligate.formats.pubtator import PubtatorWriter
from ligate.formats.reviews import keep_review
from ligate.formats.sheets import CsvSheet, ExcelSheet, ParquetSheet, TableWriter
from ligate.formats.sssom import SssomWriter
from ligate.formats.terminal import TerminalWriter
from ligate.records import Document, LinkedDocument
from ligate.settings import each_of
from ligate.suffixes import SUFFIXES
from ligate.textfile import StrPath


class Writer(Protocol):
    def write(self, document: Document) -> None: ...
    def close(self) -> None: ...


_PLACE = re.compile(r"(?::\d+|, record \d+)(?:, document \d+)?$")  # within a document's file
_OF_STREAMS: dict[str, Callable[[TextIO], Writer]] = {
    "jsonl": JsonlWriter,
    "table": TerminalWriter,
    "pubtator": PubtatorWriter,
    "bioc": BiocXmlWriter,
    "bioc-json": BiocJsonWriter,
    "csv": lambda stream: TableWriter(CsvSheet(stream, ",")),
    "tsv": lambda stream: TableWriter(CsvSheet(stream, "\t")),
    "sssom": SssomWriter,
    "html": PageWriter,
}
_OF_PATHS: dict[str, Callable[[Path], Writer]] = {
    "excel": lambda path: TableWriter(ExcelSheet(path)),
    "parquet": lambda path: TableWriter(ParquetSheet(path)),
    "brat": BratWriter,
}


def write_documents(
    documents: Iterable[LinkedDocument | Document], out: StrPath, format: str | None = None
) -> None:
    """Write linked documents in the format that is named, or that the suffix of `out` implies."""
    remedy = "Give what a linker's `stream` or read_documents yields."
    path = os.path.expanduser(out)
    with open_writer(path, format, []) as writer:
        for each in each_of(documents, (LinkedDocument, Document), remedy):
            document = answered(each) if isinstance(each, LinkedDocument) else each
            check_not_input(path, [_PLACE.sub("", document.source)])
            writer.write(document)


def output_format(path: str | None, wanted: str | None = None) -> str:
    """Follow the suffix. Without a file, a terminal gets the table and a pipe gets JSONL."""
    if wanted and wanted not in SUFFIXES:
        raise InputError(f"there is no format {wanted!r}", f"Choose from {', '.join(SUFFIXES)}.")
    if wanted or path in (None, "-"):
        return wanted or ("table" if sys.stdout.isatty() else "jsonl")
    name = Path(path or "").name.lower()
    fitting = [(len(s), form) for form, own in SUFFIXES.items() for s in own if name.endswith(s)]
    if Path(name).suffix and not fitting:
        remedy = f"End the name in {', '.join(own[0] for own in SUFFIXES.values())}."
        raise InputError(f"Ligate does not write {Path(name).suffix} files", remedy, path or "")
    return max(fitting, default=(0, "jsonl"))[1]


@contextmanager
def open_writer(path: str | None, wanted: str | None, inputs: Sequence[str]) -> Iterator[Writer]:
    """A run that fails still closes its format properly, around the documents that it finished."""
    form = output_format(path, wanted)
    if path and form in ("csv", "tsv", "excel") and os.path.isfile(path):
        check_not_input(path, inputs)
        keep_review(Path(path))
    if form in _OF_STREAMS:
        with open_output(path, inputs) as stream, _closing(_OF_STREAMS[form](stream)) as writer:
            yield writer
    elif path is None or path == "-":
        raise InputError(f"{form} cannot go to standard output", "Name a place with --out.")
    else:
        with (
            _replacing(path, inputs, is_folder=form == "brat") as partial,
            _closing(_OF_PATHS[form](partial)) as writer,
        ):
            yield writer


@contextmanager
def _closing(writer: Writer) -> Iterator[Writer]:
    try:
        yield writer
    finally:
        writer.close()


@contextmanager
def open_output(path: str | None, inputs: Sequence[str]) -> Iterator[TextIO]:
    """Open a file, or standard output. A run that fails never replaces an existing file."""
    if path is None or path == "-":
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")
        yield sys.stdout
    elif os.path.exists(path) and not os.path.isfile(path):  # a pipe cannot be renamed over
        with _writable(path), _text(Path(path)) as stream:
            yield stream
    else:
        with _replacing(path, inputs) as partial, _text(partial) as stream:
            yield stream


def check_not_input(path: StrPath, inputs: Sequence[str]) -> None:
    """A brat file's text is an input too."""
    texts = [name.removesuffix("ann") + "txt" for name in inputs if name.endswith(".ann")]
    files = (name for name in (*inputs, *texts) if os.path.exists(name))
    if os.path.exists(path) and any(os.path.samefile(path, name) for name in files):
        raise InputError("this is also an input", "Choose another name for the output.", str(path))


@contextmanager
def _replacing(path: str, inputs: Sequence[str], *, is_folder: bool = False) -> Iterator[Path]:
    target = Path(path).resolve()
    partial = target.with_name(f"{target.name}.partial")
    for each in (path, partial):
        check_not_input(each, inputs)
    if is_folder and target.exists() and (not target.is_dir() or any(target.iterdir())):
        cause = "this exists and is not an empty folder"
        raise InputError(cause, "Choose another name for the output.", path)
    if not is_folder and (target.is_dir() or path.endswith(("/", os.sep))):
        raise InputError("this is a folder", "Name a file for the output.", path)
    with _writable(path):
        if is_folder:
            shutil.rmtree(partial, ignore_errors=True)
            partial.mkdir()
        else:
            partial.write_bytes(b"")
            if target.exists():
                target.open("ab").close()  # on Windows, a spreadsheet that has it open locks it
    try:
        yield partial
    except BaseException as error:
        if is_folder or partial.stat().st_size:
            kept = partial if is_folder or target.exists() else partial.replace(target)
            error.add_note(f"The run is not complete. What it finished is in {kept}.")
        else:
            partial.unlink()
        raise
    if is_folder and target.exists():
        target.rmdir()
    os.replace(partial, target)


def _text(file: Path) -> TextIO:
    return file.open("w", encoding="utf-8", errors="backslashreplace", newline="\n")


@contextmanager
def _writable(name: str) -> Iterator[None]:
    try:
        yield
    except (PermissionError, FileNotFoundError, IsADirectoryError, NotADirectoryError) as error:
        cause = f"cannot write this file ({error.strerror})"
        raise InputError(cause, "Choose a file in a folder that you can write to.", name) from None
