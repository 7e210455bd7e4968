"""A synthetic KB the size of UMLS, the compressed index's recall on MeSH, and long runs.

Each step that is measured runs as a process of its own. Memory is read from Linux's /proc.
"""

import argparse
import csv
import json
import os
import random
import subprocess
import sys
import time
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np
import psutil

import ligate
from benchmarks import common
from benchmarks.common import CORPORA, report
from ligate.kb.arrays import mapped
from ligate.kb.encoder import Encoder
from ligate.kb.vectors import VectorIndex, write_vectors
from ligate.records import Document, Mention

CONCEPTS, NAMES, DIMENSIONS = 3_000_000, 7_000_000, 768
# As in UMLS, a few groups hold most of the concepts.
GROUPS = {"LIVB": 32, "CHEM": 25, "DISO": 18, "PROC": 9, "PHYS": 4, "ANAT": 4, "GENE": 2.5}
GROUPS |= {"CONC": 2, "DEVI": 2, "OBJC": 0.7, "PHEN": 0.4, "ACTI": 0.2, "GEOG": 0.1, "ORGA": 0.1}


def watched(*command: object) -> tuple[float, float, float]:
    """Seconds, and the peak GB resident: in all, and mapped files aside."""
    began, whole, own = time.perf_counter(), 0, 0
    with psutil.Popen([sys.executable, *map(str, command)], stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            memory = process.memory_info()
            whole, own = max(whole, memory.rss), max(own, memory.rss - memory.shared)
            time.sleep(0.02)
    if process.returncode:
        raise SystemExit(f"{command} failed")
    return time.perf_counter() - began, whole / 1e9, own / 1e9


def synthetic_terms(args: argparse.Namespace) -> Iterator[tuple[str, str, str, str]]:
    """Real concepts, and then real names joined to the first or last words of others."""
    chance, real = random.Random(0), []
    for vocabulary in common.VOCABULARIES:
        kb = ligate.KnowledgeBase.open(common.built(args, vocabulary, "none"))
        real += [[c.name, *(alias.text for alias in c.aliases[:3])] for c in kb.concepts()]
    phrases = [words for names in real if len(words := names[-1].split()) > 1]
    groups, written = chance.choices([*GROUPS], [*GROUPS.values()], k=CONCEPTS), 0
    for number, group in enumerate(groups):
        names, words = real[number % len(real)], chance.choice(phrases)
        if number >= len(real):
            frame = chance.choice([(words[0], ""), ("", words[-1]), (" ".join(words[:2]), "")])
            names = [f"{frame[0]} {name} {frame[1]}".strip() for name in names]
        wanted = max(1, min(4, (number + 1) * NAMES // CONCEPTS - written))
        names = [*names, f"{names[0]}, {words[-1]}", f"{words[0]} {names[0]}"][:wanted]
        written += len(names)
        yield f"S:{number:07}", names[0], "|".join(names[1:]), group


def build(args: argparse.Namespace) -> None:
    terms, folder = args.work / "synthetic.csv", args.work / "synthetic"
    if not terms.exists():
        with terms.with_suffix(".new").open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerow(["id", "name", "synonyms", "group"])
            csv.writer(file).writerows(synthetic_terms(args))
        terms.with_suffix(".new").replace(terms)
    seconds, whole, _ = watched(
        "-m", "ligate", "index", terms, "--out", folder, "--encoder", "none"
    )
    kb, size = ligate.KnowledgeBase.open(folder), sum(f.stat().st_size for f in folder.iterdir())
    label = f"Building {len(kb):,} concepts with {len(kb.names):,} names"
    report(label, f"{seconds / 60:.0f} min, {whole:.1f} GB at most, {size / 1e9:.1f} GB on disk")


def linking(args: argparse.Namespace) -> None:
    kb, corpus = args.work / "synthetic", args.work / "cdr.jsonl"
    documents = CORPORA["BC5CDR diseases"].read(args, "dev")
    ligate.write_documents(documents, corpus)
    starts = [watched("-m", "ligate", "lookup", "renal failure", "--kb", kb)[0] for _ in range(3)]
    report("Start to first link", f"{sorted(starts)[1]:.1f} s")
    count = sum(len(document.mentions) for document in documents)
    groups = ["--type-map", "Disease=DISO,Chemical=CHEM"]
    seconds, _, own = watched("-m", "ligate", "link", corpus, "--kb", kb, *groups)
    report(f"Linking BC5CDR's {count:,} mentions", f"{count / seconds:.0f} a second, {own:.2f} GB")
    ligate.write_documents((Document(d.text) for d in documents), corpus)
    out = args.work / "synthetic-run.jsonl"
    seconds, _, own = watched("-m", "ligate", "link", corpus, "--kb", kb, "--out", out)
    rate, size = len(documents) / seconds, out.stat().st_size / len(documents) / 1e3
    report("Its raw abstracts", f"{rate:.1f} a second, {own:.2f} GB, {size:.0f} kB each")


def _synthetic_vectors() -> Iterator[np.ndarray]:
    """Clustered, as real ones are. Noise is reused, since making it would take most of the time."""
    chance = np.random.default_rng(0)
    centres, noise = chance.standard_normal((2, 20_000, DIMENSIONS), np.float32)
    for _ in range(NAMES // len(noise)):
        vectors = centres[chance.integers(len(centres), size=len(noise))] + 0.7 * noise
        yield vectors / np.sqrt(np.einsum("ij,ij->i", vectors, vectors))[:, None]


def write_synthetic(stem: str) -> None:
    write_vectors(Path(stem), _synthetic_vectors, NAMES)


def dense(args: argparse.Namespace) -> None:
    stem = args.work / "synthetic-vectors"
    code = f"from benchmarks.scale import write_synthetic; write_synthetic({str(stem)!r})"
    seconds, whole, _ = watched("-c", code)
    size = sum(file.stat().st_size for file in args.work.glob(f"{stem.name}.*.faiss"))
    figures = f"{seconds / 60:.0f} min, {whole:.1f} GB at most, {size / 1e9:.2f} GB on disk"
    report(f"Indexing {NAMES:,} vectors of {DIMENSIONS}", figures)


def search(args: argparse.Namespace) -> None:
    """The vectors of `dense`: as they come from the disk, and again once they are in memory."""
    for path in args.work.glob("synthetic-vectors.*.faiss"):
        with path.open("rb") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    index, queries = VectorIndex(args.work / "synthetic-vectors"), next(_synthetic_vectors())[:200]
    for place in ("on disk", "in memory"):
        began = time.perf_counter()
        rate = len(index.search(queries, 140, None)) / (time.perf_counter() - began)
        report(f"Searching them {place}", f"{rate:.0f} queries a second")


def recall(args: argparse.Namespace) -> None:
    """Dense retrieval alone. MeSH's chemicals are one group, so the filter keeps the descriptors
    and a seeded tenth of the other records."""
    kb, encoder = (
        ligate.KnowledgeBase.open(common.built(args, "mesh", "none")),
        Encoder("minilm", None),
    )
    named = kb.names.names(range(len(kb.names)))
    ids, texts = np.array([n[0] for n in named.values()]), [n[2] for n in named.values()]
    chunks = [args.work / f"mesh-vectors-{n:03}.npy" for n in range(-(-len(texts) // 20_000))]
    for n, file in enumerate(chunks):
        if not file.exists():
            np.save(file, encoder.encode_many(texts[n * 20_000 :][:20_000], lambda steps: None))
    run = ligate.Linker.load(kb, types="Chemical").stream(
        CORPORA["BC5CDR chemicals"].read(args, "dev")
    )
    links = [link for linked in run for link in linked.links if link.mention.gold]
    terms = sorted({link.evidence["term"] for link in links})
    tenth = np.random.default_rng(0).random(len(kb))[kb.names.owners] < 0.1
    for exact in (True, False):
        stem = args.work / f"mesh-{'exact' if exact else 'compressed'}"
        write_vectors(stem, lambda: map(mapped, chunks), len(texts), exact=exact)
        for label, mask in (("", None), (", filtered", tenth | np.char.startswith(ids, "MESH:D"))):
            found = VectorIndex(stem).search(encoder.encode(terms), 140, mask)
            first = {term: ids[rows[0]] for term, (rows, _) in zip(terms, found, strict=True)}
            right = sum(first[k.evidence["term"]] in kb.resolve(k.mention.gold[0]) for k in links)
            report(f"Recall@1 on MeSH, {stem.name[5:]}{label}", f"{right / len(links):.2%}")


def _repeated(documents: list[Document], count: int) -> Iterator[Document]:
    return islice((document for _ in range(count) for document in documents), count)


def _joined(documents: Iterator[Document]) -> Document:
    text, mentions = "", []
    for document in documents:
        mentions += [Mention(m.start + len(text), m.end + len(text)) for m in document.mentions]
        text += f"{document.text}\n\n"
    return Document(text, mentions)


def growth(args: argparse.Namespace) -> None:
    abstracts, kb = common.read(args, common.NCBI_TRAIN), common.medic(args, "none")
    source, out = args.work / "long.jsonl", args.work / "long-linked.jsonl"
    runs = [(f"{n:,} documents", _repeated(abstracts, n), []) for n in (2_000, 20_000)]
    runs += [("20,000, on 2 workers", _repeated(abstracts, 20_000), ["--workers", 2])]
    runs += [
        (f"one text of {n:,} abstracts", [_joined(_repeated(abstracts, n))], [])
        for n in (200, 2_000)
    ]
    for label, documents, flags in runs:
        ligate.write_documents(documents, source)
        seconds, _, own = watched("-m", "ligate", "link", source, "--kb", kb, "--out", out, *flags)
        with out.open("rb") as lines:
            count = sum(len(json.loads(line)["mentions"]) for line in lines)
        report(f"{label}, {count:,} mentions", f"{seconds:.1f} s, {own:.2f} GB")
    ligate.write_documents((Document(d.text) for d in abstracts), source)
    seconds, _, _ = watched("-m", "ligate", "link", source, "--kb", kb, "--out", out)
    size = out.stat().st_size / len(abstracts) / 1e3
    report(
        "Raw abstracts, all different",
        f"{len(abstracts) / seconds:.0f} a second, {size:.0f} kB each",
    )


if __name__ == "__main__":
    common.run_parts(common.parser(__doc__), build, linking, dense, search, recall, growth)
