"""Readers and writers of documents."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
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

_ANNOTATION = re.compile(r'^\S+\t\d+\t\d+\t|<annotation\b|"locations"|"entities"', re.MULTILINE)
_PUBTATOR = re.compile(r"[^|\s]+\|[ta]\||\S+\t\d+\t\d+\t")
_XML = re.compile(r"<\?xml|<!DOCTYPE (?:collection|Pubmed)|<collection\b|<PubmedArticleSet\b")
_LITTER = re.compile(r"(?:\.conf|Thumbs\.db|desktop\.ini|\.partial|\.rejected\.jsonl)$|\.resume/")


def read_documents(
    *paths: StrPath, on_error: Callable[[InputError, Any], None] | None = None, **options: Any
) -> Iterator[Document]:
    """Lazily read files, folders or `-`, in any format of docs/formats.md, with its options.

    A bad document raises `InputError`, or is handed to `on_error` with its content and skipped.
    """
    reading = settings.record(Reading, options)
    if reading.text_column and reading.term_column:
        raise InputError("a table has either texts or terms", "Name only one of the two columns.")
    for path in input_files(paths):
        for read in _read_file(path, reading):
            if isinstance(read, Document):
                yield read
            elif on_error:
                on_error(*read)
            else:
                raise read.error


def input_files(paths: Iterable[StrPath]) -> list[str]:
    """List the files behind some paths. A folder gives its documents, by name."""
    files: list[str] = []
    for path in (os.fspath(each) for each in paths):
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


def _read_file(path: str, reading: Reading) -> Iterator[Read]:
    try:
        if path.endswith(".ann"):
            yield read_brat(Path(path))
        else:
            with open_text(path) as file:
                yield from _documents(file, reading)
    except InputError as error:
        yield Rejected(error)


def _documents(file: TextFile, reading: Reading) -> Iterator[Read]:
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
    name = Path(file.name.removesuffix(".gz")).stem.strip("<>")
    return iter([Document(file.read(limits.DOCUMENT), id=name, source=file.name)])


def _standoff(reader: Callable[[TextFile], Iterator[Read]], file: TextFile) -> Iterator[Read]:
    """PubTator and BioC cannot say "no mentions". Where a file marks none, they are to be found."""
    is_annotated = bool(_ANNOTATION.search(file.head))
    for read in reader(file):
        if isinstance(read, Document) and read.origin:
            is_annotated = is_annotated or bool(read.mentions)
            read = read if is_annotated else replace(read, mentions=None)
        yield read
