"""Fits the ranker's default weights to the training splits of five corpora, and prints them.

Each corpus counts equally, without a profile and with one of half its documents. The weights
are those of ligate/tools/weights.py, where they are copied by hand.
"""

import argparse
from collections.abc import Iterator

import numpy as np
from scipy.optimize import minimize

import ligate
from benchmarks import common
from ligate.agent.fitted import Fitted
from ligate.agent.options import Options
from ligate.agent.toolbox import Toolbox
from ligate.learn.corpus import annotated
from ligate.learn.folds import scratch_profile, trials
from ligate.learn.trees import Rows
from ligate.tools.weights import WEIGHTS

RIDGE = 2e-4
LEAST = {"support": 0.5}  # which breaks ties that these corpora rarely have
AGAINST = ("bias", "marks_added", "marks_lost", "obscurity", "species_absent")


def tables(args: argparse.Namespace) -> Iterator[Rows]:
    for corpus in common.CORPORA.values():
        for encoder in ("none", "minilm") if corpus.vocabulary == "medic" else ("none",):
            kb = ligate.KnowledgeBase.open(common.built(args, corpus.vocabulary, encoder))
            options = Options(**corpus.options(args, kb))
            documents = [*annotated(corpus.read(args, "train"), kb, options)]
            alone, learning = Toolbox(kb, options), Toolbox(kb, options, learning=True)
            with scratch_profile(documents[::2], kb, alone.encoder, None) as profile:
                learning = learning.refitted(profile, Fitted(), None)
                for tools, held in ((alone, documents), (learning, documents[1::2])):
                    rows = Rows.of(tools.cheap.ranker, trials(tools, held))
                    share = 0.5 if corpus.vocabulary == "medic" else 1
                    yield rows._replace(weight=share * rows.weight / rows.weight.sum())


def fit(parts: list[Rows], names: list[str]) -> dict[str, float]:
    def column(rows: Rows, name: str) -> np.ndarray:
        if name in rows.names:
            return rows.features[:, rows.names.index(name)]
        return np.full(len(rows.case), name == "bias", np.float32)

    rows = Rows.joined(
        [p._replace(features=np.stack([column(p, n) for n in names], 1)) for p in parts]
    )
    features = rows.features.astype(float)
    ridge = RIDGE * (np.array(names) != "bias")

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        misfit, gradient, _ = rows.loss(features @ weights)
        return misfit + ridge @ weights**2, gradient @ features + 2 * ridge * weights

    start = np.array([WEIGHTS.get(name, 0.0) for name in names])
    # Evidence may not count the wrong way round, however well that would fit these corpora.
    bounds = [(None, 0) if name in AGAINST else (LEAST.get(name, 0), None) for name in names]
    best = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds)
    return dict(zip(names, best.x.round(1).tolist(), strict=True))


if __name__ == "__main__":
    arguments = common.parser(__doc__).parse_args()
    common.start(arguments)
    for evidence, weight in fit([*tables(arguments)], [*WEIGHTS]).items():
        print(f'    "{evidence}": {weight},')
