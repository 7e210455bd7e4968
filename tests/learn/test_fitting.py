import gzip
import logging
import random

import pytest

from ligate import InputError, Linker, build_kb, evaluate, learn_profile, read_documents
from tests.helpers import annotated, jsonl
from tests.scripted import pick, prompt, shown


@pytest.fixture(scope="module")
def corpus(data):
    return [*read_documents(data / "ncbi-disease/NCBItrainset_corpus.txt.gz")]


@pytest.fixture(scope="module")
def dev(data):
    return [*read_documents(data / "ncbi-disease/NCBIdevelopset_corpus.txt")]


@pytest.fixture(scope="module")
def fitted(corpus, medic, tmp_path_factory):
    folder = tmp_path_factory.mktemp("fitted") / "profile"
    learn_profile(corpus[:200], medic, folder)
    return folder


def scores(kb, documents, **options):
    return evaluate(Linker.load(kb, **options).stream(documents), kb)


def test_a_profile_is_more_accurate_and_calibrated(medic, fitted, dev):
    plain, learned = scores(medic, dev), scores(medic, dev, profile=fitted)
    assert learned["recall@1"] > plain["recall@1"] + 0.01
    assert learned["confidence"]["calibration_error"] < 0.07
    assert learned["confidence"]["auroc"] > 0.88
    assert (fitted / "ranker.txt").read_text().startswith("tree")
    assert Linker.load(medic, profile=fitted).lookup("ataxia").calibrated


def test_a_precision_can_be_asked_for(medic, fitted, dev):
    run = [*Linker.load(medic, profile=fitted, min_precision=0.95).stream(dev)]
    links = [link for linked in run for link in linked.links]
    coverage = sum(bool(link.ids) for link in links) / len(links)
    assert 0.6 < coverage < 0.95
    assert evaluate(run, medic)["recall@1"] / coverage > 0.93
    with pytest.raises(InputError, match=r"no threshold gave a precision of 1.*Ask for 0\.9"):
        Linker.load(medic, profile=fitted, min_precision=1)
    with pytest.raises(InputError, match="needs a profile calibrated"):
        Linker.load(medic, min_precision=0.9)


@pytest.mark.parametrize("learned", [False, True])
def test_what_means_nothing_is_not_confident(medic, fitted, learned):
    linker = Linker.load(medic, profile=fitted if learned else None)
    terms = "blue bicycle, Tuesday meeting, xqzzy, the committee, parking permit, 2004, asdf qwer"
    assert max(linker.lookup(term).confidence for term in terms.split(", ")) < 0.5


def test_with_other_tools_the_confidence_is_uncalibrated(medic, fitted, judged, caplog):
    assert not judged(kb=medic, profile=fitted).lookup("ataxia").calibrated
    fewer = Linker.load(medic, profile=fitted, tools="lexical,examples,ranker")
    assert not fewer.lookup("ataxia").calibrated
    assert "the default weights are used" in caplog.text


def test_twenty_documents_work_but_are_too_few_to_calibrate(corpus, dev, medic, tmp_path, caplog):
    learn_profile(corpus[:20], medic, tmp_path / "p")
    assert "too little to calibrate" in caplog.text
    assert not Linker.load(medic, profile=tmp_path / "p").lookup("ataxia").calibrated
    plain, learned = scores(medic, dev), scores(medic, dev, profile=tmp_path / "p")
    assert learned["recall@1"] > plain["recall@1"] - 0.01


def test_a_mention_is_never_its_own_example(cli, kb, write, tmp_path):
    nonsense = [
        annotated(f"[{word}=EX:{n}] {n}") for n, word in enumerate("qq xx zz jj".split(), 1)
    ]
    corpus = write("c.jsonl", jsonl(*nonsense, *nonsense))
    said = cli("learn", corpus, "--kb", kb.folder, "--out", tmp_path / "p").stderr
    assert "cross-validation: 0.0% of 8 examples" in said


def test_terms_without_a_concept_or_a_candidate_count_too(cli, kb, write, tmp_path):
    rows = [f"{chr(0x4E00 + n)},{'EX:8' * (n % 2)},reviewed" for n in range(260)]
    terms = write("t.csv", "\n".join(["term,ids,status", *rows]))
    said = cli("learn", terms, "--kb", kb.folder, "--out", tmp_path / "p").stderr
    assert "130 reviewed as no concept" in said and "0.0% of 130 examples" in said


def test_a_judge_that_guesses_loses_its_vote(corpus, dev, medic, server, tmp_path, caplog):
    server.script = lambda request: pick(random.Random(prompt(request)).choice(shown(request)))
    llm = {"llm": "openai:m", "llm_url": server.url, "no_cache": True, "searches": 0}
    learn_profile(corpus[:80], medic, tmp_path / "p", **llm)
    assert "judge mends" in caplog.text and "the weight 0" in caplog.text
    alone, judged = (scores(medic, dev, profile=tmp_path / "p", **each) for each in ({}, llm))
    assert judged["recall@1"] > alone["recall@1"] - 0.005
    assert scores(medic, dev, profile=tmp_path / "p", weights={"judge": 4}, **llm)["recall@1"] < 0.8
    assert Linker.load(medic, profile=tmp_path / "p", **llm).lookup("ataxia").calibrated


def test_a_judge_that_knows_gets_to_decide(kb, server, tmp_path, caplog):
    caplog.set_level(logging.INFO, "ligate")
    documents = [annotated(f"Case {n} has [MI=EX:{6 + n % 2}].") for n in range(30)]
    server.script = lambda r: pick(f"EX:{6 + int(prompt(r).split('Case ')[-1].split()[0]) % 2}")
    llm = {"llm": "openai:m", "llm_url": server.url, "no_cache": True}
    learn_profile(documents, kb, tmp_path / "p", **llm)
    assert "with judge: 100.0%" in caplog.text
    linker = Linker.load(kb, profile=tmp_path / "p", **llm)
    answers = [linker.link(annotated(f"Case {n} has [MI]."))[0].ids for n in (40, 41)]
    assert answers == [("EX:6",), ("EX:7",)]


def test_a_profile_follows_its_vocabulary_to_the_next_release(write, tmp_path, caplog):
    def release(name, rows):
        terms = write(f"{name}.csv", f"id,name,replaced_by\nA:1,Gout,\nA:2,Acne,\n{rows}")
        return build_kb(terms, tmp_path / name, encoder="none")

    old = release("old", "A:3,Coryza,\nA:4,Dropsy,\n")
    new = release("new", "A:0,Asthma,\nA:3,,A:5\nA:5,Common cold,\n")
    corpus = [annotated("[podagra=A:1] [spots=A:2] [sniffles=A:3] [swelling=A:4]")]
    learn_profile(corpus, old, tmp_path / "p")
    linker = Linker.load(new, profile=tmp_path / "p")
    assert "replaced: A:3 by A:5" in caplog.text and "with their examples: A:4" in caplog.text
    links = linker.link(annotated("[podagra] [sniffles] [swelling]"))
    assert [link.name for link in links] == ["Gout", "Common cold", None]


def test_a_real_profile_survives_a_new_release(data, medic, fitted, dev, tmp_path):
    lines = gzip.decompress((data / "medic/CTD_diseases.tsv.gz").read_bytes()).splitlines(True)
    (tmp_path / "medic.tsv").write_bytes(b"".join(lines[:40] + lines[60:]))
    later = build_kb(tmp_path / "medic.tsv", tmp_path / "kb", encoder="none")
    before, after = (scores(kb, dev, profile=fitted)["recall@1"] for kb in (medic, later))
    assert after == pytest.approx(before, abs=0.01)
