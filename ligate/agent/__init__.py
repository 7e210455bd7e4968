"""The graph that walks documents, its policies, fusion and confidence, and `Linker`."""
