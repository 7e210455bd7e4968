"""Speed without an LLM, beside scispaCy and Gilda on the same files."""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path

import ligate
from benchmarks import common
from benchmarks.common import MEDIC, NCBI_TEST, report
from ligate.kb.sources import open_source
from ligate.kb.sources.selection import Selection

CDR_DEV = "bc5cdr/CDR_DevelopmentSet.PubTator.txt.gz"
# scispaCy stores float16 matrices, which later releases of SciPy refuse.
PEERS = ["scispacy==0.6.2", "scipy==1.10.1", "gilda==1.6.1"]
ROUNDS = 3
OURS = [
    ("none", False),
    ("none", True),
    ("minilm", True),
]  # the encoder, and whether with a profile


def own_rate(args: argparse.Namespace, encoder: str, is_learned: bool) -> float:
    """Mentions a second of a freshly loaded linker, whose caches are empty."""
    documents = common.read(args, CDR_DEV)
    profile = common.ncbi_profile(args, encoder, "train", "dev") if is_learned else None
    linker = ligate.Linker.load(common.medic(args, encoder), types="Disease", profile=profile)
    linker.lookup("loads the encoder")
    began = time.perf_counter()
    count = sum(len(linked.links) for linked in linker.stream(documents))
    return count / (time.perf_counter() - began)


def peer(args: argparse.Namespace, task: str) -> dict:
    environment = args.work / "peers"
    python = environment / ("Scripts" if os.name == "nt" else "bin") / "python"
    if not (environment / ".installed").exists():
        subprocess.run([sys.executable, "-m", "venv", environment], check=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", *PEERS], check=True)
        (environment / ".installed").touch()
    script = Path(__file__).with_name("peers.py")
    done = subprocess.run([python, script, task, args.work], capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(done.stderr)
    return json.loads(done.stdout.splitlines()[-1])


def export_for_peers(args: argparse.Namespace) -> list[ligate.Mention]:
    with open_source(args.data / MEDIC, Selection()) as (_, concepts):
        terms = [
            {"concept_id": c.id, "canonical_name": c.name, "aliases": [a.text for a in c.aliases]}
            for c in concepts
        ]
    (args.work / "terms.jsonl").write_text("\n".join(map(json.dumps, terms)))
    test = common.read(args, NCBI_TEST)
    speed = [
        [m.text for m in d.mentions if m.type == "Disease"] for d in common.read(args, CDR_DEV)
    ]
    mentions = {"recall": [(d.text, [m.text for m in d.mentions]) for d in test], "speed": speed}
    (args.work / "mentions.json").write_text(json.dumps(mentions))
    return [mention for document in test for mention in document.mentions]


def build_times(args: argparse.Namespace) -> None:
    began = time.perf_counter()
    ligate.build_kb(args.data / MEDIC, args.work / "medic-none", encoder="none")
    ours = time.perf_counter() - began
    kept = args.work / "scispacy-build.json"
    fresh = not kept.exists()
    if fresh:
        shutil.rmtree(args.work / "scispacy", ignore_errors=True)
        kept.write_text(json.dumps(peer(args, "build")))
    theirs = json.loads(kept.read_text())["seconds"]
    report("Building MEDIC: scispaCy" + ("" if fresh else " (kept from before)"), f"{theirs:.0f} s")
    report("Building MEDIC: Ligate, encoder none", f"{ours:.1f} s, 1/{theirs / ours:.0f} of that")


def against_peers(args: argparse.Namespace) -> None:
    test = export_for_peers(args)
    build_times(args)
    kb = ligate.KnowledgeBase.open(common.medic(args, "none"))
    gold = [{found for each in mention.gold for found in kb.resolve(each)} for mention in test]
    rounds = [
        (peer(args, "scispacy"), peer(args, "gilda"), *(own_rate(args, *each) for each in OURS))
        for _ in range(ROUNDS)
    ]
    columns = [*zip(*rounds, strict=True)]
    peers, ours = columns[:2], columns[2:]
    rates = [statistics.median(run["rate"] for run in runs) for runs in peers]
    for name, runs, rate in zip(("scispaCy", "Gilda"), peers, rates, strict=True):
        right = sum(answer in ids for answer, ids in zip(runs[0]["ids"], gold, strict=True))
        report(f"Recall@1, {name}", f"{right / len(gold):.1%}")
        report(f"Mentions a second, {name}", f"{rate:,.0f}")
    for (encoder, is_learned), runs in zip(OURS, ours, strict=True):
        label = f"Mentions a second, Ligate, {encoder}, {'a' if is_learned else 'no'} profile"
        rate = statistics.median(runs)
        report(label, f"{rate:,.0f}, {rate / rates[0]:.1f} × scispaCy")


def help_time() -> float:
    began = time.perf_counter()
    subprocess.run([sys.executable, "-m", "ligate", "--help"], check=True, capture_output=True)
    return time.perf_counter() - began


def speed(args: argparse.Namespace) -> None:
    against_peers(args)
    report("ligate --help", f"{statistics.median(help_time() for _ in range(5)):.2f} s")


if __name__ == "__main__":
    common.run_parts(common.parser(__doc__), speed)
