"""Finding phenotypes in raw text: F1 on GSC+, and the time that a long text takes."""

import argparse
import json
import subprocess
import sys
import time
from pathlib import Path

import ligate
from benchmarks import common
from benchmarks.common import report


def scored(args: argparse.Namespace, corpus: Path, *flags: object) -> dict:
    command = [sys.executable, "-m", "ligate", "eval", corpus, "--detect", "--json", "-", *flags]
    command += ["--kb", "hpo", "--encoder", "none", "--cache-dir", args.work]
    done = subprocess.run(command, capture_output=True, check=True)
    return json.loads(done.stdout)["detection"]


def f1(args: argparse.Namespace) -> None:
    dev, test = (args.data / f"gsc-plus/{split}.pubtator" for split in ("dev", "test"))
    profile = args.work / "gsc-plus-dev"
    ligate.learn_profile(
        ligate.read_documents(dev), "hpo", profile, encoder="none", cache_dir=args.work
    )
    for label, learned in (("no profile", []), ("a profile from dev", ["--profile", profile])):
        for nested in ([], ["--nested"]):
            for level, found in scored(args, test, *learned, *nested).items():
                shown = ", ".join(f"{name} {each['value']:.3f}" for name, each in found.items())
                report(" ".join([f"GSC+ test by {level}, {label}", *nested]), shown)


def speed(args: argparse.Namespace) -> None:
    abstracts = common.read(args, "gsc-plus/dev.pubtator", common.NCBI_DEV)
    text = "\n\n".join(document.text for document in abstracts)[:100_000]
    linker = ligate.Linker.load("hpo", encoder="none", cache_dir=args.work)
    began = time.perf_counter()
    links = linker.link(text)
    report(
        f"{len(text):,} characters, {len(links):,} mentions", f"{time.perf_counter() - began:.2f} s"
    )


if __name__ == "__main__":
    common.run_parts(common.parser(__doc__), f1, speed)
