"""One thread that links whatever has arrived while it was busy, as one cohort."""

import asyncio
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import islice

from ligate.agent.linker import Linker
from ligate.formats.answers import answered
from ligate.records import Document

#: How many documents, and how much text, may wait before a request is turned away.
MOST_DOCUMENTS, MOST_CHARACTERS = 2_000, 20_000_000

_Request = tuple[Sequence[Document], "asyncio.Future[list[Document]]"]


class Overloaded(Exception):
    """Too much is waiting already."""


class Batcher:
    """Each document has a memory of its own, so requests that share a cohort share nothing."""

    def __init__(self, linker: Linker) -> None:
        self._linker, self._thread = linker, ThreadPoolExecutor(1, "ligate-linker")
        self._waiting: list[_Request] = []
        self._draining: asyncio.Task[None] | None = None

    async def link(self, documents: Sequence[Document]) -> list[Document]:
        queued = [document for own, _ in self._waiting for document in own]
        if len(queued) >= MOST_DOCUMENTS or sum(len(d.text) for d in queued) >= MOST_CHARACTERS:
            raise Overloaded
        done: asyncio.Future[list[Document]] = asyncio.get_running_loop().create_future()
        self._waiting.append((documents, done))
        if self._draining is None or self._draining.done():
            self._draining = asyncio.create_task(self._drain())
        return await done

    async def _drain(self) -> None:
        while self._waiting:
            batch, self._waiting = self._waiting, []
            await self._answer(batch)

    async def _answer(self, batch: list[_Request]) -> None:
        documents = [document for own, _ in batch for document in own]
        try:
            linked = iter(await asyncio.wrap_future(self._thread.submit(self._link, documents)))
        except Exception as error:
            for request in batch if len(batch) > 1 else ():  # one must not fail the others
                await self._answer([request])
            if not batch[0][1].done():
                batch[0][1].set_exception(error)
            return
        for own, done in batch:
            result = [*islice(linked, len(own))]
            if not done.done():
                done.set_result(result)

    def _link(self, documents: Sequence[Document]) -> list[Document]:
        return [*map(answered, self._linker.stream(documents))]
