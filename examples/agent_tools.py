"""Hand Ligate's tools to a LangGraph agent of your own.

    python examples/agent_tools.py MODEL [URL]

MODEL is served with OpenAI's API, at URL or by OpenAI, and must be able to call tools.
This example needs `pip install langchain-openai`.
"""

import sys

from langchain_openai import ChatOpenAI
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition

from ligate import Linker

tools = Linker.load("hpo", encoder="none").as_tools()
name, *url = sys.argv[1:]
server = {"base_url": url[0], "api_key": "unused"} if url else {}
model = ChatOpenAI(model=name, **server).bind_tools(tools)

graph = StateGraph(MessagesState)
graph.add_node("model", lambda state: {"messages": [model.invoke(state["messages"])]})
graph.add_node("tools", ToolNode(tools))
graph.add_edge(START, "model")
graph.add_conditional_edges("model", tools_condition)
graph.add_edge("tools", "model")

question = "Which HPO terms fit this note? A girl with seizures and a small head."
for message in graph.compile().invoke({"messages": [("user", question)]})["messages"]:
    print(f"{message.type}: {message.content}")
