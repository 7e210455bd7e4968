"""`ligate train encoder`: SapBERT's self-alignment, on a KB's names and on annotated mentions."""

import hashlib
import json
import logging
import random
import shutil
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict
from itertools import combinations, islice
from pathlib import Path
from typing import Any

from ligate.agent.linker import open_kb
from ligate.errors import InputError
from ligate.kb.encoder import Encoder
from ligate.kb.folder import ENCODER, check_replaceable, claim_work, writing
from ligate.kb.store import KnowledgeBase
from ligate.learn.corpus import annotated, divided
from ligate.learn.recipe import EncoderRecipe
from ligate.records import Concept, Document
from ligate.text import stems
from ligate.textfile import StrPath
from ligate.words import bag

logger = logging.getLogger(__name__)

#: Two names of one concept, and that concept's id.
Pair = tuple[str, str, str]

_MOST_PAIRS, _MOST_NAMES = 50, 40  # for one concept
_NEIGHBOURS = 4  # pairs of look-alike concepts that are put into the same batch


def train_encoder(
    documents: Iterable[Document] | None, kb: KnowledgeBase | StrPath, out: StrPath, **settings: Any
) -> int:
    """Fine-tune an encoder into the folder `out`, and give the number of pairs that it saw.

    Without documents, it learns from the KB alone. The settings are the flags of `ligate train
    encoder`. A run that was cut short goes on when it is started again in the same way.
    """
    if "encoder" in settings:
        raise InputError("there is no option 'encoder'", "Name the one to start from as model.")
    recipe, options = divided({"encoder": "none"} | settings, EncoderRecipe)
    out = Path(out).expanduser()
    check_replaceable(out, ENCODER)
    kb = open_kb(kb, options)
    model = Encoder(recipe.model, options.device).model
    mentions: dict[str, dict[str, None]] = {}
    for each in () if documents is None else annotated(documents, kb, options):
        for example in each.examples():
            if len(example.ids) == 1:
                mentions.setdefault(example.ids[0], {})[example.term] = None
    pairs = _with_rivals(kb, _sample(kb, mentions, recipe))
    if len({concept_id for *_, concept_id in pairs}) < 2:
        cause = "fewer than two concepts have two names, so there is nothing to align"
        raise InputError(cause, "Give a KB with synonyms, or annotated documents.")
    logger.info("Training on %s pairs of names.", f"{len(pairs):,}")

    from ligate.learn.alignment import align

    work = claim_work(out, hashlib.sha256(json.dumps([asdict(recipe), pairs]).encode()).hexdigest())
    align(model, pairs, recipe, work)
    with writing(out, ENCODER) as (folder, manifest):
        model.save(str(folder), create_model_card=False)
        manifest |= {"recipe": asdict(recipe), "pairs": len(pairs), "kb": kb.manifest["sources"]}
    shutil.rmtree(work)
    return len(pairs)


def _sample(
    kb: KnowledgeBase, mentions: dict[str, dict[str, None]], recipe: EncoderRecipe
) -> list[Pair]:
    """Every annotated mention with a name of its concept, and an even sample of synonym pairs."""
    chance = random.Random(recipe.seed)
    learned: list[Pair] = []
    kept: list[Pair] = []
    seen = 0
    for concept in kb.concepts():
        names = _names(concept)
        for term in mentions.get(concept.id, ()):
            if others := [name for name in names if name != term.lower()]:
                learned.append((term.lower(), chance.choice(others), concept.id))
        every = [*combinations(names, 2)]
        for one, other in chance.sample(every, min(len(every), len(names), _MOST_PAIRS)):
            seen += 1
            if len(kept) < recipe.pairs:
                kept.append((one, other, concept.id))
            elif (place := chance.randrange(seen)) < recipe.pairs:
                kept[place] = one, other, concept.id
    pairs = learned + kept[: max(0, recipe.pairs - len(learned))]
    chance.shuffle(pairs)
    return pairs


def _names(concept: Concept) -> list[str]:
    """Names that differ only in order or inflection teach nothing."""
    texts = (concept.name, *(alias.text for alias in concept.aliases if alias.scope == "exact"))
    return [*{bag(text): text.lower() for text in reversed(texts)}.values()][-_MOST_NAMES:]


def _with_rivals(kb: KnowledgeBase, pairs: Sequence[Pair]) -> list[Pair]:
    """Follow a pair with those of concepts that look alike, which are its hard negatives."""
    numbers = kb.names.numbers({concept_id for *_, concept_id in pairs})
    waiting: dict[int, list[Pair]] = {}
    for pair in pairs:
        waiting.setdefault(numbers[pair[2]], []).append(pair)

    def neighbours(name: str, own: int) -> Iterator[int]:
        [(rows, _)] = kb.names.grams.search([stems(name)], 5 * _NEIGHBOURS, None)
        near = dict.fromkeys([own, *kb.names.owners[rows].tolist()])
        return islice((number for number in near if waiting.get(number)), _NEIGHBOURS)

    ordered: list[Pair] = []
    for name, _, concept_id in pairs:
        if waiting[numbers[concept_id]]:
            ordered += [waiting[n].pop() for n in [*neighbours(name, numbers[concept_id])]]
    return ordered
