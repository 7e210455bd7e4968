"""`ligate link` on one machine: from files to an output, a block at a time."""

import logging
import os
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple, TextIO

from ligate.agent.cohorts import cohort_size, cohorts
from ligate.agent.intake import Intake
from ligate.agent.options import Options
from ligate.batch.blocks import Result, digest, rejection, relinked, shared_among
from ligate.batch.identity import identity
from ligate.batch.journal import Journal, open_journal
from ligate.batch.workers import Assignment, Submit, in_process, in_processes
from ligate.errors import InputError
from ligate.formats import read_documents
from ligate.formats.jsonl import JsonlWriter
from ligate.formats.output import Writer, check_not_input, open_writer, output_format
from ligate.kb.store import KnowledgeBase
from ligate.llm.budget import Usage
from ligate.progress import progress
from ligate.records import Document

logger = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class Job:
    """docs/long-runs.md explains the options."""

    files: Sequence[str]
    kb: KnowledgeBase
    options: Options
    reading: Mapping[str, Any]
    out: str | None
    form: str | None
    skip: bool
    resume: bool
    workers: int | None


@dataclass
class Tally:
    """What a job has done so far. It stays true where the job ends in an error."""

    documents: int = 0
    failures: int = 0
    usage: Usage = field(default_factory=Usage)
    rejected: int = 0
    rejects: Path | None = None


class _Pending(NamedTuple):
    """`digest` is empty where the block is not to be put into a journal."""

    number: int
    documents: list[Document]
    digest: str
    result: Callable[[], Result]


def run(job: Job, tally: Tally) -> None:
    form, workers = output_format(job.out, job.form), job.workers or 1
    if workers > 1 and job.options.budget.is_limited:
        logger.info("A budget is spent in the order of the input, so one worker is used.")
        workers = 1
    options, workers = shared_among(job.options, workers)
    is_resumable = job.out not in (None, "-") and all(map(os.path.isfile, job.files))
    is_resumable = is_resumable and not Path(job.out or "").is_char_device()
    if job.resume and not is_resumable:
        raise InputError("only a run from files to --out can be resumed", "Leave out --resume.")
    with ExitStack() as stack:
        journal = None
        if is_resumable and job.out:
            check_not_input(job.out, job.files)
            same = identity(job.files, job.kb, job.options, {**job.reading, "format": form})
            journal = stack.enter_context(open_journal(job.out, same, resume=job.resume))
        assignment = Assignment(
            job.kb.folder, options, job.skip, journal.folder if journal else None
        )
        submit = stack.enter_context(
            in_processes(workers, assignment) if workers > 1 else in_process(job.kb, assignment)
        )
        writer = stack.enter_context(open_writer(job.out, form, job.files))
        # Results that scroll past show the progress themselves, and a bar would garble them.
        advance = stack.enter_context(
            progress("Linking documents", is_shown=form != "table" or bool(job.out))
        )
        if is_resumable:
            _rejects_file(job).unlink(missing_ok=True)  # an earlier run's
        running = _Run(job, tally, journal, writer, stack)
        for block in running.blocks(submit, ahead=2 * workers - 2):
            running.finish(block)
            advance(len(block.documents))


class _Run:
    def __init__(
        self, job: Job, tally: Tally, journal: Journal | None, writer: Writer, stack: ExitStack
    ) -> None:
        self._job, self._tally, self._journal, self._writer = job, tally, journal, writer
        self._stack = stack
        self._rejects: TextIO | None = None

    def blocks(self, submit: Submit, ahead: int) -> Iterator[_Pending]:
        """Yield the blocks in order, with so many more already on their way."""
        job, waiting = self._job, deque[_Pending]()
        documents = read_documents(*job.files, on_error=self._reject, **job.reading)
        intake = Intake(job.kb, job.options)
        try:
            for number, block in enumerate(cohorts(documents, cohort_size(job.options))):
                intake.survey(block)
                waiting.append(self._start(submit, number, block))
                if len(waiting) > ahead:
                    yield waiting.popleft()
        except InputError:
            yield from waiting  # the documents before a bad one are still written
            raise
        yield from waiting
        intake.warn()

    def _start(self, submit: Submit, number: int, block: list[Document]) -> _Pending:
        mark = digest(block) if self._journal else ""
        if self._journal and (kept := self._journal.get(number, mark)):
            return _Pending(number, block, "", lambda: kept)
        return _Pending(number, block, mark, submit(number, block, self._tally.usage))

    def finish(self, block: _Pending) -> None:
        result, tally = block.result(), self._tally
        if self._journal and block.digest and not result.fault:
            self._journal.put(block.number, block.digest, result)
        tally.documents += sum(map(bool, result.lines))
        tally.failures += result.failures
        tally.usage = tally.usage.plus(result.usage)
        for document, line in zip(block.documents, result.lines, strict=False):
            if line and isinstance(self._writer, JsonlWriter):
                self._writer.stream.write(line)
            elif line:
                self._writer.write(relinked(document, line))
        for line in result.rejected:
            self._set_aside(line)
        if result.fault:
            raise result.fault

    def _reject(self, error: InputError, content: Any) -> None:
        if not self._job.skip:
            if content is not None:
                error.add_note("With --on-error skip, bad documents are set aside.")
            raise error
        if content is None:
            logger.warning("%s Nothing further is read from this file.", error)
        self._set_aside(rejection(error, content))

    def _set_aside(self, line: str) -> None:
        if self._rejects is None:
            path = self._tally.rejects = _rejects_file(self._job)
            file = path.open("w", encoding="utf-8", errors="backslashreplace", newline="\n")
            self._rejects = self._stack.enter_context(file)
        self._rejects.write(line)
        self._tally.rejected += 1


def _rejects_file(job: Job) -> Path:
    """Beside the output, or else in the working folder under a name that is free."""
    if job.out not in (None, "-"):
        path = Path(f"{Path(job.out or '')}.rejected.jsonl")
        check_not_input(path, job.files)
        return path
    names = (Path(f"rejected{f'-{n}' if n > 1 else ''}.jsonl") for n in count(1))
    return next(path for path in names if not path.exists())
