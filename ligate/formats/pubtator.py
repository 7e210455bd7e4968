"""PubTator: a title line, an abstract line, then a tab-separated line for each mention."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple, TextIO

from ligate import limits
from ligate.formats.answers import NOTED, from_notes, notes
from ligate.formats.offsets import agreement, placed
from ligate.formats.reading import Read, attempt
from ligate.ids import split_ids
from ligate.records import Document, Mention
from ligate.textfile import TextFile

Lines = list[tuple[int, str]]

_PASSAGE = re.compile(r"([^|\t]+)\|([ta])\|(.*)", re.DOTALL)
_OFFSET = re.compile(r"\s*-?[0-9]{1,12}\s*")
_NOTE = re.compile(rf"({'|'.join(('status', 'parts', *NOTED))})=(.*)")
_PARTS = re.compile(r"([0-9]{1,12})-([0-9]{1,12})")
_BREAKS = re.compile("[\t\n\r\x0b\x0c\x1c-\x1e\x85\u2028\u2029\0]")
_LAYOUT = "A mention is: document id, start, end, text, type and concept id, separated by tabs."


class Record(NamedTuple):
    """Where a record's title and abstract stand in its document, and its relations' lines."""

    start: int
    title_end: int
    end: int
    relations: Sequence[str] = ()


class Origin(NamedTuple):
    records: list[Record]


def read_pubtator(file: TextFile) -> Iterator[Read]:
    """Records without an abstract that follow each other under one id are one article."""
    article: list[Lines] = []
    size = 0
    for record in _records(file):
        if article and not _continues(article[-1], record):
            yield _attempt(file, article)
            article, size = [], 0
        if size <= limits.DOCUMENT:  # past that it is refused anyway
            article.append(record)
        size += len(record[0][1])
    if article:
        yield _attempt(file, article)


def _attempt(file: TextFile, article: list[Lines]) -> Read:
    content = "\n\n".join("\n".join(line for _, line in record) for record in article)
    return attempt(content, _document, file, article)


def _records(file: TextFile) -> Iterator[Lines]:
    record: Lines = []
    for number, line in file.lines(checked=False):
        line = line.removeprefix("\ufeff")  # of a file that was appended to another
        passage = _PASSAGE.match(line[:200])
        if passage and passage[2] == "t" and record:
            yield record
            record = []
        if line.strip():
            record.append((number, line))
    if record:
        yield record


def _continues(earlier: Lines, later: Lines) -> bool:
    name = earlier[0][1].partition("|")[0]
    is_bare = all(each[1:] and each[1][1].rstrip() == f"{name}|a|" for each in (earlier, later))
    return is_bare and later[0][1].startswith(f"{name}|t|")


def _document(file: TextFile, article: list[Lines]) -> Document:
    texts, mentions, records, passages, at = [], [], [], [], 0
    for (first, line), *rest in article:
        title = _PASSAGE.fullmatch(file.check(first, line))
        if not title or title[2] != "t":
            raise file.error(first, "the title line is missing", "Begin with ID|t|title.")
        name, head, abstract = title[1], title[3], ""
        if rest and rest[0][1].startswith(f"{name}|a|"):
            abstract = file.check(*rest.pop(0)).removeprefix(f"{name}|a|")
        abstract = f" {abstract}" if abstract.strip() else ""
        found = [(_mention(file, n, file.check(n, line), name), n, line) for n, line in rest]
        marked = [mention for mention, _, _ in found if mention]
        if head.endswith(" "):  # which the offsets may not count, if an editor added it
            head = max(head, head.rstrip(" "), key=lambda each: agreement(each + abstract, marked))
        text = head + abstract
        own = placed(text, [(mention, file.at(n)) for mention, n, _ in found if mention])
        mentions += [_shifted(mention, at) for mention in own] if at else own
        relations = [line for mention, _, line in found if not mention]
        records.append(Record(at, at + len(head), at + len(text), relations))
        passages += [at, at + len(head) + 1] if abstract else [at]
        texts.append(text)
        at += len(text) + 1
    where = file.at(article[0][0][0])
    return Document(
        "\n".join(texts), mentions, name, {}, passages[1:], where, origin=Origin(records)
    )


def _shifted(mention: Mention, by: int) -> Mention:
    parts = tuple((start + by, end + by) for start, end in mention.parts)
    return replace(mention, start=mention.start + by, end=mention.end + by, parts=parts)


def _mention(file: TextFile, number: int, line: str, name: str) -> Mention | None:
    fields = line.split("\t")
    if len(fields) < 4:
        raise file.error(number, "this is neither a title, an abstract nor a mention", _LAYOUT)
    if fields[0].strip() != name.strip():
        cause = f"a line of document {fields[0]!r:.40} stands in document {name!r:.40}"
        raise file.error(number, cause, "Move it below its own title and abstract.")
    if not (_OFFSET.fullmatch(fields[1]) and _OFFSET.fullmatch(fields[2])):
        if fields[1][:1].isalpha() and not any(fields[5:]):
            return None  # a relation: its kind, two concepts, and perhaps a remark
        raise file.error(number, "the offsets are not whole numbers", _LAYOUT)
    kind, ids = [*fields[4:], "", ""][:2]
    noted = {note[1]: note[2] for field in fields[6:] if (note := _NOTE.fullmatch(field))}
    return Mention(
        int(fields[1]),
        int(fields[2]),
        fields[3],
        kind.strip() or None,
        split_ids(ids),
        **from_notes(noted),
        parts=tuple((int(a), int(b)) for a, b in _PARTS.findall(noted.get("parts", ""))),
        origin=[ids, *(field for field in fields[6:] if not _NOTE.fullmatch(field))],
    )


class PubtatorWriter:
    """A line break or a tab in the text becomes a space, which keeps the offsets."""

    def __init__(self, stream: TextIO) -> None:
        self._stream, self._last = stream, ""

    def write(self, document: Document) -> None:
        text, is_own = _BREAKS.sub(" ", document.text), isinstance(document.origin, Origin)
        name = re.sub(r"[|\s]", "_", document.id)[:100] or "_"
        records = document.origin.records if is_own else [_record(document, text)]
        if name == self._last and not is_own and records[0].title_end == len(text):
            # Without an abstract, it would be read as a further passage of the document before.
            space = re.search(r"(?<=\S) (?=.*\S)", text)
            records = [Record(0, space.start(), len(text))] if space else records
        self._last = name
        starts = [record.start for record in records]
        homes = [bisect_right(starts, m.start) - 1 for m in document.mentions or ()]
        pairs = [*zip(homes, document.mentions or (), strict=True)]
        if any(mention.end > records[home].end for home, mention in pairs):
            every = [line for record in records for line in record.relations]
            records = [_record(document, text)._replace(relations=every)]
            pairs = [(0, mention) for _, mention in pairs]
        lines: list[list[str]] = [[] for _ in records]
        for home, mention in pairs:
            own = replace(_shifted(mention, -records[home].start), text=mention.read(text))
            lines[home].append(_line(name, own, mention.origin if is_own else None))
        for (start, title_end, end, relations), own_lines in zip(records, lines, strict=True):
            head = f"{name}|t|{text[start:title_end]}", f"{name}|a|{text[title_end + 1 : end]}"
            self._stream.write("\n".join([*head, *own_lines, *relations, "\n"]))

    def close(self) -> None:
        pass


def _record(document: Document, text: str) -> Record:
    """The title is the first passage, or else the first line. Without either, it is all."""
    ends = [start - 1 for start in document.passages[:1]] + [document.text.find("\n")]
    cuts = (end for end in ends if end > 0 and text[end] == " " and text[end:].strip())
    return Record(0, next(cuts, len(text)), len(text))


def _line(name: str, mention: Mention, origin: list[str] | None) -> str:
    ids, *more = origin or [""]
    if tuple(mention.ids) != split_ids(ids):
        ids = "|".join(mention.ids) or "-"
    noted = notes(mention)
    if mention.parts:
        noted["parts"] = ";".join(f"{start}-{end}" for start, end in mention.parts)
    fields = [name, mention.start, mention.end, mention.text, mention.type or "", ids, *more]
    fields += [f"{key}={value}" for key, value in noted.items()]
    return "\t".join(_BREAKS.sub(" ", str(field)) for field in fields)
