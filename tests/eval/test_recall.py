import json

from ligate import Linker, evaluate, learn_profile, read_documents
from tests.helpers import annotated, jsonl


def test_what_counts_as_right(cli, kb, write, tmp_path):
    corpus = jsonl(
        annotated(
            "[Wilson disease=277900] [cold=EX:1|EX:8] [hepatopathy]"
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
    assert "Recall@1    50.0%   95% interval 0.0% to 100.0%" in result.stdout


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
