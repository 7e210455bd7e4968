"""Which tools a linker's options switch on, and how much each one's vote weighs."""

import logging
from collections.abc import Sequence

from ligate.agent.fusion import Fusion
from ligate.agent.options import DISAMBIGUATOR, LONGBEL, Options
from ligate.agent.planner import PLANNER, SEARCH
from ligate.errors import InputError
from ligate.kb.encoder import Encoder
from ligate.tools.contract import FUSED
from ligate.tools.evidence import POOL
from ligate.tools.plugin import Plugin
from ligate.tools.ranker import INPUTS

logger = logging.getLogger(__name__)

USUAL = ("abbreviations", "lexical", "dense", "examples", "memory", "ranker", "composites")
BUILT_IN = (*USUAL, "given", "generator", "judge")
_RESERVED = (*BUILT_IN, PLANNER, SEARCH, POOL, FUSED)
_RRF_K = 1.0
_WEIGHTS = {
    **dict.fromkeys(USUAL, 1.0),
    SEARCH: 0.5,  # a model's search is a guess until the model submits its result
    "generator": 0.9,  # a peer of the ranker: it settles close calls, and loses a tie
}


def switched_on(
    options: Options,
    encoder: Encoder | None,
    plugins: Sequence[Plugin],
    *,
    has_profile: bool = False,
) -> list[str]:
    """Naming any of the usual tools picks exactly those. The rest are added to them."""
    named = [tool for tool in options.tools if isinstance(tool, str) and ":" not in tool]
    if options.preset == DISAMBIGUATOR:
        named = ["abbreviations", "given", _papers_retriever(encoder)]
    if options.preset == LONGBEL:
        named = ["abbreviations"]  # which the stream layout's lines show
    lacking = {
        "dense": "" if encoder else "a KB that was built with an encoder",
        "examples": "" if options.profile or has_profile else "--profile",
        "generator": "" if options.generator else "--generator",
        "judge": "" if options.llm else "--llm",
    }
    for name in named:
        if name not in BUILT_IN:
            remedy = f"Choose from {', '.join(BUILT_IN)}, or give your own as module:Class."
            raise InputError(f"there is no tool named {name!r}", remedy)
        if lacking.get(name):
            raise InputError(f"the tool {name} needs {lacking[name]}", "Or take it out of --tools.")
    on = [name for name in USUAL if name in named] or [n for n in USUAL if not lacking.get(n)]
    on += ["given"] if "given" in named else []
    for plugin in plugins:
        if plugin.name in (*_RESERVED, *on):
            raise InputError(f"the tool name {plugin.name!r} is taken", "Give yours another.")
        on.append(plugin.name)
    on += ["generator"] if options.generator else []
    if options.llm:
        on += [SEARCH, "judge", PLANNER] if options.policy == "planner" else ["judge"]
    return on


def _papers_retriever(encoder: Encoder | None) -> str:
    if encoder is None or "sapbert" not in encoder.name.lower():
        logger.warning(
            "The paper retrieves with SapBERT. With this KB, a mention that brings no candidates "
            "gets them from %s instead.",
            encoder.name if encoder else "lexical retrieval",
        )
    return "dense" if encoder else "lexical"


def voters(on: Sequence[str]) -> list[str]:
    silent = ("abbreviations", "composites", *(INPUTS if "ranker" in on else ()))
    return [name for name in on if name not in silent]


def default_fusion(options: Options, on: Sequence[str], plugins: Sequence[Plugin]) -> Fusion:
    """By default a tool that is consulted outvotes those before it, so that it wins when right."""
    given, k = options.weights, _RRF_K if options.rrf_k is None else options.rrf_k
    if isinstance(given, str):
        return Fusion(k, dict.fromkeys(voters(on), 1.0))
    if unknown := sorted(set(given) - set(on)):
        cause = f"--weights names {', '.join(unknown)}, which is not in use"
        raise InputError(cause, f"The tools in use are {', '.join(on)}.")
    stated = {p.name: p.weight for p in plugins if p.weight is not None} | dict(given)
    weights: dict[str, float] = {}
    for name in voters(on):
        # Past k + 2 times the rest, a first choice wins wherever the others rank it.
        decisive = (k + 3) * max(1.0, sum(weights.values()))
        weights[name] = stated.get(name, _WEIGHTS.get(name, decisive))
    return Fusion(k, weights)
