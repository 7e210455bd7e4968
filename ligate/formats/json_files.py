"""JSON, by lines or whole. Each record is told apart: Ligate's own, BioC's or BigBio's."""

import re
from collections.abc import Iterator
from typing import Any

from ligate import limits
from ligate.errors import InputError
from ligate.formats import bigbio, bioc
from ligate.formats.jsonl import document_from_record
from ligate.formats.reading import Read, Rejected, attempt
from ligate.textfile import TextFile

# A list, an object that is laid out over lines, or a BioC collection with a document on each.
_WHOLE = re.compile(r'\s*(?:\[|\{[ \t]*\n|[^\n]*"documents"\s*:\s*\[[ \t]*\n)')


def read_json(file: TextFile) -> Iterator[Read]:
    if _WHOLE.match(file.head):
        value = file.parse_json(1, file.read(limits.RECORD))
        for number, record in enumerate(value if isinstance(value, list) else [value], 1):
            yield from _documents(record, number, f"{file.name}, record {number}")
        return
    for number, line in file.lines(checked=False):
        try:
            record = file.json_object(number, line) if line.strip() else None
        except InputError as error:
            yield Rejected(error, line)
            continue
        if record is not None:
            yield from _documents(record, number, file.at(number))


def _documents(record: Any, number: int, where: str) -> Iterator[Read]:
    if not isinstance(record, dict):
        yield Rejected(InputError("this is not a JSON object", "Write {...}.", where), record)
    elif "text" in record or not record.keys() & {"passages", "documents", "PubTator3"}:
        yield attempt(record, document_from_record, {"id": str(number)} | record, where)
    elif "entities" in record:
        yield attempt(record, bigbio.document, record, where)
    elif "passages" in record:
        yield attempt(record, bioc.document, record, {}, where)
    else:
        listed = record.get("documents", record.get("PubTator3"))
        header = {key: record[key] for key in ("source", "date", "key", "infons") if key in record}
        for n, each in enumerate(listed if isinstance(listed, list) else [listed], 1):
            yield attempt(each, bioc.document, each, header, f"{where}, document {n}")
