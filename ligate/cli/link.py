"""`ligate link` and `ligate lookup`."""

import os
import sys
from typing import Any

import click

from ligate.cli.options import linker_flags, table_flags
from ligate.cli.running import (
    FAILED_CALLS,
    dry_run_flag,
    estimate,
    exit_if_failed,
    opened,
    report_usage,
    running,
)
from ligate.records import Document, LinkedDocument
from ligate.suffixes import SUFFIXES
from ligate.text import printable


@click.command()
@click.argument("inputs", metavar="INPUT...", nargs=-1, required=True)
@click.option("--out", metavar="FILE", help="Its suffix chooses the format: .jsonl, .csv, .xlsx...")
@click.option(
    "--format",
    "form",
    type=click.Choice([*SUFFIXES]),
    help="Overrides --out's suffix. Without either, a table for a terminal, else JSONL.",
)
@click.option(
    "--on-error",
    type=click.Choice(["stop", "skip"]),
    help="What a bad document does. It stops a local run by default, and is skipped on Ray.",
)
@click.option("--resume", is_flag=True, help="Finish a run that was cut short.")
@click.option("--workers", metavar="N", type=click.IntRange(1), help="Processes, or Ray's actors.")
@click.option("--engine", type=click.Choice(["local", "ray"]), help="With ray, --out is a folder.")
@dry_run_flag
@table_flags
@linker_flags
def link(inputs: tuple[str, ...], engine: str | None, on_error: str | None, **flags: Any) -> None:
    """Link the mentions in documents.

    An INPUT is a file (text, JSONL, PubTator, BioC, brat, PubMed's XML, a table), a folder of
    them, or - for standard input. Where a document comes without mentions, Ligate finds them.
    """
    from ligate.batch import cluster, job
    from ligate.formats import input_files, read_documents

    own = {name: flags.pop(name) for name in ("out", "form", "resume", "workers", "reading")}
    files, dry_run = input_files(inputs), flags.pop("dry_run")
    if own["resume"] and os.path.isdir(f"{own['out']}.resume"):  # an input folder may hold it now
        files = [
            f for f in files if f in inputs or os.path.abspath(f) != os.path.abspath(own["out"])
        ]
    skip = on_error == "skip" if on_error else engine == "ray"
    kb, options = opened(flags)
    if dry_run:
        ignore = (lambda error, content: None) if skip else None
        estimate(kb, options, read_documents(*files, on_error=ignore, **own["reading"]))
        return
    tally, run = job.Tally(), cluster.run if engine == "ray" else job.run
    try:
        run(job.Job(files=files, kb=kb, options=options, skip=skip, **own), tally)
    finally:
        if options.llm:
            report_usage(tally.usage)
    if own["out"] not in (None, "-"):
        click.echo(
            printable(f"Linked {tally.documents:,} document(s) into {own['out']}."), err=True
        )
    if tally.rejected:
        message = f"{tally.rejected:,} bad document(s) are in {tally.rejects}, with the reasons."
        click.echo(printable(message), err=True)
    exit_if_failed(tally.failures or tally.usage.failures)
    if tally.rejected:
        sys.exit(FAILED_CALLS)


@click.command()
@click.argument("term")
@click.option("--type", "kind", metavar="TYPE", help="Keep the search to this semantic group.")
@click.option(
    "--format",
    "form",
    type=click.Choice(["jsonl", "table"]),
    help="By default, a table for a terminal.",
)
@linker_flags
def lookup(term: str, kind: str | None, form: str | None, **flags: Any) -> None:
    """Rank the concepts for one term."""
    if flags["types"]:
        raise click.UsageError(
            "--types selects among an input's mentions. For a term, give --type."
        )
    from ligate.formats.output import open_output, output_format, write_documents
    from ligate.formats.terminal import write_candidates

    with running(*opened(flags)) as linker, open_output(None, []) as stream:
        found = linker.lookup(term, kind)
        if output_format(None, form) == "table":
            write_candidates(found, stream)
        else:
            linked = LinkedDocument(Document(term, [found.mention], "term"), (found,))
            write_documents([linked], "-", "jsonl")
