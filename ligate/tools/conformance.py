"""A conformance test for a tool of your own."""

import json
import math
from collections.abc import Sequence

from ligate.kb.store import KnowledgeBase
from ligate.records import Candidate, Document, Mention
from ligate.tools.contract import Query, Ranking, Tool

_AWKWARD = ["x", "zzqx vvkj", "TNF-α", "'; -- [b] {0} %s", " ", "very " * 100 + "long"]


def check_tool(tool: Tool, kb: KnowledgeBase, terms: Sequence[str]) -> None:
    """Raise `AssertionError` where a tool breaks the contract.

    `terms` are mention texts, at least one of which the tool should have an answer for.
    """
    _require(isinstance(tool, Tool), "it needs a `name` and a `rank` method")
    _require(len(tool.rank([])) == 0, "an empty batch must give no rankings")
    for group in (None, *sorted(kb.groups)):
        queries = [_query(term, group) for term in (*terms, *_AWKWARD)]
        rankings = tool.rank(queries)
        _require(len(rankings) == len(queries), "it must give one ranking for each query")
        for query, ranking in zip(queries, rankings, strict=True):
            _check_ranking(ranking, query, kb)
            [alone] = tool.rank([query])
            same = [c.id for c in alone.candidates[:1]] == [c.id for c in ranking.candidates[:1]]
            _require(same, f"its answer for {query.term!r} changes with the batch or the call")
        if group is None:
            _require(any(r.candidates for r in rankings[: len(terms)]), "it abstains on every term")


def _query(term: str, group: str | None) -> Query:
    mention = Mention(6, 6 + len(term), term)
    return Query(mention, Document(f"Noted {term} today.", [mention]), term, group)


def _check_ranking(ranking: Ranking, query: Query, kb: KnowledgeBase) -> None:
    _require(isinstance(ranking, Ranking), "it must return Ranking objects")
    _require(all(isinstance(c, Candidate) for c in ranking.candidates), "it must rank Candidates")
    scores = [candidate.score for candidate in ranking.candidates]
    _require(all(math.isfinite(s) and 0 <= s <= 1 for s in scores), "scores must be from 0 to 1")
    _require(scores == sorted(scores, reverse=True), "candidates must come best first")
    _require(len({c.id for c in ranking.candidates}) == len(scores), "it ranks a concept twice")
    for candidate in ranking.candidates:
        concept = kb.concept(candidate.id)
        _require(concept is not None, f"{candidate.id} is not in the KB")
        if concept and query.group:
            _require(query.group in concept.groups, f"{concept.id} is outside the query's group")
    try:
        json.dumps(ranking.notes)
    except TypeError:
        _require(False, "its notes must be plain JSON data")


def _require(condition: bool, complaint: str) -> None:
    if not condition:
        raise AssertionError(f"The tool breaks the contract: {complaint}.")
