"""The HTTP API, and the application that serves it beside the review page."""

import json
from dataclasses import asdict
from typing import Annotated, Any

from fastapi import APIRouter, FastAPI, HTTPException, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException as Refusal

from ligate import __version__, limits
from ligate.errors import LigateError
from ligate.formats.jsonl import mention_record, record_of
from ligate.llm.protocol import is_bad_input
from ligate.serve import review, schemas
from ligate.serve.batching import Overloaded
from ligate.serve.desk import Desk, as_json, documents_of
from ligate.serve.guard import Guard

_PROBLEMS: dict[int | str, dict[str, Any]] = {
    status: {"model": schemas.Problem, "description": meaning}
    for status, meaning in {
        401: "The token is missing or wrong.",
        403: "The Host or the Origin is not this server's.",
        404: "There is no such thing.",
        413: "The body is too large.",
        422: "The request cannot be used; `detail` says why.",
        502: "A tool, the LLM or the disk failed.",
        503: "Too much is waiting. Try again after `Retry-After`.",
    }.items()
}


def create_app(desk: Desk, token: str | None) -> FastAPI:
    # FastAPI's own pages of documentation load their scripts from a CDN.
    app = FastAPI(
        title="Ligate", version=__version__, docs_url=None, redoc_url=None, responses=_PROBLEMS
    )
    app.include_router(_routes(desk))
    app.include_router(review.routes(desk), include_in_schema=False)
    for kind in (RequestValidationError, Refusal, LigateError, Overloaded):
        app.add_exception_handler(kind, _problem)
    app.add_middleware(Guard, token=token)
    return app


def _routes(desk: Desk) -> APIRouter:
    api = APIRouter()

    @api.post("/link", response_model=schemas.Linked)
    async def link(given: schemas.Given) -> Response:
        """Link the mentions of documents, or find them where a document has no `mentions`."""
        linked = await desk.link(documents_of(given))
        return as_json({"documents": [*map(record_of, linked)]})

    @api.get("/lookup", response_model=schemas.LinkedMention)
    async def lookup(
        term: Annotated[str, Query(min_length=1, max_length=limits.MENTION)],
        type: str | None = None,
    ) -> Response:
        """Rank the concepts for one term, within the semantic group that `type` names."""
        return as_json(mention_record(await desk.lookup(term, type)))

    @api.get("/concepts/{id:path}", response_model=schemas.Concept)
    def concept(id: str) -> dict[str, Any]:
        """Read a concept by its id, which may be bare, alternative or obsolete."""
        found = desk.kb.concept(id)
        if found is None:
            raise HTTPException(404, f"The KB has no concept {id!r}.")
        aliases = [alias.text for alias in found.aliases]
        return asdict(found) | {"aliases": aliases, "children": desk.kb.children(found.id)}

    @api.get("/health")
    async def health() -> schemas.Health:
        """Answers at once, however much is waiting, and without a token."""
        return schemas.Health(status="ok", version=__version__)

    return api


async def _problem(request: Request, error: Exception) -> Response:
    headers = None
    if isinstance(error, RequestValidationError):
        faults = (f"{'.'.join(map(str, f['loc']))}: {f['msg']}" for f in error.errors()[:5])
        status, detail = 422, ". ".join(faults)
        if isinstance(error.body, bytes):
            detail = "Send JSON, with the header Content-Type: application/json."
    elif isinstance(error, Refusal):
        status = 422 if error.status_code == 400 else error.status_code
        detail, headers = error.detail, error.headers
    elif isinstance(error, Overloaded):
        status, detail, headers = 503, "Too much is waiting to be linked.", {"retry-after": "1"}
    else:
        status, detail = 422 if is_bad_input(error) else 502, str(error)
    return Response(json.dumps({"detail": detail}), status, headers, "application/json")
