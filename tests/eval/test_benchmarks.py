import re

import pytest

from ligate.eval.benchmarks import Benchmark


def gold(data, name, folder, split, kind=None):
    documents = Benchmark(name, data / folder).read(split)
    return documents, [m for d in documents for m in d.mentions if m.ids and kind in (None, m.type)]


@pytest.mark.parametrize(
    ("name", "folder", "split", "documents", "mentions"),
    [
        ("ncbi-disease", "ncbi-disease", "test", 100, 960),
        ("gnormplus", "gnormplus", "test", 262, 3242),
        ("nlm-gene", "nlm-gene", "test", 100, 2729),
        ("nlm-chem", "nlm-chem", "test", 50, 11660),
    ],
)
def test_counts(figures, write, data, name, folder, split, documents, mentions):
    first = Benchmark(name, data / folder).read(split)[0]
    rows = "".join(f"{first.id}\t{m.start}\t{m.end}\tX\n" for m in first.mentions)
    guesses = write("p.tsv", "document\tstart\tend\tpredicted\n" + rows)
    result = figures("eval", "--benchmark", name, "--data", data / folder, "--predictions", guesses)
    assert (result["mentions"], result["correct"]) == (mentions, 0)
    assert len(Benchmark(name, data / folder).read(split)) == documents


@pytest.mark.parametrize(
    ("name", "folder", "kind", "form"),
    [
        ("quaero-emea", "quaero", None, r"C\d+"),
        ("symptemist", "spaccc", "SINTOMA", r"\d+|[\d.]+E\+\d+"),
        ("distemist", "spaccc", "ENFERMEDAD", r"\d+|[\d.]+E\+\d+"),
        ("medprocner", "spaccc", "PROCEDIMIENTO", r"\d+|[\d.]+E\+\d+"),
        ("bc5cdr", "bc5cdr", None, r"[CD]\d+"),
    ],
)
def test_ids_come_out_whole(data, name, folder, kind, form):
    _, mentions = gold(data, name, folder, "train", kind)
    odd = [each for mention in mentions for each in mention.ids if not re.fullmatch(form, each)]
    assert len(mentions) > 2000 and odd == []


def test_articles_keep_their_offsets_and_homologene_ids_are_dropped(data):
    articles, _ = gold(data, "nlm-chem", "nlm-chem", "test")
    assert all(d.text[m.start : m.end] == m.text for d in articles[:5] for m in d.mentions)
    _, genes = gold(data, "nlm-gene", "nlm-gene", "test")
    ids = {each for mention in genes for each in mention.ids}
    assert "4323" in ids and "21040" not in ids


def test_the_medmentions_sample_is_read_whole(data):
    splits = [
        gold(data, "medmentions-st21pv", "format-fixtures", split)
        for split in ("train", "dev", "test")
    ]
    assert [len(documents) for documents, _ in splits] == [2, 0, 1]
    assert sum(len(mentions) for _, mentions in splits) == 115


def test_learning_and_scoring_by_name_beside_the_papers(cli, data, medic, tmp_path):
    flags = ["--benchmark", "NCBI-Disease", "--data", data / "ncbi-disease", "--kb", medic.folder]
    cli("learn", *flags, "--split", "dev", "--out", tmp_path / "profile")
    result = cli("eval", *flags, "--split", "dev", "--profile", tmp_path / "profile")
    assert re.search(r"\+ GPT-4o +79.0%", result.stdout) and "Not level:" in result.stdout
    assert "test document(s) are also in the profile" in result.stderr


def test_missing_data_says_where_to_get_it(cli, kb, tmp_path):
    for name in ("bc5cdr", "medmentions-st21pv", "distemist"):
        for folder in (tmp_path, tmp_path / "nowhere"):
            result = cli("eval", "--benchmark", name, "--data", folder, "--kb", kb.folder, status=2)
            assert "Its publisher offers it at https://" in result.stderr
    assert "Choose from ncbi-disease" in cli("eval", "--benchmark", "imdb", status=2).stderr
