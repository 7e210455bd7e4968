"""BioC documents, in the shape that BioC JSON has. What Ligate does not use passes through."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from copy import deepcopy
from itertools import count, pairwise
from typing import Any, NamedTuple, TextIO

from ligate.formats.answers import NOTED, from_notes, notes
from ligate.formats.jsonl import json_line
from ligate.formats.offsets import placed, spanning
from ligate.formats.passages import Passage, following, laid_out, string
from ligate.ids import split_ids
from ligate.records import Document, Mention

Json = dict[str, Any]

#: In what was read from XML, the key of an element's place in its file.
PLACE = "@"
# Corpora name the infon that holds the concept after their vocabulary, or in general terms.
_ID_INFONS = (
    "identifier",
    "ncbi gene identifier",
    "ncbi gene",
    "mesh",
    "omim",
    "concept_id",
    "cui",
)
_OURS = "link_"  # a corpus may have a status or a confidence of its own
_HOMOLOGENE = re.compile(r"\|\d+")  # in NLM-Gene, a number after a bar is not a gene's


class Origin(NamedTuple):
    """The collection's header, the document, and where each of its texts starts."""

    header: Json
    record: Json
    starts: list[int]


def _holders(record: Json) -> Iterator[Json]:
    for passage in record["passages"]:
        yield passage
        yield from passage.get("sentences") or ()


def _annotations(record: Json) -> Iterator[Json]:
    for holder in (*_holders(record), record):
        yield from holder.get("annotations") or ()


def document(record: Json, header: Json, where: str) -> Document:
    with following("BioC", where):
        texts = [holder for holder in _holders(record) if holder.get("text")]
        passages = [
            Passage(int(h["offset"]), string(h["text"]), h.get(PLACE, where)) for h in texts
        ]
        name, annotations = string(record.get("id")).strip(), [*_annotations(record)]
        places = [annotation.get(PLACE, where) for annotation in annotations]
    found = []
    for number, (annotation, place) in enumerate(zip(annotations, places, strict=True)):
        with following("BioC", place):
            if mention := _mention(annotation, number):
                found.append((mention, place))
    text, starts = laid_out(passages, [mention for mention, _ in found])
    later = {id(s) for p in record["passages"] for s in (p.get("sentences") or [])[1:]}
    firsts = [at for at, holder in zip(starts, texts, strict=True) if id(holder) not in later]
    origin = Origin(header, record, starts)
    return Document(text, placed(text, found), name, {}, firsts[1:], where, origin=origin)


def _id_infon(infons: Json) -> str:
    spelled = {key.lower(): key for key in infons}
    return next((spelled[key] for key in _ID_INFONS if key in spelled), "identifier")


def _ids(infons: Json) -> tuple[str, ...]:
    key = _id_infon(infons)
    field = string(infons.get(key))
    return split_ids(_HOMOLOGENE.sub("", field) if key.lower() == _ID_INFONS[1] else field)


def _mention(annotation: Json, number: int) -> Mention | None:
    infons = annotation.get("infons") or {}
    plain = {key.lower(): value for key, value in infons.items()}
    if plain.get("compositerole") == "IndividualMention":
        return None  # it repeats a part of the composite mention beside it
    spans = [(int(at["offset"]), int(at["length"])) for at in annotation["locations"]]
    if not spans:
        raise ValueError("an annotation has no location")
    return spanning(
        [(start, start + length) for start, length in spans],
        string(annotation.get("text")),
        type=string(plain.get("type")) or None,
        ids=_ids(infons),
        origin=number,
        **from_notes(
            {k.removeprefix(_OURS): str(v) for k, v in plain.items() if k.startswith(_OURS)}
        ),
    )


def header_of(document: Document | None) -> Json:
    kept = document.origin.header if document and isinstance(document.origin, Origin) else {}
    return {"source": "Ligate", "date": "", "key": "", "infons": {}} | kept


def record_of(document: Document) -> Json:
    """The document with its mentions as they are now. All offsets count characters."""
    is_own = isinstance(document.origin, Origin)
    record = _recounted(document.origin) if is_own else _plain_record(document)
    annotations = [*_annotations(record)]
    holders = [holder for holder in _holders(record) if holder.get("text")]
    starts = [holder["offset"] for holder in holders]
    taken = {str(annotation.get("id")) for annotation in annotations}
    free = (str(n) for n in count() if str(n) not in taken)
    for mention in document.mentions or ():
        if is_own and mention.origin is not None:
            annotation = annotations[mention.origin]
        else:
            annotation = {
                "id": next(free),
                "infons": {"type": mention.type} if mention.type else {},
            }
            holder = holders[max(0, bisect_right(starts, mention.start) - 1)]
            holder["annotations"] = [*(holder.get("annotations") or ()), annotation]
        _update(annotation, mention, document.text)
    for each in (*annotations, *_holders(record)):
        each.pop(PLACE, None)
    return record


def _update(annotation: Json, mention: Mention, text: str) -> None:
    infons = annotation["infons"] = annotation.get("infons") or {}
    if tuple(mention.ids) != _ids(infons):
        key = _id_infon(infons)
        infons[key] = ("," if key.lower() == _ID_INFONS[1] else "|").join(mention.ids) or "-"
    if mention.status:
        for key in NOTED:
            infons.pop(_OURS + key, None)
        infons |= {_OURS + key: value for key, value in notes(mention).items()}
    annotation["text"] = mention.read(text)
    annotation["locations"] = [{"offset": a, "length": b - a} for a, b in mention.spans]


def _recounted(origin: Origin) -> Json:
    record = deepcopy(origin.record)
    texts = (holder for holder in _holders(record) if holder.get("text"))
    for holder, start in zip(texts, origin.starts, strict=True):
        holder["offset"] = start
    return record


def _plain_record(document: Document) -> Json:
    text, passages = document.text, []
    for start, end in pairwise([0, *document.passages, len(document.text)]):
        is_parted = end < len(text) and text[end - 1] == " " and end - start > 1
        passage = {"infons": {}, "offset": start, "text": text[start : end - is_parted]}
        passages.append(passage | {"sentences": [], "annotations": [], "relations": []})
    return {"id": document.id, "infons": {}, "passages": passages, "relations": []}


class BiocJsonWriter:
    def __init__(self, stream: TextIO) -> None:
        self._stream, self._is_open = stream, False

    def _open(self, first: Document | None) -> None:
        self._stream.write(json_line(header_of(first))[:-2] + ', "documents": [\n')
        self._is_open = True

    def write(self, document: Document) -> None:
        if self._is_open:
            self._stream.write(",")
        else:
            self._open(document)
        self._stream.write(json_line(record_of(document)))

    def close(self) -> None:
        if not self._is_open:
            self._open(None)
        self._stream.write("]}\n")
