import shutil

import numpy as np
import pytest

from ligate import InputError, Linker, build_kb
from ligate.kb import encoder
from tests.helpers import TERMS


@pytest.fixture(scope="module")
def stand_in(tmp_path_factory):
    """MiniLM saved as SapBERT is published: a plain checkpoint that states no pooling."""
    from transformers import AutoModel, AutoTokenizer

    folder = tmp_path_factory.mktemp("models") / "my-copy"
    source = encoder.model_folder(encoder.MODELS["minilm"], "")
    AutoModel.from_pretrained(source).save_pretrained(folder)
    AutoTokenizer.from_pretrained(source, do_lower_case=False).save_pretrained(folder)
    return folder


def cls_vector(folder, text):
    from transformers import AutoModel, AutoTokenizer

    tokenize = AutoTokenizer.from_pretrained(folder)
    tokens = tokenize(text.lower(), truncation=True, max_length=25, return_tensors="pt")
    vector = AutoModel.from_pretrained(folder)(**tokens).last_hidden_state[0, 0].detach().numpy()
    return vector / np.linalg.norm(vector)


@pytest.mark.parametrize("name", [None, "sapbert-multilingual", "a local copy"])
def test_sapbert_scores_are_cosines_of_lower_cased_cls_vectors_of_25_tokens(
    stand_in, name, tmp_path, monkeypatch
):
    for model in ("sapbert", "sapbert-multilingual"):
        monkeypatch.setitem(encoder.MODELS, model, str(stand_in))
    chosen = {"encoder": str(stand_in) if name == "a local copy" else name} if name else {}
    kb = build_kb(TERMS, tmp_path / "kb", **chosen)
    term = "Cystic FIBROSIS " * 12 + "with a tail that is past the limit"
    top = Linker.load(kb.folder).lookup(term).evidence["tools"]["dense"]["top"][0]
    assert top["alias"] == "Cystic fibrosis"
    expected = cls_vector(stand_in, term) @ cls_vector(stand_in, top["alias"])
    assert top["score"] == pytest.approx(expected, abs=2e-4)
    assert kb.manifest["encoder"]["name"] == chosen.get("encoder", "sapbert")


def test_a_moved_encoder_can_be_pointed_to_but_not_swapped(stand_in, tmp_path):
    first = shutil.copytree(stand_in, tmp_path / "first")
    kb = build_kb(TERMS, tmp_path / "kb", encoder=str(first))
    shutil.rmtree(first)
    with pytest.raises(InputError, match="--encoder none"):
        Linker.load(kb).lookup("hepatopathy")
    assert Linker.load(kb, encoder=str(stand_in)).lookup("hepatopathy").ids == ("EX:1",)
    with pytest.raises(InputError, match="not the model that made the stored vectors"):
        Linker.load(kb, encoder="minilm").lookup("hepatopathy")


def test_a_model_that_cannot_be_fetched_offers_the_ways_out(cli, tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    result = cli("index", TERMS, "--out", tmp_path / "kb", "--encoder", "no/such-model", status=2)
    assert "--encoder minilm or --encoder none" in result.stderr
    assert not (tmp_path / "kb").exists()


def test_pickled_weights_are_refused(stand_in, tmp_path):
    folder = shutil.copytree(stand_in, tmp_path / "pickled")
    (folder / "model.safetensors").rename(folder / "pytorch_model.bin")
    with pytest.raises(InputError, match="no weights in safetensors"):
        build_kb(TERMS, tmp_path / "kb", encoder=str(folder))


def test_a_missing_device_is_named(dense_kb):
    with pytest.raises(InputError, match="'cuda:99' is not available"):
        Linker.load(dense_kb, device="cuda:99").lookup("hepatopathy")


def test_a_gpu_gives_the_answers_of_the_cpu(dense_kb):
    import torch

    if not torch.cuda.is_available():
        pytest.skip("needs a CUDA GPU")
    before = torch.cuda.memory_allocated()
    linker = Linker.load(dense_kb)
    on_gpu = linker.lookup("kidneys stopped working")
    assert torch.cuda.memory_allocated() > before
    assert on_gpu.ids == Linker.load(dense_kb, device="cpu").lookup(on_gpu.text).ids
