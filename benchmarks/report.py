"""The time of a full report on 40,000 mentions, from the command line. The run is synthetic."""

import json
import random
import subprocess
import sys
import time

import ligate
from benchmarks import common

DOCUMENTS, MENTIONS = 1000, 40


def main() -> None:
    args = common.parser(__doc__).parse_args()
    common.start(args)
    kb, draw = ligate.KnowledgeBase.open(common.medic(args, "none")), random.Random(0)
    concepts = list(kb.concepts())
    run, page = args.work / "synthetic-run.jsonl", args.work / "report.html"
    with run.open("w", encoding="utf-8") as file:
        for number in range(DOCUMENTS):
            text, mentions = "", []
            for gold in draw.choices(draw.sample(concepts, 15), k=MENTIONS):
                ranked, confidence = draw.sample(concepts, 19), draw.random() ** 0.4
                ranked.insert(0 if draw.random() < confidence else draw.randrange(20), gold)
                candidates = [{"id": c.id, "name": c.name, "score": 0.5} for c in ranked]
                text += "The patient was also found to have "
                mention = {"start": len(text), "end": len(text) + len(gold.name), "gold": [gold.id]}
                mention |= {
                    "ids": [ranked[0].id],
                    "confidence": confidence,
                    "candidates": candidates,
                }
                mentions.append(
                    mention | {"evidence": {"tools": {"ranker": {"top": candidates[:3]}}}}
                )
                text += f"{gold.name}. "
            file.write(json.dumps({"id": number, "text": text, "mentions": mentions}) + "\n")
    command = [sys.executable, "-m", "ligate", "eval", "--predictions", run, "--kb", kb.folder]
    command += ["--train", args.data / common.NCBI_TRAIN, "--report", page]
    began = time.perf_counter()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    figures = f"{time.perf_counter() - began:.1f} s, {page.stat().st_size / 1e6:.0f} MB"
    common.report(f"A report on {DOCUMENTS * MENTIONS:,} mentions", figures)


if __name__ == "__main__":
    main()
