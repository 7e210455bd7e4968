"""The ranker's table: a row for each candidate of each case, and a column for each evidence.

A case is the mentions of one document that have the same wording in the same surroundings.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ligate.kb.arrays import Floats, Hashes, Ints, owners_of
from ligate.kb.names import NameIndex
from ligate.kb.profile import Profile
from ligate.text import cased_key, fold
from ligate.tools.contract import Query, Ranking
from ligate.tools.likeness import MEASURES, Pairs, likeness
from ligate.tools.species import HUMAN, SpeciesCues, Surroundings, taxon_of
from ligate.tools.terms import Term, Terms, wording
from ligate.words import word_hashes

#: The name, in a query's rankings, of the retrievers' candidates together.
POOL = "pool"

Columns = dict[str, Floats]

_CHUNK = 128  # cases that are compared at once
_OF_NAMESAKES = {
    "lexical",
    "overlap",
    "exact",
    "own_name",
    "symbol",
    "context",
    "examples",
    "named_elsewhere",
}
_CUES = "prefix own nearest sentence title named share stated human unstated cues absent".split()
_ABSENT = Ranking()


@dataclass
class Table:
    """`queries` has the first query of each case, and `case_of` each given query's case."""

    queries: list[Query]
    case_of: list[int]
    document: Ints  # of each case
    term: Ints  # of each case: a number for each distinct key in each document
    case: Ints  # of each row, and so on
    concept: Ints
    namesake: Hashes
    species: Ints
    columns: Columns

    def total(self, values: Floats) -> Floats:
        """For each row, the sum over its case."""
        return np.bincount(self.case, values, len(self.queries))[self.case]  # type: ignore[return-value]

    def best(self, values: Floats) -> Floats:
        most = np.full(len(self.queries), -np.inf)
        np.maximum.at(most, self.case, values)
        return most[self.case]

    def gap(self, values: Floats, among: Floats) -> Floats:
        """For the rows that `among` marks, how far each is behind the best of them in its case."""
        return (values - self.best(values * among)) * among

    def elsewhere(self, kinds: Ints | Hashes, chances: Floats) -> Floats:
        """For each row, how many of the document's other terms are expected to be of its kind."""
        term = self.term[self.case]
        shares = chances / np.bincount(self.term)[term]
        _, kind = np.unique(kinds, return_inverse=True)
        sums = []
        for owner in (self.document[self.case], term):
            _, cell = np.unique(owner * len(kind) + kind, return_inverse=True)
            sums.append(np.bincount(cell, shares)[cell])
        return (sums[0] - sums[1]).round(6).clip(0)


class Evidence:
    """Gathers what is known of each pooled candidate, apart from the other mentions' answers."""

    def __init__(self, names: NameIndex, profile: Profile | None, terms: Terms) -> None:
        self._names, self._profile, self._terms = names, profile, terms
        self._taxa = [*map(taxon_of, names.species)]
        self._frequency: dict[str, Counter[int]] = {}
        if profile:
            numbers = names.numbers(profile.frequency)
            concepts = np.array([*numbers.values()], int)
            for kind, values in self._kinds(concepts).items():
                counts = self._frequency[kind] = Counter()
                for value, concept_id in zip(values.tolist(), numbers, strict=True):
                    counts[value] += profile.frequency[concept_id]

    def _kinds(self, concepts: Ints) -> dict[str, NDArray[Any]]:
        """A namesake has the same own name, as a gene has in another species."""
        facts, keys = self._names.facts[concepts], self._names.words.keys
        return {
            "concept": concepts,
            "namesake": keys[facts["row"].clip(max=len(keys) - 1)],
            "species": facts["species"],
            "type": facts["type"],
        }

    def table(self, queries: Sequence[Query]) -> Table:
        documents = {id(query.document): query.document.text for query in queries}
        cues = {n: SpeciesCues(text) for n, text in documents.items()} if any(self._taxa) else {}
        cases: dict[tuple[int, tuple[str, str], str | None, Surroundings], int] = {}
        firsts, case_of = list[Query](), []
        for query in queries:
            at = id(query.document)
            around = cues[at].around(query.mention) if cues else Surroundings()
            case_of.append(cases.setdefault((at, wording(query), query.group, around), len(cases)))
            if len(firsts) < len(cases):
                firsts.append(query)
        terms = [self._terms.get(*words) for _, words, _, _ in cases]
        places = {at: n for n, at in enumerate(documents)}
        document = np.array([places[at] for at, *_ in cases], int)
        keys: dict[tuple[int, int], int] = {}
        pairs = zip(document.tolist(), terms, strict=True)
        term = np.array([keys.setdefault((n, t.spelling[0]), len(keys)) for n, t in pairs], int)

        pools = [[c.id for c in query.rankings[POOL].candidates] for query in firsts]
        ids = [concept_id for pool in pools for concept_id in pool]
        case, concepts = owners_of(np.array([*map(len, pools)], int)), _numbers(self._names, ids)
        kinds = self._kinds(concepts)
        table = Table(
            firsts, case_of, document, term, case, concepts, kinds["namesake"], kinds["species"], {}
        )
        texts = [*map(_word_set, documents.values())]
        columns = _compare(self._names, concepts, table, terms, texts)
        if self._profile:
            index = self._profile.names
            learned = _compare(index, _numbers(index, ids), table, terms, texts)
            columns |= {f"example_{name}": values for name, values in learned.items()}
        for kind, counts in self._frequency.items():
            seen = np.array([counts.get(value, 0) for value in kinds[kind].tolist()])
            columns[f"{kind}_frequency"] = np.log1p(seen)
        facts = self._names.facts[concepts]
        columns |= {name: np.log1p(facts[name]) for name in ("names", "alt_ids", "children")}
        columns |= _retrieval(table, pools) | _mention(table, terms)
        if cues:
            placed = [(cues[at], surroundings) for at, _, _, surroundings in cases]
            columns |= self._species(table, placed, terms, columns["variant"])
            # A bare term has no text to go by, and the case of a symbol tells its species.
            is_bare = np.array([q.mention.text == q.document.text for q in firsts])[case]
            columns["species_unstated"] *= ~is_bare
            columns["species_own"] += is_bare * columns["own_name"] * columns["same_case"]
            columns |= self._genes(table, columns)
        table.columns = columns
        return table

    def _genes(self, table: Table, columns: Columns) -> Columns:
        """What holds only for concepts with a species, each as a gain or a loss from 0."""
        is_gene = np.array([*map(bool, self._taxa)])[table.species]
        found = {"gene": is_gene, "gene_same_case": columns["same_case"] * is_gene}
        # Few other databases list a pseudogene or an unnamed locus.
        found["obscurity"] = (self._usual_ids[table.species] - columns["alt_ids"]).clip(0) * is_gene
        _, cell = np.unique(table.namesake + table.case.astype(np.uint64), return_inverse=True)
        for name in columns.keys() & _OF_NAMESAKES:
            most = np.zeros(len(cell), np.float32)
            np.maximum.at(most, cell, columns[name])
            found[f"namesake_{name}"] = (most[cell] - columns[name]) * is_gene
        which, rows = self._names.words.with_keys(table.namesake)
        namesakes = np.bincount(which, self._names.scopes[rows] == 0, len(cell))
        return found | {"namesakes": namesakes.clip(max=3)}

    @cached_property
    def _usual_ids(self) -> Floats:
        """For each species, how many alternative ids its well-known genes have."""
        sample = self._names.facts[:: 1 + len(self._names.facts) // 100_000]
        usual = np.zeros(len(self._taxa), np.float32)
        for species in np.unique(sample["species"]):
            usual[species] = np.quantile(sample["alt_ids"][sample["species"] == species], 0.9)
        return np.log1p(usual)

    def _species(
        self,
        table: Table,
        around: Sequence[tuple[SpeciesCues, Surroundings]],
        terms: Sequence[Term],
        is_variant: Floats,
    ) -> Columns:
        cells, cell = np.unique(table.case * len(self._taxa) + table.species, return_inverse=True)
        rows = []
        for case, species in zip(*map(list, np.divmod(cells, len(self._taxa))), strict=True):
            (cues, near), taxon = around[case], self._taxa[species] or "none"
            meant = near.nearest or cues.main
            named, total = cues.counts[taxon], cues.counts.total()
            rows.append(
                (
                    taxon == terms[case].prefix,
                    taxon == near.own,
                    taxon == near.nearest,
                    taxon in near.sentence,
                    taxon in cues.title,
                    named > 0,
                    named / (total + 0.5),
                    cues.stated[taxon] / (cues.stated.total() + 0.5),
                    taxon == HUMAN,
                    taxon == HUMAN and not cues.counts.keys() & self._taxa,
                    min(total, 20),
                    taxon != "none" and meant not in ("", *self._taxa),
                )
            )
        values = np.array(rows, np.float32).reshape(-1, len(_CUES))[cell].T
        values[0] *= is_variant  # the m of mTOR is no prefix
        return {f"species_{name}": column for name, column in zip(_CUES, values, strict=True)}


def _numbers(index: NameIndex, ids: Sequence[str]) -> Ints:
    numbers = index.numbers(set(ids))
    return np.array([numbers.get(concept_id, -1) for concept_id in ids], int)


def _word_set(text: str) -> Hashes:
    words = {each for word in set(fold(text).split()) for each in word_hashes(word)}
    return np.array(sorted(words), np.uint64)


def _compare(
    index: NameIndex, concepts: Ints, table: Table, terms: Sequence[Term], texts: Sequence[Hashes]
) -> Columns:
    parts = []
    for first in range(0, len(terms), _CHUNK):
        cases = slice(first, first + _CHUNK)
        rows = slice(*table.case.searchsorted([first, first + _CHUNK]))
        used, document = np.unique(table.document[cases], return_inverse=True)
        words = [texts[n] for n in used]
        pairs = Pairs(table.case[rows] - first, concepts[rows], terms[cases], document, words)
        parts.append(likeness(index, pairs))
    return dict(zip(MEASURES, np.hstack(parts), strict=True))


def _retrieval(table: Table, pools: Sequence[Sequence[str]]) -> Columns:
    columns: Columns = {}
    for name in ("lexical", "dense", "examples"):
        if name in table.queries[0].rankings:
            scores: list[float] = []
            for query, pool in zip(table.queries, pools, strict=True):
                listed, unlisted = _scores(query.rankings[name], name != "examples")
                scores += [listed.get(concept_id, unlisted) for concept_id in pool]
            columns[name] = values = np.array(scores, np.float32)
            columns[f"{name}_gap"] = values - table.best(values)
    return columns


def _scores(ranking: Ranking, is_cut: bool) -> tuple[Mapping[str, float], float]:
    """A concept that did not make a long list is taken to be a little worse than its last."""
    found = ranking.candidates
    return {c.id: c.score for c in found}, 0.9 * found[-1].score if is_cut and found[10:] else 0.0


def _mention(table: Table, terms: Sequence[Term]) -> Columns:
    rows = [
        (
            len(cased := cased_key(query.term)),
            len(term.words),
            cased[1:] != cased[1:].lower(),
            query.term != query.mention.text,
            query.rankings.get("examples", _ABSENT).notes.get("documents", 0),
        )
        for query, term in zip(table.queries, terms, strict=True)
    ]
    names = "length", "words", "capitals", "expanded", "seen"
    return dict(zip(names, np.array(rows, np.float32)[table.case].T, strict=True))
