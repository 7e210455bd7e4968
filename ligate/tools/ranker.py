"""The ranker: orders a mention's pool by how good the evidence is, which RRF forgets.

A weighted sum of the evidence gives each candidate its log-odds against "no concept". A profile's
boosted trees learn a correction to that sum, so a small profile changes little.
"""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise, repeat
from operator import itemgetter
from typing import Any

import numpy as np

from ligate.kb.arrays import Floats
from ligate.records import Candidate, zipped
from ligate.text import SYMBOL_LENGTH
from ligate.tools.contract import Query, Ranking
from ligate.tools.evidence import POOL, Columns, Evidence, Table
from ligate.tools.weights import WEIGHTS

#: The tools that the ranker reads. It stands for them in the fusion, so none votes twice.
INPUTS = ("lexical", "dense", "examples", "memory")

_SPECIES_GAPS = [f"species_{cue}" for cue in "own nearest share stated human unstated".split()]
_SIGNS = re.compile(r"[+<>≤≥]|-(?!\w)")
_RECALL = 1.5  # log-odds for a concept that a costly tool has chosen earlier in the document


@dataclass(frozen=True)
class Model:
    """`trees` is a LightGBM booster."""

    weights: Mapping[str, float]
    trees: Any = None


DEFAULT = Model(WEIGHTS)


def weighted(table: Table, weights: Mapping[str, float]) -> Floats:
    logits = np.full(len(table.case), weights["bias"])
    for name, weight in weights.items():
        if name in table.columns:
            logits += weight * table.columns[name]
    return logits


def softmax(table: Table, logits: Floats) -> Floats:
    """Each row's chance. What a case's rows leave over is that of "no concept"."""
    odds = np.exp(logits.clip(max=50))
    return odds / (1 + table.total(odds))  # type: ignore[no-any-return]


def matrix(columns: Columns, names: Sequence[str]) -> Floats:
    return np.array([columns[name] for name in names], np.float32).T


class Ranker:
    """Scores each pooled candidate with an estimate of the chance that it is the one meant."""

    name = "ranker"

    def __init__(self, evidence: Evidence, model: Model, *, memory: bool) -> None:
        self._evidence, self.model, self._memory = evidence, model, memory

    def table(self, queries: Sequence[Query]) -> Table:
        """All the evidence. A first guess at each mention tells the others what is about."""
        table, weights = self._evidence.table(queries), self.model.weights
        columns = table.columns
        if "dense" in columns:
            columns["dense_gain"] = (columns["dense"] - columns.get("lexical", 0)).clip(0)
        columns["rivals"] = np.log1p(table.total(columns["exact"]))
        # As gaps, these order the genes and leave the best of them level with any other concept.
        for name in _SPECIES_GAPS if "gene" in columns else ():
            columns[f"{name}_gap"] = table.gap(columns[name], columns["gene"])
        if self._memory:
            guess = softmax(table, weighted(table, weights))
            columns["support"] = table.elsewhere(table.concept, guess).clip(max=2)
            if "gene" in columns:
                columns["namesake_support"] = table.elsewhere(table.namesake, guess).clip(max=2)
                by_name = {n: w for n, w in weights.items() if not n.startswith("species_")}
                guess = softmax(table, weighted(table, by_name))
                others = table.elsewhere(np.zeros_like(table.species), guess)
                columns["species_implied"] = table.elsewhere(table.species, guess) / (others + 0.5)
                columns["species_implied_gap"] = table.gap(
                    columns["species_implied"], columns["gene"]
                )
        columns["sum"] = logits = weighted(table, weights)
        columns["sum_gap"] = logits - table.best(logits)
        return table

    def rank(self, queries: Sequence[Query]) -> list[Ranking]:
        if not queries:
            return []
        table = self.table(queries)
        logits = table.columns["sum"]
        if (trees := self.model.trees) and len(logits):
            features = matrix(table.columns, trees.feature_name())
            logits = logits + trees.predict(features, raw_score=True, num_threads=1)
        chances = softmax(table, logits)
        # Rounded, so that candidates with the same evidence tie, and go in the order of their ids.
        order = np.lexsort((table.concept, -logits.round(5), table.case)).tolist()
        pooled = [c for query in table.queries for c in query.rankings[POOL].candidates]
        best = [*map(pooled.__getitem__, order)]
        ids, names = map(itemgetter(0), best), map(itemgetter(1), best)
        ranked = zipped(ids, names, chances[order].tolist(), repeat(""))
        bounds = table.case.searchsorted(np.arange(len(table.queries) + 1)).tolist()
        notes = _exact_names(table, pooled)
        rankings = [Ranking(ranked[a:b], notes[n]) for n, (a, b) in enumerate(pairwise(bounds))]
        return [rankings[case] for case in table.case_of]


def _exact_names(table: Table, pooled: Sequence[Candidate]) -> list[dict[str, str]]:
    """Note the one concept, if there is but one, that has a term as its name or exact synonym."""
    columns = table.columns
    is_exact = columns["synonym"] * np.maximum(
        columns["same_case_inside"], columns["length"] > SYMBOL_LENGTH
    )
    notes: list[dict[str, str]] = [{} for _ in table.queries]
    for row in np.flatnonzero(is_exact * (table.total(is_exact) == 1)).tolist():
        match, case = pooled[row], table.case[row]
        if _SIGNS.findall(table.queries[case].term) == _SIGNS.findall(match.alias):  # as in ER+
            notes[case]["exact"] = match.id
    return notes


def reminded(ranking: Ranking, query: Query) -> Ranking:
    """Favour what a costly tool chose earlier. The cheap tools' answers have counted already."""
    factors = {
        candidate.id: math.exp(_RECALL * candidate.score)
        for candidate in query.rankings["memory"].candidates
        if query.memory.concepts[candidate.id].evidence["decided_by"] != "retrieval"
    }
    if not factors or ranking.composite:
        return ranking
    whole = 1 + sum(c.score * (factors.get(c.id, 1) - 1) for c in ranking.candidates)
    moved = [c._replace(score=c.score * factors.get(c.id, 1) / whole) for c in ranking.candidates]
    return replace(ranking, candidates=sorted(moved, key=lambda candidate: -candidate.score))
