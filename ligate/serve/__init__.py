"""Thin layers over `Linker`: the HTTP API, the review page, MCP and spaCy."""
