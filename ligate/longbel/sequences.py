"""Training sequences: a document's prompts and targets, merged into one tree of tokens.

Each token attends to its ancestors only. So a target sees exactly the prompt that it will meet
later, with the predicted memory and no other gold target, while the document is read just once.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ligate.longbel.generator import Generator, Reading, Source

Answers = Sequence[Sequence[str]]


class Lesson(NamedTuple):
    """A document with the gold ids of each mention, and the ids that its memory is to show."""

    source: Source
    gold: Answers
    memory: Answers


@dataclass
class Tree:
    tokens: list[int] = field(default_factory=list)
    parents: list[int] = field(default_factory=list)
    #: The nodes that carry loss, each with the token that should follow it.
    targets: list[tuple[int, int]] = field(default_factory=list)


class _Grower:
    def __init__(self) -> None:
        self.tree = Tree()
        self._nodes: dict[tuple[int, int], int] = {}

    def size_with(self, tokens: list[int]) -> int:
        node = -1
        for n, token in enumerate(tokens):
            if (node, token) not in self._nodes:
                return len(self._nodes) + len(tokens) - n
            node = self._nodes[node, token]
        return len(self._nodes)

    def add(self, prompt: list[int], target: list[int]) -> None:
        path = [-1]
        for token in prompt + target[:-1]:
            path.append(self._nodes.setdefault((path[-1], token), len(self._nodes)))
            if path[-1] == len(self.tree.tokens):
                self.tree.tokens.append(token)
                self.tree.parents.append(path[-2])
        self.tree.targets += zip(path[len(prompt) :], target, strict=True)


def trees(generator: Generator, lesson: Lesson) -> Iterator[Tree]:
    """Give a document's sequences: in `stream` one for each view, and in `paper` each mention's."""
    reading, tokens = Reading(generator, lesson.source), generator.tokens
    limit = generator.window if generator.layout == "stream" else 0
    growers = {view: _Grower() for view in generator.views}
    first_names: dict[tuple[str, str | None], str | None] = {}
    for item, gold, remembered in zip(lesson.source.items, lesson.gold, lesson.memory, strict=True):
        for view, grower in growers.items():
            # The local view cannot know what name an earlier mention got.
            if names := reading.names(item, gold, {} if view == "local" else first_names):
                prompt, target = reading.prompt(view, item), tokens.joined(tokens.names(names))
                if grower.tree.targets and grower.size_with(prompt + target) > limit:
                    yield grower.tree
                    grower = growers[view] = _Grower()
                grower.add(prompt, [*target, tokens.end])
        reading.remember(item, remembered)
    yield from (grower.tree for grower in growers.values() if grower.tree.targets)


def collate(batch: Sequence[Tree]) -> dict[str, Tensor]:
    """Pad trees into a batch. The mask is additive: other kinds are silently wrong somewhere."""
    size = max(len(tree.tokens) for tree in batch)
    tokens = np.zeros((len(batch), size), np.int64)
    visible = np.tile(np.eye(size, dtype=bool), (len(batch), 1, 1))
    for row, tree in enumerate(batch):
        tokens[row, : len(tree.tokens)] = tree.tokens
        for node, parent in enumerate(tree.parents):
            if parent >= 0:
                visible[row, node] |= visible[row, parent]
    targets = [(row, *target) for row, tree in enumerate(batch) for target in tree.targets]
    return {
        "input_ids": torch.from_numpy(tokens),
        "position_ids": torch.from_numpy(visible.sum(2) - 1),
        "attention_mask": torch.where(torch.from_numpy(visible), 0.0, torch.finfo().min)[:, None],
        "targets": torch.tensor(targets),
    }


def summed_loss(model: torch.nn.Module, batch: dict[str, Tensor]) -> Tensor:
    """The targets' cross-entropy. Logits are only made where a target needs them."""
    rows, nodes, wanted = batch["targets"].T
    kept, columns = nodes.unique(return_inverse=True)
    inputs = {name: value for name, value in batch.items() if name != "targets"}
    logits = model(**inputs, logits_to_keep=kept, use_cache=False).logits[rows, columns]
    return torch.nn.functional.cross_entropy(logits.float(), wanted, reduction="sum")
