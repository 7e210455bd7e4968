"""`ligate learn`: from annotated documents to a profile."""

from collections.abc import Iterable
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, NamedTuple

from ligate.agent.fitted import TREES, Fitted
from ligate.agent.linker import open_kb
from ligate.agent.options import Options
from ligate.agent.toolbox import Toolbox
from ligate.errors import InputError
from ligate.kb.encoder import NONE, Encoder
from ligate.kb.folder import PROFILE, check_replaceable, writing
from ligate.kb.profile import write_profile
from ligate.kb.store import KnowledgeBase
from ligate.learn.corpus import Annotated, annotated
from ligate.learn.fitting import fit
from ligate.llm.budget import Usage
from ligate.records import Document
from ligate.textfile import StrPath


class Learned(NamedTuple):
    examples: int
    usage: Usage


def learn_profile(
    documents: Iterable[Document], kb: KnowledgeBase | StrPath, out: StrPath, **options: Any
) -> int:
    """Learn a profile from `documents` into the folder `out`, and give its number of examples."""
    chosen = Options.of(options)
    kb = open_kb(kb, chosen)
    return store_profile(
        annotated(documents, kb, chosen), kb, Path(out).expanduser(), chosen
    ).examples


def store_profile(
    corpus: Iterable[Annotated], kb: KnowledgeBase, out: Path, options: Options
) -> Learned:
    if options.profile:
        raise InputError("learn does not add to a profile", "Give it all the corpora at once.")
    check_replaceable(out, PROFILE)
    documents = [*corpus]
    examples = [example for each in documents for example in each.examples()]
    tools = Toolbox(kb, _for_fitting(options), learning=True)
    name = options.context_encoder or ("minilm" if tools.encoder else NONE)
    contexts = None if name == NONE else Encoder(name, options.device)
    with writing(out, PROFILE) as (folder, manifest):
        manifest |= write_profile(folder, examples, kb, tools.encoder, contexts)
        fitted = fit(documents, tools, contexts) if "ranker" in tools.on else Fitted()
        if fitted.setups:
            setups = [*map(asdict, fitted.setups)]
            manifest["fitted"] = {"weights": dict(fitted.model.weights), "setups": setups}
        if fitted.model.trees:
            (folder / TREES).write_text(fitted.model.trees.model_to_string(), encoding="utf-8")
    return Learned(len(examples), tools.llm.meter.usage if tools.llm else Usage())


def _for_fitting(options: Options) -> Options:
    if options.weights or options.rrf_k is not None:
        raise InputError("learn fits the fusion itself", "Give --weights and --rrf-k to link.")
    if options.preset:
        raise InputError("a --preset has nothing to fit", "Learn without it, and give it to link.")
    return replace(options, min_confidence=0.0, min_precision=None)
