import shutil

import pytest

from ligate import InputError, Linker, build_kb, learn_profile
from tests.helpers import annotated, jsonl


def test_examples_are_extra_names(kb, linker, profile, tmp_path):
    learned = Linker.load(kb, profile=shutil.copytree(profile, tmp_path / "moved"))
    assert linker.lookup("the snifles").ids != ("EX:8",)
    assert learned.lookup("the snifles").ids == ("EX:8",)
    assert [link.name for link in learned.link("He has the sniffles.")] == ["Common cold"]


def test_the_usual_meaning_wins_a_tie(kb, linker, profile):
    assert linker.lookup("MI").ids == ("EX:6",)
    assert Linker.load(kb, profile=profile).lookup("MI").ids == ("EX:7",)


def test_examples_keep_to_the_group(kb, profile):
    assert Linker.load(kb, profile=profile).lookup("sniffles", type="CHEM").ids == ()


@pytest.mark.parametrize("which", ["kb", "dense_kb"])
def test_the_nearest_example_depends_on_the_context(request, which, curated, tmp_path):
    kb = request.getfixturevalue(which)
    learn_profile(curated, kb, tmp_path / "profile")
    linker = Linker.load(kb, profile=tmp_path / "profile")
    assert any((tmp_path / "profile").glob("examples.*.faiss")) == (which == "dense_kb")
    [artery] = linker.examples("MI from a blocked coronary artery", 0, 2, k=1)
    [valve] = linker.examples("MI from a leaking valve", 0, 2, k=1)
    assert (artery.ids, valve.ids, valve.context.mention) == (("EX:6",), ("EX:7",), "MI")


def test_what_cannot_be_learned_is_counted(cli, kb, write, tmp_path):
    corpus = write("c.jsonl", jsonl(annotated("[a=OMIM:277900] [b=EX:404] [c] [d]")))
    result = cli("learn", corpus, "--kb", kb.folder, "--out", tmp_path / "p")
    assert "1 with ids that the KB lacks, such as 'b' (EX:404) in" in result.stderr
    assert "2 without an id" in result.stderr
    assert "Learned 1 examples" in result.stderr


def test_predictions_are_never_gold(cli, kb, tmp_path):
    run = cli("link", "-", "--kb", kb.folder, stdin="hepatopathy").stdout
    result = cli("learn", "-", "--kb", kb.folder, "--out", tmp_path / "p", stdin=run, status=2)
    assert '1 with the status "predicted"' in result.stderr
    assert (
        "no mention has a gold id"
        in cli("eval", "-", "--kb", kb.folder, stdin=run, status=2).stderr
    )
    cli(
        "learn",
        "-",
        "--kb",
        kb.folder,
        "--out",
        tmp_path / "p",
        stdin=run.replace("predicted", "ok"),
    )


def test_a_profile_of_another_vocabulary_is_refused(profile, write, tmp_path):
    other = build_kb(write("t.csv", "id,name\nEX:8,Sunburn\n"), tmp_path / "kb", encoder="none")
    with pytest.raises(InputError, match=r"another vocabulary \(terms.tsv\)"):
        Linker.load(other, profile=profile)


def test_a_profile_of_another_encoder_works_with_a_warning(dense_kb, profile, caplog):
    assert Linker.load(dense_kb, profile=profile).lookup("sniffles").ids == ("EX:8",)
    assert "another encoder" in caplog.text
