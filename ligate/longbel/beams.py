"""Beam search inside tries, for a batch of prompts, with every step on the model's device.

At each step a prompt keeps its best continuations by summed log-probability. Those that end a
name are its answers, and each new answer narrows its beam by one, until none is left.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from typing import NamedTuple

import torch
from torch import Tensor

from ligate.longbel.attention import Share
from ligate.longbel.trie import Trie

MAX_TOKENS = 128
MAX_PARTS = 4
#: The log-odds of a plus against the end, below which it is not tried. Otherwise the best name
#: with any other name after it crowds the real alternatives out, and takes many steps.
LEAST_PLUS = math.log(0.1)
_LONGEST_RUN = 8


class Answer(NamedTuple):
    """The leaves of a name, or of each part of a composite, and its mean log-probability."""

    leaves: tuple[int, ...]
    score: float


class Forest:
    """The tries in use, as one pair of arrays on the device. One trie on a CPU is not copied."""

    def __init__(self, device: torch.device) -> None:
        self._device = device
        self._roots: dict[int, tuple[Trie, int]] = {}
        self.tokens = self.starts = torch.zeros(0, dtype=torch.int32, device=device)

    def root(self, trie: Trie) -> int:
        if id(trie) not in self._roots:
            base = len(self.tokens)
            tokens, starts = (torch.from_numpy(array).to(self._device) for array in trie)
            if base:  # the last node before is a leaf, whose children are never looked up
                tokens = torch.cat([self.tokens, tokens])
                starts = torch.cat([self.starts[:-1], starts + base])
            self.tokens, self.starts = tokens, starts
            self._roots[id(trie)] = trie, base
        return self._roots[id(trie)][1]


@dataclass
class _Beams:
    """The live beams, in the order of their prompts."""

    prompt: Tensor
    node: Tensor
    token: Tensor  # the last one chosen, which the model has not read yet
    total: Tensor
    length: Tensor
    leaves: Tensor  # the parts of a composite that are complete
    parts: Tensor
    visible: Tensor  # the cache's slots that hold this beam's past

    def __getitem__(self, index: Tensor) -> "_Beams":
        return _Beams(*(getattr(self, each.name)[index] for each in fields(self)))


class Start(NamedTuple):
    """A prompt that the cache holds in `row`, and the trie that its answer must come from."""

    row: int
    length: int
    trie: Trie


class Search:
    """One search. `run_model` is `attention.forward`, bound to a model and its cache."""

    def __init__(
        self,
        run_model: Callable[..., Tensor],
        forest: Forest,
        starts: Sequence[Start],
        *,
        width: int,
        end: int,
        plus: int,
    ) -> None:
        self._run_model, self._forest, self._starts = run_model, forest, starts
        self._width, self._end, self._plus = width, end, plus
        self._root_list = [forest.root(start.trie) for start in starts]
        self._roots = self._tensor(self._root_list)
        self._lengths = self._tensor([start.length for start in starts])
        self._used = [start.length for start in starts]
        self._answers: list[dict[frozenset[int], Answer]] = [{} for _ in starts]

    def run(self, logits: Tensor) -> list[list[Answer]]:
        """Go on from the logits after each prompt, and give each one's answers, best first."""
        count, zeros = len(self._starts), torch.zeros_like(self._roots)
        beams = _Beams(
            prompt=self._range(count),
            node=self._roots,
            token=zeros,
            total=zeros.float(),
            length=zeros,
            leaves=zeros.new_zeros(count, MAX_PARTS),
            parts=zeros,
            visible=self._range(max(self._used)) < self._lengths[:, None],
        )
        beams = self._expand(beams, logits.float().log_softmax(-1))
        while len(beams.prompt):
            beams = self._expand(beams, self._read(beams))
        return [
            sorted(found.values(), key=lambda a: (-a.score, a.leaves)) for found in self._answers
        ]

    def _read(self, beams: _Beams) -> Tensor:
        """Have the model read each beam's token, with the forced run after it, in one pass."""
        nodes, runs = self._forced_runs(beams)
        beam, step = _spread(runs + 1)
        prompt = beams.prompt[beam]
        counts = torch.bincount(prompt, minlength=len(self._starts))
        shifts = self._tensor(self._used) - counts.cumsum(0) + counts
        slots = shifts[prompt] + self._range(len(beam))
        shares = []
        for n, count in enumerate(counts.tolist()):
            if count:
                self._used[n] += count
                shares.append(Share(self._starts[n].row, count, self._used[n]))
        every = self._range(max(self._used))
        visible = (every >= (slots - step)[:, None]) & (every <= slots[:, None])
        visible[:, : beams.visible.shape[1]] |= beams.visible[beam]
        tokens = torch.where(step == 0, beams.token[beam], self._forest.tokens[nodes[beam, step]])
        positions = self._lengths[prompt] + beams.length[beam] - 1 + step
        logits = self._run_model(
            shares, tokens=tokens, positions=positions, slots=slots, visible=visible
        )
        scores = logits.float().log_softmax(-1)
        forced = scores.new_zeros(nodes.shape)
        forced[beam, step] = scores[self._range(len(beam)) - 1, tokens] * (step > 0)
        last = (runs + 1).cumsum(0) - 1
        beams.node, beams.visible = nodes[beam[last], runs], visible[last]
        beams.total, beams.length = beams.total + forced.sum(1), beams.length + runs
        return scores if len(last) == len(beam) else scores[last]

    def _forced_runs(self, beams: _Beams) -> tuple[Tensor, Tensor]:
        """The steps for which none of a prompt's beams has a choice, so that none is pruned."""
        forest, nodes = self._forest, [beams.node]
        forced, runs = torch.ones_like(beams.node, dtype=torch.bool), torch.zeros_like(beams.node)
        for _ in range(_LONGEST_RUN):
            child = forest.starts[nodes[-1]].long()
            forced = (
                forced & (forest.starts[nodes[-1] + 1] - child == 1) & (forest.tokens[child] >= 0)
            )
            nodes.append(torch.where(forced, child, nodes[-1]))
            runs += forced
        runs = runs.minimum(MAX_TOKENS - 1 - beams.length)
        shared = torch.zeros_like(self._roots)
        shared.scatter_reduce_(0, beams.prompt, runs, "amin", include_self=False)
        return torch.stack(nodes, 1), shared[beams.prompt]

    def _expand(self, beams: _Beams, scores: Tensor) -> _Beams:
        """Keep each prompt's best continuations, and set the finished ones aside."""
        forest = self._forest
        firsts = forest.starts[beams.node].long()
        beam, offset = _spread(forest.starts[beams.node + 1] - firsts)
        child = firsts[beam] + offset
        token = forest.tokens[child].long()
        # A leaf offers two tokens: the end, and the plus that starts another part.
        is_likely = scores[:, self._plus] - scores[:, self._end] > LEAST_PLUS
        may_go_on = is_likely & (beams.parts < MAX_PARTS - 1)
        [again] = ((token < 0) & may_go_on[beam]).nonzero(as_tuple=True)
        token = torch.cat(
            [torch.where(token < 0, self._end, token), torch.full_like(again, self._plus)]
        )
        beam, child = torch.cat([beam, beam[again]]), torch.cat([child, child[again]])
        total = beams.total[beam] + scores[beam, token]
        best = self._best(beams.prompt[beam], total)

        kept, child = beams[beam[best]], child[best]
        kept.token, kept.total, kept.length = token[best], total[best], kept.length + 1
        is_leaf = forest.tokens[child] < 0
        kept.leaves.scatter_(1, kept.parts[:, None], child[:, None])
        kept.parts = kept.parts + is_leaf
        kept.node = torch.where(is_leaf, self._roots[kept.prompt], child)
        is_done = is_leaf & (kept.token == self._end)
        self._record(kept[is_done])
        return kept[~is_done & (kept.length < MAX_TOKENS)]

    def _best(self, prompt: Tensor, total: Tensor) -> Tensor:
        order = total.argsort(descending=True, stable=True)
        order = order[prompt[order].argsort(stable=True)]
        prompt = prompt[order]
        place = self._range(len(order)) - torch.searchsorted(prompt, prompt)
        widths = self._tensor([self._width - len(found) for found in self._answers])
        return order[place < widths[prompt]]

    def _record(self, done: _Beams) -> None:
        columns = done.prompt, done.leaves, done.parts, done.total / done.length
        for n, nodes, parts, score in zip(*(column.tolist() for column in columns), strict=True):
            leaves = tuple(node - self._root_list[n] for node in nodes[:parts])
            concepts = frozenset(map(self._starts[n].trie.concept, leaves))
            if concepts not in self._answers[n] or score > self._answers[n][concepts].score:
                self._answers[n][concepts] = Answer(leaves, score)

    def _tensor(self, values: list[int]) -> Tensor:
        return torch.tensor(values, device=self._forest.tokens.device)

    def _range(self, count: int) -> Tensor:
        return torch.arange(count, device=self._forest.tokens.device)


def _spread(counts: Tensor) -> tuple[Tensor, Tensor]:
    """For counts of 2 and 1, give the owners 0, 0, 1 and the offsets 0, 1, 0."""
    owner = torch.repeat_interleave(counts)
    firsts = counts.cumsum(0) - counts
    return owner, torch.arange(len(owner), device=counts.device) - firsts[owner]
