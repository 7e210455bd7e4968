"""`ligate link` and `ligate lookup`."""

from typing import Any

import click

import ligate
from ligate.cli.options import linker_flags
from ligate.cli.running import dry_run_flag, estimate, opened, run, running
from ligate.records import LinkedDocument

_format_flag = click.option(
    "--format",
    "form",
    type=click.Choice(["jsonl", "table"]),
    help="By default --out's suffix decides; without it, a table for a terminal, else JSONL.",
)


@click.command()
@click.argument("inputs", metavar="INPUT...", nargs=-1, required=True)
@click.option("--out", metavar="FILE", help="A .jsonl file, or .txt for the table.")
@_format_flag
@dry_run_flag
@linker_flags
def link(
    inputs: tuple[str, ...], out: str | None, form: str | None, dry_run: bool, **flags: Any
) -> None:
    """Link the mentions in documents.

    An INPUT is plain text, JSONL, PubTator or BioC XML, a folder of such files, or - for standard
    input. Where a document comes without mentions, Ligate finds them.
    """
    from ligate.formats import input_files
    from ligate.formats.output import WRITERS, open_output, output_format

    files = input_files(inputs)
    documents = ligate.read_documents(*files)
    write = WRITERS[form or output_format(out)]
    if dry_run:
        estimate(*opened(flags), documents)
        return
    with running(*opened(flags)) as linker, open_output(out, files) as stream:
        # Results that scroll past show the progress themselves, and a bar would garble them.
        for linked in linker.stream(documents) if stream.isatty() else run(linker, documents):
            write(linked, stream)


@click.command()
@click.argument("term")
@click.option("--type", "kind", metavar="TYPE", help="Keep the search to this semantic group.")
@_format_flag
@linker_flags
def lookup(term: str, kind: str | None, form: str | None, **flags: Any) -> None:
    """Rank the concepts for one term."""
    from ligate.formats.output import WRITERS, open_output, output_format
    from ligate.formats.table import write_candidates

    with running(*opened(flags)) as linker, open_output(None, []) as stream:
        found = linker.lookup(term, kind)
        if (form or output_format(None)) == "table":
            write_candidates(found, stream)
        else:
            document = ligate.Document(term, [found.mention], "term")
            WRITERS["jsonl"](LinkedDocument(document, (found,)), stream)
