"""A checkpoint at work: documents are read in its views, and their mentions named in batches."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from typing import Any, NamedTuple

import torch

from ligate.longbel.beams import MAX_PARTS
from ligate.longbel.decoder import Decoder, Prompt
from ligate.longbel.layouts import LAYOUTS, Span
from ligate.longbel.lexicon import Lexicon
from ligate.longbel.tokens import Tokens


class Item(NamedTuple):
    """A mention, with the group whose trie its answer comes from."""

    span: Span
    group: str | None


class Source(NamedTuple):
    """A document: its text, where its passages start, and its mentions in order."""

    text: str
    passages: Sequence[int] = ()
    items: Sequence[Item] = ()


class Naming(NamedTuple):
    """A concept, or the parts of a composite, with the mean log-probability of its tokens."""

    ids: tuple[str, ...]
    score: float
    tokens: list[int]


@dataclass
class Generator:
    model: Any
    tokens: Tokens
    layout: str
    views: Sequence[str]
    window: int
    lexicon: Callable[[str | None], Lexicon]

    @property
    def documents_at_once(self) -> int:
        """Enough to keep the device busy, and few enough for all their caches to stay."""
        return (64 if self.model.device.type == "cpu" else 256) // len(self.views)

    @cached_property
    def decoder(self) -> Decoder:
        rows = self.documents_at_once * len(self.views)
        return Decoder(self.model, end=self.tokens.end, plus=self.tokens.plus, rows=rows)

    def name(self, asked: Sequence[tuple["Reading", Item]]) -> list[dict[str, list[Naming]]]:
        """Give each mention's namings in each view. No document may come twice."""
        prompts = [
            Prompt(
                (reading.number, view), reading.prompt(view, item), self.lexicon(item.group).trie
            )
            for reading, item in asked
            for view in self.views
        ]
        answers = iter(self.decoder.decode(prompts))
        return [
            {view: [self._naming(item, *answer) for answer in next(answers)] for view in self.views}
            for _, item in asked
        ]

    def predict(self, sources: Sequence[Source]) -> Iterator[list[tuple[str, ...]]]:
        """Link whole documents in the last view, with the generator's own answers as memory."""
        for first in range(0, len(sources), self.documents_at_once):
            batch = sources[first : first + self.documents_at_once]
            readings = [Reading(self, source) for source in batch]
            found: list[list[tuple[str, ...]]] = [[] for _ in batch]
            for step in range(max(len(source.items) for source in batch)):
                going = [n for n, source in enumerate(batch) if step < len(source.items)]
                asked = [(readings[n], batch[n].items[step]) for n in going]
                for n, (reading, item), views in zip(going, asked, self.name(asked), strict=True):
                    found[n].append(next((naming.ids for naming in views[self.views[-1]]), ()))
                    reading.remember(item, found[n][-1])
            yield from found
        self.decoder.clear()

    def saliency(self, prompt: list[int], answer: list[int]) -> list[tuple[str, float]]:
        """Each prompt token's gradient norm for the answer's log-probability, over the largest."""
        tokens = torch.tensor([[*prompt, *answer, self.tokens.end]], device=self.model.device)
        with torch.enable_grad():
            embedded = self.model.get_input_embeddings()(tokens[:, :-1]).detach().requires_grad_()
            output = self.model(
                inputs_embeds=embedded, logits_to_keep=len(answer) + 1, use_cache=False
            )
            scores = output.logits.float().log_softmax(-1).gather(2, tokens[:, len(prompt) :, None])
            [gradient] = torch.autograd.grad(scores.sum(), embedded)
        norms = gradient[0, : len(prompt)].float().norm(dim=-1)
        pieces = self.tokens.tokenizer.batch_decode([[token] for token in prompt])
        return [*zip(pieces, (norms / norms.max()).tolist(), strict=True)]

    def _naming(self, item: Item, leaves: tuple[int, ...], score: float) -> Naming:
        lexicon = self.lexicon(item.group)
        ids = tuple(dict.fromkeys(map(lexicon.concept_id, leaves)))
        return Naming(ids, score, self.tokens.joined([*map(lexicon.trie.path, leaves)]))


class Reading:
    """One document's prompts, in each of a generator's views."""

    _numbers = count()

    def __init__(self, generator: Generator, source: Source) -> None:
        self.number, self.remembered = next(self._numbers), 0
        self._generator, self._text = generator, source.text
        self._kind = LAYOUTS[generator.layout]
        self._layouts = {
            view: self._kind(generator.tokens, view, generator.window, source.text, source.passages)
            for view in generator.views
        }
        self._names: dict[tuple[str, str | None], str | None] = {}

    def prompt(self, view: str, item: Item) -> list[int]:
        return self._layouts[view].prompt(item.span)

    def remember(self, item: Item, ids: Sequence[str]) -> None:
        self.remembered += 1
        names = self.names(item, ids, self._names)
        for layout in self._layouts.values():
            layout.remember(item.span, names)

    def names(
        self, item: Item, ids: Sequence[str], chosen: dict[tuple[str, str | None], str | None]
    ) -> list[str]:
        """Name concepts as is closest to this mention, or as `chosen` has them already."""
        lexicon, wording = (
            self._generator.lexicon(item.group),
            self._kind.wording(self._text, item.span),
        )
        chosen = chosen if self._kind.keeps_names else {}
        for concept_id in ids:
            if (concept_id, item.group) not in chosen:
                chosen[concept_id, item.group] = lexicon.name_for(concept_id, wording)
        return [name for each in ids if (name := chosen[each, item.group])][:MAX_PARTS]
