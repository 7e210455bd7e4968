"""Decoding speed on a GPU, and the size of a large trie. Everything here is synthetic.

It needs only torch, transformers and NumPy, and downloads nothing. The model's weights are
random, so its answers mean nothing; only the time counts.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import torch
from transformers import AutoModelForCausalLM, LlamaConfig

from ligate.longbel.beams import MAX_TOKENS
from ligate.longbel.decoder import BEAMS, Decoder, Prompt
from ligate.longbel.trie import Trie

END, PLUS, VOCABULARY = 0, 1, 128_256
DOCUMENT_TOKENS, MENTIONS, LINE_TOKENS = 400, 45, 16


def synthetic_trie(names: int) -> tuple[Trie, float]:
    """Names of 2 to 40 tokens, 10 on average, whose tokens follow Zipf's law as words do."""
    random = np.random.default_rng(0)
    lengths = (2 + random.gamma(2.0, 4.25, names)).clip(max=40).astype(np.int32)
    ranks = np.exp(random.uniform(np.log(2), np.log(50_000), int(lengths.sum())))
    concepts = np.arange(names, dtype=np.int32) // 2
    return Trie.build(ranks.astype(np.int32), lengths, concepts), float(lengths.mean())


def reference(model, prompt: list[int], trie: Trie, end: int, plus: int) -> list[int]:
    """The usual way: `generate` on the whole prompt, with a function that lists allowed tokens."""

    def allowed(_, sequence):
        node = 0
        for token in sequence[len(prompt) :].tolist():
            first, last = trie.starts[node : node + 2]
            child = first + trie.tokens[first:last].searchsorted(token)
            if token != plus and (child == last or trie.tokens[child] != token):
                return [end]  # a beam that has ended
            node = 0 if token == plus else child
        tokens = trie.tokens[slice(*trie.starts[node : node + 2])]
        return tokens[tokens >= 0].tolist() + ([end, plus] if tokens[0] < 0 else [])

    inputs = torch.tensor([prompt], device=model.device)
    written = model.generate(
        inputs,
        attention_mask=torch.ones_like(inputs),
        num_beams=BEAMS,
        do_sample=False,
        max_new_tokens=MAX_TOKENS,
        prefix_allowed_tokens_fn=allowed,
        eos_token_id=end,
        pad_token_id=end,
    )
    return written[0, len(prompt) :].tolist()


def trie_size() -> None:
    began = time.perf_counter()
    trie, length = synthetic_trie(5_000_000)
    built = time.perf_counter() - began
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        trie.save(Path(folder))
        size = sum(file.stat().st_size for file in Path(folder).iterdir())
        began = time.perf_counter()
        Trie.open(Path(folder)).path(len(trie.tokens) - 1)
        opened = time.perf_counter() - began
    print(
        f"A trie of 5 million names of {length:.1f} tokens: {size / 1e6:.0f} MB, "
        f"built in {built:.0f} s, opened in {1000 * opened:.1f} ms"
    )


def speed(device: str, documents: int, layers: int, mentions: int) -> None:
    config = LlamaConfig(
        vocab_size=VOCABULARY,
        hidden_size=2048,
        intermediate_size=8192,
        num_hidden_layers=layers,
        num_attention_heads=32,
        num_key_value_heads=8,
        max_position_embeddings=8192,
        tie_word_embeddings=True,
    )
    torch.manual_seed(0)
    with torch.device(device):
        dtype = torch.float32 if device == "cpu" else torch.bfloat16
        model = AutoModelForCausalLM.from_config(config, dtype=dtype).eval()
    trie, _ = synthetic_trie(1_000_000)
    random = np.random.default_rng(1)

    def words(count: int) -> list[int]:
        return random.integers(2, VOCABULARY, count).tolist()

    decoder = Decoder(model, end=END, plus=PLUS, rows=documents)
    decoder.decode([Prompt(0, words(8), trie)])  # loads the kernels and the trie
    reference(model, words(8), trie, END, PLUS)
    streams, sample, lengths = [words(DOCUMENT_TOKENS) for _ in range(documents)], [], []
    began = time.perf_counter()
    for _ in range(mentions):
        prompts = [Prompt(n, stream + words(LINE_TOKENS), trie) for n, stream in enumerate(streams)]
        names = [
            [t for leaf in a[0].leaves for t in trie.path(leaf)] for a in decoder.decode(prompts)
        ]
        streams = [prompt.tokens + name for prompt, name in zip(prompts, names, strict=True)]
        sample.append(prompts[0].tokens)
        lengths += [len(name) + 1 for name in names]
    ours = len(lengths) / (time.perf_counter() - began)
    began = time.perf_counter()
    written = [reference(model, prompt, trie, END, PLUS) for prompt in sample]
    theirs = len(sample) / (time.perf_counter() - began)
    name = torch.cuda.get_device_name(device) if device.startswith("cuda") else device
    print(f"{name}, {model.num_parameters() / 1e9:.2f}B Llama shape with RANDOM weights, {dtype}")
    print(f"Ligate:   {ours:7.1f} mentions a second, {np.mean(lengths):.1f} tokens an answer")
    print(f"generate: {theirs:7.1f} mentions a second, {np.mean([*map(len, written)]):.1f} tokens")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["trie", "speed"])
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--documents", type=int, default=256)
    parser.add_argument("--mentions", type=int, default=MENTIONS)
    parser.add_argument("--layers", type=int, default=16)
    args = parser.parse_args()
    if args.only != "speed":
        trie_size()
    if args.only != "trie" and args.device.startswith("cuda") and not torch.cuda.is_available():
        print("Decoding speed: not measured, since there is no CUDA GPU.")
    elif args.only != "trie":
        speed(args.device, args.documents, args.layers, args.mentions)


if __name__ == "__main__":
    main()
