"""The cheap tools together: from a batch of queries to the ranker's order of each one's pool."""

import logging
from collections.abc import Sequence
from functools import partial

from ligate.kb.encoder import Encoder, same_model
from ligate.kb.names import NameIndex
from ligate.kb.profile import Profile
from ligate.kb.store import KnowledgeBase
from ligate.tools.composites import Composites, as_annotated, joined
from ligate.tools.contract import Query, Ranking, Tool
from ligate.tools.dense import Dense
from ligate.tools.evidence import POOL, Evidence
from ligate.tools.examples import Examples
from ligate.tools.lexical import Lexical
from ligate.tools.ranker import INPUTS, Model, Ranker
from ligate.tools.terms import Terms

logger = logging.getLogger(__name__)


class CheapTools:
    """`profile` and `examples` are given where the examples count as names and as votes."""

    def __init__(
        self,
        kb: KnowledgeBase,
        on: Sequence[str],
        model: Model,
        *,
        depth: int,
        species: Sequence[str],
        encoder: Encoder | None,
        profile: Profile | None,
        examples: Examples | None,
    ) -> None:
        indexes = [kb.names, profile.names] if profile else [kb.names]
        self.indexes = [index.only(species) for index in indexes]
        terms = Terms(indexes)
        self.retrievers: list[Tool] = []
        self._composites, self._examples = None, examples
        if "lexical" in on:
            self.retrievers.append(lexical := Lexical(self.indexes, depth, terms))
            self._composites = Composites(lexical.rank) if "composites" in on else None
        if "dense" in on and encoder:
            self.retrievers.append(Dense(_same_encoder(self.indexes), depth, encoder))
        if examples:
            self.retrievers.append(examples)
        self.ranker = Ranker(Evidence(kb.names, profile, terms), model, memory="memory" in on)

    def pool(self, queries: Sequence[Query]) -> None:
        """Ask each retriever about all the queries at once, and put their candidates together."""
        ask(self.retrievers, queries)
        pools: dict[tuple[int, ...], Ranking] = {}
        for query in queries:
            found = [each for name, each in query.rankings.items() if name in INPUTS]
            same = tuple(map(id, found))  # a repeated term gets the very same rankings
            if same not in pools:
                pools[same] = Ranking(
                    [*{c.id: c for r in reversed(found) for c in r.candidates}.values()]
                )
            query.rankings[POOL] = pools[same]

    def rank(self, queries: Sequence[Query]) -> None:
        self.pool(queries)
        split = self._composites.split(queries) if self._composites else {}
        parts = [part for each in split.values() for part in each]
        self.pool(parts)
        ask([self.ranker], [*queries, *parts])
        for n, query in enumerate(queries if self._composites else ()):
            if n in split:
                query.rankings["ranker"] = joined(query.rankings["ranker"], split[n])
            elif self._examples and (ids := self._examples.composite(query)):
                query.rankings["ranker"] = as_annotated(query.rankings["ranker"], ids)


def ask(tools: Sequence[Tool], queries: Sequence[Query]) -> None:
    for tool in tools if queries else ():
        for query, ranking in zip(queries, tool.rank(queries), strict=True):
            query.rankings[tool.name] = ranking


def _same_encoder(indexes: list[NameIndex]) -> list[NameIndex]:
    is_usable = partial(same_model, indexes[0].encoder)
    usable = [index for index in indexes if is_usable(index.encoder)]
    if len(usable) < len(indexes):
        logger.warning(
            "The profile was learned with another encoder than this KB's, so dense retrieval "
            "leaves its names out. Run `ligate learn` again with this KB to have them."
        )
    return usable
