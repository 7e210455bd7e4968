"""JSONL, one document a line: Ligate's own input and output."""

import json
import re
from collections.abc import Iterable
from typing import Any, TextIO

from ligate.errors import InputError
from ligate.formats.offsets import placed
from ligate.ids import split_ids
from ligate.records import Document, Mention

_MENTION_KEYS = ("start", "end", "text", "type", "ids", "status", "parts")
# JSON allows these raw, but terminals obey some and many line readers split on the others.
_UNSAFE = re.compile("[\x7f-\x9f\u2028\u2029\ud800-\udfff]")


def document_from_record(record: dict[str, Any], where: str = "") -> Document:
    """Check a parsed JSONL line and turn it into a document."""
    text, mentions = record.get("text"), record.get("mentions")
    if not isinstance(text, str):
        raise InputError('"text" is missing or not a string', 'Write {"text": "..."}.', where)
    if not isinstance(mentions, list | None):
        remedy = "Give a list of objects, or leave it out for Ligate to find them."
        raise InputError('"mentions" is not a list', remedy, where)
    _refuse_near_misses(record, ("mentions",), where)
    name = record.get("id", "")
    extra = {k: v for k, v in record.items() if k not in ("id", "text", "mentions")}
    if not isinstance(name, str):
        extra["id"] = name  # so that a numeric id is written back as a number
    found = mentions and placed(text, [(_mention(each, where), where) for each in mentions])
    return Document(text, found, str(name), extra, source=where)


def _refuse_near_misses(record: dict[str, Any], keys: Iterable[str], where: str) -> None:
    """Other keys pass through, so one in capitals would silently lose its meaning."""
    for key in keys:
        if key not in record and (near := [k for k in record if k.strip().lower() == key]):
            raise InputError(f"the key {near[0]!r} is not {key!r}", "Write it so.", where)


def _is_span(value: object) -> bool:
    return isinstance(value, list) and [*map(type, value)] == [int, int]


def _mention(record: object, where: str) -> Mention:
    if not isinstance(record, dict) or not _is_span([record.get("start"), record.get("end")]):
        cause = 'a mention lacks a whole number for "start" or "end"'
        raise InputError(cause, 'Write it as {"start": 0, "end": 5}.', where)
    _refuse_near_misses(record, ("type", "ids", "status"), where)
    for name in ("text", "type", "status"):
        if not isinstance(record.get(name), str | None):
            raise InputError(f'a mention\'s "{name}" is not a string', "Put it in quotes.", where)
    ids, parts = record.get("ids") or [], record.get("parts") or []
    ids = ids if isinstance(ids, list) else [ids]
    if any(type(each) not in (str, int) for each in ids):
        cause = 'a mention\'s "ids" is not a list of ids'
        raise InputError(cause, 'Write it as ["MESH:D003693"].', where)
    if not isinstance(parts, list) or not all(map(_is_span, parts)):
        cause = 'a mention\'s "parts" is not a list of spans'
        raise InputError(cause, "Write it as [[0, 5], [9, 14]].", where)
    return Mention(
        record["start"],
        record["end"],
        record.get("text") or "",
        record.get("type"),
        tuple(part for each in ids for part in split_ids(str(each))),
        (record.get("status") or "").strip().lower() or None,
        {k: v for k, v in record.items() if k not in _MENTION_KEYS},
        parts=tuple(map(tuple, parts)),
    )


def mention_record(mention: Mention) -> dict[str, Any]:
    record: dict[str, Any] = {"start": mention.start, "end": mention.end, "text": mention.text}
    if mention.parts:
        record["parts"] = [*map(list, mention.parts)]
    if mention.type:
        record["type"] = mention.type
    if mention.ids or mention.status:
        record["ids"] = [*mention.ids]
    if mention.status:
        record["status"] = mention.status
    return record | {key: value for key, value in mention.extra.items() if key not in record}


def record_of(document: Document) -> dict[str, Any]:
    record = {"id": document.id, "text": document.text}
    record |= {k: v for k, v in document.extra.items() if k not in ("text", "mentions")}
    if document.mentions is None:
        return record
    return record | {"mentions": [*map(mention_record, document.mentions)]}


def json_line(value: object) -> str:
    line = json.dumps(value, ensure_ascii=False, default=str)  # a table's dates become text
    if not line.isascii() or "\x7f" in line:
        line = _UNSAFE.sub(lambda unsafe: f"\\u{ord(unsafe[0]):04x}", line)
    return line + "\n"


class JsonlWriter:
    def __init__(self, stream: TextIO) -> None:
        self.stream = stream

    def write(self, document: Document) -> None:
        self.stream.write(json_line(record_of(document)))

    def close(self) -> None:
        pass
