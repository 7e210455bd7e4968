"""`Linker`: the Python API."""

import asyncio
from collections.abc import AsyncIterator, Iterable, Iterator
from typing import Any

from langchain_core.tools import BaseTool

from ligate.agent import offers
from ligate.agent.cohorts import failures, walk_all
from ligate.agent.estimate import Estimate, estimate
from ligate.agent.graph import Agent
from ligate.agent.intake import Intake, bare_term
from ligate.agent.options import Options
from ligate.agent.toolbox import Toolbox
from ligate.errors import InputError
from ligate.kb import encoder as encoders
from ligate.kb.build import HPO
from ligate.kb.builtin import open_hpo
from ligate.kb.profile import Example
from ligate.kb.store import KnowledgeBase
from ligate.llm.budget import Usage
from ligate.records import Document, Link, LinkedDocument, Links, Mention
from ligate.textfile import StrPath
from ligate.tools.abbreviations import expand, find_abbreviations
from ligate.tools.contract import Query


def open_kb(kb: KnowledgeBase | StrPath, options: Options) -> KnowledgeBase:
    """Open a KB folder, or the built-in `hpo`."""
    if isinstance(kb, KnowledgeBase):
        return kb
    if kb == HPO:
        return open_hpo(options.cache, options.encoder or encoders.DEFAULT, options.device)
    return KnowledgeBase.open(kb)


class Linker:
    """Links the mentions of documents to the concepts of one KB."""

    def __init__(self, kb: KnowledgeBase, options: Options) -> None:
        self.kb, self._options = kb, options
        self._tools = Toolbox(kb, options)
        self._agent = Agent(self._tools)
        #: On how many mentions a tool has failed so far. Their evidence says why.
        self.failures = 0

    @classmethod
    def load(cls, kb: KnowledgeBase | StrPath, **options: Any) -> "Linker":
        """Open a KB folder, or `"hpo"`. The options are those of `ligate link`."""
        chosen = Options.of(options)
        return cls(open_kb(kb, chosen), chosen)

    def link(self, document: Document | str) -> Links:
        """Link a document's mentions, or those found in it where it comes without any."""
        [linked] = self.stream([document])
        return Links(linked.links)

    def stream(self, documents: Iterable[Document | str]) -> Iterator[LinkedDocument]:
        """Link many documents lazily and in order, a cohort at a time."""
        intake = Intake(self.kb, self._options)
        for linked, _ in walk_all(self._agent, documents, intake):
            self.failures += failures(linked)
            yield linked
        intake.warn()

    async def alink(self, document: Document | str) -> Links:
        """Like `link`, without blocking the event loop."""
        return await asyncio.to_thread(self.link, document)

    async def astream(self, documents: Iterable[Document | str]) -> AsyncIterator[LinkedDocument]:
        """Like `stream`, without blocking the event loop."""
        results = self.stream(documents)
        while linked := await asyncio.to_thread(next, results, None):
            yield linked

    def lookup(self, term: str, type: str | None = None) -> Link:
        """Link a bare term, within the semantic group that `type` names."""
        return self.link(bare_term(term, type))[0]

    def examples(self, text: str, start: int, end: int, k: int = 3) -> list[Example]:
        """Fetch the profile's `k` examples that are nearest to a span of a text."""
        if self._tools.examples is None:
            raise InputError("there are no examples without a profile", "Load one with profile=.")
        mention = Mention(start, end, text[start:end])
        term = expand(mention.text, find_abbreviations(text))
        return self._tools.examples.nearest([Query(mention, Document(text, [mention]), term)], k)[0]

    def saliency(self, document: Document | str, mention: int) -> list[tuple[str, float]]:
        """How much each token of the generator's prompt weighed, from 0 to 1, for one mention.

        `mention` is a position in the list that `link` gives for the document.
        """
        if self._tools.generator is None:
            raise InputError("saliency needs a generator", "Load one with generator=.")
        [(linked, walk)] = walk_all(self._agent, [document], Intake(self.kb, self._options))
        if not 0 <= mention < len(linked.links):
            raise InputError(
                f"there is no mention {mention}", f"The document has {len(linked.links)}."
            )
        return self._tools.generator.saliency(walk.as_it_stood(mention))

    def as_tools(self) -> list[BaseTool]:
        """LangChain tools to link a text, search the KB and read a concept."""
        return [offers.langchain_tool(self, kind) for kind in offers.OFFERED]

    def as_graph(self) -> Any:
        """A compiled LangGraph graph from `documents` to `linked`, to be a node of another."""
        return offers.subgraph(self)

    def estimate(self, documents: Iterable[Document | str]) -> Estimate:
        """Count what linking these documents would ask of the LLM, without asking it."""
        return estimate(self.kb, self._options, documents)

    @property
    def usage(self) -> Usage:
        """What this linker has asked of its LLM so far. A budget holds for all of it."""
        return self._tools.llm.meter.usage if self._tools.llm else Usage()
