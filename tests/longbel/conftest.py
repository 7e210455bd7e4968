import pytest
import torch
from transformers import AutoTokenizer, LlamaConfig, LlamaForCausalLM

import ligate
from ligate.hub import model_folder
from tests.helpers import TERMS, annotated

SENTENCES = [
    "The [sniffles/DISO=EX:8] came before the [heart attack/DISO=EX:6].",
    "A leaking valve, or [MI/DISO=EX:7], and [renal failure/DISO=EX:10].",
    "We gave [insulin/CHEM=EX:22] and sequenced [insulin/GENE=EX:31].",
    "Both [liver and kidney failure/DISO=EX:1|EX:10] in [Wilson disease=EX:2].",
]


@pytest.fixture(scope="session")
def lessons():
    return [annotated(f"Case {n}. {text}") for n in range(3) for text in SENTENCES]


@pytest.fixture(scope="session")
def base(tmp_path_factory):
    """A Llama small enough to train in seconds, with SmolLM2's kind of tokenizer and no BOS."""
    folder = tmp_path_factory.mktemp("base")
    tokenizer = AutoTokenizer.from_pretrained(
        model_folder("HuggingFaceTB/SmolLM2-135M-Instruct", "")
    )
    text = [TERMS.read_text(encoding="utf-8").lower(), *SENTENCES] * 3
    tokenizer = tokenizer.train_new_from_iterator(text, 700, show_progress=False)
    tokenizer.save_pretrained(folder)
    torch.manual_seed(0)
    config = LlamaConfig(
        vocab_size=len(tokenizer),
        hidden_size=64,
        intermediate_size=128,
        num_hidden_layers=2,
        num_attention_heads=4,
        num_key_value_heads=2,
        initializer_range=0.1,
        bos_token_id=None,
        eos_token_id=tokenizer.eos_token_id,
    )
    LlamaForCausalLM(config).save_pretrained(folder)
    return folder


@pytest.fixture(scope="session")
def train(base, kb, lessons):
    def run(out, **settings):
        usual = {
            "model": base,
            "epochs": 1,
            "learning_rate": 5e-3,
            "batch_tokens": 400,
            "device": "cpu",
        }
        return ligate.train_generator(lessons, kb, out, **usual | settings)

    return run


@pytest.fixture(scope="session")
def trained(train, lessons, tmp_path_factory):
    """One checkpoint for all four views, which has learned its lessons by heart."""
    folder = tmp_path_factory.mktemp("trained") / "generator"
    train(folder, views="all", epochs=14, dev=lessons[:4])
    return folder
