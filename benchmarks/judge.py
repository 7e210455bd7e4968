"""The judge on NCBI-Disease with a profile: its plumbing, its concurrency, and a small real model.

The scripted judge knows the gold ids. Its figures test the gate and the fusion. They are not
accuracy.
"""

import argparse
import json
import multiprocessing
import random
import re
import time
from dataclasses import replace

import ligate
from benchmarks import common
from benchmarks.common import NCBI_DEV, NCBI_TEST, NCBI_TRAIN, report
from ligate.agent.options import Options
from ligate.text import Context
from tests.scripted import ScriptedServer, pick, prompt, shown

REPLY_SECONDS = 0.2
SMOKE_MODEL = "hf:HuggingFaceTB/SmolLM2-1.7B-Instruct"
SMOKE_MENTIONS = 30


def load(args: argparse.Namespace, split: str, encoder: str = "none", **options) -> ligate.Linker:
    learned = ("train", "dev") if split == NCBI_TEST else ("train",)
    profile = common.ncbi_profile(args, encoder, *learned)
    return ligate.Linker.load(common.medic(args, encoder), profile=profile, **options)


def served(url: str) -> dict:
    return {"llm": "openai:scripted", "llm_url": url, "no_cache": True}


def gold_ids(mention: ligate.Mention, kb: ligate.KnowledgeBase) -> set[str]:
    return {found for spelling in mention.gold for found in kb.resolve(spelling)}


def is_right(link: ligate.Link, kb: ligate.KnowledgeBase, top: int | None = None) -> bool:
    answers = [candidate.id for candidate in link.candidates[:top]] if top else link.ids[:1]
    return not gold_ids(link.mention, kb).isdisjoint(answers)


def links_of(linker: ligate.Linker, documents: list[ligate.Document]) -> list[ligate.Link]:
    return [link for linked in linker.stream(documents) for link in linked.links]


def oracle(documents: list[ligate.Document], kb: ligate.KnowledgeBase):
    """A script that finds the mention by its context, and picks a gold id if it is shown one."""
    gold = {
        "{}<mention>{}</mention>{}".format(*Context.around(d.text, m.start, m.end)): gold_ids(m, kb)
        for d in documents
        for m in d.mentions
    }

    def script(request):
        context = json.loads(re.search(r"^Context: (.*)", prompt(request), re.MULTILINE)[1])
        return pick(next((each for each in shown(request) if each in gold[context]), "none"))

    return script


def plumbing(args: argparse.Namespace) -> None:
    split = NCBI_DEV if args.dev else NCBI_TEST
    documents = common.read(args, split)
    for encoder in ("none", "minilm"):
        plain = load(args, split, encoder)
        before, kb = links_of(plain, documents), plain.kb
        wrong = [not is_right(link, kb) for link in before]
        ceiling = sum(is_right(link, kb, top=15) for link in before) / len(before)
        report(
            f"Encoder {encoder}: no judge; gold among 15 candidates",
            f"{1 - sum(wrong) / len(wrong):.1%}; {ceiling:.1%}",
        )
        mended = {}
        with ScriptedServer(oracle(documents, kb)) as server:
            for policy in ("always", "gated"):
                linker = load(args, split, encoder, policy=policy, **served(server.url))
                right = [is_right(link, kb) for link in links_of(linker, documents)]
                assert not linker.failures
                mended[policy] = {n for n, was in enumerate(wrong) if was and right[n]}
                report(
                    f"  scripted judge, {policy}",
                    f"{sum(right) / len(right):.1%}; mends {len(mended[policy])}; "
                    f"{100 * linker.usage.calls / len(right):.1f} calls per 100 mentions",
                )
        share = len(mended["gated"] & mended["always"]) / len(mended["always"])
        report("  gated mends, of what always mends", f"{share:.0%}")


def serve_slowly(urls) -> None:
    server = ScriptedServer(lambda request: time.sleep(REPLY_SECONDS) or pick(shown(request)[0]))
    urls.put(server.url)
    time.sleep(3600)


def concurrency(args: argparse.Namespace) -> None:
    urls = multiprocessing.Queue()
    # In a process of its own, so that it does not compete for the interpreter's lock.
    multiprocessing.Process(target=serve_slowly, args=[urls], daemon=True).start()
    url = urls.get()
    for files in ((NCBI_TEST,), (NCBI_TRAIN, NCBI_DEV, NCBI_TEST)):
        documents = common.read(args, *files)
        linker = load(args, NCBI_TEST, policy="always", concurrency=32, **served(url))
        began = time.perf_counter()
        links_of(linker, documents)
        seconds, calls = time.perf_counter() - began, linker.usage.calls
        assert not linker.failures
        # One request at a time cannot take less than its waits, so the ratio is a lower bound.
        report(
            f"32 at once: {len(documents)} documents, {calls} calls",
            f"{seconds:.1f} s, at least {calls * REPLY_SECONDS / seconds:.1f} times as fast as one",
        )


def smoke(args: argparse.Namespace) -> None:
    """Judge a seeded sample of doubtful dev mentions, each alone in its document."""
    plain = load(args, NCBI_DEV)
    doubtful = {
        (linked.document.id, link.evidence["term"]): replace(
            linked.document, mentions=[link.mention]
        )
        for linked in plain.stream(common.read(args, NCBI_DEV))
        for link in linked.links
        if link.confidence < Options.gate
    }
    sample = random.Random(0).sample(list(doubtful.values()), SMOKE_MENTIONS)
    linker = load(
        args, NCBI_DEV, policy="always", llm=args.llm, llm_url=args.llm_url, cache_dir=args.work
    )
    began, kb = time.perf_counter(), plain.kb
    before, after = links_of(plain, sample), links_of(linker, sample)
    pairs = [(is_right(a, kb), is_right(b, kb)) for a, b in zip(before, after, strict=True)]
    report(
        f"{args.llm}, of {len(sample)} doubtful mentions", f"{time.perf_counter() - began:.0f} s"
    )
    report("  right before; after", f"{sum(a for a, _ in pairs)}; {sum(b for _, b in pairs)}")
    report("  mended; broken", f"{pairs.count((False, True))}; {pairs.count((True, False))}")
    report("  gold among the candidates", str(sum(is_right(link, kb, top=15) for link in before)))
    report("  abstained; failed", f"{sum(not link.ids for link in after)}; {linker.failures}")
    report("  used", f"{linker.usage}, {linker.usage.cache_hits} cache hits")


if __name__ == "__main__":
    parser = common.parser(__doc__)
    parser.add_argument("--dev", action="store_true", help="check the plumbing on dev, not test")
    parser.add_argument("--llm", default=SMOKE_MODEL, help="the model of the smoke test")
    parser.add_argument("--llm-url")
    common.run_parts(parser, plumbing, concurrency, smoke)
