"""Recall and calibration without an LLM on the public corpora, and what `train encoder` adds."""

import argparse
import csv
import re
import time

import ligate
from benchmarks import common
from benchmarks.common import CORPORA, Corpus, learned, report

MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
NLM_CHEM = Corpus("nlm-chem", "mesh", ("Chemical",))
# The corpus that is scored, the corpus and the splits that are learned from, and the encoder.
TABLE = [
    ("NCBI-Disease", CORPORA["NCBI-Disease"], CORPORA["NCBI-Disease"], ("train", "dev"), "none"),
    ("NCBI-Disease", CORPORA["NCBI-Disease"], CORPORA["NCBI-Disease"], ("train", "dev"), "minilm"),
    ("GNormPlus", CORPORA["GNormPlus"], CORPORA["GNormPlus"], ("train",), "none"),
    ("NLM-Gene", CORPORA["NLM-Gene"], CORPORA["NLM-Gene"], ("train",), "none"),
    ("NLM-Chem", NLM_CHEM, CORPORA["BC5CDR chemicals"], ("train", "dev"), "none"),
]


def run(args: argparse.Namespace, corpus: Corpus, split: str, encoder: str, **options):
    kb = ligate.KnowledgeBase.open(common.built(args, corpus.vocabulary, encoder))
    linker = ligate.Linker.load(kb, **corpus.options(args, kb), **options)
    return [*linker.stream(corpus.read(args, split))], kb


def summary(result: dict) -> str:
    (low, high), rated = result["recall@1_interval"], result["confidence"]
    return (
        f"{result['recall@1']:.1%} ({low:.1%} to {high:.1%}); @5 {result['recall@5']:.1%}; "
        f"calibration error {rated['calibration_error']:.3f}, AUROC {rated['auroc']:.3f}"
    )


def recall(args: argparse.Namespace) -> None:
    for name, scored, teacher, splits, encoder in TABLE:
        for profile in (None, learned(args, teacher, splits, encoder)):
            result = ligate.evaluate(*run(args, scored, "test", encoder, profile=profile))
            report(f"{name}, {encoder}, {'a' if profile else 'no'} profile", summary(result))


def abstention(args: argparse.Namespace) -> None:
    for _, corpus, _, splits, encoder in TABLE[:2]:
        profile = learned(args, corpus, splits, encoder)
        linked, kb = run(args, corpus, "test", encoder, profile=profile, min_precision=0.95)
        links = [link for each in linked for link in each.links if link.mention.gold]
        coverage = sum(bool(link.ids) for link in links) / len(links)
        precision = ligate.evaluate(linked, kb)["recall@1"] / coverage
        label = f"NCBI-Disease, {encoder}, --min-precision 0.95"
        report(label, f"precision {precision:.1%}, answering {coverage:.1%}")


def composites(args: argparse.Namespace) -> None:
    for name in ("NCBI-Disease", "BC5CDR diseases"):
        profile = learned(args, CORPORA[name], ("train",), "none")
        linked, kb = run(args, CORPORA[name], "dev", "none", profile=profile)
        links = [link for each in linked for link in each.links if link.mention.gold]
        several = [link for link in links if len(link.mention.gold) > 1]
        split = sum(len(link.ids) > 1 for link in links if len(link.mention.gold) == 1)
        report(f"{name} dev", summary(ligate.evaluate(linked, kb)))
        report("  mentions of one concept that were split", str(split))
        joined = [link for link in several if re.search(r"\b(and|or)\b|[,/]", link.text)]
        for label, some in (("several ids", several), ("several ids and a conjunction", joined)):
            right = sum(
                {*k.ids} == {i for g in k.mention.gold for i in kb.resolve(g)} for k in some
            )
            report(f"  exactly right, of those with {label}", f"{right} of {len(some)}")


def languages(args: argparse.Namespace) -> None:
    """The KB is the training mentions, so only the concepts seen in training can be scored."""
    files = {"QUAERO-EMEA": ("quaero/train", "quaero/test")}
    files["SPACCC"] = ("spaccc/merged/train.tsv.gz", "spaccc/merged/test.tsv")
    for name, (train, test) in files.items():
        mentions = [m for d in common.read(args, train) for m in d.mentions if len(m.ids) == 1]
        terms = dict.fromkeys((m.ids[0], m.text, m.type) for m in mentions if "E+" not in m.ids[0])
        with (args.work / f"{name}.csv").open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([("id", "name", "group"), *terms])
        if not (args.work / name).exists():
            ligate.build_kb(args.work / f"{name}.csv", args.work / name, encoder=MULTILINGUAL)
        for encoder in ("none", None):
            linker = ligate.Linker.load(args.work / name, encoder=encoder)
            links = [k for each in linker.stream(common.read(args, test)) for k in each.links]
            links = [link for link in links if link.mention.gold]
            seen = [link for link in links if all(map(linker.kb.resolve, link.mention.gold))]
            right = sum({*link.ids} == {*link.mention.gold} for link in seen)
            report(
                f"{name}, {len(linker.kb):,} concepts, encoder {encoder or 'multilingual'}",
                f"{right / len(seen):.1%} exact on the {len(seen):,} seen of {len(links):,}",
            )


def encoder(args: argparse.Namespace) -> None:
    """Dense retrieval alone on BC5CDR's diseases, whose mentions the training never sees."""
    model, corpus = args.work / "aligned-minilm", CORPORA["BC5CDR diseases"]
    if not model.exists():
        began = time.perf_counter()
        settings = {"model": "minilm", "pairs": 16_000, "batch_size": 64, "learning_rate": 1e-4}
        ligate.train_encoder(None, common.medic(args, "none"), model, **settings)
        report(
            "Aligning MiniLM to MEDIC's synonyms", f"{(time.perf_counter() - began) / 60:.0f} min"
        )
    if not (args.work / "medic-aligned").exists():
        ligate.build_kb(args.data / common.MEDIC, args.work / "medic-aligned", encoder=str(model))
    for name in ("minilm", "aligned"):
        for tools in ("abbreviations,dense", ()):
            result = ligate.evaluate(*run(args, corpus, "dev", name, tools=tools))
            report(f"BC5CDR diseases dev, {name}, {tools or 'all tools'}", summary(result))


if __name__ == "__main__":
    common.run_parts(common.parser(__doc__), recall, abstention, composites, languages, encoder)
