"""Finding phenotypes in raw text: F1 on GSC+, and the time that a long text takes."""

import argparse
import json
import subprocess
import sys
import time

import ligate
from benchmarks import common
from benchmarks.common import report


def f1(args: argparse.Namespace) -> None:
    for split in ("dev", "test"):
        for flags in ([], ["--nested"]):
            command = [
                sys.executable,
                "-m",
                "ligate",
                "eval",
                args.data / f"gsc-plus/{split}.pubtator",
            ]
            command += ["--kb", "hpo", "--encoder", "none", "--cache-dir", args.work, *flags]
            done = subprocess.run(
                [*command, "--detect", "--json", "-"], capture_output=True, check=True
            )
            figures = json.loads(done.stdout)["detection"]
            for level, found in figures.items():
                shown = ", ".join(f"{name} {each['value']:.3f}" for name, each in found.items())
                report(f"GSC+ {split}, by {level} {''.join(flags)}", shown)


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
