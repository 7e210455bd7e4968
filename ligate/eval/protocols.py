"""The named ways to judge an answer."""

PROTOCOLS = {
    "any": "the first id is a gold id",
    "exact": "the ids are exactly the gold ids",
}
