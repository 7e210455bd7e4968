"""`ligate serve`: the checks before the start, and the server itself."""

import asyncio
import json
import logging
import os
import socket
from collections.abc import Callable, Iterable
from contextlib import closing, suppress
from pathlib import Path

import uvicorn

from ligate.agent.linker import Linker
from ligate.agent.options import Options
from ligate.batch.identity import identity
from ligate.errors import InputError
from ligate.records import Document
from ligate.serve.admission import check_database, take_in
from ligate.serve.api import create_app
from ligate.serve.decisions import Decisions
from ligate.serve.desk import Desk
from ligate.serve.guard import is_loopback
from ligate.text import digest

logger = logging.getLogger(__name__)

TOKEN = "LIGATE_TOKEN"
_SHORTEST_TOKEN = 16


def token_for(host: str) -> str | None:
    token = os.environ.get(TOKEN)
    remedy = f"Set {TOKEN} to {_SHORTEST_TOKEN} or more random letters and digits."
    if token and (len(token) < _SHORTEST_TOKEN or not token.isascii()):
        raise InputError("the token is too short, or not ASCII", remedy)
    if not token and not is_loopback(host):
        raise InputError(f"other machines can reach {host}, so it needs a token", remedy)
    return token or None


def serve(
    linker: Linker,
    options: Options,
    run: Callable[[], Iterable[Document]],
    database: Path,
    address: tuple[str, int],
) -> None:
    host, port = address
    setup = digest(json.dumps(identity([], linker.kb, options, {})))
    token, family = token_for(host), socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        cause = f"cannot listen on {host}:{port} ({error.strerror})"
        raise InputError(cause, "Choose another --port.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    with listener, closing(Decisions(database, setup)) as decisions:
        [*linker.stream([])]  # so that a missing key stops the start, not a request
        desk = Desk(linker, decisions, run)
        check_database(desk)
        # The access log would hold the terms that are looked up.
        config = uvicorn.Config(create_app(desk, token), log_level="warning", access_log=False)

        async def start() -> None:
            await take_in(desk, run())
            own = f"{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
            logger.info("Open http://%s/ to review. Decisions are kept in %s.", own, database)
            await uvicorn.Server(config).serve([listener])

        with suppress(KeyboardInterrupt):
            asyncio.run(start())
