"""The memory that a generator is trained with. Gold there would teach it to copy its mistakes."""

import json
import logging
import shutil
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from ligate.agent.linker import Linker
from ligate.agent.options import Options
from ligate.kb.encoder import NONE
from ligate.kb.store import KnowledgeBase
from ligate.learn.corpus import Annotated
from ligate.learn.profile import store_profile

logger = logging.getLogger(__name__)

FOLDS = 5

#: For each document, the ids that were predicted for each of its mentions.
Predictions = list[list[list[str]]]
#: Learns from some documents and predicts the others, by position. It may use the folder.
Learner = Callable[[list[int], list[int], Path], Predictions]


def out_of_fold(
    corpus: Sequence[Annotated], learner: Learner, work: Path, *, writes: bool = True
) -> Predictions:
    """Predict each document from the other folds. A finished fold is kept in `work`."""
    fold_of = {digest: n % FOLDS for n, digest in enumerate(sorted({d.digest for d in corpus}))}
    predicted: dict[int, list[list[str]]] = {}
    for fold in sorted(set(fold_of.values())):
        held = [n for n, each in enumerate(corpus) if fold_of[each.digest] == fold]
        file = work / f"fold-{fold + 1}.json"
        if file.exists():
            answers = json.loads(file.read_bytes())
        else:
            logger.info("Predicting the memory of fold %d of %d.", fold + 1, FOLDS)
            rest = sorted(set(range(len(corpus))) - set(held))
            answers = learner(rest, held, file.with_suffix(""))
            if writes:
                file.with_suffix(".new").write_text(json.dumps(answers))
                file.with_suffix(".new").replace(file)
                shutil.rmtree(file.with_suffix(""), ignore_errors=True)  # its model's checkpoints
        predicted.update(zip(held, answers, strict=True))
    return [predicted[n] for n in range(len(corpus))]


def cheap_tools(corpus: Sequence[Annotated], kb: KnowledgeBase, options: Options) -> Learner:
    """The agent without its costly tools, with a profile from the other folds."""
    options = replace(
        options, context_encoder=NONE, types=(), type_map={}, tools=(), llm=None, generator=()
    )

    def learner(rest: list[int], held: list[int], unused: Path) -> Predictions:
        training = [corpus[n] for n in rest if corpus[n].examples()]
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
            profile = Path(scratch, "profile") if training else None
            if profile:
                store_profile(training, kb, profile, options)
            run = Linker(kb, replace(options, profile=profile)).stream(
                corpus[n].plain() for n in held
            )
            return [[[*link.ids] for link in linked.links] for linked in run]

    return learner
