"""`ligate serve` and `ligate mcp`."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import click

import ligate
from ligate.cli.options import linker_flags, table_flags
from ligate.cli.running import opened, running
from ligate.errors import InputError


@contextmanager
def _extra(name: str) -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        remedy = f"Run `pip install 'ligate[{name}]'`."
        raise InputError(f"this command needs the package {error.name}", remedy) from None


@click.command()
@click.argument("run", metavar="[RUN]", required=False)
@click.option(
    "--db", metavar="FILE", help="The decisions.  [default: RUN.review, or ligate.review]"
)
@click.option("--host", default="127.0.0.1", help="Any but loopback needs LIGATE_TOKEN.")
@click.option("--port", default=8750, show_default=True, type=click.IntRange(0, 65535), metavar="N")
@table_flags
@linker_flags
def serve(run: str | None, db: str | None, host: str, port: int, **flags: Any) -> None:
    """Serve the review page and the HTTP API.

    RUN is the output of `link`, or any input of it, which is then linked first.
    """
    from ligate.formats import input_files

    with _extra("serve"):
        from ligate.serve import server
    server.token_for(host)
    if run == "-":
        raise InputError("a run is read again for each export", "Give it as a file.")
    files = input_files([run] if run else [])
    documents = partial(ligate.read_documents, *files, **flags.pop("reading"))
    database = Path(db or f"{Path(run) if run else 'ligate'}.review")
    kb, options = opened(flags)
    with running(kb, options) as linker:
        server.serve(linker, options, documents, database, (host, port))


@click.command()
@linker_flags
def mcp(**flags: Any) -> None:
    """Offer linking, searching and reading concepts to an MCP client."""
    with _extra("mcp"):
        from ligate.serve.mcp import serve
    with running(*opened(flags)) as linker:
        serve(linker)
