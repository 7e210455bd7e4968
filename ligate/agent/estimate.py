"""A dry run: what linking some documents would ask of the LLM."""

from collections.abc import Iterable
from typing import NamedTuple

from ligate.agent.cohorts import walk_all
from ligate.agent.graph import Agent
from ligate.agent.intake import Intake
from ligate.agent.options import Options
from ligate.agent.planner import CALLS_PER_REPLY
from ligate.agent.planner import REPLY_TOKENS as PLANNER_TOKENS
from ligate.agent.toolbox import Toolbox
from ligate.errors import InputError
from ligate.kb.store import KnowledgeBase
from ligate.llm.budget import Usage
from ligate.records import Document
from ligate.tools.judge import REPLY_TOKENS


class Estimate(NamedTuple):
    """`likely` is one call for each doubtful mention whose answer is not cached.

    `most` has every distinct mention doubtful, every search and step taken, and every prompt as
    long as the window allows, as far as a budget in calls lets it.
    """

    likely: Usage
    most: Usage


def estimate(kb: KnowledgeBase, options: Options, documents: Iterable[Document | str]) -> Estimate:
    tools = Toolbox(kb, options, dry_run=True)
    if tools.llm is None:
        raise InputError("a dry run estimates the use of an LLM", "Name one with --llm.")
    walks = walk_all(Agent(tools), documents, Intake(kb, options))
    calls_each = 1 + options.searches
    if tools.planner:  # any of its calls that follows a search may go to the judge
        calls_each = options.steps + calls_each * (1 + options.steps * CALLS_PER_REPLY // 2)
    calls = calls_each * sum(walk.distinct_mentions() for _, walk in walks)
    calls = calls if options.max_calls is None else min(calls, options.max_calls)
    reply = max(REPLY_TOKENS[options.task], PLANNER_TOKENS if tools.planner else 0)
    prompt = tools.llm.window - min(reply, REPLY_TOKENS[options.task])
    most = tools.llm.meter.budget.usage(
        calls, calls * prompt, calls * (reply + tools.llm.thinking_tokens)
    )
    return Estimate(tools.llm.meter.usage, most)
