"""The LangGraph state machine that walks a cohort of documents."""

from copy import deepcopy
from typing import Annotated, TypedDict

from langgraph.channels import UntrackedValue
from langgraph.graph import END, START, StateGraph
from langsmith import tracing_context

from ligate.agent.planner import PLANNER, Dialogue, Planner
from ligate.agent.toolbox import Toolbox
from ligate.agent.walk import Task, Walk
from ligate.garbage import rare_collections
from ligate.tools.contract import Query


class State(TypedDict, total=False):
    """Small, plain data, but for `walks`, which is working data and never checkpointed."""

    documents: list[Task]
    #: The positions of the documents that wait at a doubtful mention.
    doubtful: list[int]
    #: For each of those, the planner's exchange about that mention, if it has one.
    dialogues: list[Dialogue | None]
    walks: Annotated[list[Walk], UntrackedValue]


class Agent:
    """The graph's nodes, over one toolbox."""

    def __init__(self, tools: Toolbox) -> None:
        self.tools = tools
        graph = StateGraph(State)
        for node in (self.prepare, self.retrieve, self.advance, self.consult, self.fuse):
            graph.add_node(node.__name__, node)
        graph.add_edge(START, "prepare")
        graph.add_edge("prepare", "retrieve")
        graph.add_edge("retrieve", "advance")
        graph.add_conditional_edges("advance", _has_doubts, {True: "consult", False: END})
        if tools.planner:
            graph.add_node("plan", self.plan)
            graph.add_node("act", self.act)
            graph.add_edge("plan", "act")
            for step in ("consult", "act"):
                graph.add_conditional_edges(step, _is_planning, {True: "plan", False: "fuse"})
        else:
            graph.add_edge("consult", "fuse")
        graph.add_edge("fuse", "advance")
        self.graph = graph.compile(checkpointer=False, name="walk")  # not even a caller's

    def run(self, cohort: list[Task]) -> list[Walk]:
        """Walk a cohort to its end."""
        # Inside another runnable the limit would be 25. A found mention takes a character or more.
        rounds = max(len(task["mentions"] or task["text"]) for task in cohort)
        limit = 10 + rounds * (3 + 2 * self.tools.options.steps)
        # Tracing uploads the text, so LangSmith's own variables must not switch it on.
        with tracing_context(enabled=self.tools.options.trace), rare_collections():
            state = self.graph.invoke({"documents": cohort}, {"recursion_limit": limit})
        return list(state["walks"])

    def prepare(self, state: State) -> State:
        return {"walks": [Walk(task, self.tools) for task in state["documents"]]}

    def retrieve(self, state: State) -> State:
        self.tools.retrieve([query for walk in state["walks"] for query in walk.queries])
        return {"doubtful": [*range(len(state["walks"]))]}

    def advance(self, state: State) -> State:
        return {"doubtful": [n for n in state["doubtful"] if state["walks"][n].advance()]}

    def consult(self, state: State) -> State:
        walks = [state["walks"][n] for n in state["doubtful"]]
        for tool in self.tools.costly:
            if queries := [w.brief() for w in walks if tool.name not in w.current.rankings]:
                for query, ranking in zip(queries, tool.rank(queries), strict=True):
                    query.rankings[tool.name] = ranking
        planner = self.tools.planner
        return {
            "dialogues": [
                planner.open(walk.brief())
                if planner and PLANNER not in walk.current.rankings
                else None
                for walk in walks
            ]
        }

    def plan(self, state: State) -> State:
        dialogues = deepcopy(state["dialogues"])
        self._planner.plan(_ongoing(state, dialogues))
        return {"dialogues": dialogues}

    def act(self, state: State) -> State:
        dialogues = deepcopy(state["dialogues"])
        self._planner.act(_ongoing(state, dialogues))
        return {"dialogues": dialogues}

    def fuse(self, state: State) -> State:
        for n, dialogue in zip(state["doubtful"], state["dialogues"], strict=True):
            if dialogue:
                state["walks"][n].current.rankings[PLANNER] = self._planner.verdict(dialogue)
            state["walks"][n].settle()
        return {"dialogues": []}

    @property
    def _planner(self) -> Planner:
        assert self.tools.planner, "its nodes are only in the graph where there is one"
        return self.tools.planner


def _has_doubts(state: State) -> bool:
    return bool(state["doubtful"])


def _is_planning(state: State) -> bool:
    return any(dialogue and not dialogue["end"] for dialogue in state["dialogues"])


def _ongoing(state: State, dialogues: list[Dialogue | None]) -> list[tuple[Query, Dialogue]]:
    pairs = zip(state["doubtful"], dialogues, strict=True)
    return [(state["walks"][n].current, each) for n, each in pairs if each and not each["end"]]
