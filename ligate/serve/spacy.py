"""`nlp.add_pipe("ligate")`: links `doc.ents`. spaCy finds this by an entry point."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc, Span

import ligate
from ligate.records import Document, Link, Mention


class EntityLinker:
    """Sets each entity's `kb_id_`, and `._.kb_ents` to pairs of an id and its chance."""

    def __init__(self, kb: str, options: dict[str, Any]) -> None:
        self.linker = ligate.Linker.load(kb, **options)
        self.kb = self.linker.kb
        if not Span.has_extension("kb_ents"):
            Span.set_extension("kb_ents", default=[])

    def __call__(self, doc: Doc) -> Doc:
        return next(self.pipe([doc]))

    def pipe(self, docs: Iterable[Doc], batch_size: int = 128) -> Iterator[Doc]:
        remaining = iter(docs)
        while batch := [*islice(remaining, batch_size)]:
            for doc, linked in zip(batch, self.linker.stream(map(_document, batch)), strict=True):
                _annotate(doc, linked.links)
            yield from batch


def _document(doc: Doc) -> Document:
    return Document(doc.text, [Mention(e.start_char, e.end_char, type=e.label_) for e in doc.ents])


def _annotate(doc: Doc, links: Iterable[Link]) -> None:
    by_span = {(link.start, link.end): link for link in links}
    for entity in doc.ents:
        link = by_span.get((entity.start_char, entity.end_char))
        for token in entity if link else ():
            token.ent_kb_id_ = link.ids[0] if link and link.ids else ""
    for entity in doc.ents:
        if link := by_span.get((entity.start_char, entity.end_char)):
            entity._.kb_ents = _scored(link)


def _scored(link: Link) -> list[tuple[str, float]]:
    """The answer with its confidence, and then the ranker's runners-up with theirs."""
    rivals = link.evidence["tools"].get("ranker", {}).get("top", ()) if link.ids else ()
    others = [
        (c["id"], min(c["score"], link.confidence)) for c in rivals if c["id"] not in link.ids
    ]
    return [*((each, link.confidence) for each in link.ids), *others]


@Language.factory(
    "ligate",
    default_config={"kb": "hpo", "options": {}},
    requires=["doc.ents"],
    assigns=["token.ent_kb_id", "span._.kb_ents"],
)
def make_linker(nlp: Language, name: str, kb: str, options: dict[str, Any]) -> EntityLinker:
    return EntityLinker(kb, options)
