"""Encoding a KB's names, a chunk at a time, so that a killed build goes on where it was."""

import hashlib
import logging
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from ligate.kb.arrays import mapped
from ligate.kb.encoder import Encoder
from ligate.kb.vectors import EXACT_ROWS, write_vectors
from ligate.progress import progress

logger = logging.getLogger(__name__)

CHUNK = 10_000


def embed(
    stem: Path, chunks: Iterable[list[str]], rows: int, encoder: Encoder, spool: Path
) -> None:
    """Index the vectors of some texts. `spool` keeps each chunk's, named by its content."""
    spool.mkdir(exist_ok=True)
    kind = np.float32 if rows <= EXACT_ROWS else np.float16
    model, files, reused = encoder.record()["probe"] + kind.__name__, [], 0
    with progress("Encoding names", rows) as advance:
        for texts in chunks:
            content = "\0".join([model, *texts]).encode(errors="replace")
            files.append(spool / f"{hashlib.sha256(content).hexdigest()[:32]}.npy")
            if files[-1].exists():
                reused += len(texts)
                advance(len(texts))
                continue
            with (spool / "partial").open("wb") as file:
                np.save(file, encoder.encode_many(texts, advance).astype(kind))
            (spool / "partial").replace(files[-1])
    if reused:
        logger.info("%s names had been encoded by a build that was cut short.", f"{reused:,}")
    with progress("Indexing vectors"):
        write_vectors(stem, lambda: map(mapped, files), rows)
