"""The LangGraph state machine that walks a cohort of documents."""

from typing import Annotated, Any, TypedDict

from langgraph.channels import UntrackedValue
from langgraph.graph import END, START, StateGraph
from langsmith import tracing_context

from ligate.agent.toolbox import Toolbox
from ligate.agent.walk import Task, Walk, retrieve
from ligate.records import Candidate, Link
from ligate.tools.contract import Ranking


class State(TypedDict, total=False):
    """Small, plain data, but for `walks`, which is derived and never checkpointed."""

    documents: list[Task]
    #: The positions of the documents that wait at a doubtful mention.
    doubtful: list[int]
    #: For each of those, what each costly tool said.
    answers: list[dict[str, Any]]
    walks: Annotated[list[Walk], UntrackedValue]


class Agent:
    """The graph's nodes, over one toolbox."""

    def __init__(self, tools: Toolbox) -> None:
        self._tools = tools
        graph = StateGraph(State)
        for node in (self.prepare, self.retrieve, self.advance, self.consult, self.fuse):
            graph.add_node(node.__name__, node)
        graph.add_edge(START, "prepare")
        graph.add_edge("prepare", "retrieve")
        graph.add_edge("retrieve", "advance")
        graph.add_conditional_edges(
            "advance", lambda state: "consult" if state["doubtful"] else END, ["consult", END]
        )
        graph.add_edge("consult", "fuse")
        graph.add_edge("fuse", "advance")
        self.graph = graph.compile(name="ligate")

    def run(self, cohort: list[Task]) -> list[list[Link]]:
        """Walk a cohort, and give each document's links."""
        # Inside another runnable the limit would be 25. A found mention takes a character or more.
        rounds = max(len(task["mentions"] or task["text"]) for task in cohort)
        # Tracing uploads the text, so LangSmith's own variables must not switch it on.
        with tracing_context(enabled=self._tools.options.trace):
            state = self.graph.invoke({"documents": cohort}, {"recursion_limit": 10 + 3 * rounds})
        return [walk.links() for walk in state["walks"]]

    def prepare(self, state: State) -> State:
        return {"walks": [Walk(task, self._tools) for task in state["documents"]]}

    def retrieve(self, state: State) -> State:
        if queries := [query for walk in state["walks"] for query in walk.queries]:
            retrieve(queries, self._tools)
        return {"doubtful": [*range(len(state["walks"]))]}

    def advance(self, state: State) -> State:
        return {"doubtful": [n for n in state["doubtful"] if state["walks"][n].advance()]}

    def consult(self, state: State) -> State:
        queries = [state["walks"][n].current for n in state["doubtful"]]
        answers: list[dict[str, Any]] = [{} for _ in queries]
        for tool in self._tools.costly:
            for query, said, ranking in zip(queries, answers, tool.rank(queries), strict=True):
                query.rankings[tool.name] = ranking  # the next tool may read it
                said[tool.name] = _plain(ranking)
        return {"answers": answers}

    def fuse(self, state: State) -> State:
        for n, said in zip(state["doubtful"], state["answers"], strict=True):
            state["walks"][n].settle({name: _ranking(*each) for name, each in said.items()})
        return {"answers": []}


def _plain(ranking: Ranking) -> list[Any]:
    return [[[*candidate] for candidate in ranking.candidates], dict(ranking.notes), ranking.error]


def _ranking(candidates: list[list[Any]], notes: dict[str, Any], error: str) -> Ranking:
    return Ranking([Candidate(*candidate) for candidate in candidates], notes, error)
