"""One document's walk: its mentions in order, what was said of each, and its memory."""

from collections.abc import Mapping, Sequence
from typing import Any, TypedDict

from ligate.agent.fusion import confidence
from ligate.agent.toolbox import Toolbox
from ligate.records import Document, Link, Mention
from ligate.tools.abbreviations import expand, find_abbreviations
from ligate.tools.contract import Memory, Query, Ranking
from ligate.tools.ranker import INPUTS, POOL

_SHOWN = 3  # candidates of each tool in the evidence


class Task(TypedDict):
    """A document as the graph gets it: plain data, with no gold ids in it."""

    id: str
    text: str
    #: The start, end and group of each mention to link, or None to find them.
    mentions: list[list[Any]] | None


class Walk:
    """Holds a query for each mention, and turns them into links in the order of the text."""

    def __init__(self, task: Task, tools: Toolbox) -> None:
        self._tools = tools
        text, given = task["text"], task["mentions"]
        mentions = [Mention(start, end, text[start:end]) for start, end, _ in given or ()]
        groups = [group for _, _, group in given or ()]
        defined = find_abbreviations(text, mentions) if "abbreviations" in tools.on else {}
        if given is None:
            mentions = tools.detector.find(text, defined)
            groups = [None] * len(mentions)
        self._order = sorted(
            range(len(mentions)), key=lambda n: (mentions[n].start, mentions[n].end)
        )
        document = Document(text, [mentions[n] for n in self._order], task["id"])
        self._memory = Memory()
        self._links: list[Link] = []
        self.queries = [
            Query(m, document, expand(m.text, defined), groups[n], defined, self._memory)
            for n, m in zip(self._order, document.mentions or (), strict=True)
        ]

    @property
    def current(self) -> Query:
        """The first mention that is not settled."""
        return self.queries[len(self._links)]

    def links(self) -> list[Link]:
        """The links, in the order in which the mentions were given."""
        return [link for _, link in sorted(zip(self._order, self._links, strict=True))]

    def advance(self) -> bool:
        """Settle mentions while the cheap tools suffice. True if it stops at a doubtful one."""
        tools = self._tools
        while len(self._links) < len(self.queries):
            query = self.current
            for tool in filter(None, (tools.recall, tools.ranker)):
                [query.rankings[tool.name]] = tool.rank([query])
            link = self._fuse(query, "retrieval")
            if tools.costly and self._is_doubtful(link):
                return True
            self._remember(link)
        return False

    def settle(self, answers: Mapping[str, Ranking]) -> None:
        """Settle the doubtful mention with what the costly tools said."""
        self.current.rankings.update(answers)
        self._remember(self._fuse(self.current, "consultation"))

    def _is_doubtful(self, link: Link) -> bool:
        options = self._tools.options
        return options.policy == "always" or link.confidence < options.gate

    def _remember(self, link: Link) -> None:
        self._links.append(link)
        if self._tools.recall:
            self._memory.add(link)

    def _fuse(self, query: Query, step: str) -> Link:
        tools = self._tools
        said = {name: each for name, each in query.rankings.items() if name in tools.on}
        others = {name: each for name, each in said.items() if name not in (*INPUTS, "ranker")}
        voters = {"ranker": said["ranker"], **others} if "ranker" in said else said
        candidates = tools.fusion(voters, tools.options.top_k)
        evidence: dict[str, Any] = {"decided_by": step, "term": query.term}
        if query.group:
            evidence["group"] = query.group
        evidence["tools"] = {name: _summary(ranking) for name, ranking in said.items()}
        if not candidates:
            return Link(query.mention, (), None, 0.0, (), evidence)
        winner = candidates[0]
        heard = {name: each for name, each in others.items() if tools.fusion.weights.get(name, 1)}
        chance = confidence(winner.id, query.rankings["ranker"], heard)
        return Link(query.mention, (winner.id,), winner.name, chance, tuple(candidates), evidence)


def retrieve(queries: Sequence[Query], tools: Toolbox) -> None:
    """Ask each retriever about all the queries at once, and pool what they find by RRF."""
    for tool in tools.retrievers:
        for query, ranking in zip(queries, tool.rank(queries), strict=True):
            query.rankings[tool.name] = ranking
    pools: dict[tuple[str, str, str | None], Ranking] = {}
    for query in queries:
        same = query.mention.text, query.term, query.group
        if same not in pools:
            found = {name: each for name, each in query.rankings.items() if name in INPUTS}
            pools[same] = Ranking(tools.fusion(found, 2 * tools.depth))
        query.rankings[POOL] = pools[same]


def _summary(ranking: Ranking) -> dict[str, Any]:
    top = [
        {"id": c.id, "score": round(c.score, 4)} | ({"alias": c.alias} if c.alias else {})
        for c in ranking.candidates[:_SHOWN]
    ]
    return {"top": top, **ranking.notes} | ({"error": ranking.error} if ranking.error else {})
