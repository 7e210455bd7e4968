import json
import os
import subprocess
import sys

import pytest
import torch
from safetensors.torch import load_file

from ligate import InputError, LigateError, Linker, train_generator
from ligate.longbel import checkpoint, training
from ligate.longbel.generator import Generator, Item, Reading, Source
from ligate.longbel.layouts import Span
from ligate.longbel.recipe import VIEWS
from ligate.longbel.sequences import Lesson, collate, summed_loss, trees
from ligate.tools.lexicons import Lexicons
from tests.helpers import annotated, jsonl


def weights(folder):
    return load_file(folder / "model.safetensors")


def same_weights(one, other):
    return all(torch.equal(tensor, weights(other)[name]) for name, tensor in weights(one).items())


@pytest.mark.parametrize("layout", ["stream", "paper"])
@pytest.mark.parametrize("view", VIEWS)
def test_a_target_sees_its_own_prompt_with_predicted_memory_and_no_other_gold(
    base, kb, cache, layout, view
):
    model, tokenizer = checkpoint.load(base, "cpu")
    tokens = checkpoint.add_markers(model, tokenizer)
    generator = Generator(model, tokens, layout, [view], 1024, Lexicons(kb, tokens, layout, cache))
    document = annotated("A [heart attack], then [gout], [tumor] and a second [MI].")
    source = Source(
        document.text, (), [Item(Span(m.start, m.end, m.text, ""), None) for m in document.mentions]
    )
    gold, memory = [["EX:6"], [], ["EX:13"], ["EX:6"]], [["EX:7"], ["EX:1"], ["EX:13"], []]
    data = list(trees(generator, Lesson(source, gold, memory)))

    reading, expected = Reading(generator, source), 0
    last = "myocardial infarction" if layout == "stream" else "Myocardial infarction"
    names = [
        "heart attack",
        None,
        "tumor" if layout == "stream" else "Tumor",
        last if view == "local" or layout == "stream" else "heart attack",
    ]
    for item, name, predicted in zip(source.items, names, memory, strict=True):
        if name:
            prompt, target = reading.prompt(view, item), [*tokens.encode(f" {name}"), tokens.end]
            labels = torch.tensor([[-100] * len(prompt) + target])
            expected += model(torch.tensor([prompt + target]), labels=labels).loss.item() * len(
                target
            )
        reading.remember(item, predicted)
    assert summed_loss(model, collate(data)).item() == pytest.approx(expected, rel=1e-5)
    assert len(data) == (1 if layout == "stream" else 3)


def test_the_checkpoint_is_safetensors_and_a_manifest_with_the_best_epoch(trained):
    assert {file.suffix for file in trained.iterdir()} <= {".json", ".safetensors", ".jinja"}
    assert [path.name for path in trained.parent.iterdir() if path.is_dir()] == ["generator"]
    manifest = json.loads((trained / "manifest.json").read_text())
    assert (manifest["dev_recall"], manifest["recipe"]["memory"]) == (1, "agent")


def test_the_best_epoch_is_kept_rather_than_the_last(train, lessons, tmp_path, monkeypatch):
    seen = []

    def recall(self, generator, dev):
        seen.append(generator.model.model.norm.weight.detach().clone())
        return [0.2, 0.9, 0.5][len(seen) - 1]

    monkeypatch.setattr("ligate.learn.generator._Training._recall", recall)
    assert train(tmp_path / "g", epochs=3, memory="gold") == {"epoch": 2, "dev_recall": 0.9}
    kept = weights(tmp_path / "g")["model.norm.weight"]
    assert [torch.equal(kept, each) for each in seen] == [False, True, False]


def test_lora_is_merged_into_a_plain_model(train, base, kb, tmp_path):
    train(tmp_path / "g", lora=4, memory="gold")
    before, after = weights(base), weights(tmp_path / "g")
    changed = {
        name for name in before if not torch.equal(before[name], after[name][: len(before[name])])
    }
    assert changed and all("_proj" in name for name in changed)
    assert Linker.load(kb, generator=tmp_path / "g", preset="longbel").lookup("cold").ids


KILLED = """
import os, sys
from ligate.cli import main
from ligate.longbel import training

usual, left = training.summed_loss, int(sys.argv.pop(1))

def doomed(model, batch):
    global left
    left -= 1
    return usual(model, batch) if left else os._exit(137)

training.summed_loss = doomed
main()
"""


def test_the_five_folds_resume_after_a_kill_to_the_same_weights(
    cli, base, kb, lessons, write, tmp_path
):
    command = [
        "train",
        "generator",
        write("c.jsonl", jsonl(*lessons)),
        "--kb",
        kb.folder,
        "--model",
        base,
    ]
    command += [
        "--preset",
        "paper",
        "--epochs",
        "2",
        "--batch-tokens",
        "300",
        "--device",
        "cpu",
        "--out",
    ]
    whole = cli(*command, tmp_path / "whole").stderr
    assert whole.count("Predicting the memory of fold") == 5 and "dev Recall@1" in whole

    killed = subprocess.run([sys.executable, "-c", KILLED, "100", *command, tmp_path / "cut"])
    assert killed.returncode == 137 and not (tmp_path / "cut").exists()
    assert "other data or settings" in cli(*command, tmp_path / "cut", "--seed", 1, status=2).stderr
    resumed = cli(*command, tmp_path / "cut").stderr
    assert "fold 2 of" not in resumed and "fold 3 of" in resumed and "Resuming from step" in resumed
    assert same_weights(tmp_path / "whole", tmp_path / "cut")


@pytest.mark.skipif(sys.platform != "linux", reason="names Linux's loopback interface")
def test_two_processes_train_together(base, kb, lessons, write, tmp_path):
    command = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", "2"]
    command += [
        "--rdzv-backend",
        "c10d",
        "--rdzv-endpoint",
        "127.0.0.1:0",
        "--local-addr",
        "127.0.0.1",
    ]
    command += [
        "-m",
        "ligate",
        "train",
        "generator",
        write("c.jsonl", jsonl(*lessons)),
        "--kb",
        kb.folder,
    ]
    command += ["--model", base, "--epochs", "2", "--device", "cpu", "--out", tmp_path / "g"]
    environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo"}
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=240)
    assert done.returncode == 0, done.stderr
    assert done.stderr.count("Epoch 2: loss") == 1
    assert Linker.load(kb, generator=tmp_path / "g", preset="longbel").lookup("cold").ids


def test_running_out_of_memory_is_retried_and_then_explained(train, tmp_path, monkeypatch, caplog):
    def needs_checkpointing(model, batch):
        if not model.is_activation_checkpointing or hopeless:
            raise torch.OutOfMemoryError
        return summed_loss(model, batch)

    monkeypatch.setattr(training, "summed_loss", needs_checkpointing)
    hopeless = False
    assert train(tmp_path / "g", memory="gold")["epoch"] == 1
    assert "ran out of memory. Trying again" in caplog.text
    hopeless = True
    with pytest.raises(LigateError, match=r"even with one sequence at a time. Use --lora"):
        train(tmp_path / "h", memory="gold")


def test_mentions_that_cannot_be_learned_are_reported(base, kb, tmp_path, caplog):
    with pytest.raises(InputError, match=r"no annotated mention .*1 with ids that the KB lacks"):
        train_generator([annotated("[gout=EX:404]")], kb, tmp_path / "g", model=base)
    corpus = [annotated("[gout=EX:404], [cold=EX:8] and [copper/DISO=EX:20]")]
    train_generator(corpus, kb, tmp_path / "g", model=base, epochs=1, device="cpu")
    assert "1 with ids that the KB lacks" in caplog.text
    assert "1 mention(s) have gold outside their semantic group" in caplog.text
