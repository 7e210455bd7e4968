"""Taking documents into a review, and bringing those that it has up to date."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import islice

from ligate.errors import InputError
from ligate.records import Document, Mention
from ligate.serve.decisions import term_of
from ligate.serve.desk import Desk

_AT_ONCE = 128


def check_database(desk: Desk) -> None:
    if _is_foreign(desk, desk.decisions.first(_AT_ONCE)):
        cause = "this review was made with another vocabulary"
        raise InputError(cause, "Give that --kb, or another --db.", str(desk.decisions.path))


async def take_in(desk: Desk, documents: Iterable[Document]) -> None:
    """A document without evidence is linked, and linked again once the options have changed."""
    new = (d for d in documents if _has_status(d) or not desk.decisions.is_current(d))
    while batch := [*islice(new, _AT_ONCE)]:
        if _is_foreign(desk, batch):
            cause = "this run was linked to another vocabulary"
            raise InputError(cause, "Serve it with that --kb.", batch[0].where)
        is_bare = [not any(map(term_of, document.mentions or ())) for document in batch]
        bare = [_as_decided(desk, d) for d, wanted in zip(batch, is_bare, strict=True) if wanted]
        linked = iter(await desk.batcher.link(bare) if bare else ())
        pairs = zip(batch, is_bare, strict=True)
        desk.decisions.add(
            [(d, _explaining(d, next(linked)) if wanted else d) for d, wanted in pairs]
        )


def _has_status(document: Document) -> bool:
    return any(mention.status for mention in document.mentions or ())


def _is_foreign(desk: Desk, documents: Sequence[Document]) -> bool:
    ids = {i for d in documents for m in d.mentions or () if m.status for i in m.ids}
    return 2 * sum(bool(desk.kb.concept(each)) for each in ids) < len(ids)


def _as_decided(desk: Desk, document: Document) -> Document:
    """Decisions go by position, so a text that has one keeps the mentions that were found in it."""
    number = desk.decisions.find(document) if document.mentions is None else None
    if number is None or not desk.decisions.has_decision(number):
        return document
    kept = desk.decisions.document(number).mentions or ()
    return replace(document, mentions=[Mention(m.start, m.end, m.text, m.type) for m in kept])


def _explaining(given: Document, linked: Document) -> Document:
    """An answer that a document came with stays, and gets the candidates that its format lacks."""
    if given.mentions is None:
        return linked
    mentions = [
        replace(old, extra={**new.extra, **old.extra}) if old.status else new
        for old, new in zip(given.mentions, linked.mentions or (), strict=True)
    ]
    return replace(linked, mentions=mentions)
