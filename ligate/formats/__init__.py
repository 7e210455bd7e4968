"""Readers and writers of documents."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ligate import limits, settings
from ligate.errors import InputError
from ligate.formats.bioc_xml import read_bioc_xml
from ligate.formats.brat import read_brat
from ligate.formats.json_files import read_json
from ligate.formats.pubmed import read_pubmed
from ligate.formats.pubtator import read_pubtator
from ligate.formats.reading import Read, Reading, Rejected
from ligate.formats.rows import is_table, read_table
from ligate.records import Document
from ligate.textfile import StrPath, TextFile, open_text

OnError = Callable[[InputError, Any], None]

_ANNOTATION = re.compile(r'^\S+\t\d+\t\d+\t|<annotation\b|"locations"|"entities"', re.MULTILINE)
_PUBTATOR = re.compile(r"[^|\s]+\|[ta]\||\S+\t\d+\t\d+\t")
_XML = re.compile(r"<\?xml|<!DOCTYPE (?:collection|Pubmed)|<collection\b|<PubmedArticleSet\b")
_LITTER = re.compile(r"(?:\.conf|Thumbs\.db|desktop\.ini|\.partial|\.rejected\.jsonl)$|\.resume/")


def read_documents(
    *paths: StrPath, on_error: OnError | None = None, **options: Any
) -> Iterator[Document]:
    """Lazily read files, folders or `-`, in any format of docs/formats.md, with its options.

    A bad document raises `InputError`, or is handed to `on_error` with its content and skipped.
    """
    reading, files = settings.record(Reading, options), input_files(paths)
    if on_error is not None and not callable(on_error):
        raise InputError(f"on_error cannot be {on_error!r}", "Give a function of two arguments.")
    for path, name in zip(files, document_names(files), strict=True):
        yield from read_file(path, name, reading, on_error)


def read_file(
    path: str, name: str, reading: Reading, on_error: OnError | None
) -> Iterator[Document]:
    """`name` is the id of a file that is one document."""
    for read in _read_file(path, name, reading):
        if isinstance(read, Document):
            yield read
        elif on_error:
            on_error(*read)
        else:
            raise read.error


def document_names(files: Sequence[str]) -> list[str]:
    """Each file's stem. Those that share one add the folders or the suffix that differ."""
    paths = [Path(os.path.abspath(file.removesuffix(".gz"))) for file in files]
    alike: dict[str, set[Path]] = {}
    for path in paths:
        alike.setdefault(path.stem, set()).add(path)
    names = {}
    for same in alike.values():
        folders = {path.parent for path in same}
        depth = len(os.path.commonprefix([folder.parts for folder in folders]))  # noqa: RUF071
        for path in same:
            last = path.stem if len(folders) == len(same) else path.name
            names[path] = "/".join([*path.parent.parts[depth:], last])
    return [
        "stdin" if file == "-" else names[path] for file, path in zip(files, paths, strict=True)
    ]


def input_files(paths: Iterable[StrPath]) -> list[str]:
    """List the files behind some paths. A folder gives its documents, by name."""
    files: list[str] = []
    remedy = "Give each path as an argument of its own."
    for path in map(os.path.expanduser, settings.each_of(paths, (str, os.PathLike), remedy)):
        if path != "-" and not os.path.exists(path):
            raise InputError("there is no such file or folder", "Check the path.", path)
        if not os.path.isdir(path):
            files.append(path)
            continue
        inside = {file for file in Path(path).rglob("*") if _is_document(file, Path(path))}
        inside -= {file.with_suffix(".txt") for file in inside if file.suffix == ".ann"}
        if not inside:
            raise InputError("the folder has no files", "Check the path.", path)
        files += sorted(file.as_posix() for file in inside)
    return files


def _is_document(file: Path, folder: Path) -> bool:
    """Not so a hidden file, Office's lock, brat's settings, or what a run leaves behind."""
    is_hidden = any(part.startswith((".", "~$")) for part in file.relative_to(folder).parts)
    return (
        file.is_file() and not is_hidden and not _LITTER.search(file.relative_to(folder).as_posix())
    )


def _read_file(path: str, name: str, reading: Reading) -> Iterator[Read]:
    try:
        if path.endswith(".ann"):
            yield read_brat(Path(path), name)
        else:
            with open_text(path) as file:
                yield from _documents(file, name, reading)
    except InputError as error:
        yield Rejected(error)


def _documents(file: TextFile, name: str, reading: Reading) -> Iterator[Read]:
    # The suffix only matters where the first line is too broken to tell the format.
    start = file.head.lstrip()
    if _XML.match(start) or file.has_suffix(".xml"):
        return read_pubmed(file) if "<PubmedArticleSet" in start else _standoff(read_bioc_xml, file)
    if _PUBTATOR.match(start):
        return _standoff(read_pubtator, file)
    if re.match(r'(\[\s*)?\{\s*"', start) or file.has_suffix(".jsonl", ".ndjson", ".json"):
        return _standoff(read_json, file)
    if is_table(file, reading):
        return read_table(file, reading)
    if file.has_suffix(".pubtator") or re.search(r"^[^|\s]+\|a\|", start, re.MULTILINE):
        return _standoff(read_pubtator, file)
    return iter([Document(file.read(limits.DOCUMENT), id=name, source=file.name)])


def _standoff(reader: Callable[[TextFile], Iterator[Read]], file: TextFile) -> Iterator[Read]:
    """PubTator and BioC cannot say "no mentions". Where a file marks none, they are to be found."""
    is_annotated = bool(_ANNOTATION.search(file.head))
    for read in reader(file):
        if isinstance(read, Document) and read.origin:
            is_annotated = is_annotated or bool(read.mentions)
            read = read if is_annotated else replace(read, mentions=None)
        yield read
