"""Putting a batch of questions to a back end: fitted, cached, budgeted and concurrent."""

import logging
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import NamedTuple

from ligate.llm.budget import Meter, Spend, Usage
from ligate.llm.cache import AnswerCache, request_key
from ligate.llm.ledger import Ledger
from ligate.llm.local import LocalBackend
from ligate.llm.protocol import (
    Backend,
    BackendUnusable,
    CallFailed,
    Json,
    Reply,
    Request,
    TooLong,
    estimate_tokens,
)
from ligate.progress import progress

logger = logging.getLogger(__name__)

OVER_BUDGET, DRY_RUN = "over budget", "dry run"

_FAILURES_IN_A_ROW = 16
_REST_SECONDS = 60
_SHRINK = 0.7


class Question(NamedTuple):
    """`drafts` gives ever shorter requests. `check` makes a reply an answer, or raises."""

    drafts: Callable[[], Iterable[Request]]
    check: Callable[[Reply], Json]


class Answer(NamedTuple):
    """A checked answer, or why there is none: a fault, or that the question was not put."""

    value: Json | None = None
    error: str = ""
    skipped: str = ""


@dataclass
class _Call:
    question: Question
    request: Request
    key: str
    most: Spend
    answer: Answer | None = None
    future: "Future[None] | None" = None


class Llm:
    """A back end with its cache, budget and threads. A dry run only counts what it would ask."""

    def __init__(
        self,
        backend: Backend,
        meter: Meter,
        cache: AnswerCache | None,
        *,
        concurrency: int,
        window: int | None,
        dry_run: bool,
    ) -> None:
        self.backend, self.meter, self._cache, self._dry_run = backend, meter, cache, dry_run
        self.window = window or backend.context_window
        self._local = backend if isinstance(backend, LocalBackend) else None
        if self._local:
            self.window = min(self.window, backend.context_window)
        self._pool = ThreadPoolExecutor(concurrency, "ligate-llm")
        self._fatal: BackendUnusable | None = None
        self._stated_window = self.window
        self._streak, self._rest_until, self._exhausted = 0, 0.0, False
        #: Set for each block by a job that can be resumed.
        self.ledger: Ledger | None = None

    def carry_on(self, used: Usage) -> None:
        """Go on with the budget of a job that has used this much."""
        self.meter.carry_on(used)
        self._exhausted = used.over_budget > 0

    def close(self) -> None:
        """Wait for the calls in flight, which are paid for and so must be recorded."""
        self._pool.shutdown(cancel_futures=True)

    @property
    def reads_options(self) -> bool:
        """Whether the back end gives the probability of each option, which must be one token."""
        return self._local is not None

    @property
    def thinking_tokens(self) -> int:
        return getattr(self.backend, "thinking_tokens", 0)

    def start(self) -> None:
        """Find a missing key or a broken model before any work is done."""
        if not self._dry_run and (start := getattr(self.backend, "start", None)):
            start()

    @property
    def is_unusable(self) -> bool:
        return self._fatal is not None

    def take_fatal(self) -> BackendUnusable | None:
        """Hand over the fault that ended all calls. The next run tries the back end afresh."""
        fatal, self._fatal = self._fatal, None
        return fatal

    def ask(self, questions: Sequence[Question]) -> list[Answer]:
        """Answer each question. The budget goes in order, however the threads run."""
        if self._fatal:
            return [Answer(error=f"not asked, since {self._fatal.cause}")] * len(questions)
        self.window = self._stated_window  # changed only here, so that timing cannot shape a prompt
        calls: dict[str, _Call] = {}
        asked: list[_Call | None] = []
        running: list[_Call] = []
        with progress("Asking the LLM", len(questions)) as advance:
            try:
                for question in questions:
                    call = self._fitted(question, self.window)
                    if call and call.key in calls:
                        self.meter.count("cache_hits")
                    elif call:
                        calls[call.key] = call
                        self._admit(call, running, advance)
                    asked.append(call and calls[call.key])
                self._finish(running, advance)
            finally:
                for call in running:
                    if call.future and call.future.cancel():
                        self.meter.settle(call.most, Spend())
        return [call.answer if call and call.answer else self._no_room() for call in asked]

    def _no_room(self) -> Answer:
        self.meter.count("failures")
        return Answer(error=f"even the shortest prompt exceeds the {self.window}-token window")

    def _fitted(self, question: Question, window: int) -> _Call | None:
        count = self._local.count_tokens if self._local else estimate_tokens
        for request in question.drafts():
            if (tokens := count(request)) + request.max_tokens <= window:
                most = Spend(1, tokens, request.max_tokens + self.thinking_tokens)
                return _Call(question, request, request_key(self.backend.name, request), most)
        return None

    def _cached(self, call: _Call) -> Answer | None:
        value = self._cache.get(call.key) if self._cache else None
        if value is not None:
            self.meter.count("cache_hits")
        return None if value is None else Answer(value)

    def _admit(self, call: _Call, running: list[_Call], advance: Callable[[int], None]) -> None:
        paid = self.ledger.replay(call.key) if self.ledger else None
        if not paid:
            call.answer = self._cached(call)
        elif self.ledger and not self.ledger.charges:
            call.answer = Answer(*paid[0])
        if not call.answer and not self._exhausted and not self.meter.reserve(call.most):
            self._finish(running, advance)  # which frees what they set aside and did not use
            self._exhausted = not self.meter.reserve(call.most)
        if call.answer:
            advance(1)
        elif self._exhausted:
            self.meter.count("over_budget")
            call.answer = Answer(skipped=OVER_BUDGET)
        elif paid:
            call.answer = Answer(*paid[0])
            self.meter.settle(call.most, paid[1])
            if call.answer.error:
                self.meter.count("failures")
        elif self._dry_run:
            likely = call.most._replace(completion_tokens=call.most.completion_tokens // 3)
            self.meter.settle(call.most, likely)
            call.answer = Answer(skipped=DRY_RUN)
        else:
            call.future = None if self._local else self._pool.submit(self._complete, call)
            running.append(call)

    def _finish(self, running: list[_Call], advance: Callable[[int], None]) -> None:
        requests = [call.request for call in running]
        replies = self._local.complete_batch(requests) if self._local else iter(())
        for call in running:
            if call.future:
                call.future.result()
            else:
                self._settle(call, lambda request: next(replies))
            advance(1)
        running.clear()

    def _complete(self, call: _Call) -> None:
        """Make a call, and make it again with a shorter prompt while the server finds it long."""
        attempt = call
        while overflow := self._settle(attempt, self.backend.complete):
            if overflow.window and overflow.window < self._stated_window:
                self._stated_window = overflow.window
                logger.warning(
                    "The server's window is smaller: use --llm-context %d.", overflow.window
                )
            refused = attempt.most.prompt_tokens + attempt.request.max_tokens
            stated = overflow.window or refused
            shorter = self._fitted(
                call.question, stated if stated < refused else int(_SHRINK * refused)
            )
            if shorter and (cached := self._cached(shorter)):
                attempt.answer = cached
                break
            if not shorter or not self.meter.reserve(shorter.most):
                self.meter.count("failures")
                break
            attempt = shorter
        call.answer = attempt.answer
        if attempt is not call:  # so that a rerun need not be refused first
            self._remember(call)

    def _settle(self, call: _Call, complete: Callable[[Request], Reply]) -> TooLong | None:
        """Get a call's answer and account for it. An overflow is handed back, not yet a failure."""
        spent, reply = Spend(), None
        try:
            if self._fatal:
                raise CallFailed(f"not asked, since {self._fatal.cause}")
            if time.monotonic() < self._rest_until:
                raise CallFailed(f"not asked, since {_FAILURES_IN_A_ROW} calls in a row had failed")
            spent = Spend(calls=1)
            reply = complete(call.request)
            self._streak = 0
            call.answer = Answer(call.question.check(reply))
        except (CallFailed, BackendUnusable) as fault:
            call.answer = Answer(error=fault.cause)
            reply = reply or getattr(fault, "reply", None)
            if isinstance(fault, TooLong):
                return fault
            self._failed(fault, unanswered=bool(spent.calls and not reply))
        finally:
            self.meter.settle(call.most, _spent(call, reply) if reply else spent)
        if self.ledger and reply and call.answer:
            self.ledger.record(call.key, call.answer, _spent(call, reply))
        self._remember(call)
        return None

    def _remember(self, call: _Call) -> None:
        if self._cache and call.answer and call.answer.value is not None:
            self._cache.put(call.key, call.answer.value)

    def _failed(self, fault: CallFailed | BackendUnusable, *, unanswered: bool) -> None:
        self.meter.count("failures")
        if isinstance(fault, BackendUnusable):
            self._fatal = fault
        elif unanswered:
            self._streak += 1
            if self._streak >= _FAILURES_IN_A_ROW and time.monotonic() > self._rest_until:
                self._rest_until = time.monotonic() + _REST_SECONDS
                logger.warning(
                    "%d calls in a row failed (%s). The LLM is not asked for %d s.",
                    self._streak,
                    fault.cause,
                    _REST_SECONDS,
                )


def _spent(call: _Call, reply: Reply) -> Spend:
    written = len(reply.text) + sum(len(each.arguments) for each in reply.tool_calls)
    return Spend(
        1,
        call.most.prompt_tokens if reply.prompt_tokens is None else reply.prompt_tokens,
        written // 3 + 1 if reply.completion_tokens is None else reply.completion_tokens,
    )
