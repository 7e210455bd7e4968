"""Readers and writers of documents."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from ligate.errors import InputError
from ligate.formats.bioc import read_bioc
from ligate.formats.jsonl import read_jsonl
from ligate.formats.pubtator import read_pubtator
from ligate.ids import IdSplitter, split_ids
from ligate.records import Document
from ligate.textfile import StrPath, TextFile, open_text

_ANNOTATION = re.compile(r"^\S+\t\d+\t\d+\t|<annotation\b", re.MULTILINE)
_PUBTATOR = re.compile(r"[^|\s]+\|[ta]\||\S+\t\d+\t\d+\t")


def read_documents(*paths: StrPath) -> Iterator[Document]:
    """Lazily read plain text, JSONL, PubTator or BioC XML from files, folders or `-`."""
    for path in input_files(paths):
        yield from read_file(path)


def read_file(path: StrPath, split: IdSplitter = split_ids) -> Iterator[Document]:
    """Read one file, with `split` for the id fields of PubTator and BioC."""
    with open_text(path) as file:
        yield from _documents(file, split)


def input_files(paths: Iterable[StrPath]) -> list[str]:
    """List the files behind some paths: a folder gives all but its hidden files, by name."""
    files: list[str] = []
    for path in (os.fspath(each) for each in paths):
        if path != "-" and not os.path.exists(path):
            raise InputError("there is no such file or folder", "Check the path.", path)
        if not os.path.isdir(path):
            files.append(path)
            continue
        inside = sorted(
            file.as_posix()
            for file in Path(path).rglob("*")
            if file.is_file() and not any(p.startswith(".") for p in file.relative_to(path).parts)
        )
        if not inside:
            raise InputError("the folder has no files", "Check the path.", path)
        files += inside
    return files


def _documents(file: TextFile, split: IdSplitter) -> Iterator[Document]:
    # The suffix only matters where the first line is too broken to tell the format.
    start = file.head.lstrip()
    if re.match(r"<\?xml|<!DOCTYPE collection|<collection\b", start):
        return _standoff(read_bioc, file, split)
    if _PUBTATOR.match(start):
        return _standoff(read_pubtator, file, split)
    if re.match(r'(\[\s*)?\{\s*"', start) or file.has_suffix(".jsonl", ".ndjson", ".json"):
        return read_jsonl(file)
    if file.has_suffix(".pubtator") or re.search(r"^[^|\s]+\|a\|", start, re.MULTILINE):
        return _standoff(read_pubtator, file, split)
    return _standoff(read_bioc, file, split) if file.has_suffix(".xml") else _read_plain(file)


def _standoff(
    reader: Callable[[TextFile, IdSplitter], Iterator[Document]], file: TextFile, split: IdSplitter
) -> Iterator[Document]:
    """These formats cannot say "no mentions". Where a file marks none, they are to be found."""
    is_annotated = bool(_ANNOTATION.search(file.head))
    for document in reader(file, split):
        is_annotated = is_annotated or bool(document.mentions)
        yield document if is_annotated else replace(document, mentions=None)


def _read_plain(file: TextFile) -> Iterator[Document]:
    name = Path(file.name.removesuffix(".gz")).stem.strip("<>")
    yield Document("".join(file.raw_lines()), id=name, source=file.name)
