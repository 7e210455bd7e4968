"""JSONL, one document a line: Ligate's own input and output."""

import json
import re
from collections.abc import Iterator
from typing import Any, TextIO

from ligate.errors import InputError
from ligate.ids import split_ids
from ligate.records import PREDICTED, Document, Link, LinkedDocument, Mention
from ligate.textfile import TextFile

_MENTION_KEYS = ("start", "end", "text", "type", "ids", "status")
# JSON allows these raw, but terminals obey some and many line readers split on the others.
_UNSAFE = re.compile("[\x7f-\x9f\u2028\u2029\ud800-\udfff]")


def read_jsonl(file: TextFile) -> Iterator[Document]:
    for number, record in file.json_lines():
        yield document_from_record({"id": str(number)} | record, file.at(number))


def document_from_record(record: dict[str, Any], where: str = "") -> Document:
    """Check a parsed JSONL line and turn it into a document."""
    text, mentions = record.get("text"), record.get("mentions")
    if not isinstance(text, str):
        raise InputError('"text" is missing or not a string', 'Write {"text": "..."}.', where)
    if not isinstance(mentions, list | None):
        remedy = "Give a list of objects, or leave it out for Ligate to find them."
        raise InputError('"mentions" is not a list', remedy, where)
    name = record.get("id", "")
    extra = {k: v for k, v in record.items() if k not in ("id", "text", "mentions")}
    if not isinstance(name, str):
        extra["id"] = name  # so that a numeric id is written back as a number
    found = None if mentions is None else [_mention(each, where) for each in mentions]
    return Document(text, found, str(name), extra, source=where)


def _mention(record: object, where: str) -> Mention:
    if not isinstance(record, dict) or any(
        type(record.get(k)) is not int for k in ("start", "end")
    ):
        cause = 'a mention lacks a whole number for "start" or "end"'
        raise InputError(cause, 'Write it as {"start": 0, "end": 5}.', where)
    for name in ("text", "type", "status"):
        if not isinstance(record.get(name), str | None):
            raise InputError(f'a mention\'s "{name}" is not a string', "Put it in quotes.", where)
    ids = record.get("ids") or []
    ids = ids if isinstance(ids, list) else [ids]
    if any(type(each) not in (str, int) for each in ids):
        cause = 'a mention\'s "ids" is not a list of ids'
        raise InputError(cause, 'Write it as ["MESH:D003693"].', where)
    return Mention(
        record["start"],
        record["end"],
        record.get("text") or "",
        record.get("type"),
        tuple(part for each in ids for part in split_ids(str(each))),
        record.get("status"),
        {k: v for k, v in record.items() if k not in _MENTION_KEYS},
    )


def _mention_record(mention: Mention) -> dict[str, Any]:
    values = mention.start, mention.end, mention.text, mention.type, [*mention.ids], mention.status
    own = {k: v for k, v in zip(_MENTION_KEYS, values, strict=True) if v not in (None, [])}
    return own | dict(mention.extra)


def _link_record(link: Link, with_gold: bool) -> dict[str, Any]:
    answer = {
        "ids": list(link.ids),
        "name": link.name,
        "confidence": link.confidence,
        "calibrated": link.calibrated,
        "status": PREDICTED,
        "candidates": [{"id": c.id, "name": c.name, "score": c.score} for c in link.candidates],
        "evidence": link.evidence,
    }
    if with_gold:
        answer["gold"] = list(link.mention.gold)
    return {k: v for k, v in _mention_record(link.mention).items() if k not in answer} | answer


def write_jsonl(linked: LinkedDocument, stream: TextIO, with_gold: bool = False) -> None:
    """Write a document with its links. Mentions that were not selected stay as they came."""
    document = linked.document
    links = {id(link.mention): link for link in linked.links}
    mentions = [
        _link_record(links[id(mention)], with_gold)
        if id(mention) in links
        else _mention_record(mention)
        for mention in document.mentions or ()
    ]
    record = {"id": document.id, "text": document.text, **document.extra, "mentions": mentions}
    line = json.dumps(record, ensure_ascii=False)
    stream.write(_UNSAFE.sub(lambda unsafe: f"\\u{ord(unsafe[0]):04x}", line) + "\n")
