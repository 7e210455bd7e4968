"""What the commands that link have in common: progress, the LLM's bill, and the exit status."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import click

import ligate
from ligate.cli.options import given
from ligate.progress import progress
from ligate.records import LinkedDocument

if TYPE_CHECKING:
    from ligate.agent.linker import Linker

FAILED_CALLS = 3

dry_run_flag = click.option(
    "--dry-run", is_flag=True, help="Estimate the LLM's calls and tokens, and make none."
)


@contextmanager
def running(flags: dict[str, Any]) -> Iterator["Linker"]:
    """Load a linker. Afterwards report what it used, and exit with 3 if a tool failed."""
    linker = ligate.Linker.load(**given(flags))
    try:
        yield linker
    finally:
        usage = linker.usage
        if flags["llm"]:
            counts = f"{usage.cache_hits:,} cache hits, {usage.failures:,} failures"
            click.echo(f"LLM: {usage}; {counts}.", err=True)
        if usage.over_budget:
            click.echo(
                f"The budget ran out: {usage.over_budget:,} mention(s) went unjudged.", err=True
            )
    if linker.failures or usage.failures:
        count = linker.failures or usage.failures
        click.echo(f"A tool failed on {count:,} mention(s); their evidence says why.", err=True)
        sys.exit(FAILED_CALLS)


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


def estimate(flags: dict[str, Any], files: Sequence[str]) -> None:
    likely, most = ligate.Linker.load(**given(flags)).estimate(ligate.read_documents(*files))
    click.echo(f"Likely:  {likely} ({likely.cache_hits:,} more answers are cached)")
    click.echo(f"At most: {most}")
