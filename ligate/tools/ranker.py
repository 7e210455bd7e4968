"""The ranker: orders a mention's pool by how good the evidence is, which RRF forgets."""

import math
from collections.abc import Mapping, Sequence

from ligate.records import Candidate
from ligate.tools.contract import Query, Ranking
from ligate.tools.lexical import INEXACT

#: The name, in a query's rankings, of the retrievers' candidates pooled by RRF.
POOL = "pool"
#: The tools that the ranker reads. It stands for them in the fusion, so none votes twice.
INPUTS = ("lexical", "dense", "examples", "memory")

# Weights are in units of similarity, where an exact match of a concept's name is 1.
_RETRIEVERS = {"lexical": 0.25, "dense": 0.75}
_BONUSES = {"examples": 0.2, "memory": 0.04}
_EXACT = 0.15  # an encoder puts a name and its variants, such as "mild …", almost level
_FREQUENCY = 0.02  # for each e-fold of the annotated documents that have the concept
_NO_CONCEPT = 0.7  # the score at which a lone candidate is as likely wrong as right
_TEMPERATURE = 0.05


class Ranker:
    """Scores each pooled candidate with an estimate of the chance that it is the one meant."""

    name = "ranker"

    def __init__(self, frequency: Mapping[str, int]) -> None:
        self._prior = {i: _FREQUENCY * math.log1p(count) for i, count in frequency.items()}

    def rank(self, queries: Sequence[Query]) -> list[Ranking]:
        return [self._rank(query.rankings) for query in queries]

    def _rank(self, rankings: Mapping[str, Ranking]) -> Ranking:
        pool = rankings[POOL].candidates
        scores = {candidate.id: self._prior.get(candidate.id, 0.0) for candidate in pool}
        total = sum(weight for name, weight in _RETRIEVERS.items() if name in rankings)
        for name, weight in _RETRIEVERS.items():
            if name in rankings and (found := rankings[name].candidates):
                similarity = {candidate.id: candidate.score for candidate in found}
                unlisted = 0.9 * found[-1].score if len(found) > 10 else 0.0
                for concept_id in scores:
                    scores[concept_id] += weight / total * similarity.get(concept_id, unlisted)
        for match in (
            rankings["lexical"].candidates if rankings.keys() >= _RETRIEVERS.keys() else ()
        ):
            if match.score > INEXACT and match.id in scores:
                scores[match.id] += _EXACT
        for name, weight in _BONUSES.items():
            for candidate in rankings[name].candidates if name in rankings else ():
                if candidate.id in scores:
                    scores[candidate.id] += weight * candidate.score
        odds = [math.exp((score - _NO_CONCEPT) / _TEMPERATURE) for score in scores.values()]
        whole = 1 + sum(odds)
        ranked = sorted((-each / whole, c.id, c.name) for each, c in zip(odds, pool, strict=True))
        return Ranking([Candidate(concept_id, name, -share) for share, concept_id, name in ranked])
