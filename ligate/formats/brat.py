"""brat standoff: an .ann file beside each text, with concept ids in N lines or in notes."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import NamedTuple

from ligate.errors import InputError
from ligate.formats.answers import NOTED, from_notes, notes
from ligate.formats.offsets import placed, spanning
from ligate.ids import split_ids
from ligate.records import Document, Mention
from ligate.textfile import open_text, read_text

_SPAN = re.compile(r"(T\d+)\t(\S+) ([0-9]{1,12} [0-9]{1,12}(?:;[0-9]{1,12} [0-9]{1,12})*)\t(.*)")
_REFERENCE = re.compile(r"N\d+\t\S+ (T\d+) ([^\t]+)(?:\t.*)?")
_NOTE = re.compile(r"#\d*\t\S+ (T\d+)\t(.*)")
_ATTRIBUTE = re.compile(
    rf"A\d+\tLink({'|'.join(('status', *NOTED))}) (T\d+) (\S+)\s*", re.IGNORECASE
)
_OTHER = re.compile(r"[REAM#*]\d*\t.*")
# A note holds ids if it holds nothing else. CUIs may stand without anything between them.
_ID = re.compile(r"C\d{6,7}(?!\d)|(?:[A-Za-z][\w.]{0,30}:)?[A-Z]{0,4}\d+")
_UNTYPED, _NO_PREFIX = "Mention", "ID:"  # brat needs a type, and a prefix for each id


class Origin(NamedTuple):
    """The lines that are no mention's own: relations, events, other attributes and notes."""

    lines: list[str]


class Own(NamedTuple):
    """A mention's label, such as T1, and the ids and the lines that it came with."""

    label: str
    ids: tuple[str, ...]
    lines: list[str]


def read_brat(path: Path, name: str) -> Document:
    if not path.with_suffix(".txt").is_file():
        cause = f"its text, {path.with_suffix('.txt').name}, is missing"
        raise InputError(cause, "Put it into the same folder.", str(path))
    text = "" if _is_blank(path.with_suffix(".txt")) else read_text(path.with_suffix(".txt"))
    spans: dict[str, tuple[Mention, str]] = {}
    said: dict[str, list[tuple[str, tuple[str, ...]]]] = defaultdict(list)
    noted: dict[str, dict[str, str]] = defaultdict(dict)
    numbers: dict[str, tuple[str, ...]] = {}
    others = []
    for where, line in _lines(path):
        if (span := _SPAN.fullmatch(line)) and span[1] not in spans:
            parts = [(int(a), int(b)) for a, b in map(str.split, span[3].split(";"))]
            kind = None if span[2] == _UNTYPED else span[2]
            spans[span[1]] = spanning(parts, span[4], type=kind), where
        elif reference := _REFERENCE.fullmatch(line):
            said[reference[1]].append((line, split_ids(reference[2].removeprefix(_NO_PREFIX))))
        elif (note := _NOTE.fullmatch(line)) and not _ID.sub("", note[2]).strip(" ,.;|+"):
            if note[2].strip().isdigit():  # which may be a remark after all, so it stays
                numbers[note[1]] = (note[2].strip(),)
                others.append(line)
            else:
                said[note[1]].append((line, tuple(_ID.findall(note[2]))))
        elif attribute := _ATTRIBUTE.fullmatch(line):
            noted[attribute[2]][attribute[1].lower()] = attribute[3]
        elif _OTHER.fullmatch(line) or (line.startswith("N") and "\t" in line):
            others.append(line)
        else:
            cause = f"{span[1]} is defined twice" if span else "this is not a line of brat"
            raise InputError(
                cause, "Write T1, a tab, the type and offsets, a tab, the text.", where
            )
    mentions = []
    for label, mention in zip(spans, placed(text, [*spans.values()]), strict=True):
        ids = tuple(dict.fromkeys(each for _, found in said[label] for each in found))
        ids = ids or (() if noted[label] else numbers.get(label, ()))
        origin = Own(label, ids, [line for line, _ in said[label]])
        mentions.append(replace(mention, ids=ids, origin=origin, **from_notes(noted[label])))
    return Document(text, mentions or None, name, source=str(path), origin=Origin(others))


def _is_blank(path: Path) -> bool:
    return path.stat().st_size < 1000 and not path.read_bytes().strip(
        b"\xef\xbb\xbf\xff\xfe\0\r\n\t "
    )


def _lines(path: Path) -> Iterator[tuple[str, str]]:
    if not _is_blank(path):
        with open_text(path) as file:
            yield from ((file.at(number), line) for number, line in file.lines() if line.strip())


class BratWriter:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def write(self, document: Document) -> None:
        stem = re.sub(r"[^\w.-]", "_", document.id).strip(".")[:60] or "document"
        names = (stem if n == 1 else f"{stem}-{n}" for n in count(1))
        name = next(each for each in names if not (self._folder / f"{each}.txt").exists())
        (self._folder / f"{name}.txt").write_bytes(document.text.encode(errors="replace"))
        content = "".join(f"{line}\n" for line in _annotations(document))
        (self._folder / f"{name}.ann").write_bytes(content.encode(errors="replace"))

    def close(self) -> None:
        pass


def _annotations(document: Document) -> Iterator[str]:
    is_own = isinstance(document.origin, Origin)
    others = document.origin.lines if is_own else []
    owns = [mention.origin if is_own else None for mention in document.mentions or ()]
    taken = {line.partition("\t")[0] for line in others}
    taken |= {each.partition("\t")[0] for own in owns if own for each in (own.label, *own.lines)}
    numbers = {kind: count(1) for kind in "TNA"}

    def free(kind: str) -> str:
        return next(f"{kind}{n}" for n in numbers[kind] if f"{kind}{n}" not in taken)

    for mention, own in zip(document.mentions or (), owns, strict=True):
        label = own.label if own else free("T")
        offsets = ";".join(f"{start} {end}" for start, end in mention.spans)
        kind = "_".join((mention.type or "").split()) or _UNTYPED
        yield f"{label}\t{kind} {offsets}\t{_one_line(mention.read(document.text))}"
        if own and own.ids == tuple(mention.ids):
            yield from own.lines
        else:
            name = _one_line(str(mention.extra.get("name") or ""))
            for each in map(_one_line, mention.ids):
                spelled = each if ":" in each else _NO_PREFIX + each
                yield f"{free('N')}\tReference {label} {spelled}\t{name}"
        for key, value in notes(mention).items():
            yield f"{free('A')}\tLink{key.title()} {label} {value}"
    yield from others


def _one_line(text: str) -> str:
    return re.sub(r"[\s\0]", " ", text)
