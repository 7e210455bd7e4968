"""`ligate train generator`: from annotated documents to a LongBEL checkpoint."""

import hashlib
import json
import logging
import random
import shutil
from collections.abc import Iterable, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import torch
from accelerate import PartialState

from ligate.agent.linker import open_kb
from ligate.agent.options import Options
from ligate.errors import InputError
from ligate.hub import model_folder, pick_device
from ligate.kb.folder import GENERATOR, check_replaceable, claim_work, writing
from ligate.kb.store import KnowledgeBase
from ligate.learn.corpus import Annotated, annotated, divided
from ligate.learn.drills import drills
from ligate.learn.memories import Predictions, cheap_tools, out_of_fold
from ligate.longbel import checkpoint
from ligate.longbel.generator import Generator, Source
from ligate.longbel.recipe import PRESETS, Recipe
from ligate.longbel.sequences import Lesson, trees
from ligate.longbel.training import fine_tune
from ligate.progress import progress
from ligate.records import Document
from ligate.textfile import StrPath
from ligate.tools.generator import item
from ligate.tools.lexicons import Lexicons

logger = logging.getLogger(__name__)

_DEV_SHARE, _MOST_DEV = 10, 100
_REMEDY = "Give a model's name or folder with --model. A gated model needs `hf auth login`."


def train_generator(
    documents: Iterable[Document],
    kb: KnowledgeBase | StrPath,
    out: StrPath,
    *,
    dev: Iterable[Document] | None = None,
    **settings: Any,
) -> dict[str, float]:
    """Fine-tune a generator into the folder `out`, and give its best epoch and dev recall.

    The settings are the flags of `ligate train generator`. A run that was cut short goes on from
    where it was when it is started again with the same data and settings.
    """
    recipe, options = divided(settings, Recipe, PRESETS)
    out = Path(out).expanduser()
    check_replaceable(out, GENERATOR)
    kb = open_kb(kb, options)
    corpus = [each for each in annotated(documents, kb, options) if each.annotations]
    if dev is None:
        corpus, held = _hold_out(corpus, recipe.seed)
    else:
        held = [each for each in annotated(dev, kb, options) if each.annotations]
    return _Training(kb, recipe, options, corpus, held).run(out)


def _hold_out(corpus: list[Annotated], seed: int) -> tuple[list[Annotated], list[Annotated]]:
    digests = sorted({each.digest for each in corpus if each.examples()})
    held = set(random.Random(seed).sample(digests, min(_MOST_DEV, len(digests) // _DEV_SHARE)))
    if held:
        logger.info("Holding out %d documents to choose the best epoch; see --dev.", len(held))
    else:
        logger.warning("There are too few documents to hold any out, so the last epoch is kept.")
    return [d for d in corpus if d.digest not in held], [d for d in corpus if d.digest in held]


class _Training:
    def __init__(
        self,
        kb: KnowledgeBase,
        recipe: Recipe,
        options: Options,
        corpus: list[Annotated],
        dev: list[Annotated],
    ) -> None:
        self._kb, self._recipe, self._options = kb, recipe, options
        self._corpus, self._dev = corpus, dev
        self._base = model_folder(recipe.model, _REMEDY)
        device = pick_device(options.device)
        if device.partition(":")[2] not in ("", "0"):
            raise InputError("training uses the first GPU", "Choose one with CUDA_VISIBLE_DEVICES.")
        self._processes = PartialState(cpu=device == "cpu")
        self._device = "cpu" if device == "cpu" else str(self._processes.device)

    def run(self, out: Path) -> dict[str, float]:
        with self._processes.main_process_first():
            work = claim_work(out, self._identity())
        memory = self._memory(work)
        generator, figures = self._fit(self._corpus, memory, work / "final", self._dev)
        if self._processes.is_main_process:
            self._save(generator, figures, out)
        self._processes.wait_for_everyone()
        if self._processes.is_main_process:
            shutil.rmtree(work)
        return figures

    def _identity(self) -> str:
        data = [
            [
                (d.digest, [(a.mention.start, a.mention.end, *a[1:]) for a in d.annotations])
                for d in part
            ]
            for part in (self._corpus, self._dev)
        ]
        run = [asdict(self._recipe), self._kb.manifest["vocabulary_hash"], data]
        return hashlib.sha256(json.dumps(run).encode()).hexdigest()

    def _memory(self, work: Path) -> Predictions:
        corpus, recipe = self._corpus, self._recipe
        if recipe.memory == "gold" or not any("memory" in view for view in recipe.views):
            return _gold(corpus)
        if recipe.memory == "agent":
            with self._processes.main_process_first():
                return out_of_fold(corpus, cheap_tools(corpus, self._kb, self._options), work)

        def learner(rest: list[int], held: list[int], folder: Path) -> Predictions:
            training = [corpus[n] for n in rest]
            generator, _ = self._fit(training, _gold(training), folder, [])
            return self._predict(generator, [corpus[n] for n in held])

        return out_of_fold(corpus, learner, work, writes=self._processes.is_main_process)

    def _fit(
        self, corpus: Sequence[Annotated], memory: Predictions, work: Path, dev: Sequence[Annotated]
    ) -> tuple[Generator, dict[str, float]]:
        recipe = self._recipe
        # Full training keeps float32 weights under bf16 arithmetic, or small updates would vanish.
        model, tokenizer = checkpoint.load(
            self._base, self._device, None if recipe.lora else torch.float32
        )
        tokens = checkpoint.add_markers(model, tokenizer)
        self._lexicons = Lexicons(self._kb, tokens, recipe.layout, self._options.cache)
        window = checkpoint.window_of(model, recipe.window)
        generator = Generator(model, tokens, recipe.layout, recipe.views, window, self._lexicons)
        lessons = map(Lesson, map(self._source, corpus), _gold(corpus), memory)
        data = [tree for lesson in lessons for tree in trees(generator, lesson)]
        if not data:
            remedy = "Give more documents, and check that their types are their concepts' groups."
            raise InputError("no mention is left to train on", remedy)
        targets = sum(token == tokens.end for tree in data for _, token in tree.targets)
        if outside := sum(len(each.examples()) for each in corpus) - targets // len(recipe.views):
            logger.warning(
                "%d mention(s) have gold outside their semantic group, and are left out.", outside
            )
        if recipe.layout == "stream":
            made_up = drills(corpus, self._kb, recipe.seed)
            lessons = map(Lesson, map(self._source, made_up), _gold(made_up), _gold(made_up))
            data += [tree for lesson in lessons for tree in trees(generator, lesson)]
        size = sum(len(tree.tokens) for tree in data)
        logger.info("Training on %s sequences with %s tokens.", f"{len(data):,}", f"{size:,}")
        score = (lambda: self._recall(generator, dev)) if dev else None
        generator.model, figures = fine_tune(model, data, recipe, work, score)
        return generator, figures

    def _source(self, each: Annotated) -> Source:
        items = [item(a.mention, a.term, a.group, self._lexicons) for a in each.annotations]
        return Source(each.document.text, each.document.passages, items)

    def _predict(self, generator: Generator, corpus: Sequence[Annotated]) -> Predictions:
        predicted = []
        with progress("Linking held-out documents", len(corpus)) as advance:
            for answers in replace(generator, views=generator.views[-1:]).predict(
                [*map(self._source, corpus)]
            ):
                predicted.append([[*ids] for ids in answers])
                advance(1)
        return predicted

    def _recall(self, generator: Generator, dev: Sequence[Annotated]) -> float:
        right = [
            bool(ids) and ids[0] in annotation.ids
            for each, answers in zip(dev, self._predict(generator, dev), strict=True)
            for annotation, ids in zip(each.annotations, answers, strict=True)
            if annotation.mention.gold
        ]
        return sum(right) / len(right)

    def _save(self, generator: Generator, figures: dict[str, float], out: Path) -> None:
        ids = sorted({i for each in self._corpus for a in each.annotations for i in a.ids})
        with writing(out, GENERATOR) as (folder, manifest):
            generator.model.save_pretrained(folder)
            generator.tokens.tokenizer.save_pretrained(folder)
            manifest |= {
                "layout": generator.layout,
                "views": [*generator.views],
                "window": generator.window,
                "recipe": asdict(self._recipe),
                "kb": {name: self._kb.manifest[name] for name in ("sources", "vocabulary_hash")},
                "sample_ids": ids[:: max(1, len(ids) // 100)],
                "documents": sorted({each.digest for each in self._corpus}),
                **figures,
            }


def _gold(corpus: Sequence[Annotated]) -> Predictions:
    return [[[*annotation.ids] for annotation in each.annotations] for each in corpus]
