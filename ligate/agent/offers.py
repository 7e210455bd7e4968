"""What Ligate offers to other agents: three tools, and itself as a node of their graph."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, TypedDict

from langchain_core.tools import BaseTool, StructuredTool, ToolException
from langgraph.graph import START, StateGraph

from ligate.errors import InputError
from ligate.formats.answers import answered
from ligate.formats.jsonl import document_from_record, record_of
from ligate.records import Link
from ligate.tools import actions
from ligate.tools.actions import Action, BadCall
from ligate.tools.briefing import concept_page, listing

if TYPE_CHECKING:
    from ligate.agent.linker import Linker

OFFERED: Sequence[type[Action]] = (actions.LinkText, actions.SearchConcepts, actions.ReadConcept)


def carry_out(linker: "Linker", action: Action) -> dict[str, Any]:
    match action:
        case actions.LinkText():
            return {"links": [*map(_brief, linker.link(action.text))]}
        case actions.SearchConcepts():
            return {"concepts": listing(linker.kb, linker.lookup(action.query).candidates)}
        case actions.ReadConcept():
            return concept_page(linker.kb, action.id)
    raise BadCall(f"There is no tool named {action.name!r}.")


def _brief(link: Link) -> dict[str, Any]:
    names = "start", "end", "text", "name", "confidence", "calibrated", "negated"
    return {name: getattr(link, name) for name in names} | {"ids": [*link.ids]}


def langchain_tool(linker: "Linker", kind: type[Action]) -> BaseTool:
    def run(**arguments: Any) -> dict[str, Any]:
        try:
            return carry_out(linker, kind(**arguments))
        except (BadCall, InputError) as error:
            raise ToolException(str(error)) from None

    return StructuredTool.from_function(
        run, name=kind.name, description=kind.__doc__, args_schema=kind, handle_tool_error=True
    )


class Given(TypedDict):
    documents: list[Any]


class Linked(TypedDict):
    linked: list[dict[str, Any]]


class Both(Given, Linked):
    pass


def subgraph(linker: "Linker") -> Any:
    """The walk is one step of it, so a checkpointer only ever stores plain documents."""

    def link(state: Given) -> Linked:
        records = ({"text": each} if isinstance(each, str) else each for each in state["documents"])
        documents = (document_from_record(r, f"document {n}") for n, r in enumerate(records, 1))
        return {"linked": [record_of(answered(each)) for each in linker.stream(documents)]}

    graph = StateGraph(Both, input_schema=Given, output_schema=Linked)
    return graph.add_node("link", link).add_edge(START, "link").compile(name="ligate")
