"""`ligate link --engine ray`: the same workers as Ray Data actors.

Each block becomes one shard, which is named after its place in the input and renamed when whole.
A block that is linked twice, because its actor was killed, so still appears once.
"""

import json
import logging
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from ligate.agent.cohorts import cohorts
from ligate.agent.options import Options
from ligate.agent.toolbox import Toolbox
from ligate.batch.blocks import Worker, rejection, relinked, shared_among
from ligate.batch.identity import check_same, identity
from ligate.batch.job import Job, Tally
from ligate.errors import InputError, LigateError
from ligate.formats import read_documents
from ligate.formats.output import write_documents
from ligate.garbage import rare_collections
from ligate.kb.store import KnowledgeBase
from ligate.llm.budget import Budget, Meter, Spend, Usage
from ligate.progress import progress

_SHARD = 1024  # documents
_JOB, _SUCCESS = "_job.json", "_SUCCESS"

Row = dict[str, Any]


def run(job: Job, tally: Tally) -> None:
    form = job.form or ("parquet" if str(job.out).endswith(".parquet") else "jsonl")
    if job.out in (None, "-") or form not in ("jsonl", "parquet") or "-" in job.files:
        raise InputError("Ray links files to a folder of JSONL or Parquet", "Name it with --out.")
    try:
        import ray
    except ImportError:
        raise InputError("Ray is not installed", "Run `pip install 'ligate[ray]'`.") from None
    out = Path(job.out or "").resolve()
    _claim(out, job, form)
    files = [{"number": n, "path": os.path.abspath(path)} for n, path in enumerate(job.files)]
    with _connected(ray):
        options, count, gpus = _actors(job, ray.cluster_resources())
        meter = None
        if options.llm:
            budget = Budget(options.max_calls, options.max_tokens, options.max_cost, options.prices)
            meter = ray.remote(num_cpus=0)(_JobMeter).remote(budget, out)
        results = (
            ray.data.from_items(files, override_num_blocks=len(files))
            .flat_map(_blocks, fn_args=(dict(job.reading), out, form, job.skip), num_cpus=0)
            .map(
                _Actor,
                fn_constructor_args=(job.kb.folder.resolve(), options, out, form, job.skip, meter),
                compute=ray.data.ActorPoolStrategy(size=count),
                num_cpus=0 if gpus else 1,
                num_gpus=gpus,
            )
        )
        try:
            with progress("Linking documents") as advance:
                for row in results.iter_rows():
                    if row["error"]:
                        kind, *parts = json.loads(row["error"])
                        raise (InputError if kind == "input" else LigateError)(*parts)
                    tally.failures += int(row["failures"])
                    advance(int(row["documents"]))
        except BaseException as error:
            error.add_note("Repeat the command with --resume to finish it.")
            raise
        finally:
            if meter:
                tally.usage = ray.get(meter.used.remote())
    for file in out.glob("_rejected-*"):
        tally.rejected += file.read_bytes().count(b"\n")
        tally.rejects = out / "_rejected-*.jsonl"
    for stray in out.glob(".*"):
        stray.unlink()
    (out / _SUCCESS).touch()


def _claim(out: Path, job: Job, form: str) -> None:
    same = identity(job.files, job.kb, job.options, {**job.reading, "format": form})
    if job.resume and (out / _JOB).is_file():
        check_same(json.loads((out / _JOB).read_bytes()), same, out)
    elif out.exists() and (not out.is_dir() or any(out.iterdir())):
        cause = "this exists and is not an empty folder"
        raise InputError(cause, "Finish its run with --resume, or choose another.", str(out))
    else:
        out.mkdir(parents=True, exist_ok=True)
        _write(out / _JOB, json.dumps(same))


@contextmanager
def _connected(ray: Any) -> Iterator[None]:
    """Join the cluster that RAY_ADDRESS names, or start one on this machine."""
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    local = (
        {} if os.environ.get("RAY_ADDRESS") else {"address": "local", "include_dashboard": False}
    )
    ray.init(logging_level=logging.ERROR, **local)
    try:
        settings = ray.data.DataContext.get_current()
        settings.enable_progress_bars = False
        # Each block is to travel alone. Repartitioning would wait for a CPU that the actors hold.
        settings.target_max_block_size = 1
        logging.getLogger("ray.data").setLevel(logging.ERROR)
        yield
    except ray.exceptions.RayError as error:
        raise LigateError(f"Ray failed ({error})", "Repeat the command with --resume.") from None
    finally:
        ray.shutdown()


def _actors(job: Job, resources: dict[str, float]) -> tuple[Options, int, int]:
    """Each actor's options, their number, and the GPUs of each: one where a model runs."""
    options = job.options
    has_encoder = job.kb.names.encoder and options.encoder != "none"
    has_llm = str(options.llm).startswith(("hf:", "vllm:"))
    has_model = has_encoder or has_llm or options.generator or options.ner
    gpus = int(bool(has_model and resources.get("GPU") and options.device != "cpu"))
    most = max(1, int(resources["GPU" if gpus else "CPU"]))
    options, count = shared_among(options, min(job.workers or most, most))
    folders = [Path(folder).resolve() for folder in options.generator]
    profile = options.profile and Path(options.profile).resolve()
    return replace(options, profile=profile, generator=folders), count, gpus


def _write(file: Path, text: str) -> None:
    with _renamed(file) as partial:
        partial.write_bytes(text.encode(errors="backslashreplace"))


@contextmanager
def _renamed(file: Path) -> Iterator[Path]:
    partial = file.with_name(f".{uuid.uuid4().hex}")
    yield partial
    with partial.open("r+b") as written:
        os.fsync(written.fileno())
    partial.replace(file)


def _described(error: LigateError | OSError) -> str:
    parts = error.args if isinstance(error, LigateError) else [str(error)]
    return json.dumps(["input" if isinstance(error, InputError) else "other", *parts])


def _blocks(file: Row, reading: dict[str, Any], out: Path, form: str, skip: bool) -> Iterator[Row]:
    """Read one file into blocks, but for those whose shards are there already."""
    rejected: list[str] = []
    on_error = (lambda *bad: rejected.append(rejection(*bad))) if skip else None
    try:
        documents = read_documents(file["path"], on_error=on_error, **reading)
        for number, block in enumerate(cohorts(documents, _SHARD)):
            name = f"{file['number']:06}-{number:06}"
            if not (out / f"part-{name}.{form}").exists():
                yield {"name": name, "block": _Opaque(block), "error": ""}
    except InputError as error:
        yield {"name": "", "block": _Opaque([]), "error": _described(error)}
    if rejected:
        _write(out / f"_rejected-{file['number']:06}.jsonl", "".join(rejected))


class _Opaque:
    """Keeps Ray from taking documents apart into columns."""

    def __init__(self, documents: list[Any]) -> None:
        self.documents = documents


class _Actor:
    def __init__(
        self, kb: Path, options: Options, out: Path, form: str, skip: bool, meter: Any
    ) -> None:
        self._kb, self._options, self._out, self._form = kb, options, out, form
        self._skip, self._meter = skip, meter
        self._worker: Worker | None = None

    def __call__(self, row: Row) -> Row:
        done = {"documents": 0, "failures": 0, "error": row["error"]}
        try:
            return done if row["error"] else done | self._link(row["name"], row["block"].documents)
        except (LigateError, OSError) as error:
            return done | {"error": _described(error)}

    def _link(self, name: str, block: list[Any]) -> Row:
        if self._worker is None:
            tools = Toolbox(KnowledgeBase.open(self._kb), self._options)
            if tools.llm:
                tools.llm.meter = _MeterProxy(self._meter, tools.llm.meter.budget)
            self._worker = Worker(tools, skip=self._skip)
        with rare_collections():
            result = self._worker.link(block)
        if result.fault:
            raise result.fault
        if result.rejected:
            _write(self._out / f"_rejected-{name}.jsonl", "".join(result.rejected))
        shard = self._out / f"part-{name}.{self._form}"
        if self._form == "jsonl":
            _write(shard, "".join(result.lines))
        else:
            pairs = zip(block, result.lines, strict=True)
            with _renamed(shard) as partial:
                write_documents((relinked(*p) for p in pairs if p[1]), partial, self._form)
        return {"documents": len(block), "failures": result.failures}


class _JobMeter(Meter):
    """The one meter of a job. What it has spent is kept in the output, for a resumed run."""

    def __init__(self, budget: Budget, out: Path) -> None:
        super().__init__(budget)
        self._file = out / "_spent.json"
        if self._file.exists():
            self.carry_on(Usage(**json.loads(self._file.read_bytes())))

    def settle(self, most: Spend, spent: Spend) -> None:
        super().settle(most, spent)
        if self.budget.is_limited:
            _write(self._file, json.dumps(asdict(self.usage)))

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
