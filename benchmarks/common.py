"""Where the benchmarks find their data and keep their indexes."""

import argparse
import os
import platform
import time
from pathlib import Path
from typing import NamedTuple

from platformdirs import user_cache_path

import ligate
from ligate.agent.options import Options
from ligate.eval.benchmarks import Benchmark

MEDIC = "medic/CTD_diseases.tsv.gz"
VOCABULARIES = {"medic": MEDIC, "gene": "ncbi-gene/*.gene_info.gz", "mesh": "mesh/*.tsv.gz"}
NCBI_TRAIN = "ncbi-disease/NCBItrainset_corpus.txt.gz"
NCBI_DEV = "ncbi-disease/NCBIdevelopset_corpus.txt"
NCBI_TEST = "ncbi-disease/NCBItestset_corpus.txt"


def parser(description: str | None) -> argparse.ArgumentParser:
    flags = argparse.ArgumentParser(description=description)
    flags.add_argument("--data", type=Path, default=Path("../shared/data"), help="the corpora")
    flags.add_argument(
        "--work",
        type=Path,
        default=user_cache_path("ligate-benchmarks"),
        help="where slow builds are kept between runs; empty it after changing how they are built",
    )
    return flags


def run_parts(flags: argparse.ArgumentParser, *parts) -> None:
    """Run a benchmark's parts in order, or the one that --only names."""
    flags.add_argument("--only", choices=[part.__name__ for part in parts])
    args = flags.parse_args()
    start(args)
    for part in parts:
        if args.only in (None, part.__name__):
            part(args)


def start(args: argparse.Namespace) -> None:
    if not args.data.is_dir():
        raise SystemExit(f"{args.data} is missing; docs/benchmarks.md lists the files it needs.")
    args.work.mkdir(parents=True, exist_ok=True)
    print(f"Ligate {ligate.__version__}, {os.cpu_count()} {platform.machine()} cores", flush=True)


def read(args: argparse.Namespace, *files: str) -> list[ligate.Document]:
    return list(ligate.read_documents(*(args.data / file for file in files)))


def built(args: argparse.Namespace, vocabulary: str, encoder: str) -> Path:
    folder = args.work / f"{vocabulary}-{encoder}"
    if not folder.exists():
        ligate.build_kb(sorted(args.data.glob(VOCABULARIES[vocabulary])), folder, encoder=encoder)
    return folder


def medic(args: argparse.Namespace, encoder: str) -> Path:
    return built(args, "medic", encoder)


class Corpus(NamedTuple):
    """A benchmark that Ligate knows by name, and which of its mentions link to which KB."""

    benchmark: str
    vocabulary: str
    types: tuple[str, ...] = ()

    def read(self, args: argparse.Namespace, *splits: str) -> list[ligate.Document]:
        named = Benchmark(self.benchmark, args.data)
        return [document for split in splits for document in named.read(split)]

    def options(self, args: argparse.Namespace, kb: ligate.KnowledgeBase) -> dict:
        applied = Benchmark(self.benchmark, args.data).applied(Options(types=self.types), kb)
        return {"types": applied.types, "type_map": applied.type_map}


CORPORA = {
    "NCBI-Disease": Corpus("ncbi-disease", "medic"),
    "BC5CDR diseases": Corpus("bc5cdr", "medic", ("Disease",)),
    "BC5CDR chemicals": Corpus("bc5cdr", "mesh", ("Chemical",)),
    "GNormPlus": Corpus("gnormplus", "gene"),
    "NLM-Gene": Corpus("nlm-gene", "gene"),
}


def learned(args: argparse.Namespace, corpus: Corpus, splits: tuple, encoder: str) -> Path:
    kb = ligate.KnowledgeBase.open(built(args, corpus.vocabulary, encoder))
    folder = args.work / "-".join([corpus.benchmark, corpus.vocabulary, *splits, encoder])
    if not folder.exists():
        began, documents = time.perf_counter(), corpus.read(args, *splits)
        # Contexts only choose the examples that a judge is shown, and are slow to encode.
        ligate.learn_profile(
            documents, kb, folder, context_encoder="none", **corpus.options(args, kb)
        )
        report(f"Learning {folder.name}", f"{time.perf_counter() - began:.0f} s")
    return folder


def ncbi_profile(args: argparse.Namespace, encoder: str, *splits: str) -> Path:
    return learned(args, CORPORA["NCBI-Disease"], splits, encoder)


def report(label: str, figure: str) -> None:
    print(f"{label:<62}{figure}", flush=True)
