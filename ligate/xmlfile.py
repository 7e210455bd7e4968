"""Reading XML a record at a time, without expanding entities or fetching anything."""

from collections.abc import Iterator

from lxml import etree

from ligate.textfile import TextFile

Element = etree._Element


def records(file: TextFile, *tags: str) -> Iterator[Element]:
    """Yield the elements with these tags. Each is dropped once the next is asked for."""
    events = etree.iterparse(
        file.bytes,
        tag=tags,
        resolve_entities=False,
        no_network=True,
        remove_comments=True,
        remove_pis=True,
    )
    try:
        for _, element in events:
            yield element
            element.clear()
            while (earlier := element.getprevious()) is not None and earlier.tag in tags:
                element.getparent().remove(earlier)
    except etree.XMLSyntaxError as error:
        cause = f"this is not well-formed XML ({error.msg})"
        raise file.error(error.lineno or 1, cause, "Export or download it again.") from None


def line_of(element: Element) -> int:
    return element.sourceline or 1  # type: ignore[return-value]


def refuse_entities(file: TextFile, element: Element) -> None:
    """An entity that is left out would shift the offsets after it."""
    for entity in element.iter(etree.Entity):
        cause = f"the XML entity {entity.text} is not expanded"
        raise file.error(line_of(element), cause, "Write its text in place.")
