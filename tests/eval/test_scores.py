import hashlib
import json
import random
import re

import pytest
from sklearn.metrics import roc_auc_score

from ligate import Linker, evaluate, learn_profile, read_documents
from tests.helpers import annotated, jsonl


def test_what_counts_as_right(cli, kb, write, tmp_path):
    corpus = jsonl(
        annotated(
            "[Wilson disease=OMIM:277900] [cold=EX:1|EX:8] [hepatopathy]"
        ),  # right, right, no gold
        annotated("[MI=EX:7] [hepatopathy=EX:404]"),  # second place, outside the KB
    )
    result = cli("eval", write("c", corpus), "--kb", kb.folder, "--json", tmp_path / "r.json")
    figures = json.loads((tmp_path / "r.json").read_text())
    assert [figures[k] for k in ("mentions", "recall@1", "recall@5", "recall@20")] == [
        4,
        0.5,
        0.75,
        0.75,
    ]
    assert (figures["without_gold"], figures["gold_outside_kb"]) == (1, 1)
    assert (figures["mrr"], figures["protocol"]) == (0.625, "any")
    assert re.search(r"protocol any\n.*\n.*\nRecall@1 +50.0% +0.0% to 100.0%", result.stdout)


def test_the_interval_resamples_whole_documents(linker):
    def width(documents):
        low, high = evaluate(linker.stream(documents), linker.kb)["recall@1_interval"]
        return high - low

    right, wrong = "[cold=EX:8] ", "[cold=EX:1] "
    assert width([annotated((right + wrong) * 10)] * 10) == 0
    assert width([annotated(right * 20), annotated(wrong * 20)] * 5) > 0.5


def test_ncbi_disease_dev(data, medic, tmp_path):
    def recall(**options):
        dev = read_documents(data / "ncbi-disease/NCBIdevelopset_corpus.txt")
        return evaluate(Linker.load(medic, **options).stream(dev), medic)["recall@1"]

    train = read_documents(data / "ncbi-disease/NCBItrainset_corpus.txt.gz")
    learn_profile(train, medic, tmp_path / "profile")
    assert recall() > 0.8
    assert recall(profile=tmp_path / "profile") > 0.86


def sliced(result):
    return {(s["family"], s["name"]): (s["count"], s["support"]) for s in result["slices"]}


@pytest.mark.parametrize(
    ("file", "correct", "interval", "recurring", "cwme"),
    [
        ("emea_without", (1602, 2197), (0.683, 0.773), (923, 1258), (283, 438)),
        ("emea_with", (1736, 2197), (0.757, 0.822), (993, 1258), (205, 387)),
        ("spaccc_without", (5813, 9059), (0.626, 0.658), (1018, 1403), (130, 376)),
        ("spaccc_with", (6071, 9059), (0.655, 0.686), (1068, 1403), (82, 335)),
    ],
)
def test_the_published_counts_of_another_system(
    figures, data, file, correct, interval, recurring, cwme
):
    result = figures("eval", data / f"predictions/{file}_syncabel.tsv", "--protocol", "exact")
    assert (result["correct"], result["mentions"]) == correct
    assert result["recall@1_interval"] == pytest.approx(interval, abs=0.006)
    assert sliced(result)["occurrence", "recurring"] == recurring
    assert (result["errors"]["cwme"]["count"], result["errors"]["cwme"]["support"]) == cwme


@pytest.mark.parametrize(("protocol", "correct"), [("any", 4), ("exact", 2)])
def test_the_protocols(figures, table, protocol, correct):
    pairs = [
        ("1+2", "2+1"),
        ("1+2", "1"),
        ("1", "1+2"),
        ("1", "X:1"),
        ("1", "2+1"),
        ("1", ""),
        ("-", "1"),
    ]
    file = table("p.tsv", [("d", n, *pair) for n, pair in enumerate(pairs)])
    result = figures("eval", "--predictions", file, "--protocol", protocol)
    counts = [result[name] for name in ("correct", "mentions", "without_answer", "without_gold")]
    assert counts == [correct, 6, 1, 1]


def test_predictions_are_matched_to_a_corpus_and_a_missing_one_counts(cli, figures, kb, write):
    corpus = write("gold.jsonl", jsonl(annotated("[a=EX:1] [b=EX:2] [c=EX:3] [d=EX:4]")))
    rows = [
        {"doc_id": "d", "start": 2, "end": 3, "candidates": ["OMIM:277900"]},
        {"doc_id": "d", "start": 0, "end": 1, "candidates": ["EX:5", {"id": "EX:1"}]},
        {"doc_id": "d", "start": 4, "end": 5, "candidates": ["EX:5"]},
    ]
    flat = write("p.jsonl", "\n".join(map(json.dumps, rows)))
    result = figures("eval", corpus, "--predictions", flat, "--kb", kb.folder)
    assert (result["recall@1"], result["recall@5"], result["without_answer"]) == (0.25, 0.5, 1)
    assert [result["errors"][kind]["count"] for kind in ("wrong_choices", "candidate_misses")] == [
        1,
        2,
    ]
    assert "1 mention(s) have no prediction" in cli("eval", corpus, "--predictions", flat).stderr
    other = write("other.jsonl", jsonl(annotated("[a=EX:1]", id="e")))
    assert "no prediction is for" in cli("eval", other, "--predictions", flat, status=2).stderr


def test_a_saved_run_scores_as_it_did_live(cli, figures, kb, write, tmp_path):
    corpus = write("gold.jsonl", jsonl(annotated("[MI/DISO=EX:7] [cold/DISO=EX:8] [Cu/CHEM=EX:1]")))
    flags = ["--kb", kb.folder, "--types", "DISO"]
    live = figures("eval", corpus, *flags, "--out", tmp_path / "kept.jsonl")
    cli("link", corpus, *flags, "--out", tmp_path / "linked.jsonl")
    for saved in (
        [corpus, "--predictions", tmp_path / "linked.jsonl"],
        ["--predictions", tmp_path / "kept.jsonl"],
    ):
        result = figures("eval", *saved, *flags)
        assert all(
            result[name] == live[name] for name in ("mentions", "mrr", "slices", "confidence")
        )


def test_slices_leaks_and_provenance(cli, figures, kb, profile, curated, write):
    corpus = write(
        "c.jsonl", jsonl(curated[3], annotated("[MI=EX:6] [MI=EX:6] [Wilsons=EX:2] [MI=EX:6]"))
    )
    result = figures("eval", corpus, "--kb", kb.folder, "--profile", profile)
    expected = {
        ("concept", "seen in training"): (1, 4),
        ("concept", "unseen"): (1, 1),
        ("frequency", "long tail (1 to 5)"): (1, 4),
        ("mention", "new"): (1, 1),
        ("name", "no alias matches"): (2, 2),
        ("aliases", "fewer than 5"): (2, 5),
        ("occurrence", "recurring"): (0, 2),
        ("occurrence", "3rd"): (0, 1),
    }
    assert {name: sliced(result)[name] for name in expected} == expected
    assert (result["errors"]["cwme"]["value"], result["leaks"]) == (1, {"the profile": 1})
    assert (
        "1 test document(s) are also in the profile"
        in cli("eval", corpus, "--kb", kb.folder, "--profile", profile).stderr
    )
    made = result["provenance"]
    assert made["inputs"] == {str(corpus): hashlib.sha256(corpus.read_bytes()).hexdigest()}
    assert (made["options"]["gate"], made["models"]["kb"]["sources"][0]["file"]) == (
        0.9,
        "terms.tsv",
    )
    assert "langgraph" in made["versions"]


def test_accuracy_with_and_without_the_mention_among_the_examples(
    figures, llm_flags, profile, write
):
    corpus = write("c.jsonl", jsonl(annotated("[sniffles=EX:8] and [sniffling tumor=EX:1]")))
    slices = sliced(figures("eval", corpus, *llm_flags, "--profile", profile, "--policy", "always"))
    assert slices["examples shown", "with the mention"] == (1, 1)
    assert slices["examples shown", "without it"] == (0, 1)


def test_confidence_figures(figures, table):
    draw = random.Random(0)
    stated = [round(draw.random(), 1) for _ in range(300)]
    right = [draw.random() < chance**2 for chance in stated]
    rows = [
        (n % 9, n, 1, int(ok), chance)
        for n, (ok, chance) in enumerate(zip(right, stated, strict=True))
    ]
    result = figures("eval", table("p.tsv", rows))["confidence"]
    assert result["auroc"] == pytest.approx(roc_auc_score(right, stated))
    gaps = [
        sum(ok - p for ok, p in zip(right, stated, strict=True) if min(p, 0.9) == n / 10)
        for n in range(10)
    ]
    assert result["calibration_error"] == pytest.approx(sum(map(abs, gaps)) / 300)
    for point in result["coverage"]:
        kept = [
            ok for ok, chance in zip(right, stated, strict=True) if chance >= point["threshold"]
        ]
        assert (point["coverage"], point["precision"]) == pytest.approx(
            (len(kept) / 300, sum(kept) / len(kept))
        )


def test_finding_mentions(figures, kb, write):
    corpus = annotated(
        "[Tumor=EX:13], a [bad tumor=EX:13], [sniffles=EX:8], [cold], copper and insulin."
    )
    found = figures("eval", write("c.jsonl", jsonl(corpus)), "--kb", kb.folder, "--detect")[
        "detection"
    ]
    values = {level: [each["value"] for each in found[level].values()] for level in found}
    assert values == {"mention": [1 / 4, 1 / 3, 2 / 7], "document": [1 / 3, 1 / 2, 2 / 5]}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("document\tstart\tpredicted\nd\t0\tX\n", "p:2: there is no end column"),
        ("document\tstart\tend\tpredicted\nd\tzero\t1\tX\n", "p:2: the offsets or the confidence"),
        ("document\tstart\tend\tgold\nd\t0\t1\tX\n", "p:1: the file holds no predictions"),
        ("document\tstart\tend\tpredicted\nd\t0\t1\tX\n", "no mention has a gold id"),
    ],
)
def test_bad_predictions(cli, write, content, message):
    assert message in cli("eval", "--predictions", write("p", content), status=2).stderr


def test_too_few_candidates_are_refused(cli, kb):
    result = cli("eval", "-", "--kb", kb.folder, "--top-k", 1, stdin="x", status=2)
    assert "Recall@20 needs" in result.stderr


@pytest.mark.parametrize(
    "suffix", [".csv", ".tsv", ".xlsx", ".parquet", ".pubtator", ".xml", ".bioc.json", ".brat"]
)
def test_predictions_come_in_any_format(cli, figures, kb, write, tmp_path, suffix):
    documents = annotated("An [MI=EX:7] and a [cold=EX:8]."), annotated("Nothing.", "empty")
    corpus, run = write("gold.jsonl", jsonl(*documents)), tmp_path / f"run{suffix}"
    cli("link", corpus, "--kb", kb.folder, "--out", run)
    result = figures("eval", corpus, "--predictions", run)
    assert (result["correct"], result["confidence"]["mentions"]) == (1, 2)


def test_what_eval_would_ignore_is_refused(cli, kb):
    said = cli("eval", "--predictions", "p.tsv", "--min-confidence", 0.9, status=2).stderr
    assert "--min-confidence cannot change" in said
    assert "Only JSONL" in cli("eval", "-", "--kb", kb.folder, "--out", "r.csv", status=2).stderr
