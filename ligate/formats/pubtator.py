"""PubTator: a title line, an abstract line, then a tab-separated line for each mention."""

import re
from collections.abc import Iterator
from itertools import chain

from ligate.ids import IdSplitter
from ligate.records import Document, Mention
from ligate.textfile import TextFile

_PASSAGE = re.compile(r"([^|\t]+)\|([ta])\|(.*)", re.DOTALL)
_OFFSET = re.compile(r"\s*-?[0-9]{1,12}\s*")
_LAYOUT = "A mention is: document id, start, end, text, type and concept id, separated by tabs."


def read_pubtator(file: TextFile, split: IdSplitter) -> Iterator[Document]:
    record: list[tuple[int, str]] = []
    for number, line in file.lines():
        passage = _PASSAGE.fullmatch(line)
        if passage and passage[2] == "t" and record:
            yield _document(file, record, split)
            record = []
        if line.strip():
            record.append((number, line))
    if record:
        yield _document(file, record, split)


def _document(file: TextFile, record: list[tuple[int, str]], split: IdSplitter) -> Document:
    (first, line), *rest = record
    title = _PASSAGE.fullmatch(line)
    if not title or title[2] != "t":
        raise file.error(first, "the title line is missing", "Begin a document with ID|t|title.")
    name, text = title[1], title[3]
    if rest and rest[0][1].startswith(f"{name}|a|"):
        abstract = rest.pop(0)[1].removeprefix(f"{name}|a|")
        text = f"{text} {abstract}" if abstract else text
    mentions = [*chain.from_iterable(_mentions(file, *line, name, text, split) for line in rest)]
    passages = [len(title[3]) + 1] if text != title[3] else []
    return Document(text, mentions, name, passages=passages, source=file.at(first))


def _mentions(
    file: TextFile, number: int, line: str, name: str, text: str, split: IdSplitter
) -> Iterator[Mention]:
    fields = line.split("\t")
    if len(fields) < 4:
        raise file.error(number, "this is neither a title, an abstract nor a mention", _LAYOUT)
    if fields[0].strip() != name.strip():
        cause = f"a line of document {fields[0]!r} stands in document {name!r}"
        raise file.error(number, cause, "Move it below its own title and abstract.")
    if not (_OFFSET.fullmatch(fields[1]) and _OFFSET.fullmatch(fields[2])):
        if fields[1][:1].isalpha() and len(fields) <= 5:
            return  # a relation: its kind, two concepts, and perhaps a remark
        raise file.error(number, "the offsets are not whole numbers", _LAYOUT)
    kind, ids = [*fields[4:], "", ""][:2]
    mention = Mention(int(fields[1]), int(fields[2]), fields[3], kind or None, split(ids))
    mention.check(text, file.at(number))
    yield mention
