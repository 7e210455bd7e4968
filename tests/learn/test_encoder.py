import pytest

from ligate import InputError, Linker, build_kb, train_encoder
from tests.helpers import TERMS, annotated, jsonl

CODES = {"zorblax": "EX:2", "quimple": "EX:3", "vendrot": "EX:4", "plarnish": "EX:6"}


def test_an_encoder_learns_names_that_it_never_knew(cli, kb, dense_kb, write, tmp_path):
    def known(built):
        linker = Linker.load(built, tools="dense")
        return sum(linker.lookup(word).ids == (code,) for word, code in CODES.items())

    corpus = write("c.jsonl", jsonl(*(annotated(f"[{w}={i}]") for w, i in CODES.items())))
    flags = ["--model", "minilm", "--epochs", 20, "--learning-rate", 2e-4, "--out", tmp_path / "m"]
    assert "Saved the encoder" in cli("train", "encoder", corpus, "--kb", kb.folder, *flags).stderr
    assert not (tmp_path / "m.training").exists()
    assert {path.suffix for path in (tmp_path / "m").rglob("*.*")} <= {".json", ".safetensors"}
    assert known(dense_kb) <= 1
    assert known(build_kb(TERMS, tmp_path / "kb", encoder=str(tmp_path / "m"))) == len(CODES)


def test_without_synonyms_there_is_nothing_to_train_on(write, tmp_path):
    kb = build_kb(write("t.csv", "id,name\n1,Gout\n2,Acne\n"), tmp_path / "kb", encoder="none")
    with pytest.raises(InputError, match="nothing to align"):
        train_encoder(None, kb, tmp_path / "m", model="minilm")
