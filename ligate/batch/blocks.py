"""A block of documents is the unit of a job: it is linked, kept and retried as a whole."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from xxhash import xxh3_128

from ligate.agent.cohorts import failures, walk_all
from ligate.agent.graph import Agent
from ligate.agent.intake import Intake
from ligate.agent.options import Options
from ligate.agent.toolbox import Toolbox
from ligate.errors import InputError, LigateError
from ligate.formats.answers import answered, renamed
from ligate.formats.jsonl import document_from_record, json_line, record_of
from ligate.llm.budget import Usage
from ligate.llm.ledger import Ledger
from ligate.llm.protocol import BackendUnusable
from ligate.records import Document, LinkedDocument


class Result(NamedTuple):
    """`lines` has each document as JSONL, or nothing where it is one of the `rejected`.

    With a `fault`, the LLM became unusable on the way, and the block is not to be kept.
    """

    lines: list[str]
    rejected: list[str]
    failures: int = 0
    usage: Usage = Usage()
    fault: LigateError | None = None


def rejection(error: LigateError, content: Any) -> str:
    """A line of the file of the documents that were set aside."""
    reason = f"{error.cause}. {error.remedy}"
    reason += " Nothing further was read from this file." if content is None else ""
    return json_line({"source": error.where, "reason": reason, "content": content})


def digest(block: Sequence[Document]) -> str:
    hashed = xxh3_128()
    for document in block:
        hashed.update(repr((document.id, document.text, document.mentions)).encode())
    return hashed.hexdigest()


def relinked(document: Document, line: str) -> Document:
    """Put a line's answers into the document that it came from, which knows its own format."""
    found = document_from_record(json.loads(line)).mentions or ()
    if document.mentions is None:
        return replace(document, mentions=found)
    mentions = [
        replace(new, extra={**new.extra, **_own(old.extra, old.origin)}, origin=old.origin)
        for old, new in zip(document.mentions, found, strict=True)
    ]
    return replace(document, mentions=mentions)


def _own(extra: Any, origin: object) -> dict[str, Any]:
    """A table's other cells, of which JSON would have turned the dates into text."""
    return (
        {name: extra[name] for name in origin if name in extra} if isinstance(origin, list) else {}
    )


class Worker:
    """Links blocks. With `skip`, a document that makes a tool fail is set aside."""

    def __init__(self, tools: Toolbox, *, skip: bool) -> None:
        self.tools, self._agent, self._skip = tools, Agent(tools), skip

    def link(self, block: Sequence[Document], ledger: Ledger | None) -> Result:
        if self.tools.llm:
            self.tools.llm.ledger = ledger
        before = self._usage()
        outcomes, fault = self._outcomes(block)
        linked = [each for each in outcomes if isinstance(each, LinkedDocument)]
        return Result(
            [self._line(each) if isinstance(each, LinkedDocument) else "" for each in outcomes],
            [each for each in outcomes if isinstance(each, str)],
            sum(map(failures, linked)),
            self._usage().plus(before, -1),
            fault,
        )

    def _line(self, linked: LinkedDocument) -> str:
        document = answered(linked)
        if self.tools.options.keep_reviewed:
            mentions = [renamed(m, self.tools.kb.name_of) for m in document.mentions or ()]
            document = replace(document, mentions=mentions)
        return json_line(record_of(document))

    def _usage(self) -> Usage:
        return self.tools.llm.meter.usage if self.tools.llm else Usage()

    def _outcomes(
        self, block: Sequence[Document]
    ) -> tuple[list[LinkedDocument | str], LigateError | None]:
        outcomes: list[LinkedDocument | str] = []
        try:
            outcomes.extend(self._walk(block))
        except BackendUnusable as fault:
            return outcomes, fault
        except Exception as error:
            if not self._skip or _spares_no_document(error, block):
                raise
            if len(block) == 1:
                return [rejection(_at(error, block[0]), record_of(block[0]))], None
            first, fault_there = self._outcomes(block[: len(block) // 2])
            if fault_there:
                return first, fault_there
            second, fault_there = self._outcomes(block[len(block) // 2 :])
            return first + second, fault_there
        return outcomes, None

    def _walk(self, block: Iterable[Document]) -> Iterator[LinkedDocument]:
        intake = Intake(self.tools.kb, self.tools.options)
        return (linked for linked, _ in walk_all(self._agent, block, intake))


def _spares_no_document(error: Exception, block: Sequence[Document]) -> bool:
    """A full disk, a damaged KB or a missing model is not the document's fault."""
    if isinstance(error, LigateError):
        return error.__cause__ is None and error.where not in {d.where for d in block}
    return isinstance(error, OSError)


def _at(error: Exception, document: Document) -> LigateError:
    cause = error.cause if isinstance(error, LigateError) else f"linking failed ({error!r})"
    return InputError(cause, getattr(error, "remedy", ""), document.where)


def shared_among(options: Options, workers: int) -> tuple[Options, int]:
    """The options of each worker, and how many there can be within the LLM's concurrency."""
    if not options.llm:
        return options, workers
    workers = min(workers, options.concurrency)
    return replace(options, concurrency=options.concurrency // workers), workers
