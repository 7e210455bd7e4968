"""Fitting the ranker, the fusion and the confidence, each to documents that it has not seen."""

import logging
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace

from ligate.agent.fitted import Fitted, Setup
from ligate.agent.selection import USUAL
from ligate.agent.toolbox import Toolbox
from ligate.kb.encoder import Encoder
from ligate.learn.calibration import LEAST, calibrate, distinct
from ligate.learn.corpus import Annotated
from ligate.learn.folds import Fold, Trial, fold_numbers, is_telling, scratch_profile, trials
from ligate.learn.fusion import fit_fusion
from ligate.learn.trees import Rows, cross_validated
from ligate.progress import progress
from ligate.tools.ranker import DEFAULT, Model

logger = logging.getLogger(__name__)

_LEAST_FOR_TREES = 100  # distinct mentions whose gold is among their candidates


def fit(corpus: Sequence[Annotated], tools: Toolbox, contexts: Encoder | None) -> Fitted:
    """`contexts` encodes the examples that a judge is shown."""
    corpus = [each for each in corpus if any(map(is_telling, each.annotations))]
    numbers = fold_numbers(corpus)
    if len({n for each, n in zip(corpus, numbers, strict=True) if each.examples()}) < 2:
        _warn_of_too_few("so few documents")
        return Fitted()
    contexts = contexts if tools.llm else None
    with ExitStack() as stack, progress("Linking held-out documents", 2 * len({*numbers})) as tick:
        folds = []
        for number in sorted(set(numbers)):
            held = [each for each, n in zip(corpus, numbers, strict=True) if n == number]
            rest = [each for each, n in zip(corpus, numbers, strict=True) if n != number]
            profile = stack.enter_context(scratch_profile(rest, tools.kb, tools.encoder, contexts))
            folds.append(Fold(held, profile))
        cheap = [tools.without_others().refitted(f.profile, Fitted(), None) for f in folds]
        first = []
        for fold, each in zip(folds, cheap, strict=True):
            first.append(trials(each, fold.held))
            tick(1)
        model, fold_models = _fit_ranker(cheap, first)
        second: list[Trial] = []
        for fold, each, fold_model in zip(folds, cheap, fold_models, strict=True):
            each.cheap.ranker.model = fold_model
            second += trials(each, fold.held)
            tick(1)
        setups = [_calibrated(Setup(cheap[0].identity), cheap[0], second)]
        if not set(tools.on) <= set(USUAL):
            fitted = [Fitted(fold_model, setups) for fold_model in fold_models]
            boxes = [
                tools.refitted(fold.profile, each, contexts)
                for fold, each in zip(folds, fitted, strict=True)
            ]
            setups = [*setups, *_fit_others(folds, boxes)]
    return Fitted(model, setups)


def _fit_ranker(
    cheap: Sequence[Toolbox], folds: Sequence[list[Trial]]
) -> tuple[Model, list[Model]]:
    rows = [Rows.of(t.cheap.ranker, fold) for t, fold in zip(cheap, folds, strict=True)]
    found = [len({*each.case[each.is_gold]}) for each in rows]
    if sum(found) < _LEAST_FOR_TREES or not all(found):
        return DEFAULT, [DEFAULT] * len(folds)
    with progress("Fitting the ranker"):
        trees, held_out = cross_validated(rows)
    return replace(DEFAULT, trees=trees), [replace(DEFAULT, trees=each) for each in held_out]


def _fit_others(folds: Sequence[Fold], boxes: Sequence[Toolbox]) -> list[Setup]:
    """Ask the costly tools and the user's own, as `link` would."""
    tools = boxes[0]
    seen = tools.generator.documents if tools.generator else set()
    fresh = [[each for each in fold.held if each.digest not in seen] for fold in folds]
    if not any(fresh):
        logger.warning(
            "The generator was trained on all of these documents, so its weight is not fitted and "
            "the confidence with it is uncalibrated. Add documents that it has not seen."
        )
        return []
    asked: list[Trial] = []
    with progress("Asking the other tools", len(folds)) as advance:
        for box, documents in zip(boxes, fresh, strict=True):
            asked += trials(box, documents)
            advance(1)
    answered = [t for t in asked if not any(r.error for r in t.query.rankings.values())]
    if len(answered) < len(asked):
        logger.warning(
            "A tool failed on %d mention(s), which are left out.", len(asked) - len(answered)
        )
    fusion = fit_fusion(tools.arbiter, answered)
    tools.arbiter = replace(tools.arbiter, fusion=fusion)
    return [_calibrated(Setup(tools.identity, fusion.k, fusion.weights), tools, answered)]


def _calibrated(setup: Setup, tools: Toolbox, held_out: Sequence[Trial]) -> Setup:
    right = [bool({*tools.arbiter.decide(t.query, 1).ids[:1]} & t.gold) for t in held_out if t.gold]
    others = [name for name in tools.on if name not in USUAL]
    logger.info(
        "Recall@1 by cross-validation%s: %.1f%% of %s examples.",
        f", with {' and '.join(others)}" if others else "",
        100 * sum(right) / max(1, len(right)),
        f"{len(right):,}",
    )
    if not (calibration := calibrate(tools.arbiter, held_out)):
        _warn_of_too_few(f"{len(distinct(held_out))} distinct mentions")
    return replace(setup, calibration=calibration)


def _warn_of_too_few(amount: str) -> None:
    logger.warning(
        "With %s there is too little to calibrate the confidence, which takes %d distinct "
        "mentions or more. The examples are used all the same.",
        amount,
        LEAST,
    )
