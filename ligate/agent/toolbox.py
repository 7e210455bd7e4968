"""Building the tools that a linker's options ask for."""

import logging
from collections.abc import Sequence
from typing import TYPE_CHECKING

from ligate.agent.fusion import Fusion
from ligate.agent.options import DISAMBIGUATOR, Options
from ligate.agent.planner import Planner
from ligate.agent.selection import fusion_weights, switched_on
from ligate.errors import InputError
from ligate.kb.encoder import NONE, Encoder, same_model
from ligate.kb.profile import Profile
from ligate.kb.store import KnowledgeBase, NameIndex
from ligate.llm.budget import Budget, Meter
from ligate.llm.cache import AnswerCache
from ligate.llm.client import Llm
from ligate.llm.specs import open_backend
from ligate.prompts import Prompts
from ligate.records import Candidate, Mention
from ligate.tools.briefing import Briefing
from ligate.tools.contract import Query, Ranking, Tool
from ligate.tools.dense import Dense
from ligate.tools.detection import Detector
from ligate.tools.examples import Examples
from ligate.tools.given import Given
from ligate.tools.judge import Judge
from ligate.tools.lexical import Lexical
from ligate.tools.memory import Recall
from ligate.tools.plugin import Plugin
from ligate.tools.ranker import INPUTS, POOL, Ranker

if TYPE_CHECKING:
    from ligate.tools.generator import LongBel

logger = logging.getLogger(__name__)

_LEAST_DEPTH = 20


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

    def __init__(self, kb: KnowledgeBase, options: Options, *, dry_run: bool = False) -> None:
        self.kb, self.options = kb, options
        self.depth = max(_LEAST_DEPTH, options.top_k, options.candidates)
        encoder = name_encoder(kb, options)
        plugins = [Plugin(t, kb) for t in options.tools if not isinstance(t, str) or ":" in t]
        self.on = switched_on(options, encoder, plugins)
        self.fusion = Fusion(options.rrf_k, fusion_weights(options, self.on, plugins))

        profile = Profile(options.profile, kb) if options.profile else None
        learned = profile if "examples" in self.on else None
        # The paper only shows its examples to the LLM. Here they are names and votes too.
        shown = profile if options.preset == DISAMBIGUATOR else learned
        self.examples = Examples(shown, kb, _context_encoder(shown, options)) if shown else None
        indexes = [kb.names, learned.names] if learned else [kb.names]
        self.detector = Detector(indexes)
        self.recall = Recall() if "memory" in self.on else None
        self.ranker = Ranker(learned.frequency if learned else {})

        self._retrievers: list[Tool] = []
        if "lexical" in self.on:
            self._retrievers.append(Lexical(indexes, self.depth))
        if "dense" in self.on and encoder:
            self._retrievers.append(Dense(_same_encoder(indexes), self.depth, encoder))
        if learned and self.examples:
            self._retrievers.append(self.examples)
        self._extras: list[Tool] = [Given(kb)] if "given" in self.on else []
        self._extras += [plugin for plugin in plugins if not plugin.costly]
        self.costly: list[Tool] = [plugin for plugin in plugins if plugin.costly]
        self.generator = _generator(kb, options)
        if self.generator and options.policy != "planner":
            self.costly.append(self.generator)
        if not (self._retrievers or self._extras or self.costly or self.generator):
            raise InputError("none of these tools finds candidates", "Add lexical to --tools.")

        self.llm = _llm(options, dry_run=dry_run)
        self.planner: Planner | None = None
        if self.llm:
            self._add_llm_tools(self.llm)

    def _add_llm_tools(self, llm: Llm) -> None:
        options, paper = self.options, self.options.preset == DISAMBIGUATOR
        prompts = Prompts(options.prompts)
        briefing = Briefing(
            self.kb, prompts, self.examples, options.examples, options.context_words, not paper
        )
        judge = Judge(
            llm,
            briefing,
            self.search,
            options.task,
            options.candidates,
            options.searches,
            not paper,
        )
        if options.policy != "planner":
            self.costly.append(judge)
            return
        consultants: list[Tool] = [self.generator, judge] if self.generator else [judge]
        self.planner = Planner(
            llm,
            briefing,
            self.search,
            self.fusion,
            consultants,
            self.recall is not None,
            options.steps,
        )

    def retrieve(self, queries: Sequence[Query]) -> None:
        """Ask each cheap tool about all the queries at once, and pool the retrievers by RRF."""
        replaced = self.options.preset == DISAMBIGUATOR  # by the input's own candidates
        _ask(self._retrievers, [query for query in queries if not (replaced and query.given)])
        self._pool(queries)
        _ask(self._extras, queries)

    def search(self, wanted: Sequence[tuple[str, Query]]) -> list[list[Candidate]]:
        """Search for names that an LLM proposed, each within the group of its mention."""
        queries = [
            Query(Mention(0, len(name), name), query.document, name, query.group)
            for name, query in wanted
        ]
        _ask(self._retrievers, queries)
        self._pool(queries)
        return [[*ranking.candidates[: self.depth]] for ranking in self.ranker.rank(queries)]

    def _pool(self, queries: Sequence[Query]) -> None:
        pools: dict[tuple[int, ...], Ranking] = {}
        for query in queries:
            found = {name: each for name, each in query.rankings.items() if name in INPUTS}
            same = tuple(map(id, found.values()))  # a repeated term gets the very same rankings
            if same not in pools:
                pools[same] = Ranking(self.fusion(found, 2 * self.depth))
            query.rankings[POOL] = pools[same]


def _ask(tools: Sequence[Tool], queries: Sequence[Query]) -> None:
    for tool in tools if queries else ():
        for query, ranking in zip(queries, tool.rank(queries), strict=True):
            query.rankings[tool.name] = ranking


def _generator(kb: KnowledgeBase, options: Options) -> "LongBel | None":
    if not options.generator:
        return None
    from ligate.tools.generator import LongBel  # which loads torch

    return LongBel(options.generator, kb, options.views, options.device, options.cache)


def _llm(options: Options, *, dry_run: bool) -> Llm | None:
    if not options.llm:
        return None
    backend = open_backend(
        options.llm,
        url=options.llm_url,
        key_variable=options.llm_key_env,
        timeout=options.llm_timeout,
        effort=options.llm_effort,
        device=options.device,
    )
    return Llm(
        backend,
        Meter(Budget(options.max_calls, options.max_tokens, options.max_cost, options.prices)),
        None if options.no_cache else AnswerCache(options.cache),
        concurrency=options.concurrency,
        window=options.llm_context,
        dry_run=dry_run,
    )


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
