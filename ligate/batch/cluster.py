"""`ligate link --engine ray`: the same workers as Ray Data actors."""

import json
import logging
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from ligate.agent.intake import Intake, Oddities
from ligate.agent.options import Options
from ligate.batch.blocks import shared_among
from ligate.batch.identity import check_same, identity
from ligate.batch.job import Job, Tally
from ligate.batch.shards import Actor, JobMeter, Plan, Row, read_blocks, write_whole
from ligate.errors import InputError, LigateError
from ligate.formats import document_names
from ligate.formats.reading import Reading
from ligate.progress import progress

_JOB, _SUCCESS = "_job.json", "_SUCCESS"


def run(job: Job, tally: Tally) -> None:
    form = job.form or ("parquet" if str(job.out).endswith(".parquet") else "jsonl")
    if job.out in (None, "-") or form not in ("jsonl", "parquet") or "-" in job.files:
        raise InputError("Ray links files to a folder of JSONL or Parquet", "Name it with --out.")
    try:
        import ray
    except ImportError:
        raise InputError("Ray is not installed", "Run `pip install 'ligate[ray]'`.") from None
    out, intake = Path(job.out or "").resolve(), Intake(job.kb, job.options)
    reading = Reading(**job.reading)
    _claim(out, job, form)
    named = enumerate(zip(map(os.path.abspath, job.files), document_names(job.files), strict=True))
    files = [{"number": n, "path": path, "name": name} for n, (path, name) in named]
    with _connected(ray):
        options, count, gpus = _actors(job, ray.cluster_resources())
        plan = Plan(job.kb.folder.resolve(), options, reading, out, form, job.skip)
        meter = options.llm and ray.remote(num_cpus=0)(JobMeter).remote(options.budget, out)
        results = (
            ray.data.from_items(files, override_num_blocks=len(files))
            .flat_map(read_blocks, fn_args=(plan,), num_cpus=0)
            .map(
                Actor,
                fn_constructor_args=(plan, meter),
                compute=ray.data.ActorPoolStrategy(size=count),
                num_cpus=0 if gpus else 1,
                num_gpus=gpus,
            )
        )
        try:
            _follow(results.iter_rows(), intake.odd, tally)
        except BaseException as error:
            error.add_note("Repeat the command with --resume to finish it.")
            raise
        finally:
            if meter:
                tally.usage = ray.get(meter.used.remote())
    intake.warn()
    tally.failures = sum(int(file.read_bytes()) for file in out.glob("_failures-*"))
    tally.rejected = sum(file.read_bytes().count(b"\n") for file in out.glob("_rejected-*"))
    tally.rejects = out / "_rejected-*.jsonl"
    for stray in out.glob(".*"):
        stray.unlink()
    (out / _SUCCESS).touch()


def _follow(rows: Iterable[Row], odd: Oddities, tally: Tally) -> None:
    with progress("Linking documents") as advance:
        for row in rows:
            match row["parcel"].content:
                case int() as documents:
                    advance(documents)
                    tally.documents += documents
                case Oddities() as more:
                    odd.add(more)
                case error:
                    raise error


def _claim(out: Path, job: Job, form: str) -> None:
    same = identity(job.files, job.kb, job.options, {**job.reading, "format": form})
    if job.resume and (out / _JOB).is_file():
        check_same(json.loads((out / _JOB).read_bytes()), same, out)
    elif out.exists() and (not out.is_dir() or any(out.iterdir())):
        cause = "this exists and is not an empty folder"
        raise InputError(cause, "Finish its run with --resume, or choose another.", str(out))
    else:
        out.mkdir(parents=True, exist_ok=True)
        write_whole(out / _JOB, json.dumps(same))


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
