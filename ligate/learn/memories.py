"""The memory that a generator is trained with. Gold there would teach it to copy its mistakes."""

import json
import logging
import shutil
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path

from ligate.agent.cohorts import walk_all
from ligate.agent.fitted import Fitted
from ligate.agent.graph import Agent
from ligate.agent.intake import Intake
from ligate.agent.options import Options
from ligate.agent.toolbox import Toolbox
from ligate.kb.store import KnowledgeBase
from ligate.learn.corpus import Annotated
from ligate.learn.folds import FOLDS, fold_numbers, scratch_profile

logger = logging.getLogger(__name__)

#: For each document, the ids that were predicted for each of its mentions.
Predictions = list[list[list[str]]]
#: Learns from some documents and predicts the others, by position. It may use the folder.
Learner = Callable[[list[int], list[int], Path], Predictions]


def out_of_fold(
    corpus: Sequence[Annotated], learner: Learner, work: Path, *, writes: bool = True
) -> Predictions:
    """Predict each document from the other folds. A finished fold is kept in `work`."""
    folds = fold_numbers(corpus)
    predicted: dict[int, list[list[str]]] = {}
    for fold in sorted(set(folds)):
        held = [n for n, number in enumerate(folds) if number == fold]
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
    tools = Toolbox(kb, Options(encoder=options.encoder, device=options.device), learning=True)

    def learner(rest: list[int], held: list[int], unused: Path) -> Predictions:
        training = [corpus[n] for n in rest if corpus[n].examples()]
        with ExitStack() as stack:
            fold = tools
            if training:
                profile = stack.enter_context(scratch_profile(training, kb, tools.encoder, None))
                fold = tools.refitted(profile, Fitted(), None)
            run = walk_all(Agent(fold), (corpus[n].plain() for n in held), Intake(kb, Options()))
            return [[[*link.ids] for link in linked.links] for linked, _ in run]

    return learner
