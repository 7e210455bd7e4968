"""SmolLM2-135M fine-tuned on NCBI-Disease: its accuracy, and its speed beside `generate`."""

import argparse
import logging
import statistics
import time
from pathlib import Path

import ligate
from benchmarks import common
from benchmarks.common import NCBI_DEV, NCBI_TEST, NCBI_TRAIN, report
from benchmarks.decoding import reference
from ligate.agent.options import Options
from ligate.learn.corpus import annotated
from ligate.longbel import checkpoint
from ligate.longbel.generator import Generator, Reading, Source
from ligate.tools.generator import item
from ligate.tools.lexicons import Lexicons

RECIPE = {
    "model": "HuggingFaceTB/SmolLM2-135M-Instruct",
    "views": "memory",
    "epochs": 2,
    "learning_rate": 2e-4,
    "batch_tokens": 1024,
}
DOCUMENTS = {"stream": 64, "paper": 10}
BASELINE_MENTIONS = 16


def train(args: argparse.Namespace) -> Path:
    folder = args.work / "generator"
    if not folder.exists():
        logging.basicConfig(format="%(asctime)s %(message)s")
        logging.getLogger("ligate").setLevel(logging.INFO)
        began = time.perf_counter()
        corpus, dev = common.read(args, NCBI_TRAIN), common.read(args, NCBI_DEV)
        best = ligate.train_generator(corpus, common.medic(args, "none"), folder, dev=dev, **RECIPE)
        report("Training", f"{(time.perf_counter() - began) / 60:.0f} minutes; {best}")
    return folder


def score(args: argparse.Namespace, label: str, split: str, **options) -> None:
    linker = ligate.Linker.load(common.medic(args, "none"), **options)
    result = ligate.evaluate(linker.stream(common.read(args, split)), linker.kb)
    low, high = result["recall@1_interval"]
    report(
        label, f"{result['recall@1']:.1%} ({low:.1%} to {high:.1%}); @5 {result['recall@5']:.1%}"
    )


def recall(args: argparse.Namespace) -> None:
    score(args, "Test, the generator alone", NCBI_TEST, generator=train(args), preset="longbel")


def fusion(args: argparse.Namespace) -> None:
    profile = common.ncbi_profile(args, "none", "train")
    score(args, "Dev, the cheap tools with a profile", NCBI_DEV, profile=profile)
    score(args, "Dev, and the generator, gated", NCBI_DEV, profile=profile, generator=train(args))


def speed(args: argparse.Namespace) -> None:
    kb, folder = ligate.KnowledgeBase.open(common.medic(args, "none")), train(args)
    model, tokenizer = checkpoint.load(folder, "cpu")
    tokens = checkpoint.tokens_of(tokenizer, folder)
    corpus = list(annotated(common.read(args, NCBI_DEV), kb, Options()))
    for layout, count in DOCUMENTS.items():
        lexicons = Lexicons(kb, tokens, layout, Options().cache)
        generator = Generator(model, tokens, layout, ["global+memory"], 4096, lexicons)
        sources = [
            Source(
                d.text, d.passages, [item(a.mention, a.term, None, lexicons) for a in annotations]
            )
            for d, annotations in corpus[:count]
        ]
        trie = lexicons(None).trie
        began = time.perf_counter()
        answers = list(generator.predict(sources))
        ours = sum(map(len, answers)) / (time.perf_counter() - began)

        asked = []  # the very prompts that were just decoded
        for source, linked in zip(sources, answers, strict=True):
            reading = Reading(generator, source)
            for each, ids in zip(source.items, linked, strict=True):
                asked.append((reading.prompt("global+memory", each), ids))
                reading.remember(each, ids)
        sample = asked[:: len(asked) // BASELINE_MENTIONS][:BASELINE_MENTIONS]
        began = time.perf_counter()
        written = [reference(model, prompt, trie, tokens.end, tokens.plus) for prompt, _ in sample]
        theirs = len(sample) / (time.perf_counter() - began)
        size = [statistics.mean(len(prompt) for prompt, _ in each) for each in (asked, sample)]
        report(
            f"{layout}: Ligate, {len(asked)} prompts of {size[0]:.0f} tokens",
            f"{ours:.2f} a second",
        )
        report(
            f"{layout}: generate, {len(sample)} of them, of {size[1]:.0f}", f"{theirs:.2f} a second"
        )
        length = statistics.mean(map(len, written))
        report(
            f"{layout}: speed-up, at {length:.1f} tokens an answer", f"{ours / theirs:.1f} times"
        )


if __name__ == "__main__":
    common.run_parts(common.parser(__doc__), train, recall, fusion, speed)
