"""LLM back ends. Implement `Backend` and pass it as `llm=` to use one of your own."""

from ligate.llm.protocol import Backend, BackendUnusable, CallFailed, Reply, Request, ToolCall

__all__ = ["Backend", "BackendUnusable", "CallFailed", "Reply", "Request", "ToolCall"]
