"""What the routes share: the linker, with the curator's decisions laid over its answers."""

import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from starlette.responses import Response

from ligate.agent.intake import bare_term
from ligate.agent.linker import Linker
from ligate.errors import InputError
from ligate.formats.jsonl import document_from_record, json_line
from ligate.records import PREDICTED, Document, Mention
from ligate.serve import schemas
from ligate.serve.batching import Batcher
from ligate.serve.decisions import Decisions


class Desk:
    """`run` reads the documents that the server was started with."""

    def __init__(
        self, linker: Linker, decisions: Decisions, run: Callable[[], Iterable[Document]]
    ) -> None:
        self.run = run
        self.kb, self.decisions, self.batcher = linker.kb, decisions, Batcher(linker)

    async def link(self, documents: Sequence[Document]) -> list[Document]:
        return [*map(self.informed, await self.batcher.link(documents))]

    async def lookup(self, term: str, kind: str | None) -> Mention:
        [linked] = await self.link([bare_term(term, kind)])
        return (linked.mentions or ())[0]

    def informed(self, document: Document) -> Document:
        """Give each predicted mention the answer that its term was last given in a review."""
        return replace(document, mentions=[*map(self._informed, document.mentions or ())])

    def _informed(self, mention: Mention) -> Mention:
        precedent = self.decisions.precedent(mention) if mention.status == PREDICTED else None
        if precedent is None or not all(map(self.kb.concept, precedent.ids)):
            return mention
        evidence = {**mention.extra["evidence"], "review": precedent._asdict()}
        if {*precedent.ids} == {*mention.ids}:
            return replace(mention, extra={**mention.extra, "evidence": evidence})
        answer = {
            "name": self.kb.name_of(precedent.ids),
            "confidence": round(precedent.agreeing / (precedent.documents + 0.25), 4),
            "calibrated": False,
            "evidence": evidence | {"decided_by": "review"},
        }
        return replace(mention, ids=precedent.ids, extra={**mention.extra, **answer})


def documents_of(given: schemas.Given) -> list[Document]:
    documents = []
    for number, each in enumerate(given.documents, 1):
        record, where = each.model_dump(exclude_unset=True), f"document {number}"
        try:
            json.dumps(record, ensure_ascii=False, allow_nan=False).encode()
        except ValueError:
            raise InputError("this holds half a character, or NaN", "Mend it.", where) from None
        record["id"] = str(number) if each.id is None else each.id
        documents.append(document_from_record(record, where))
    return documents


def as_json(value: object) -> Response:
    return Response(json_line(value), media_type="application/json")
