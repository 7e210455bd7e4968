"""One document's walk: its mentions in order, what was said of each, and its memory."""

from dataclasses import replace
from typing import Any, TypedDict

from ligate.agent.options import DISAMBIGUATOR
from ligate.agent.planner import PLANNER
from ligate.agent.toolbox import Toolbox
from ligate.agent.verdict import PAID, Verdict
from ligate.records import Document, Link, Mention
from ligate.text import SYMBOL_LENGTH, cased_key
from ligate.tools.abbreviations import expand, find_abbreviations
from ligate.tools.contract import FUSED, Memory, Query, Ranking
from ligate.tools.negation import negated
from ligate.tools.ranker import reminded
from ligate.tools.species import SpeciesCues

_SHOWN = 3  # candidates of each tool in the evidence


class Task(TypedDict):
    """A document as the graph gets it: plain data, with no gold ids in it."""

    id: str
    text: str
    passages: list[int]
    #: Each mention to link, as its start, end, group, given candidates and parts; None to find.
    mentions: list[list[Any]] | None


class Walk:
    """Holds a query for each mention, and turns them into links in the order of the text."""

    def __init__(self, task: Task, tools: Toolbox) -> None:
        self._tools = tools
        text, spans = task["text"], task["mentions"]
        marked = [_mention(text, start, end, parts) for start, end, _, _, parts in spans or ()]
        defined = find_abbreviations(text, marked) if "abbreviations" in tools.on else {}
        if spans is None:
            marked = tools.detector.find(text, defined)
            spans = [[mention.start, mention.end, None, []] for mention in marked]
        self._order = sorted(range(len(spans)), key=lambda n: spans[n][:2])
        document = Document(
            text, [marked[n] for n in self._order], task["id"], passages=task["passages"]
        )
        only = tools.species[0] if len(tools.options.species) == 1 else ""
        cues = SpeciesCues(text) if any(tools.kb.names.species) and not only else None
        self._negated = negated(text, document.mentions or ())
        self._memory = Memory()
        self._links: list[Link] = []
        self._judged: dict[tuple[Any, ...], tuple[Mention, dict[str, Ranking]]] = {}
        self.queries = [
            Query(
                marked[n],
                document,
                expand(marked[n].text, defined),
                group=spans[n][2],
                abbreviations=defined,
                memory=self._memory,
                species=cues.near(marked[n]) if cues else only,
                given=spans[n][3],
            )
            for n in self._order
        ]

    @property
    def current(self) -> Query:
        """The first mention that is not settled."""
        return self.queries[len(self._links)]

    def links(self) -> list[Link]:
        """The links, in the order in which the mentions were given."""
        ordered = sorted(zip(self._order, self._links, strict=True))
        return [_above(link, self._tools.threshold) for _, link in ordered]

    def as_it_stood(self, number: int) -> Query:
        """A settled mention, by its place in the input, with the memory that it was linked with."""
        position, memory = self._order.index(number), Memory()
        for link in self._links[:position]:
            memory.add(link)
        return replace(self.queries[position], memory=memory)

    def distinct_mentions(self) -> int:
        """How many mentions an LLM could be asked about."""
        return len({self._identity(query) for query in self.queries})

    def advance(self) -> bool:
        """Settle mentions while the cheap tools suffice. True if it stops at a doubtful one."""
        tools = self._tools
        consultants = {tool.name for tool in tools.costly} | ({PLANNER} if tools.planner else set())
        while len(self._links) < len(self.queries):
            query = self.current
            said = query.rankings
            if tools.recall:
                [said["memory"]] = tools.recall.rank([query])
                said["ranker"] = reminded(said["ranker"], query)
            if self._judged and (earlier := self._judged.get(self._identity(query))):
                said.update(earlier[1])
            verdict = tools.arbiter.decide(query, tools.options.top_k)
            if consultants - said.keys() and (
                tools.options.policy == "always"
                or tools.gatekeeper.confidence(query, verdict) < tools.options.gate
            ):
                return True
            self._remember(self._link(query, verdict))
        return False

    def brief(self) -> Query:
        """The doubtful mention, with the fusion of all that has been said of it so far."""
        query = self.current
        query.rankings[FUSED] = Ranking(
            self._tools.arbiter.decide(query, self._tools.depth).candidates
        )
        return query

    def settle(self) -> None:
        """Settle the doubtful mention, now that the costly tools have answered."""
        query = self.current
        self._remember(
            self._link(query, self._tools.arbiter.decide(query, self._tools.options.top_k))
        )
        paid = {name: query.rankings[name] for name in PAID if name in query.rankings}
        if paid:  # a failure stands too, so that no mention is paid for twice
            self._judged.setdefault(self._identity(query), (query.mention, paid))

    def _identity(self, query: Query) -> tuple[Any, ...]:
        if self._tools.options.preset == DISAMBIGUATOR:  # it remembers nothing, and judges each
            return (id(query),)
        cased = cased_key(query.term)
        # The case of a gene's symbol tells its species; that of a word only starts a sentence.
        is_symbol = len(cased) <= SYMBOL_LENGTH and (query.species or not cased[1:].islower())
        return cased if is_symbol else cased.casefold(), query.group, query.species, *query.given

    def _remember(self, link: Link) -> None:
        self._links.append(link)
        if self._tools.recall or self._tools.generator:
            self._memory.add(link)

    def _link(self, query: Query, verdict: Verdict) -> Link:
        tools, ids = self._tools, verdict.ids
        name = verdict.candidates[0].name if ids else None
        if len(ids) > 1:
            name = tools.kb.name_of(ids)
        return Link(
            query.mention,
            ids,
            name,
            tools.arbiter.confidence(query, verdict),
            verdict.candidates,
            self._evidence(query, verdict.decided_by),
            calibrated=tools.arbiter.calibration is not None,
            negated=self._negated[len(self._links)],
        )

    def _evidence(self, query: Query, decider: str) -> dict[str, Any]:
        evidence: dict[str, Any] = {"decided_by": decider, "term": query.term}
        if query.group:
            evidence["group"] = query.group
        if query.species:
            evidence["species"] = query.species
        if self._judged and (earlier := self._judged.get(self._identity(query))):
            evidence["judged_at"] = earlier[0].start
        said = query.rankings
        if exact := said["ranker"].notes.get("exact"):
            evidence["exact"] = exact
        evidence["tools"] = {name: _summary(said[name]) for name in self._tools.on if name in said}
        return evidence


def _mention(text: str, start: int, end: int, parts: list[list[int]]) -> Mention:
    spans = tuple((first, last) for first, last in parts)
    written = " ".join(text[first:last] for first, last in spans) or text[start:end]
    return Mention(start, end, written, parts=spans)


def _above(link: Link, threshold: float) -> Link:
    """The output abstains below a threshold. The memory has had the answer all the same."""
    if link.confidence >= threshold or not link.ids:
        return link
    return replace(link, ids=(), name=None, evidence={**link.evidence, "below": threshold})


def _summary(ranking: Ranking) -> dict[str, Any]:
    top = [
        {"id": c.id, "score": round(c.score, 4)} | ({"alias": c.alias} if c.alias else {})
        for c in ranking.candidates[:_SHOWN]
    ]
    summary = {"top": top, **ranking.notes}
    if ranking.rejects:
        summary["rejects"] = True
    if ranking.error:
        summary["error"] = ranking.error
    return summary
