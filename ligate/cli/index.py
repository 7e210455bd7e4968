"""`ligate index` and `ligate learn`: the commands that write a stored folder."""

import sys
from pathlib import Path
from typing import Any

import click

import ligate
from ligate.cli.options import ENCODERS, benchmark_flags, linker_flags
from ligate.cli.running import FAILED_CALLS, opened, report_usage
from ligate.text import printable


@click.command()
@click.argument("sources", metavar="SOURCE...", nargs=-1, required=True)
@click.option("--out", required=True, metavar="KB", help="The folder to write.")
@click.option("--encoder", default="sapbert", show_default=True, metavar="NAME", help=ENCODERS)
@click.option("--device", metavar="D", help="cpu, cuda, mps... A GPU when there is one.")
def index(sources: tuple[str, ...], out: str, encoder: str, device: str | None) -> None:
    """Build a KB from vocabulary files.

    A SOURCE is OBO, CTD's TSV, NCBI gene_info, id||name lines, or a CSV, TSV or JSONL term list,
    gzipped or not, or the word hpo.
    """
    kb = ligate.build_kb(sources, out, encoder=encoder, device=device)
    groups = f" Groups: {', '.join(sorted(kb.groups)[:20])}." if kb.groups else ""
    summary = f"Indexed {len(kb):,} concepts with {len(kb.names):,} names in {out}.{groups}"
    click.echo(printable(summary), err=True)


@click.command()
@click.argument("corpora", metavar="CORPUS...", nargs=-1)
@click.option("--out", required=True, metavar="PROFILE", help="The folder to write.")
@benchmark_flags
@linker_flags
def learn(corpora: tuple[str, ...], out: str, benchmark: str | None, **flags: Any) -> None:
    """Learn a profile from annotated documents, or from a benchmark's train and dev splits."""
    from ligate.eval.benchmarks import Benchmark
    from ligate.learn.corpus import annotated
    from ligate.learn.profile import store_profile

    data, splits = flags.pop("data"), flags.pop("split")
    if bool(corpora) == bool(benchmark):
        raise click.UsageError("Give either a CORPUS or a --benchmark.")
    kb, options = opened(flags)
    documents = ligate.read_documents(*corpora)
    if benchmark:
        named = Benchmark(benchmark, data)
        splits = splits.split(",") if splits else ["train", *named.splits(["dev"])]
        documents = (document for split in splits for document in named.read(split))
        options = named.applied(options, kb)
    count, usage = store_profile(annotated(documents, kb, options), kb, Path(out), options)
    click.echo(printable(f"Learned {count:,} examples into {out}."), err=True)
    if options.llm:
        report_usage(usage)
    if usage.failures:
        sys.exit(FAILED_CALLS)
