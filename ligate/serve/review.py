"""The routes of the review page. They serve that page alone, and are no part of the API."""

import shutil
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Body, Response
from fastapi import Path as InPath
from fastapi.responses import FileResponse

from ligate.errors import InputError
from ligate.formats.answers import renamed
from ligate.formats.jsonl import mention_record
from ligate.formats.output import write_documents
from ligate.records import APPROVALS, PREDICTED, Document, Mention
from ligate.serve import schemas
from ligate.serve.admission import take_in
from ligate.serve.decisions import repeats_of
from ligate.serve.desk import Desk, as_json, documents_of
from ligate.suffixes import SUFFIXES
from ligate.tools.species import species_name

Number = Annotated[int, InPath(ge=0, lt=1 << 60)]

_STATIC = Path(__file__).with_name("static")
_KINDS = {"index.html": "text/html", "review.js": "text/javascript", "review.css": "text/css"}
_QUEUED, _SHOWN = 60, 9


def routes(desk: Desk) -> APIRouter:
    pages, decisions = APIRouter(), desk.decisions
    for name, kind in _KINDS.items():
        pages.add_api_route(f"/{name.removeprefix('index.html')}", _file(_STATIC / name, kind))

    @pages.get("/review/queue")
    def queue() -> Response:
        state = {"queue": decisions.queue(_QUEUED), "formats": SUFFIXES, **decisions.progress()}
        return as_json(state | {"kb": ", ".join(s["file"] for s in desk.kb.manifest["sources"])})

    @pages.post("/review/documents")
    async def add(given: schemas.Given) -> Response:
        documents = documents_of(given)
        await take_in(desk, documents)
        return as_json([*map(decisions.find, documents)])

    @pages.get("/review/documents/{number}")
    def read(number: Number) -> Response:
        document = _current(desk, number)
        mentions = [
            {"spans": m.spans, "ids": m.ids, "status": m.status}
            | {key: m.extra.get(key) for key in ("name", "confidence", "negated")}
            for m in document.mentions or ()
        ]
        return as_json({"id": document.id, "text": document.text, "mentions": mentions})

    @pages.get("/review/documents/{number}/{position}")
    def explain(number: Number, position: Number) -> Response:
        mentions = _current(desk, number).mentions or ()
        if position >= len(mentions):
            raise InputError(f"the document has no mention {position}", "Reload the page.")
        repeats = len(repeats_of(mentions, position)) - 1
        return as_json(_explained(desk, mentions[position]) | {"repeats": repeats})

    @pages.get("/review/search")
    async def search(term: str) -> Response:
        found = _explained(desk, await desk.lookup(term, None))["options"]
        named = _described(desk, [term.strip()])  # it may be an id
        return as_json([*{each["id"]: each for each in named + found}.values()][:_SHOWN])

    @pages.post("/review/documents/{number}/{position}")
    def decide(
        number: Number, position: Number, ids: list[str], repeats: Annotated[bool, Body()]
    ) -> Response:
        concepts = [desk.kb.concept(each) if each.isprintable() else None for each in ids]
        if not all(concepts):
            raise InputError("the KB lacks this concept", "Pick another, or search for it.")
        chosen = [*dict.fromkeys(concept.id for concept in concepts if concept)]
        return as_json({"count": decisions.decide(number, position, chosen, repeats=repeats)})

    @pages.post("/review/undo")
    def undo() -> Response:
        return as_json(decisions.undo())

    @pages.get("/review/export")
    def export(format: str) -> Response:
        with tempfile.TemporaryDirectory() as scratch:
            out = Path(scratch, "reviewed")
            write_documents(_reviewed(desk), out, format)
            if out.is_dir():
                out = Path(shutil.make_archive(str(out), "zip", out))
            return Response(out.read_bytes(), media_type="application/octet-stream")

    return pages


def _file(path: Path, kind: str) -> Any:
    return lambda: FileResponse(path, media_type=kind)


def _current(desk: Desk, number: int) -> Document:
    document = desk.informed(desk.decisions.document(number))
    return replace(
        document, mentions=[renamed(m, desk.kb.name_of) for m in document.mentions or ()]
    )


def _reviewed(desk: Desk) -> Iterator[Document]:
    """The run is read again, for what only its own format holds, such as relations and gold."""
    waiting = dict.fromkeys(desk.decisions.reviewed())
    for given in desk.run():
        number = desk.decisions.find(given)
        if number and (
            number in waiting or any(m.status in APPROVALS for m in given.mentions or ())
        ):
            waiting.pop(number, None)
            now = _current(desk, number).mentions or ()
            if given.mentions is not None:
                now = [
                    old if old.gold and new.status == PREDICTED else replace(new, origin=old.origin)
                    for old, new in zip(given.mentions, now, strict=True)
                ]
            yield replace(given, mentions=now)
    yield from (_current(desk, number) for number in waiting)


def _explained(desk: Desk, mention: Mention) -> dict[str, Any]:
    record = mention_record(mention)
    listed = record["candidates"] if isinstance(record.get("candidates"), list) else ()
    ids = [*mention.ids, *(str(c.get("id") if isinstance(c, dict) else c) for c in listed)]
    return record | {"options": _described(desk, [*dict.fromkeys(ids)][:_SHOWN])}


def _described(desk: Desk, ids: Sequence[str]) -> list[dict[str, Any]]:
    return [
        {
            "id": concept.id,
            "name": concept.name,
            "definition": concept.definition,
            "aliases": [alias.text for alias in concept.aliases[:6]],
            "species": species_name(concept.species),
            "parents": desk.kb.name_of(concept.parents[:1]),
        }
        for concept in map(desk.kb.concept, ids)
        if concept
    ]
