"""The flags that `link`, `lookup`, `eval` and `learn` share: one for each field of `Options`."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial, reduce, wraps
from typing import Any

import click

from ligate.agent.options import CHOICES, Options

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]

ENCODERS = "sapbert, sapbert-multilingual, minilm, a model's name or folder, or none"


def flag(
    record: type,
    choices: Mapping[str, Sequence[str]],
    name: str,
    metavar: str | None,
    help: str,
    **settings: Any,
) -> Decorator:
    """A flag for a record's field. It is None unless given, so the record holds the defaults."""
    field = name.removeprefix("--").replace("-", "_")
    if field in choices:
        settings["type"] = click.Choice(choices[field])
    if default := getattr(record, field, None):
        help = f"{help}  [default: {default}]"
    return click.option(name, metavar=metavar, help=help, default=None, **settings)


_flag = partial(flag, Options, CHOICES)

encoder_flag = _flag(
    "--encoder", "NAME", "The encoder for hpo; else none, or a copy of the KB's own."
)
_CORPUS_FLAGS: list[Decorator] = [
    click.option("--kb", metavar="KB", help="A folder from `index`, or hpo."),
    _flag("--types", "T,...", "Handle only the input's mentions of these types."),
    _flag("--type-map", "TYPE=GROUP,...", "Keep a type's search to a group."),
    _flag("--device", "D", "cpu, cuda, cuda:1, mps... A GPU when there is one."),
    _flag("--cache-dir", "FOLDER", "Where Ligate keeps what it builds for itself."),
]
_LINKER_FLAGS: list[Decorator] = [
    encoder_flag,
    _flag("--profile", "FOLDER", "A folder from `learn`."),
    _flag("--context-encoder", "NAME", "The encoder of examples' contexts (minilm), or none."),
    _flag("--keep-reviewed", None, "Leave the mentions that were reviewed alone.", is_flag=True),
    _flag("--nested", None, "In raw text, also find names within longer ones.", is_flag=True),
    _flag("--ner", "MODEL", "In raw text, find mentions with this token classifier."),
    _flag("--species", "NAME,...", "Keep to these species: names or NCBI Taxonomy ids."),
    _flag("--tools", "NAME,...", "The built-in tools to use, and your own as module:Class."),
    _flag("--preset", None, "Run one paper's pipeline."),
    _flag("--policy", None, "When costly tools are asked."),
    _flag("--gate", "P", "The confidence below which a mention is doubtful.", type=float),
    _flag("--min-confidence", "P", "Leave ids empty below this confidence.", type=float),
    _flag("--min-precision", "P", "... or below the one that gives this precision.", type=float),
    _flag("--top-k", "N", "Candidates kept for each mention.", type=int),
    _flag("--rrf-k", "K", "The constant of reciprocal rank fusion.", type=float),
    _flag("--weights", "TOOL=W,...", "The tools' weights in the fusion, or equal."),
    _flag("--trace", None, "Upload runs, with their text, to LangSmith.", is_flag=True),
    _flag("--generator", "DIR,...", "A folder from `train generator`, or one for each view."),
    _flag("--views", "VIEW,...", "The generator's views to use, of those that it has."),
    _flag("--llm", "SPEC", "openai:MODEL, azure:DEPLOYMENT, vllm:MODEL or hf:MODEL."),
    _flag("--llm-url", "URL", "A server with OpenAI's API, or an Azure resource."),
    _flag("--llm-key-env", "NAME", "The environment variable that holds the server's key."),
    _flag("--llm-context", "N", "The model's context window, in tokens.", type=int),
    _flag("--llm-effort", "LEVEL", "A reasoning model's effort: none, low, medium, high..."),
    _flag("--llm-timeout", "S", "Seconds to wait for a reply.", type=float),
    _flag("--concurrency", "N", "Requests in flight at once.", type=int),
    _flag("--task", None, "What the judge does: pick one, rank several, or reason and pick."),
    _flag("--candidates", "N", "Candidates shown to the judge.", type=int),
    _flag("--examples", "N", "The profile's examples shown to the judge.", type=int),
    _flag("--context-words", "N", "Words shown around the mention.", type=int),
    _flag("--searches", "N", "How often the judge may have another name searched for.", type=int),
    _flag("--steps", "N", "The planner's replies for one mention.", type=int),
    _flag("--prompts", "FOLDER", "Templates that replace Ligate's own."),
    _flag("--no-cache", None, "Neither read nor write cached answers.", is_flag=True),
    _flag("--max-calls", "N", "Stop consulting the LLM after this many calls.", type=int),
    _flag("--max-tokens", "N", "... or tokens.", type=int),
    _flag("--max-cost", "X", "... or money, at --prices.", type=float),
    _flag("--prices", "IN,OUT", "The cost of a million prompt and completion tokens."),
]


def corpus_flags(command: Callable[..., Any]) -> Callable[..., Any]:
    """The flags that say how mentions and a KB are read."""
    return stacked(_CORPUS_FLAGS, command)


def linker_flags(command: Callable[..., Any]) -> Callable[..., Any]:
    return stacked([*_CORPUS_FLAGS, *_LINKER_FLAGS], command)


def table_flags(command: Callable[..., Any]) -> Callable[..., Any]:
    """The flags that say how a table is read. The command gets them as one `reading`."""
    flags = [
        click.option("--sheet", metavar="NAME", help="The sheet of an Excel file."),
        click.option("--text-column", metavar="NAME", help="A table's column of texts to search."),
        click.option("--term-column", metavar="NAME", help="... or of terms; 1 without a header."),
        click.option("--id-column", metavar="NAME", help="A table's column of documents' ids."),
        click.option("--texts", metavar="FOLDER", help="The texts of a table of mentions."),
    ]

    @wraps(command)
    def with_reading(**values: Any) -> Any:
        names = ("sheet", "text_column", "term_column", "id_column", "texts")
        return command(reading=given({name: values.pop(name) for name in names}), **values)

    return stacked(flags, with_reading)


def benchmark_flags(command: Callable[..., Any]) -> Callable[..., Any]:
    flags = [
        click.option("--benchmark", metavar="NAME", help="A public corpus, in place of files."),
        click.option("--data", metavar="DIR", help="The folder that has the benchmark's files."),
        click.option("--split", metavar="NAME", help="train, dev or test; for `learn`, a list."),
    ]
    return stacked(flags, command)


def stacked(flags: Sequence[Decorator], command: Callable[..., Any]) -> Callable[..., Any]:
    return reduce(lambda inner, add: add(inner), reversed(flags), command)


def given(flags: dict[str, Any]) -> dict[str, Any]:
    """The flags that the user set, as keyword arguments of `Options`."""
    return {name: value for name, value in flags.items() if value is not None}
