"""A tool of your own: the shorthand of one ward, which no vocabulary knows.

ligate lookup "floppy baby" --kb hpo --encoder none --tools examples/ward_shorthand.py:Shorthand
"""

from collections.abc import Sequence

from ligate import Candidate, KnowledgeBase
from ligate.tools import Query, Ranking

SHORTHAND = {"floppy baby": "HP:0001252", "fits": "HP:0001250", "ftt": "HP:0001508"}


class Shorthand:
    name = "shorthand"

    def __init__(self, kb: KnowledgeBase) -> None:
        self.concepts = {term: kb.concept(concept_id) for term, concept_id in SHORTHAND.items()}

    def rank(self, queries: Sequence[Query]) -> list[Ranking]:
        return [self.look_up(query) for query in queries]

    def look_up(self, query: Query) -> Ranking:
        concept = self.concepts.get(query.term.lower())
        if concept is None or (query.group and query.group not in concept.groups):
            return Ranking()  # a tool with nothing good to say abstains
        return Ranking([Candidate(concept.id, concept.name, 1.0)])
