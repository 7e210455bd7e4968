"""BioC XML, read a document at a time and without expanding entities."""

from collections.abc import Iterator

from lxml import etree

from ligate.ids import IdSplitter
from ligate.records import Document, Mention
from ligate.textfile import TextFile

Element = etree._Element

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
_MAX_GAP = 1_000_000


def read_bioc(file: TextFile, split: IdSplitter) -> Iterator[Document]:
    elements = etree.iterparse(file.bytes, tag="document", resolve_entities=False, no_network=True)
    found = False
    try:
        for _, element in elements:
            found = True
            yield _document(file, element, split)
            element.clear()
    except etree.XMLSyntaxError as error:
        cause = f"this is not well-formed XML ({error.msg})"
        raise file.error(error.lineno or 1, cause, "Export the BioC file again.") from None
    if not found:
        raise file.error(1, "this XML has no BioC <document>", "Convert it to BioC or JSONL.")


def _line(element: Element) -> int:
    return element.sourceline or 1  # type: ignore[return-value]


def _number(file: TextFile, element: Element, name: str, value: str | None) -> int:
    try:
        return int(value or "")
    except ValueError:
        cause = f"the {name} of this <{element.tag}> is missing or not a whole number"
        raise file.error(_line(element), cause, "Give it in characters.") from None


def _document(file: TextFile, element: Element, split: IdSplitter) -> Document:
    for entity in element.iter(etree.Entity):
        cause = f"the XML entity {entity.text} is not expanded"
        raise file.error(_line(element), cause, "Write its text in place.")
    text, starts = _text(file, element)
    mentions = []
    for annotation in element.iter("annotation"):
        if mention := _mention(file, annotation, split):
            mention.check(text, file.at(_line(annotation)))
            mentions.append(mention)
    name = (element.findtext("id") or "").strip()
    return Document(text, mentions, name, passages=starts[1:], source=file.at(_line(element)))


def _text(file: TextFile, document: Element) -> tuple[str, list[int]]:
    """Lay the passages out at their offsets, with spaces in the gaps."""
    text, starts = "", []
    for part in document.iter("passage", "sentence"):
        if content := part.findtext("text"):
            offset = _number(file, part, "offset", part.findtext("offset"))
            if not 0 <= offset - len(text) <= _MAX_GAP:
                cause = f"this <{part.tag}> is at {offset}, but the text before ends at {len(text)}"
                raise file.error(_line(part), cause, "Count offsets from the document's start.")
            text = text.ljust(offset) + content
            if part.tag == "passage" or not [*part.itersiblings("sentence", preceding=True)]:
                starts.append(offset)
    return text, starts


def _mention(file: TextFile, annotation: Element, split: IdSplitter) -> Mention | None:
    infons = {i.get("key", "").lower(): i.text or "" for i in annotation.iterfind("infon")}
    if infons.get("compositerole") == "IndividualMention":
        return None  # it repeats a part of the composite mention beside it
    spans = []
    for location in annotation.iterfind("location"):
        start = _number(file, location, "offset", location.get("offset"))
        spans.append((start, start + _number(file, location, "length", location.get("length"))))
    if not spans:
        cause = "this annotation has no <location>"
        raise file.error(_line(annotation), cause, "Give its offset and length.")
    return Mention(
        min(start for start, _ in spans),
        max(end for _, end in spans),
        annotation.findtext("text") or "",
        infons.get("type") or None,
        split(next((infons[name] for name in _ID_INFONS if name in infons), "")),
    )
