"""`ligate eval`."""

import json
from contextlib import nullcontext
from typing import Any

import click

import ligate
from ligate.cli.options import linker_flags
from ligate.cli.running import dry_run_flag, estimate, run, running


@click.command("eval")
@click.argument("corpora", metavar="CORPUS...", nargs=-1, required=True)
@click.option("--json", "json_file", metavar="FILE", help="Also write the figures here.")
@dry_run_flag
@linker_flags
def evaluate(corpora: tuple[str, ...], json_file: str | None, dry_run: bool, **flags: Any) -> None:
    """Link annotated documents, and score the links against their gold ids."""
    from ligate.formats import input_files
    from ligate.formats.output import open_output

    files = input_files(corpora)
    if dry_run:
        estimate(flags, files)
        return
    with (
        running(flags) as linker,
        open_output(json_file, files) if json_file else nullcontext() as stream,
    ):
        result = ligate.evaluate(run(linker, files), linker.kb)
        if stream:
            stream.write(json.dumps(result, indent=2) + "\n")
        _print(result)


def _print(result: dict[str, Any]) -> None:
    from ligate.eval.recall import CUTOFFS

    click.echo(
        f"{result['mentions']:,} mentions in {result['documents']:,} documents "
        f"({result['gold_outside_kb']:,} with a gold id outside the KB count as wrong; "
        f"{result['without_gold']:,} more have no gold id)"
    )
    for k in CUTOFFS:
        low, high = result[f"recall@{k}_interval"]
        click.echo(
            f"Recall@{k:<3}{result[f'recall@{k}']:7.1%}   95% interval {low:.1%} to {high:.1%}"
        )
