"""`ligate index` and `ligate learn`: the commands that write a stored folder."""

import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

import ligate
from ligate.cli.options import ENCODERS, benchmark_flags, given, linker_flags, table_flags
from ligate.cli.running import FAILED_CALLS, dry_run_flag, estimate, opened, report_usage
from ligate.text import printable


@click.command()
@click.argument("sources", metavar="SOURCE...", nargs=-1, required=True)
@click.option("--out", required=True, metavar="KB", help="The folder to write.")
@click.option("--encoder", default="sapbert", show_default=True, metavar="NAME", help=ENCODERS)
@click.option("--device", metavar="D", help="cpu, cuda, mps... A GPU when there is one.")
@click.option("--under", metavar="ID,...", help="Keep only these concepts and those below them.")
@click.option("--languages", metavar="L,...", help="UMLS (ENG by default) and SNOMED CT (all).")
@click.option("--vocabularies", metavar="SAB,...", help="UMLS: the sources whose names are kept.")
@click.option(
    "--semantic-types", metavar="T,...", help="UMLS and SNOMED CT: types, tags or groups."
)
@click.option("--preset", type=click.Choice(["st21pv"]), help="UMLS: the subset of MedMentions.")
@click.option("--sheet", metavar="NAME", help="The sheet of an Excel file.")
@click.option("--refresh", is_flag=True, help="Download the sources again, for a new release.")
@click.option("--cache-dir", metavar="FOLDER", help="Where downloads are kept.")
def index(sources: tuple[str, ...], out: str, **flags: Any) -> None:
    """Build a KB from vocabularies.

    A SOURCE is a file (OBO, MeSH XML, CTD's TSV, gene_info, a term list), a folder of UMLS or
    SNOMED CT, a URL, or one of hpo, hpo-latest, medic, mesh, mondo and ncbi-gene:SPECIES.
    """
    kb = ligate.build_kb(sources, out, **given(flags))
    groups = f" Groups: {', '.join(sorted(kb.groups)[:20])}." if kb.groups else ""
    summary = f"Indexed {len(kb):,} concepts with {len(kb.names):,} names in {out}.{groups}"
    click.echo(printable(summary), err=True)


@click.command()
@click.argument("corpora", metavar="CORPUS...", nargs=-1)
@click.option("--out", required=True, metavar="PROFILE", help="The folder to write.")
@dry_run_flag
@benchmark_flags
@table_flags
@linker_flags
def learn(corpora: tuple[str, ...], out: str, benchmark: str | None, **flags: Any) -> None:
    """Learn a profile from annotated documents, or from a benchmark's train and dev splits."""
    from ligate.eval.benchmarks import Benchmark
    from ligate.learn.corpus import annotated
    from ligate.learn.profile import store_profile

    data, splits, reading, dry_run = map(flags.pop, ("data", "split", "reading", "dry_run"))
    if bool(corpora) == bool(benchmark):
        raise click.UsageError("Give either a CORPUS or a --benchmark.")
    kb, options = opened(flags)
    documents = ligate.read_documents(*corpora, **reading)
    if benchmark:
        named = Benchmark(benchmark, data)
        splits = splits.split(",") if splits else ["train", *named.splits(["dev"])]
        documents = (document for split in splits for document in named.read(split))
        options = named.applied(options, kb)
    if dry_run:
        estimate(
            kb,
            replace(options, types=()),
            (each.plain() for each in annotated(documents, kb, options)),
        )
        return
    count, usage = store_profile(annotated(documents, kb, options), kb, Path(out), options)
    click.echo(printable(f"Learned {count:,} examples into {out}."), err=True)
    if options.llm:
        report_usage(usage)
    if usage.failures:
        sys.exit(FAILED_CALLS)
