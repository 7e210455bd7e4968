"""Cutting a stream of documents into cohorts, and getting their links back from the graph."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from ligate.agent.graph import Agent
from ligate.agent.intake import Intake
from ligate.agent.options import Options
from ligate.agent.walk import Task, Walk
from ligate.errors import InputError
from ligate.records import Document, LinkedDocument, Mention
from ligate.settings import each_of
from ligate.tools.ner import Tagger

Chosen = list[tuple[Mention, str | None]]

# A cohort ends at this many documents, or earlier where long ones would fill the memory.
_DOCUMENTS, _CHARACTERS = 128, 2_000_000
# A round has one mention of each document, and many documents are done after a few rounds.
_DOCUMENTS_PER_REQUEST = 32


def walk_all(
    agent: Agent, documents: Iterable[Document | str], intake: Intake
) -> Iterator[tuple[LinkedDocument, Walk]]:
    """Link documents lazily. If the LLM becomes unusable, its cohort is still handed over."""
    tools = agent.tools
    size = cohort_size(tools.options)
    if tools.llm:
        tools.llm.start()
    if tools.generator:  # their KV caches must all fit
        size = tools.generator.documents_at_once
    remedy = "`link` takes one text, and `stream` many, such as read_documents yields."
    checked = each_of(documents, (Document, str), remedy)
    given = (Document(each) if isinstance(each, str) else each for each in checked)
    cleaned = (intake.clean(_tagged(document, tools.tagger)) for document in given)
    for cohort in cohorts(cleaned, size):
        chosen = [intake.select(document) for document in cohort]
        walks = agent.run(
            [_task(*pair, "given" in tools.on) for pair in zip(cohort, chosen, strict=True)]
        )
        fatal = tools.llm and tools.llm.take_fatal()
        yield from zip(map(_linked, cohort, chosen, walks), walks, strict=True)
        if fatal:
            raise fatal


def failures(linked: LinkedDocument) -> int:
    """On how many of a document's mentions a tool failed."""
    said = (link.evidence["tools"].values() for link in linked.links)
    return sum(any("error" in tool for tool in tools) for tools in said)


def cohort_size(options: Options) -> int:
    size = _DOCUMENTS * (2 if options.generator else 1)
    return max(size, _DOCUMENTS_PER_REQUEST * options.concurrency) if options.llm else size


def _tagged(document: Document, tagger: Tagger | None) -> Document:
    if tagger is None or document.mentions is not None:
        return document
    return replace(document, mentions=tagger.find(document.text))


def cohorts(documents: Iterable[Document], size: int) -> Iterator[list[Document]]:
    cohort: list[Document] = []
    characters = 0
    try:
        for document in documents:
            cohort.append(document)
            characters += len(document.text)
            if len(cohort) == size or characters >= _CHARACTERS:
                yield cohort
                cohort, characters = [], 0
    except InputError:
        if cohort:  # the documents before a bad one are still linked
            yield cohort
        raise
    if cohort:
        yield cohort


def _task(document: Document, chosen: Chosen, with_candidates: bool) -> Task:
    """Only spans, groups and candidates go into the graph, so no tool can see a gold id."""
    spans = [
        [
            m.start,
            m.end,
            group,
            _candidates(m, document) if with_candidates else [],
            [*map(list, m.parts)],
        ]
        for m, group in chosen
    ]
    given = document.mentions is not None
    return {
        "id": document.id,
        "text": document.text,
        "passages": [*document.passages],
        "mentions": spans if given else None,
    }


def _candidates(mention: Mention, document: Document) -> list[str]:
    listed = mention.extra.get("candidates") or []
    ids = (
        [c.get("id") if isinstance(c, dict) else c for c in listed]
        if isinstance(listed, list)
        else [None]
    )
    if any(type(each) not in (str, int) for each in ids):
        cause = f'the "candidates" of the mention at {mention.start} are not a list of ids'
        raise InputError(
            cause, 'Write ["MESH:D003693"] or [{"id": "MESH:D003693"}].', document.where
        )
    return [*map(str, ids)]


def _linked(document: Document, chosen: Chosen, walk: Walk) -> LinkedDocument:
    links = walk.links()
    if document.mentions is None:
        return LinkedDocument(replace(document, mentions=[k.mention for k in links]), tuple(links))
    pairs = zip(links, chosen, strict=True)
    return LinkedDocument(document, tuple(replace(k, mention=mention) for k, (mention, _) in pairs))
