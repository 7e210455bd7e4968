"""Where blocks are linked: in this process, or in several that share the mapped KB."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from ligate.agent.options import Options
from ligate.agent.toolbox import Toolbox
from ligate.batch.blocks import Result, Worker
from ligate.batch.journal import calls_file
from ligate.errors import LigateError
from ligate.garbage import rare_collections
from ligate.kb.store import KnowledgeBase
from ligate.llm.budget import Usage
from ligate.llm.ledger import Ledger
from ligate.records import Document

#: Takes a block's number, its documents and what the job has used before it. Gives a way to wait.
Submit = Callable[[int, Sequence[Document], Usage], Callable[[], Result]]


class Assignment(NamedTuple):
    """`journal` is the folder in which the paid calls are recorded."""

    kb: Path
    options: Options
    skip: bool
    journal: Path | None


class _Accountable:
    """A worker that carries the job's budget on, and records what it pays for."""

    def __init__(self, kb: KnowledgeBase, assignment: Assignment) -> None:
        self._worker = Worker(Toolbox(kb, assignment.options), skip=assignment.skip)
        self._llm, self._journal = self._worker.tools.llm, assignment.journal
        if self._llm:
            self._llm.start()

    def link(self, number: int, block: Sequence[Document], used: Usage) -> Result:
        if self._llm:
            self._llm.carry_on(used)
        ledger = Ledger(calls_file(self._journal, number), charges=True) if self._journal else None
        return self._worker.link(block, ledger)

    def close(self) -> None:
        if self._llm:
            self._llm.close()


@contextmanager
def in_process(kb: KnowledgeBase, assignment: Assignment) -> Iterator[Submit]:
    worker = _Accountable(kb, assignment)
    try:
        yield lambda *task: partial(worker.link, *task)
    finally:
        worker.close()


@contextmanager
def in_processes(count: int, assignment: Assignment) -> Iterator[Submit]:
    threads = max(1, (os.cpu_count() or 1) // count)
    context = multiprocessing.get_context("spawn")  # a fork would copy locks that threads hold
    pool = ProcessPoolExecutor(count, context, _start, (assignment, threads))
    try:
        yield lambda *task: pool.submit(_link, *task).result
    except BrokenProcessPool:
        raise LigateError("a worker was killed", "It may have run out of memory.") from None
    except BaseException:
        for child in context.active_children():
            child.terminate()
        raise
    finally:
        pool.shutdown(cancel_futures=True)


_assigned: list[Assignment] = []


def _start(assignment: Assignment, threads: int) -> None:
    os.environ.setdefault("OMP_NUM_THREADS", str(threads))
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides what Ctrl-C means
    threading.Thread(target=_end_with_parent, daemon=True).start()
    _assigned.append(assignment)


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


@cache
def _own_worker() -> _Accountable:
    """Loaded with the first block, so that a bad option comes back as that block's error."""
    [assignment] = _assigned
    return _Accountable(KnowledgeBase.open(assignment.kb), assignment)


def _link(number: int, block: Sequence[Document], used: Usage) -> Result:
    with rare_collections():
        return _own_worker().link(number, block, used)
