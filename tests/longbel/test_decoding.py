"""The tuned decoder against a slow, plain beam search, on small models with random weights."""

import random

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from transformers import AutoConfig, AutoModelForCausalLM

from ligate import LigateError
from ligate.longbel import beams
from ligate.longbel.decoder import BEAMS, Decoder, Prompt
from ligate.longbel.trie import Trie

END, PLUS, VOCABULARY = 0, 1, 14


def trie_of(names):
    columns = (
        [t for tokens, _ in names for t in tokens],
        [len(t) for t, _ in names],
        [c for _, c in names],
    )
    return Trie.build(*(np.array(column, np.int32) for column in columns))


def random_names(seed, count):
    """Short stems that branch, with long tails that are forced; some concepts have several."""
    draw = random.Random(seed)
    names = {
        (
            *draw.choices(range(2, 6), k=draw.randint(1, 3)),
            *draw.choices(range(2, VOCABULARY), k=tail),
        )
        for tail in draw.choices([0, 1, 5, 12], k=count)
    }
    return [(name, draw.randrange(count // 2 + 1)) for name in sorted(names)]


def small_model(kind="llama"):
    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4}
    if kind != "gpt2":
        sizes |= {"intermediate_size": 64, "num_key_value_heads": 2}
    config = AutoConfig.for_model(kind, vocab_size=VOCABULARY, initializer_range=0.3, **sizes)
    return AutoModelForCausalLM.from_config(config).eval()


@torch.no_grad()
def plain_search(model, prompt, names):
    """One full pass for each beam at each step, with no cache, no trie and no batch."""
    live, found = [(0.0, [], (), [])], {}
    for _ in range(beams.MAX_TOKENS):
        options = []
        for total, written, part, concepts in live:
            scores = model(torch.tensor([prompt + written])).logits[0, -1].log_softmax(-1).tolist()
            longer = [name for name, _ in names if name[: len(part)] == part and name != part]
            for token in {name[len(part)] for name in longer}:
                options.append((total + scores[token], [*written, token], (*part, token), concepts))
            for concept in (concept for name, concept in names if name == part):
                is_likely = scores[PLUS] - scores[END] > beams.LEAST_PLUS
                may_go_on = is_likely and len(concepts) < beams.MAX_PARTS - 1
                for token in (END, PLUS) if may_go_on else (END,):
                    options.append(
                        (total + scores[token], [*written, token], (), [*concepts, concept])
                    )
        best = sorted(options, reverse=True)[: BEAMS - len(found)]
        live = [beam for beam in best if beam[1][-1] != END]
        for total, written, _, concepts in (beam for beam in best if beam[1][-1] == END):
            answer = frozenset(concepts)
            found[answer] = max(found.get(answer, -np.inf), total / len(written))
    return sorted(found.items(), key=lambda pair: -pair[1])


def assert_same(answers, trie, names, expected):
    assert [frozenset(map(trie.concept, a.leaves)) for a in answers] == [ids for ids, _ in expected]
    assert [a.score for a in answers] == pytest.approx([score for _, score in expected], abs=1e-4)
    for leaf in (leaf for answer in answers for leaf in answer.leaves):
        assert (tuple(trie.path(leaf)), trie.concept(leaf)) in names


def rounds(seed, documents=4):
    """Prompts that grow, or change in the middle, for documents that drop out in turn."""
    draw = random.Random(seed)
    prompts = [draw.choices(range(2, VOCABULARY), k=draw.randint(1, 60)) for _ in range(documents)]
    for step in range(3):
        yield [(n, prompt) for n, prompt in enumerate(prompts) if n != step]
        prompts = [
            p[: draw.choice([len(p) // 2, len(p)])] + [3] * draw.randint(1, 90) for p in prompts
        ]


@pytest.mark.parametrize(("kind", "seed"), [("llama", 0), ("llama", 1), ("qwen2", 2), ("gpt2", 3)])
def test_batched_cached_and_alone_all_equal_the_plain_search(kind, seed):
    model = small_model(kind)
    lexicons = [random_names(seed, 60), random_names(seed + 10, 4)]
    tries = [*map(trie_of, lexicons)]
    batched, evicting = (Decoder(model, end=END, plus=PLUS, rows=rows) for rows in (8, 1))
    for asked in rounds(seed):
        prompts = [Prompt(n, tokens, tries[n % 2]) for n, tokens in asked]
        for prompt, together in zip(prompts, batched.decode(prompts), strict=True):
            names = lexicons[prompt.key % 2]
            expected = plain_search(model, prompt.tokens, names)
            assert_same(together, prompt.trie, names, expected)
            assert_same(evicting.decode([prompt])[0], prompt.trie, names, expected)


def test_the_token_limit_cuts_the_same_beams(monkeypatch):
    monkeypatch.setattr(beams, "MAX_TOKENS", 7)
    model, names = small_model(), random_names(5, 8)
    [answers] = Decoder(model, end=END, plus=PLUS, rows=1).decode(
        [Prompt(0, [2, 3], trie_of(names))]
    )
    assert_same(answers, trie_of(names), names, plain_search(model, [2, 3], names))


def test_a_cached_prefix_is_not_read_again_and_a_forced_run_takes_one_pass():
    model, passes = small_model(), []
    model.get_input_embeddings().register_forward_hook(
        lambda _, given, out: passes.append(given[0].numel())
    )
    decoder, trie = Decoder(model, end=END, plus=PLUS, rows=1), trie_of([((2, 3, 4, 5, 6, 7), 0)])
    for prompt, read in (([5] * 50, 50), ([5] * 50 + [6] * 3, 3)):
        passes.clear()
        decoder.decode([Prompt("document", prompt, trie)])
        assert passes[:2] == [read, 6]


def test_running_out_of_memory_halves_the_batch_and_then_explains(caplog):
    model, most = small_model(), 45
    prompts = [Prompt(n, [n + 2] * 20, trie_of(random_names(0, 9))) for n in range(8)]
    expected = Decoder(model, end=END, plus=PLUS, rows=8).decode(prompts)

    def small_gpu(module, given):
        if given[0].numel() > most:
            raise torch.OutOfMemoryError

    model.get_input_embeddings().register_forward_pre_hook(small_gpu)
    answers = Decoder(model, end=END, plus=PLUS, rows=8).decode(prompts)
    assert [each[0].leaves for each in answers] == [each[0].leaves for each in expected]
    assert "Trying 4 prompts at a time" in caplog.text
    most = 1
    with pytest.raises(LigateError, match="out of memory, even for one document"):
        Decoder(model, end=END, plus=PLUS, rows=8).decode(prompts)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
def test_a_gpu_equals_the_plain_search():
    names = random_names(0, 60)
    trie, decoder = trie_of(names), Decoder(small_model().cuda(), end=END, plus=PLUS, rows=8)
    for asked in rounds(0):
        answers = decoder.decode([Prompt(n, tokens, trie) for n, tokens in asked])
        for (_, tokens), each in zip(asked, answers, strict=True):
            assert_same(each, trie, names, plain_search(small_model(), tokens, names))


@given(
    st.sets(
        st.tuples(st.lists(st.integers(0, 4), min_size=1).map(tuple), st.integers(0, 3)), min_size=1
    )
)
def test_a_trie_holds_exactly_its_names(names):
    trie = trie_of(sorted(names))
    leaves = np.flatnonzero(trie.tokens < 0).tolist()
    assert sorted((tuple(trie.path(leaf)), trie.concept(leaf)) for leaf in leaves) == sorted(names)
