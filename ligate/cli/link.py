"""`ligate link` and `ligate lookup`."""

import sys
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import click

import ligate
from ligate.cli.options import given, linker_flags
from ligate.progress import progress
from ligate.records import LinkedDocument

if TYPE_CHECKING:
    from ligate.agent.linker import Linker

FAILED_CALLS = 3

_format_flag = click.option(
    "--format",
    "form",
    type=click.Choice(["jsonl", "table"]),
    help="By default --out's suffix decides; without it, a table for a terminal, else JSONL.",
)


def run(linker: "Linker", files: Sequence[str], *, bar: bool = True) -> Iterator[LinkedDocument]:
    """Link files under a progress bar."""
    stream = linker.stream(ligate.read_documents(*files))
    if not bar:
        yield from stream
        return
    with progress("Linking documents") as advance:
        for linked in stream:
            yield linked
            advance(1)


def finish(linker: "Linker") -> None:
    """Exit with 3 if a tool failed on any mention."""
    if linker.failures:
        click.echo(f"A tool failed on {linker.failures} mention(s); see their evidence.", err=True)
        sys.exit(FAILED_CALLS)


@click.command()
@click.argument("inputs", metavar="INPUT...", nargs=-1, required=True)
@click.option("--out", metavar="FILE", help="A .jsonl file, or .txt for the table.")
@_format_flag
@linker_flags
def link(inputs: tuple[str, ...], out: str | None, form: str | None, kb: str, **flags: Any) -> None:
    """Link the mentions in documents.

    An INPUT is plain text, JSONL, PubTator or BioC XML, a folder of such files, or - for standard
    input. Where a document comes without mentions, Ligate finds them.
    """
    from ligate.formats import input_files
    from ligate.formats.output import WRITERS, open_output, output_format

    files = input_files(inputs)
    write = WRITERS[form or output_format(out)]
    with open_output(out, files) as stream:
        linker = ligate.Linker.load(kb, **given(flags))
        # Results that scroll past show the progress themselves, and a bar would garble them.
        for linked in run(linker, files, bar=not stream.isatty()):
            write(linked, stream)
    finish(linker)


@click.command()
@click.argument("term")
@click.option("--type", "kind", metavar="TYPE", help="Keep the search to this semantic group.")
@_format_flag
@linker_flags
def lookup(term: str, kind: str | None, form: str | None, kb: str, **flags: Any) -> None:
    """Rank the concepts for one term."""
    from ligate.formats.output import WRITERS, open_output, output_format
    from ligate.formats.table import write_candidates

    linker = ligate.Linker.load(kb, **given(flags))
    found = linker.lookup(term, kind)
    with open_output(None, []) as stream:
        if (form or output_format(None)) == "table":
            write_candidates(found, stream)
        else:
            document = ligate.Document(term, [found.mention], "term")
            WRITERS["jsonl"](LinkedDocument(document, (found,)), stream)
    finish(linker)
