"""BioC XML, to and from the shape of BioC JSON."""

import re
from collections.abc import Iterator
from typing import TextIO

from lxml import etree

from ligate.formats import bioc
from ligate.formats.bioc import PLACE, Json
from ligate.formats.reading import Read, attempt
from ligate.records import Document
from ligate.textfile import TextFile
from ligate.xmlfile import Element, line_of, records, refuse_entities

# What each element may hold, in the order of BioC's DTD. A plural is a list of elements.
_CONTENT = {
    "collection": "source date key infons",
    "document": "id infons passages annotations relations",
    "passage": "infons offset text sentences annotations relations",
    "sentence": "infons offset text annotations relations",
    "annotation": "infons locations text",
    "relation": "infons nodes",
    "location": "",
    "node": "",
}
_ATTRIBUTES = {
    "annotation": ("id",),
    "relation": ("id",),
    "location": ("offset", "length"),
    "node": ("refid", "role"),
}
# XML cannot hold these. A space keeps the offsets right.
_FORBIDDEN = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def read_bioc_xml(file: TextFile) -> Iterator[Read]:
    header = None
    for element in records(file, "document"):
        if header is None:
            parent = element.getparent()
            header = {} if parent is None else _record(file, parent, "collection")
        record = _record(file, element, "document")
        yield attempt(record, _document, file, element, record, header)
    if header is None and "<collection" not in file.head:
        raise file.error(1, "this XML has no BioC <document>", "Convert it to BioC or JSONL.")


def _document(file: TextFile, element: Element, record: Json, header: Json) -> Document:
    refuse_entities(file, element)
    return bioc.document(record, header, file.at(line_of(element)))


def _record(file: TextFile, element: Element, tag: str) -> Json:
    record: Json = {}
    for name in _ATTRIBUTES.get(tag, ()):
        if (value := element.get(name)) is not None:
            record[name] = _typed(name, value)
    if tag in ("passage", "sentence", "annotation"):
        record[PLACE] = file.at(line_of(element))
    for name in _CONTENT[tag].split():
        if name == "infons":
            record[name] = {i.get("key", ""): i.text or "" for i in element.iterchildren("infon")}
        elif name.endswith("s"):
            record[name] = [_record(file, e, name[:-1]) for e in element.iterchildren(name[:-1])]
        elif (text := element.findtext(name)) is not None:
            record[name] = _typed(name, text)
    return record


def _typed(name: str, value: str) -> str | int:
    is_number = name in ("offset", "length") and re.fullmatch(r"\s*[0-9]{1,12}\s*", value)
    return int(value) if is_number else value


def _element(tag: str, record: Json) -> Element:
    stated = (name for name in _ATTRIBUTES.get(tag, ()) if record.get(name) is not None)
    element = etree.Element(tag, {name: _safe(record[name]) for name in stated})
    for name in _CONTENT[tag].split():
        value = record.get(name)
        if name == "infons":
            for key, text in value.items() if isinstance(value, dict) else ():
                etree.SubElement(element, "infon", key=_safe(key)).text = _safe(text)
        elif name.endswith("s"):
            listed = value if isinstance(value, list) else ()
            element.extend(_element(name[:-1], each) for each in listed if isinstance(each, dict))
        elif value is not None:
            etree.SubElement(element, name).text = _safe(value)
    return element


def _safe(value: object) -> str:
    return _FORBIDDEN.sub(" ", "" if value is None else str(value))


class BiocXmlWriter:
    def __init__(self, stream: TextIO) -> None:
        self._stream, self._is_open = stream, False

    def _open(self, first: Document | None) -> None:
        header = etree.tostring(_element("collection", bioc.header_of(first)), encoding="unicode")
        self._stream.write('<?xml version="1.0" encoding="UTF-8"?>\n')
        self._stream.write('<!DOCTYPE collection SYSTEM "BioC.dtd">\n')
        self._stream.write(header.removesuffix("</collection>") + "\n")
        self._is_open = True

    def write(self, document: Document) -> None:
        if not self._is_open:
            self._open(document)
        element = _element("document", bioc.record_of(document))
        self._stream.write(etree.tostring(element, encoding="unicode", pretty_print=True))

    def close(self) -> None:
        if not self._is_open:
            self._open(None)
        self._stream.write("</collection>\n")
