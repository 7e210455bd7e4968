"""Constrained decoding of many prompts, keeping each document's KV cache between its mentions."""

import logging
from collections.abc import Hashable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import torch
from torch import Tensor

from ligate.errors import LigateError
from ligate.longbel.attention import KvCache, Share, forward
from ligate.longbel.beams import Answer, Forest, Search, Start
from ligate.longbel.trie import Trie

logger = logging.getLogger(__name__)

BEAMS = 5
_PREFILL_TOKENS = 4096
_SPARE_SLOTS = 384  # for a prompt's beams, and for the cache's growth in steps
_CPU_CACHE_BYTES = 4 << 30


class Prompt(NamedTuple):
    """`key` names a run of prompts, such as one document's, that tend to share their start."""

    key: Hashable
    tokens: list[int]
    trie: Trie


class Decoder:
    """The cache is derived data: a row is cropped to what its next prompt shares, then filled."""

    def __init__(self, model: Any, *, end: int, plus: int, rows: int) -> None:
        """`rows` is how many keys are worth caching, as far as the memory allows."""
        self._model, self._wanted_rows = model, rows
        self._settings = {"width": BEAMS, "end": end, "plus": plus}
        self._forest = Forest(model.device)
        config = model.config.get_text_config()
        heads = getattr(config, "num_key_value_heads", None) or config.num_attention_heads
        size = getattr(config, "head_dim", None) or config.hidden_size // config.num_attention_heads
        memory = _CPU_CACHE_BYTES
        if model.device.type == "cuda":
            memory = torch.cuda.mem_get_info(model.device)[0] // 2
        self._slot_budget = memory // (
            2 * config.num_hidden_layers * heads * size * model.dtype.itemsize
        )
        self.clear()

    def clear(self) -> None:
        """Free the cache. That changes only the speed."""
        self._cache = KvCache()
        self._rows: dict[Hashable, int] = {}  # the least recently used comes first
        self._held: dict[int, list[int]] = {}

    @torch.inference_mode()
    def decode(self, prompts: Sequence[Prompt]) -> list[list[Answer]]:
        """Give each prompt its distinct answers, best first. No two may have the same key."""
        while prompts:
            slots = max(len(prompt.tokens) for prompt in prompts) + _SPARE_SLOTS
            rows = max(1, self._slot_budget // slots)
            if self._cache.rows > rows:
                self.clear()
            try:
                batches = (prompts[first : first + rows] for first in range(0, len(prompts), rows))
                return [answers for batch in batches for answers in self._decode(batch, rows)]
            except BaseException as error:
                self.clear()  # a pass that was cut short leaves rows half written
                if not isinstance(error, torch.OutOfMemoryError):
                    raise
            rows = min(rows, len(prompts)) // 2
            if not rows:
                cause = "the GPU ran out of memory, even for one document at a time"
                raise LigateError(cause, "Use a smaller model, free the GPU, or use --device cpu.")
            logger.warning("The GPU ran out of memory. Trying %d prompts at a time.", rows)
            self._slot_budget = rows * slots
            torch.cuda.empty_cache()
        return []

    def _decode(self, prompts: Sequence[Prompt], capacity: int) -> list[list[Answer]]:
        rows = self._assign_rows(prompts, capacity)
        by_row = sorted(zip(rows, prompts, strict=True), key=lambda pair: pair[0])
        self._cache.reserve(max(rows) + 1, max(len(prompt.tokens) for prompt in prompts))
        logits = torch.cat([self._prefill(chunk) for chunk in self._chunks(by_row)])
        starts = [Start(row, len(prompt.tokens), prompt.trie) for row, prompt in by_row]
        run_model = partial(forward, self._model, self._cache)
        found = Search(run_model, self._forest, starts, **self._settings).run(logits)
        answers = {start.row: each for start, each in zip(starts, found, strict=True)}
        return [answers[row] for row in rows]

    def _assign_rows(self, prompts: Sequence[Prompt], capacity: int) -> list[int]:
        """Give a key its old row, or else a new one, or else the one unused the longest."""
        own = [self._rows.pop(prompt.key, None) for prompt in prompts]
        rows = []
        for row in own:
            if row is None:
                is_full = len(self._held) >= min(capacity, max(self._wanted_rows, len(prompts)))
                row = self._rows.pop(next(iter(self._rows))) if is_full else len(self._held)
                self._held.setdefault(row, [])
            rows.append(row)
        self._rows.update(zip((prompt.key for prompt in prompts), rows, strict=True))
        return rows

    def _chunks(self, by_row: list[tuple[int, Prompt]]) -> Iterator[list[tuple[Share, list[int]]]]:
        chunk: list[tuple[Share, list[int]]] = []
        size = 0
        for row, (_, tokens, _) in by_row:
            new = tokens[_shared(self._held[row], tokens) :]
            if chunk and size + len(new) > _PREFILL_TOKENS:
                yield chunk
                chunk, size = [], 0
            chunk.append((Share(row, len(new), len(tokens)), new))
            size += len(new)
            self._held[row] = tokens
        yield chunk

    def _prefill(self, chunk: list[tuple[Share, list[int]]]) -> Tensor:
        shares, device = [share for share, _ in chunk], self._model.device
        slots = torch.cat([torch.arange(s.slots - s.tokens, s.slots) for s in shares]).to(device)
        return forward(
            self._model,
            self._cache,
            shares,
            tokens=torch.tensor([token for _, new in chunk for token in new], device=device),
            positions=slots,
            slots=slots,
            visible=torch.arange(max(s.slots for s in shares), device=device) <= slots[:, None],
            wanted=torch.tensor([share.tokens for share in shares], device=device).cumsum(0) - 1,
        )


def _shared(held: list[int], tokens: list[int]) -> int:
    """How much of a prompt is cached. Its last token is always read again, for the logits."""
    most = min(len(held), len(tokens) - 1)
    if held[:most] == tokens[:most]:
        return most
    return next(n for n in range(most) if held[n] != tokens[n])
