"""The agent's tools, one to a file, and the contract that a tool of your own follows."""

from ligate.tools.conformance import check_tool
from ligate.tools.contract import Query, Ranking, Tool

__all__ = ["Query", "Ranking", "Tool", "check_tool"]
