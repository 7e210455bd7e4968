"""Make Ligate a node of your own LangGraph graph, which pauses for a person and is checkpointed."""

from typing import TypedDict

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph
from langgraph.types import Command, interrupt

from ligate import Linker


class State(TypedDict, total=False):
    documents: list  # Ligate reads this: texts, or documents as in its JSONL
    linked: list  # and writes this
    approved: list


def approve(state: State) -> State:
    mentions = [mention for document in state["linked"] for mention in document["mentions"]]
    found = [mention["name"] for mention in mentions if not mention["negated"]]
    return {"approved": found if interrupt(found) else []}


builder = StateGraph(State)
builder.add_node("ligate", Linker.load("hpo", encoder="none").as_graph())
builder.add_node(approve)
builder.add_edge(START, "ligate").add_edge("ligate", "approve")
graph, thread = builder.compile(InMemorySaver()), {"configurable": {"thread_id": "1"}}

paused = graph.invoke({"documents": ["She has seizures, but no fever."]}, thread)
print("To approve:", paused["__interrupt__"][0].value)
print("Approved:", graph.invoke(Command(resume=True), thread)["approved"])
