"""PubMed's XML: each citation's title and abstract, in which the mentions are to be found."""

from collections.abc import Iterator
from itertools import accumulate

from ligate.formats.reading import Read, attempt
from ligate.records import Document
from ligate.textfile import TextFile
from ligate.xmlfile import Element, line_of, records, refuse_entities

_PARTS = ("*/Article/ArticleTitle", "*/ArticleTitle", "*//Abstract/AbstractText")


def read_pubmed(file: TextFile) -> Iterator[Read]:
    for element in records(file, "PubmedArticle", "PubmedBookArticle"):
        yield attempt(element.findtext("*/PMID", ""), _document, file, element)


def _document(file: TextFile, citation: Element) -> Document:
    refuse_entities(file, citation)
    found = (part for path in _PARTS for part in citation.iterfind(path))
    texts = [text for part in found if (text := "".join(map(str, part.itertext())).strip())]
    starts = [*accumulate(len(text) + 1 for text in texts[:-1])]
    name = citation.findtext("*/PMID", "").strip()
    return Document(" ".join(texts), None, name, {}, starts, file.at(line_of(citation)))
