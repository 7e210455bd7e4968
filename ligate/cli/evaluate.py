"""`ligate eval` and `ligate compare`."""

import json
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import click

from ligate.cli.options import benchmark_flags, given, linker_flags, stacked, table_flags
from ligate.cli.running import dry_run_flag, estimate, exit_if_failed, run, running
from ligate.errors import InputError
from ligate.eval.protocols import PROTOCOLS

if TYPE_CHECKING:
    from ligate.eval.study import Study

_OUTPUTS = ("json_file", "report")
_STUDY = ("benchmark", "data", "split", "train", "protocol", "detect", "reading")
_OF_SCORING = ("kb", "types", "type_map", "profile", "generator", "encoder", "device", "cache_dir")


def _result_flags(command: Callable[..., Any]) -> Callable[..., Any]:
    protocols = "; ".join(f"{name}: {meaning}" for name, meaning in PROTOCOLS.items())
    flags = [
        click.option(
            "--protocol", type=click.Choice([*PROTOCOLS]), help=f"{protocols}.  [default: any]"
        ),
        click.option("--json", "json_file", metavar="FILE", help="Also write every figure here."),
        click.option("--report", metavar="FILE", help="Also write an .html page or .md tables."),
    ]
    return benchmark_flags(table_flags(stacked(flags, command)))


def _sweeps(context: click.Context, option: click.Parameter, values: Sequence[str]) -> object:
    try:
        pairs = (value.split("=") for value in values)
        return {name: [*map(int, numbers.split(","))] for name, numbers in pairs}
    except ValueError:
        raise click.BadParameter("write it as candidates=5,10,20 or examples=0,3") from None


@click.command("eval")
@click.argument("corpora", metavar="[CORPUS]...", nargs=-1)
@click.option("--predictions", metavar="FILE", help="Score this file instead of linking.")
@click.option("--detect", is_flag=True, help="Find the mentions too; adds precision and F1.")
@click.option("--train", multiple=True, metavar="CORPUS", help="What counts as seen in the slices.")
@click.option("--ablate", is_flag=True, help="Run again without each tool.")
@click.option(
    "--sweep",
    multiple=True,
    metavar="NAME=N,...",
    callback=_sweeps,
    help="Vary candidates or examples.",
)
@click.option("--out", metavar="FILE.jsonl", help="Keep the run, with its gold, for `compare`.")
@_result_flags
@dry_run_flag
@linker_flags
def evaluate(
    corpora: Sequence[str], predictions: str | None, out: str | None, **flags: Any
) -> None:
    """Score links against gold ids: Ligate's own on a corpus, or any system's from a file."""
    from ligate.formats.output import output_format

    ablate, sweep, dry_run = (flags.pop(name) for name in ("ablate", "sweep", "dry_run"))
    outputs = [flags.pop(name) for name in _OUTPUTS]
    if len(corpora) == 1 and not predictions and _is_table_of_predictions(corpora[0]):
        predictions, corpora = corpora[0], []
    if sum(map(bool, (predictions, ablate, sweep))) > 1 or (
        out and (predictions or ablate or sweep)
    ):
        raise click.UsageError("Give only one of --predictions, --ablate, --sweep and --out.")
    if flags["detect"] and (ablate or sweep or out):
        raise click.UsageError("--detect goes with neither --ablate, --sweep nor --out.")
    if out and output_format(out) != "jsonl" and out != "-":
        raise click.UsageError("Only JSONL holds a run with its gold. End --out in .jsonl.")
    if predictions and (unused := sorted(given(flags).keys() - {*_STUDY, *_OF_SCORING})):
        raise click.UsageError(f"--{unused[0].replace('_', '-')} cannot change --predictions.")
    study = _study(corpora, flags)
    if predictions:
        with _publishing(outputs, [*study.files, predictions]) as publish:
            publish(*study.score_file(predictions))
    elif not study.files or not study.kb:
        raise click.UsageError("Give a CORPUS or a --benchmark with --kb, or give --predictions.")
    elif ablate or sweep:
        _experiment(study, sweep, outputs, dry_run=dry_run)
    elif dry_run:
        estimate(study.kb, study.options, study.to_link())
    else:
        _link_and_score(study, out, outputs)


@click.command()
@click.argument("runs", metavar="RUN RUN...", nargs=-1, required=True)
@click.option("--gold", multiple=True, metavar="CORPUS", help="The gold, if the runs hold none.")
@click.option("--kb", metavar="KB", help="Resolves alternative ids.")
@click.option("--types", metavar="T,...", help="Compare only the mentions of these types.")
@_result_flags
def compare(runs: Sequence[str], gold: Sequence[str], **flags: Any) -> None:
    """Compare runs with the first: from `link` or `eval --out`, or any system's predictions."""
    outputs = [flags.pop(name) for name in _OUTPUTS]
    study = _study(gold, flags)
    with _publishing(outputs, [*study.files, *runs]) as publish:
        publish(study.compare_files(runs))


def _study(corpora: Sequence[str], flags: dict[str, Any]) -> "Study":
    from ligate.eval.study import Study

    own = given({name: flags.pop(name, None) for name in _STUDY})
    return Study(corpora, kb_name=flags.pop("kb"), flags=given(flags), **own)


def _is_table_of_predictions(path: str) -> bool:
    from ligate.formats.predictions import has_predictions
    from ligate.textfile import open_text

    if not os.path.isfile(path):
        return False
    with open_text(path) as file:
        return has_predictions(file)


def _link_and_score(study: "Study", out: str | None, outputs: list[str | None]) -> None:
    from ligate.formats.answers import answered
    from ligate.formats.jsonl import JsonlWriter
    from ligate.formats.output import open_output

    assert study.kb
    with running(study.kb, study.options) as linker, ExitStack() as stack:
        publish = stack.enter_context(_publishing(outputs, study.files))
        kept = stack.enter_context(open_output(out, study.files)) if out else None
        links = []
        for linked in run(linker, study.to_link()):
            links.append(linked)
            if kept:
                JsonlWriter(kept).write(answered(linked, with_gold=True))
        result, rows, scorer = study.score_links(links)
        publish(result | {"usage": asdict(linker.usage), "failures": linker.failures}, rows, scorer)


def _experiment(
    study: "Study", values: dict[str, list[int]], outputs: list[str | None], *, dry_run: bool
) -> None:
    from ligate.eval.experiments import ablations, experiment, sweep

    assert study.kb
    settings = dict(sweep(study.options, values) if values else ablations(study.kb, study.options))
    if dry_run:
        for name, options in settings.items():
            if options.llm or not study.options.llm:
                click.echo(name)
                estimate(study.kb, options, study.documents)
        return
    with _publishing(outputs, study.files) as publish:
        result = experiment(study.documents, study.kb, settings, study.protocol)
        publish(result | study.record([], study.options))
    exit_if_failed(sum(each["failures"] for each in result["runs"]))


@contextmanager
def _publishing(outputs: list[str | None], inputs: Sequence[str]) -> Iterator[Callable[..., None]]:
    """Open the outputs before the work is done, and give the function that writes a result."""
    from ligate.eval import report as reports
    from ligate.formats.output import open_output

    json_file, report = outputs
    if report and not report.lower().endswith((".html", ".htm", ".md")):
        raise InputError("a report is a page or Markdown", "End its name in .html or .md.", report)
    with ExitStack() as stack:
        figures, page, screen = (
            stack.enter_context(open_output(path, inputs)) if path else None
            for path in (json_file, report, None if json_file == "-" else "-")
        )

        def publish(result: dict[str, Any], rows: Any = (), scorer: Any = None) -> None:
            if figures:
                figures.write(json.dumps(result, indent=1, ensure_ascii=False) + "\n")
            if page and str(report).lower().endswith(".md"):
                reports.write_markdown(result, page)
            elif page:
                reports.write_html(result, page, rows, scorer)
            if screen:
                reports.write_terminal(result, screen)

        yield publish
