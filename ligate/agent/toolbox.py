"""Choosing and building the tools that a linker's options ask for."""

import logging

from ligate.agent.fusion import Fusion
from ligate.agent.options import Options
from ligate.errors import InputError
from ligate.kb.encoder import NONE, Encoder, same_model
from ligate.kb.profile import Profile
from ligate.kb.store import KnowledgeBase, NameIndex
from ligate.tools.contract import Tool
from ligate.tools.dense import Dense
from ligate.tools.detection import Detector
from ligate.tools.examples import Examples
from ligate.tools.lexical import Lexical
from ligate.tools.memory import Recall
from ligate.tools.plugin import Plugin
from ligate.tools.ranker import POOL, Ranker

logger = logging.getLogger(__name__)

BUILT_IN = ("abbreviations", "lexical", "dense", "examples", "memory", "ranker")
_POOL_SIZE = 20


def name_encoder(kb: KnowledgeBase, options: Options) -> Encoder | None:
    """The encoder of a KB's names: the one it records, or the copy that the user points to."""
    stored = kb.names.encoder
    if options.encoder == NONE or (stored is None and options.encoder is None):
        return None
    if stored is None:
        remedy = f"Build it again with `ligate index --encoder {options.encoder}`."
        raise InputError("this KB was built without an encoder", remedy, str(kb.folder))
    return Encoder(options.encoder or stored["name"], options.device, stored)


class Toolbox:
    """A linker's tools, by the step of the walk that uses them."""

    def __init__(self, kb: KnowledgeBase, options: Options) -> None:
        self.kb, self.options = kb, options
        self.depth = max(_POOL_SIZE, options.top_k)
        encoder = name_encoder(kb, options)
        self.on = _switched_on(options, has_encoder=encoder is not None)
        profile = Profile(options.profile, kb) if options.profile else None
        profile = profile if "examples" in self.on else None
        indexes = [kb.names, profile.names] if profile else [kb.names]

        self.detector = Detector(indexes)
        self.examples = (
            Examples(profile, kb, _context_encoder(profile, options)) if profile else None
        )
        self.recall = Recall() if "memory" in self.on else None
        self.ranker = Ranker(profile.frequency if profile else {})
        self.retrievers: list[Tool] = []
        self.costly: list[Tool] = []
        if "lexical" in self.on:
            self.retrievers.append(Lexical(indexes, self.depth))
        if "dense" in self.on and encoder:
            self.retrievers.append(Dense(_same_encoder(indexes), self.depth, encoder))
        if self.examples:
            self.retrievers.append(self.examples)
        self.fusion = Fusion(options.rrf_k, self._weights(self._add_plugins()))
        if not self.retrievers and not self.costly:
            raise InputError("none of these tools finds candidates", "Add lexical to --tools.")

    def _add_plugins(self) -> list[Plugin]:
        plugins = [Plugin(tool, self.kb) for tool in self.options.tools if tool not in BUILT_IN]
        for plugin in plugins:
            if plugin.name in (*BUILT_IN, *self.on, POOL):
                raise InputError(f"the tool name {plugin.name!r} is taken", "Give yours another.")
            self.on.append(plugin.name)
            (self.costly if plugin.costly else self.retrievers).append(plugin)
        return plugins

    def _weights(self, plugins: list[Plugin]) -> dict[str, float]:
        given = self.options.weights
        if isinstance(given, str):
            return {}
        if unknown := sorted(set(given) - set(self.on)):
            cause = f"--weights names {', '.join(unknown)}, which is not in use"
            raise InputError(cause, f"The tools in use are {', '.join(self.on)}.")
        # Above k + 2, a tool's first choice beats the ranker's wherever each ranks the other's.
        decisive = self.options.rrf_k + 3
        own = {p.name: decisive if p.weight is None else p.weight for p in plugins}
        return own | dict(given)


def _switched_on(options: Options, *, has_encoder: bool) -> list[str]:
    """Naming any built-in tool picks exactly those. A user's tools are added to the rest."""
    named = [tool for tool in options.tools if isinstance(tool, str) and ":" not in tool]
    lacking = {
        "dense": "" if has_encoder else "a KB that was built with an encoder",
        "examples": "" if options.profile else "--profile",
    }
    for name in named:
        if name not in BUILT_IN:
            remedy = f"Choose from {', '.join(BUILT_IN)}, or give your own as module:Class."
            raise InputError(f"there is no tool named {name!r}", remedy)
        if lacking.get(name):
            raise InputError(f"the tool {name} needs {lacking[name]}", "Or take it out of --tools.")
    return [name for name in BUILT_IN if (name in named if named else not lacking.get(name))]


def _context_encoder(profile: Profile, options: Options) -> Encoder | None:
    stored = profile.manifest["context_encoder"]
    if stored is None or (options.context_encoder or options.encoder) == NONE:
        return None
    return Encoder(options.context_encoder or stored["name"], options.device, stored)


def _same_encoder(indexes: list[NameIndex]) -> list[NameIndex]:
    usable = [index for index in indexes if same_model(index.encoder, indexes[0].encoder)]
    if len(usable) < len(indexes):
        logger.warning(
            "The profile was learned with another encoder than this KB's, so dense retrieval "
            "leaves its names out. Run `ligate learn` again with this KB to have them."
        )
    return usable
