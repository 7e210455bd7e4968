"""`Linker`: the Python API."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from ligate.agent.graph import Agent
from ligate.agent.intake import Intake
from ligate.agent.options import Options
from ligate.agent.toolbox import Toolbox
from ligate.agent.walk import Task
from ligate.errors import InputError
from ligate.kb import encoder as encoders
from ligate.kb.build import HPO
from ligate.kb.builtin import open_hpo
from ligate.kb.profile import Example
from ligate.kb.store import KnowledgeBase
from ligate.records import Document, Link, LinkedDocument, Mention
from ligate.textfile import StrPath
from ligate.tools.abbreviations import expand, find_abbreviations
from ligate.tools.contract import Query

# A cohort ends at this many documents, or earlier where long ones would fill the memory.
_COHORT_DOCUMENTS = 128
_COHORT_CHARACTERS = 1_000_000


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
        chosen = Options(**options)
        return cls(open_kb(kb, chosen), chosen)

    def link(self, document: Document | str) -> list[Link]:
        """Link a document's mentions, or those found in it where it comes without any."""
        [linked] = self.stream([document])
        return list(linked.links)

    def stream(self, documents: Iterable[Document | str]) -> Iterator[LinkedDocument]:
        """Link many documents lazily and in order, a cohort at a time."""
        if isinstance(documents, str):
            raise InputError("stream takes many documents, not one string", "Use link for one.")
        intake = Intake(self.kb, self._options)
        cleaned = (intake.clean(Document(d) if isinstance(d, str) else d) for d in documents)
        for cohort in _cohorts(cleaned):
            chosen = [intake.select(document) for document in cohort]
            walked = self._walk([*map(_task, cohort, chosen)])
            yield from map(_linked, cohort, chosen, walked)
        intake.warn()

    def lookup(self, term: str, type: str | None = None) -> Link:
        """Link a bare term, within the semantic group that `type` names."""
        if not term.strip():
            raise InputError("the term is empty", "Give a word or a phrase to look up.")
        intake = Intake(self.kb, self._options)
        document = intake.clean(Document(term, [Mention(0, len(term), type=type)]))
        chosen = [(mention, intake.group(type)) for mention in document.mentions or ()]
        [links] = self._walk([_task(document, chosen)])
        intake.warn()
        return _linked(document, chosen, links).links[0]

    def examples(self, text: str, start: int, end: int, k: int = 3) -> list[Example]:
        """Fetch the profile's `k` examples that are nearest to a span of a text."""
        if self._tools.examples is None:
            raise InputError("there are no examples without a profile", "Load one with profile=.")
        mention = Mention(start, end, text[start:end])
        term = expand(mention.text, find_abbreviations(text))
        return self._tools.examples.nearest([Query(mention, Document(text, [mention]), term)], k)[0]

    def _walk(self, cohort: list[Task]) -> list[list[Link]]:
        walked = self._agent.run(cohort)
        said = (link.evidence["tools"].values() for links in walked for link in links)
        self.failures += sum(any("error" in each for each in tools) for tools in said)
        return walked


def _cohorts(documents: Iterable[Document]) -> Iterator[list[Document]]:
    cohort: list[Document] = []
    characters = 0
    try:
        for document in documents:
            cohort.append(document)
            characters += len(document.text)
            if len(cohort) == _COHORT_DOCUMENTS or characters >= _COHORT_CHARACTERS:
                yield cohort
                cohort, characters = [], 0
    except InputError:
        if cohort:  # the documents before a bad one are still linked
            yield cohort
        raise
    if cohort:
        yield cohort


def _task(document: Document, chosen: list[tuple[Mention, str | None]]) -> Task:
    """Only spans and groups go into the graph, so no tool can see a gold id."""
    spans = [[mention.start, mention.end, group] for mention, group in chosen]
    given = document.mentions is not None
    return {"id": document.id, "text": document.text, "mentions": spans if given else None}


def _linked(
    document: Document, chosen: list[tuple[Mention, str | None]], links: list[Link]
) -> LinkedDocument:
    if document.mentions is None:
        return LinkedDocument(replace(document, mentions=[k.mention for k in links]), tuple(links))
    pairs = zip(links, chosen, strict=True)
    return LinkedDocument(document, tuple(replace(k, mention=mention) for k, (mention, _) in pairs))
