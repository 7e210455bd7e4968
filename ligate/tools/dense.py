"""Dense retrieval: the names whose vectors are nearest to the mention's."""

from collections.abc import Sequence

from ligate.kb.encoder import Encoder
from ligate.kb.names import NameIndex
from ligate.records import Candidate
from ligate.tools.retriever import Retriever
from ligate.tools.terms import Wording


class Dense(Retriever):
    name = "dense"
    floor = 0.3

    def __init__(self, indexes: Sequence[NameIndex], depth: int, encoder: Encoder) -> None:
        super().__init__(indexes, depth)
        self._encoder = encoder

    def search(self, wordings: Sequence[Wording], group: str | None) -> list[list[Candidate]]:
        vectors = [*self._encoder.encode([term for _, term in wordings])]
        found: list[list[Candidate]] = [[] for _ in wordings]
        for index in self.indexes:
            nearest = index.nearest(index.vectors.search, vectors, self.depth, group)
            for matches, near in zip(found, nearest, strict=True):
                matches += near
        return found
