import pandas
import pytest

import ligate
from ligate import Document, InputError, Linker, Mention
from tests.helpers import TERMS, annotated


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"encodr": "none"}, "no option 'encodr'. Did you mean encoder?"),
        ({"top_k": "5"}, "--top-k cannot be '5'. It must be a whole number from 1 to 1000"),
        ({"top_k": 2.5}, "--top-k cannot be 2.5"),
        ({"gate": float("nan")}, "--gate cannot be nan"),
        ({"type_map": "Drug"}, "It must be TYPE=GROUP"),
        ({"encoder": False}, "--encoder cannot be False"),
        ({"weights": {"lexical": "high"}}, "--weights cannot be"),
        ({"prices": 2.5}, "two prices"),
    ],
)
def test_a_bad_option_is_named(kb, options, message):
    with pytest.raises(InputError) as raised:
        Linker.load(kb, **options)
    assert message in str(raised.value)


def test_every_function_refuses_an_option_that_it_would_ignore(kb, tmp_path):
    for call in (
        lambda: ligate.build_kb(TERMS, tmp_path / "out", llm="openai:m"),
        lambda: [*ligate.read_documents(TERMS, llm="openai:m")],
        lambda: ligate.train_encoder(None, kb, tmp_path / "out", llm="openai:m"),
        lambda: ligate.train_generator([], kb, tmp_path / "out", llm="openai:m"),
    ):
        with pytest.raises(InputError, match="no option 'llm'"):
            call()


def test_a_list_may_be_its_only_item(kb):
    assert Linker.load(kb, species=10090, types=None).lookup("p53").ids == ("EX:32",)


def test_an_option_may_be_written_as_its_flag_takes_it(kb):
    linker = Linker.load(kb, type_map="Drug=CHEM", weights="ranker=2", prices="2.5,10")
    assert linker.lookup("insulin", "Drug").ids == ("EX:22",)


def test_what_is_no_document_is_refused(linker, kb, tmp_path):
    for call in (
        lambda: linker.link(None),
        lambda: linker.link(["cold"]),
        lambda: [*linker.stream(pandas.DataFrame({"text": ["cold"]}))],
        lambda: [*linker.stream(pandas.Series(["cold", None]))],
        lambda: ligate.learn_profile("train.pubtator", kb, tmp_path / "profile"),
        lambda: ligate.evaluate([annotated("[cold=EX:8]")], kb),
        lambda: ligate.write_documents(linker.link("cold"), tmp_path / "out.jsonl"),
        lambda: [*ligate.read_documents([TERMS])],
        lambda: Document("cold", [(0, 4)]),
    ):
        with pytest.raises(InputError, match="expected a"):
            call()


def test_a_data_frames_values_make_a_document(linker, kb, tmp_path):
    document = Document("A cold.", [Mention(*pandas.Series([2.0, 6.0]), ids="EX:8")], id=5)
    assert ligate.evaluate(linker.stream([document]), kb.folder)["recall@1"] == 1
    ligate.write_documents([document], tmp_path / "out.pubtator")
    assert "5\t2\t6\tcold\t\tEX:8" in (tmp_path / "out.pubtator").read_text()


def test_a_tilde_is_the_home_folder(cli, tmp_path, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    cli("index", TERMS, "--out=~/kb", "--encoder", "none")
    ligate.write_documents(Linker.load("~/kb").stream(["A cold."]), "~/out.jsonl")
    assert {"kb", "out.jsonl"} <= {path.name for path in tmp_path.iterdir()}
    assert [d.text for d in ligate.read_documents("~/out.jsonl")] == ["A cold."]
