"""Running one corpus under several settings: an ablation of each tool, or a sweep."""

import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from itertools import product
from typing import Any

from ligate.agent.linker import Linker
from ligate.agent.options import Options
from ligate.agent.selection import USUAL, switched_on
from ligate.agent.toolbox import name_encoder
from ligate.errors import InputError
from ligate.eval.comparison import compare
from ligate.eval.runs import rows_of_links
from ligate.eval.scoring import Scorer
from ligate.kb.store import KnowledgeBase
from ligate.llm.budget import Usage
from ligate.progress import progress
from ligate.records import Document

_SWEPT = ("candidates", "examples")


def ablations(kb: KnowledgeBase, options: Options) -> Iterator[tuple[str, Options]]:
    """The options as given, and then without each tool in turn."""
    if options.preset or (options.weights and options.weights != "equal"):
        raise InputError("an ablation changes the tools", "Leave out --preset and --weights.")
    usual = [tool for tool in switched_on(options, name_encoder(kb, options), []) if tool in USUAL]
    tools = [*usual, *(t for t in options.tools if t not in (*USUAL, "judge", "generator"))]
    options = replace(options, tools=tools)
    yield "all tools", options
    for tool in tools:
        rest = [each for each in tools if each is not tool]
        if any(each in ("lexical", "dense", "examples") for each in rest):
            yield f"without {getattr(tool, 'name', tool)}", replace(options, tools=rest)
    if options.generator:
        yield "without generator", replace(options, generator=(), views=())
    if options.llm:
        policy = "gated" if options.policy == "planner" else options.policy
        yield "without the LLM", replace(options, llm=None, llm_url=None, policy=policy)


def sweep(options: Options, values: Mapping[str, Sequence[int]]) -> Iterator[tuple[str, Options]]:
    """Every combination of the numbers of candidates and examples that the judge is shown."""
    if unknown := set(values) - set(_SWEPT):
        raise InputError(
            f"--sweep cannot vary {min(unknown)}", f"It varies {' and '.join(_SWEPT)}."
        )
    if not options.llm or ("examples" in values and not options.profile):
        cause = "a sweep varies what the judge is shown"
        raise InputError(cause, "Give --llm, and for examples a --profile.")
    for numbers in product(*values.values()):
        chosen: dict[str, Any] = dict(zip(values, numbers, strict=True))
        yield ", ".join(f"{n} {name}" for name, n in chosen.items()), replace(options, **chosen)


def experiment(
    documents: Sequence[Document], kb: KnowledgeBase, settings: Mapping[str, Options], protocol: str
) -> dict[str, Any]:
    """Compare the settings with the first, and add what each took. They share one budget."""
    runs, costs, spent = {}, {}, list[Usage]()
    with progress("Running settings", len(settings)) as advance:
        for name, options in settings.items():
            linker, began = Linker(kb, _with_budget_left(options, spent)), time.perf_counter()
            runs[name] = rows_of_links(linker.stream(documents))
            seconds = time.perf_counter() - began
            costs[name] = {
                "seconds": seconds,
                "usage": asdict(linker.usage),
                "failures": linker.failures,
            }
            spent.append(linker.usage)
            advance(1)
    result = compare(runs, Scorer(kb, protocol, next(iter(runs.values()))))
    if not result["mentions"]:
        raise InputError("no mention has a gold id", "Give annotated documents.")
    return result | {"runs": [entry | costs[entry["name"]] for entry in result["runs"]]}


def _with_budget_left(options: Options, spent: Sequence[Usage]) -> Options:
    used = {
        "max_calls": sum(each.calls for each in spent),
        "max_tokens": sum(each.prompt_tokens + each.completion_tokens for each in spent),
        "max_cost": sum(each.cost or 0 for each in spent),
    }
    limits = {name: getattr(options, name) for name in used}
    left: dict[str, Any] = {
        name: max(0, limit - used[name]) for name, limit in limits.items() if limit is not None
    }
    return replace(options, **left)
