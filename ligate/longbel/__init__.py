"""LongBEL: a causal language model writes a concept's name, held to a trie of the KB's names."""
