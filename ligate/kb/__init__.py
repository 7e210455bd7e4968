"""The stored knowledge base and profile: building them, opening them, searching their names."""
