"""What the commands that link have in common: progress, the LLM's bill, and the exit status."""

import sys
from collections.abc import Iterable, Iterator, Sized
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import click

import ligate
from ligate.agent.options import Options
from ligate.cli.options import given
from ligate.progress import progress
from ligate.records import Document, LinkedDocument

if TYPE_CHECKING:
    from ligate import KnowledgeBase, Linker
    from ligate.llm.budget import Usage

FAILED_CALLS = 3

dry_run_flag = click.option(
    "--dry-run", is_flag=True, help="Estimate the LLM's calls and tokens, and make none."
)


def opened(flags: dict[str, Any]) -> tuple["KnowledgeBase", Options]:
    """The KB and the options that the flags name."""
    from ligate.agent.linker import open_kb

    chosen = given(flags)
    if "kb" not in chosen:
        raise click.UsageError("Missing option '--kb'.")
    kb, options = chosen.pop("kb"), Options.of(chosen)
    return open_kb(kb, options), options


@contextmanager
def running(kb: "KnowledgeBase", options: Options) -> Iterator["Linker"]:
    """Load a linker. Afterwards report what it used, and exit with 3 if a tool failed."""
    linker = ligate.Linker(kb, options)
    try:
        yield linker
    finally:
        usage = linker.usage
        if options.llm:
            report_usage(usage)
    exit_if_failed(linker.failures or usage.failures)


def exit_if_failed(mentions: int) -> None:
    if mentions:
        click.echo(f"A tool failed on {mentions:,} mention(s); their evidence says why.", err=True)
        sys.exit(FAILED_CALLS)


def report_usage(usage: "Usage") -> None:
    if sys.exception() and not (usage.calls or usage.cache_hits or usage.failures):
        return  # the run never began
    counts = f"{usage.cache_hits:,} cache hits, {usage.failures:,} failures"
    click.echo(f"LLM: {usage}; {counts}.", err=True)
    if usage.over_budget:
        click.echo(
            f"Over budget: {usage.over_budget:,} distinct mention(s) went unjudged.", err=True
        )


def run(linker: "Linker", documents: Iterable[Document]) -> Iterator[LinkedDocument]:
    """Link documents under a progress bar."""
    with progress(
        "Linking documents", len(documents) if isinstance(documents, Sized) else None
    ) as advance:
        for linked in linker.stream(documents):
            yield linked
            advance(1)


def estimate(kb: "KnowledgeBase", options: Options, documents: Iterable[Document]) -> None:
    from ligate.agent.estimate import estimate

    likely, most = estimate(kb, options, documents)
    click.echo(f"Likely:  {likely} ({likely.cache_hits:,} more answers are cached)")
    click.echo(f"At most: {most}")
