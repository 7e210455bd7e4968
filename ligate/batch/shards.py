"""What runs on a cluster's nodes: reading files into blocks, and linking each block to a shard.

A shard is named after its place in the input and renamed when whole. A block that is linked
twice, because its actor was killed, so still appears once.
"""

import json
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from ligate.agent.cohorts import cohorts
from ligate.agent.intake import Intake, Oddities
from ligate.agent.options import Options
from ligate.agent.toolbox import Toolbox
from ligate.batch.blocks import Worker, rejection, relinked
from ligate.errors import LigateError
from ligate.formats import read_file
from ligate.formats.output import write_documents
from ligate.formats.reading import Reading
from ligate.garbage import rare_collections
from ligate.kb.store import KnowledgeBase
from ligate.llm.budget import Budget, Meter, Spend, Usage
from ligate.llm.ledger import Ledger
from ligate.records import Document

_SHARD = 1024  # documents

Row = dict[str, Any]


@dataclass(frozen=True)
class Plan:
    """What every task of a job is told."""

    kb: Path
    options: Options
    reading: Reading
    out: Path
    form: str
    skip: bool

    def shard(self, name: str) -> Path:
        return self.out / f"part-{name}.{self.form}"


@dataclass(frozen=True)
class Block:
    name: str
    documents: list[Document]


@dataclass(frozen=True)
class Parcel:
    """Keeps Ray from taking a record apart into columns. A number is of linked documents."""

    content: Block | int | Oddities | LigateError | OSError


def read_blocks(file: Row, plan: Plan) -> Iterator[Row]:
    """Read one file into blocks, but for those whose shards are there already."""
    rejected: list[str] = []
    on_error = (lambda *bad: rejected.append(rejection(*bad))) if plan.skip else None
    try:
        intake = Intake(KnowledgeBase.open(plan.kb), plan.options)
        documents = read_file(file["path"], file["name"], plan.reading, on_error)
        for number, block in enumerate(cohorts(documents, _SHARD)):
            intake.survey(block)
            if not plan.shard(name := f"{file['number']:06}-{number:06}").exists():
                yield {"parcel": Parcel(Block(name, block))}
        _note(plan.out / f"_rejected-{file['number']:06}.jsonl", "".join(rejected))
        yield {"parcel": Parcel(intake.odd)}
    except (LigateError, OSError) as error:
        yield {"parcel": Parcel(error)}


class Actor:
    """Its tools load with the first block, so that a bad option comes back as an error."""

    def __init__(self, plan: Plan, meter: Any) -> None:
        self._plan, self._meter = plan, meter
        self._worker: Worker | None = None

    def __call__(self, row: Row) -> Row:
        if not isinstance(block := row["parcel"].content, Block):
            return row
        try:
            self._link(block)
        except (LigateError, OSError) as error:
            return {"parcel": Parcel(error)}
        return {"parcel": Parcel(len(block.documents))}

    def _link(self, block: Block) -> None:
        plan = self._plan
        if plan.shard(block.name).exists():  # its actor was killed just after it was done
            return
        if self._worker is None:
            tools = Toolbox(KnowledgeBase.open(plan.kb), plan.options)
            if tools.llm:
                tools.llm.meter = _MeterProxy(self._meter, tools.llm.meter.budget)
            self._worker = Worker(tools, skip=plan.skip)
        calls = plan.out / f".calls-{block.name}"
        with rare_collections():
            result = self._worker.link(block.documents, Ledger(calls, charges=False))
        if result.fault:
            raise result.fault
        _note(plan.out / f"_rejected-{block.name}.jsonl", "".join(result.rejected))
        _note(plan.out / f"_failures-{block.name}.txt", str(result.failures or ""))
        if plan.form == "jsonl":
            write_whole(plan.shard(block.name), "".join(result.lines))
        else:
            pairs = zip(block.documents, result.lines, strict=True)
            with _renamed(plan.shard(block.name)) as partial:
                write_documents((relinked(*p) for p in pairs if p[1]), partial, plan.form)
        calls.unlink(missing_ok=True)


def _note(file: Path, text: str) -> None:
    if text:
        write_whole(file, text)
    else:
        file.unlink(missing_ok=True)  # an earlier try's


def write_whole(file: Path, text: str) -> None:
    with _renamed(file) as partial:
        partial.write_bytes(text.encode(errors="backslashreplace"))


@contextmanager
def _renamed(file: Path) -> Iterator[Path]:
    partial = file.with_name(f".{uuid.uuid4().hex}")
    yield partial
    with partial.open("r+b") as written:
        os.fsync(written.fileno())
    partial.replace(file)


class JobMeter(Meter):
    """The one meter of a job. What it has spent is kept in the output, for a resumed run."""

    def __init__(self, budget: Budget, out: Path) -> None:
        super().__init__(budget)
        self._file = out / "_spent.json"
        if self._file.exists():
            self.carry_on(Usage(**json.loads(self._file.read_bytes())))

    def settle(self, most: Spend, spent: Spend) -> None:
        super().settle(most, spent)
        if self.budget.is_limited:
            write_whole(self._file, json.dumps(asdict(self.usage)))

    def used(self) -> Usage:
        return self.usage


class _MeterProxy(Meter):
    """What a killed actor had set aside stays so, which keeps the job within its budget."""

    def __init__(self, actor: Any, budget: Budget) -> None:
        super().__init__(budget)
        self._actor = actor

    def _ask(self, method: str, *arguments: Any) -> Any:
        import ray

        return ray.get(getattr(self._actor, method).remote(*arguments))

    def reserve(self, most: Spend) -> bool:
        return bool(self._ask("reserve", most))

    def settle(self, most: Spend, spent: Spend) -> None:
        self._ask("settle", most, spent)

    def count(self, event: str) -> None:
        self._ask("count", event)
