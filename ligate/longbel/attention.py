"""Running a transformers model on tokens of many documents at once, over kept KV caches.

The tokens of a pass are packed into one sequence, so no layer but attention sees padding. Each
document has a row of slots in the cache. Its beams add their tokens to free slots of that same
row and are told apart by a mask, so they share the prefix and nothing is copied or reordered.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import torch
from torch import Tensor
from transformers import AttentionInterface

from ligate.errors import InputError

_NAME = "ligate_packed"
_GROWTH = 128
# Rows share one attention call while that pads little. On a GPU, a call costs more than padding.
_PADDING, _GPU_SLACK = 1.5, 2048


class KvCache:
    """Keys and values for each layer, as (row, head, slot, dimension)."""

    def __init__(self) -> None:
        self.rows = self.slots = 0
        self.layers: dict[int, list[Tensor]] = {}

    def reserve(self, rows: int, slots: int) -> None:
        if rows > self.rows or slots > self.slots:
            self.rows = max(rows, self.rows)
            self.slots = self.slots if slots <= self.slots else (slots // _GROWTH + 2) * _GROWTH
            for pair in self.layers.values():
                for n, old in enumerate(pair):
                    pair[n] = self._new(old)
                    pair[n][: len(old), :, : old.shape[2]] = old

    def write(self, layer: int, rows: Tensor, slots: Tensor, *new: Tensor) -> list[Tensor]:
        if layer not in self.layers:
            self.layers[layer] = [self._new(states) for states in new]
        for kept, states in zip(self.layers[layer], new, strict=True):
            kept[rows, :, slots] = states[0].transpose(0, 1)
        return self.layers[layer]

    def _new(self, like: Tensor) -> Tensor:
        return like.new_zeros(self.rows, like.shape[1], self.slots, like.shape[3])


class Share(NamedTuple):
    """A row's part of a pass: how many tokens it has, and how many slots they can see."""

    row: int
    tokens: int
    slots: int


@dataclass
class _Run:
    """Neighbouring rows, padded to one shape."""

    rows: slice
    slots: int
    padded: Tensor  # the token at each (row, place)
    real: Tensor  # the places, flattened, that are not padding
    visible: Tensor
    masks: dict[tuple[int, torch.dtype], Tensor] = field(default_factory=dict)

    def mask(self, groups: int, dtype: torch.dtype) -> Tensor:
        if (groups, dtype) not in self.masks:
            additive = torch.where(self.visible, 0.0, torch.finfo(dtype).min).to(dtype)
            self.masks[groups, dtype] = additive.repeat(1, groups, 1)[:, None]
        return self.masks[groups, dtype]


@dataclass
class _Pass:
    cache: KvCache
    rows: Tensor
    slots: Tensor
    runs: list[_Run]
    layers_seen: int = 0


def forward(
    model: Any,
    cache: KvCache,
    shares: Sequence[Share],
    *,
    tokens: Tensor,
    positions: Tensor,
    slots: Tensor,
    visible: Tensor,
    wanted: Tensor | int = 0,
) -> Tensor:
    """Give the logits after the `wanted` tokens (0 for all). Tokens come in the order of rows."""
    cache.reserve(shares[-1].row + 1, max(share.slots for share in shares))
    rows = torch.tensor([s.row for s in shares for _ in range(s.tokens)], device=tokens.device)
    packed = _Pass(cache, rows, slots, _runs(shares, visible))
    usual, model.config._attn_implementation = model.config._attn_implementation, _NAME
    try:
        output = model(
            input_ids=tokens[None],
            position_ids=positions[None],
            use_cache=False,
            logits_to_keep=wanted,
            packed=packed,
        )
    finally:
        model.config._attn_implementation = usual
    if packed.layers_seen != model.config.get_text_config().num_hidden_layers:
        cause = f"a {model.config.model_type} model has layers other than plain attention"
        raise InputError(cause, "Use a transformer such as Llama, Qwen, Mistral or SmolLM.")
    logits: Tensor = output.logits[0]
    return logits


def _runs(shares: Sequence[Share], visible: Tensor) -> list[_Run]:
    slack = 0 if visible.device.type == "cpu" else _GPU_SLACK
    groups: list[list[Share]] = []
    total = widest = 0
    for share in shares:
        total, widest = total + share.tokens, max(widest, share.tokens)
        if not groups or (share.row - groups[-1][0].row + 1) * widest > _PADDING * total + slack:
            groups.append([])
            total = widest = share.tokens
        groups[-1].append(share)
    runs, first = [], 0
    for group in groups:
        top, counts = group[0].row, torch.zeros(group[-1].row - group[0].row + 1, dtype=torch.long)
        counts[[share.row - top for share in group]] = torch.tensor([s.tokens for s in group])
        real = (torch.arange(int(counts.max())) < counts[:, None]).flatten().nonzero()[:, 0]
        padded = torch.full([len(counts) * int(counts.max())], first)
        padded[real] = first + torch.arange(len(real))
        padded, slots = padded.view(len(counts), -1).to(visible.device), max(s.slots for s in group)
        seen = visible[:, :slots][padded]
        runs.append(
            _Run(slice(top, top + len(counts)), slots, padded, real.to(visible.device), seen)
        )
        first += len(real)
    return runs


def _attend(
    module: Any,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: Tensor | None,
    *,
    packed: _Pass,
    scaling: float | None = None,
    **unused: Any,
) -> tuple[Tensor, None]:
    keys, values = packed.cache.write(packed.layers_seen, packed.rows, packed.slots, key, value)
    packed.layers_seen += 1
    heads, groups = key.shape[1], query.shape[1] // key.shape[1]
    queries, outputs = query[0].transpose(0, 1), []
    for run in packed.runs:
        rows, places = run.padded.shape
        # The query heads that share a key head become more queries, so keys are not repeated.
        stacked = queries[run.padded].transpose(1, 2).reshape(rows, heads, groups * places, -1)
        attended = torch.nn.functional.scaled_dot_product_attention(
            stacked,
            keys[run.rows, :, : run.slots],
            values[run.rows, :, : run.slots],
            run.mask(groups, stacked.dtype),
            scale=scaling,
        )
        by_token = attended.reshape(rows, heads * groups, places, -1).transpose(1, 2)
        outputs.append(by_token.flatten(0, 1)[run.real])
    return torch.cat(outputs)[None], None


AttentionInterface.register(_NAME, _attend)
