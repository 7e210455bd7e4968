"""Building the tools that a linker's options ask for."""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from ligate.agent.cheap import CheapTools, ask
from ligate.agent.fitted import Fitted, cheap_identity, identity
from ligate.agent.fusion import Fusion
from ligate.agent.options import DISAMBIGUATOR, Options
from ligate.agent.planner import Planner
from ligate.agent.selection import default_fusion, switched_on, voters
from ligate.agent.verdict import Arbiter
from ligate.errors import InputError
from ligate.kb.encoder import NONE, Encoder
from ligate.kb.profile import Profile
from ligate.kb.store import KnowledgeBase
from ligate.llm.budget import Meter
from ligate.llm.cache import AnswerCache
from ligate.llm.client import Llm
from ligate.llm.specs import open_backend
from ligate.prompts import Prompts
from ligate.records import Candidate
from ligate.text import digest
from ligate.tools.briefing import Briefing
from ligate.tools.contract import Query, Ranking, Tool
from ligate.tools.detection import Detector
from ligate.tools.examples import Examples
from ligate.tools.given import Given
from ligate.tools.judge import Judge
from ligate.tools.memory import Recall
from ligate.tools.ner import Tagger
from ligate.tools.plugin import Plugin
from ligate.tools.species import chosen_species

if TYPE_CHECKING:
    from ligate.tools.generator import LongBel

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

    def __init__(
        self, kb: KnowledgeBase, options: Options, *, dry_run: bool = False, learning: bool = False
    ) -> None:
        """While `learning`, the profile is still to come, through `refitted`."""
        self.kb, self.options = kb, options
        self.depth = max(_LEAST_DEPTH, options.top_k, options.candidates)
        self.species = chosen_species(options.species, kb.names.species)
        self.encoder = name_encoder(kb, options)
        self._plugins = [Plugin(t, kb) for t in options.tools if not isinstance(t, str) or ":" in t]
        self.on = switched_on(options, self.encoder, self._plugins, has_profile=learning)
        profile = Profile.open(options.profile, kb) if options.profile else None
        self.generator = _generator(kb, options)
        self.tagger = Tagger(str(options.ner), options.device) if options.ner else None
        self.llm = _llm(options, dry_run=dry_run)
        fitted = Fitted.read(profile, self.on) if profile and "ranker" in self.on else Fitted()
        self._assemble(profile, fitted, _context_encoder(profile, options) if profile else None)

    def refitted(self, profile: Profile, fitted: Fitted, contexts: Encoder | None) -> "Toolbox":
        """The same tools with another profile. They share the loaded models, and the budget."""
        tools = copy(self)
        tools._assemble(profile, fitted, contexts)
        return tools

    def without_others(self) -> "Toolbox":
        """The cheap tools alone, once they are `refitted`."""
        tools = copy(self)
        tools.on = cheap_identity(self.on)["on"]
        tools.llm, tools.generator, tools._plugins = None, None, []
        return tools

    @property
    def identity(self) -> dict[str, Any]:
        llm = self.options.llm
        models = [llm if isinstance(llm, str) else digest(llm.name)] if llm else []
        return identity(
            self.on, self.options, models + (self.generator.hashes if self.generator else [])
        )

    def _assemble(self, profile: Profile | None, fitted: Fitted, contexts: Encoder | None) -> None:
        kb, options = self.kb, self.options
        learned = profile if "examples" in self.on else None
        # The paper only shows its examples to the LLM. Here they are names and votes too.
        shown = profile if options.preset == DISAMBIGUATOR else learned
        self.examples = Examples(shown, kb, contexts, self.species) if shown else None
        self.cheap = CheapTools(
            kb,
            self.on,
            fitted.model,
            depth=self.depth,
            species=self.species,
            encoder=self.encoder,
            profile=learned,
            examples=self.examples if learned else None,
        )
        self.detector = Detector(self.cheap.indexes, nested=options.nested)
        self.recall = Recall() if "memory" in self.on else None
        self._extras: list[Tool] = [Given(kb)] if "given" in self.on else []
        self._extras += [plugin for plugin in self._plugins if not plugin.costly]
        self.costly: list[Tool] = [plugin for plugin in self._plugins if plugin.costly]
        if self.generator and options.policy != "planner":
            self.costly.append(self.generator)
        if not (self.cheap.retrievers or self._extras or self.costly or self.generator):
            raise InputError("none of these tools finds candidates", "Add lexical to --tools.")
        self._choose_arbiters(fitted)
        self.planner: Planner | None = None
        if self.llm:
            self._add_llm_tools(self.llm)

    def _choose_arbiters(self, fitted: Fitted) -> None:
        options = self.options
        fusion = default_fusion(options, self.on, self._plugins)
        setup = fitted.setup(self.identity)
        if len(fusion.weights) > 1 and (options.weights or options.rrf_k is not None):
            setup = None
        if setup and setup.weights:
            fusion = Fusion(setup.rrf_k, setup.weights)
        allows = self._allows if self.species and len(fusion.weights) > 1 else None
        self.arbiter = Arbiter(
            fusion, voters(self.on), setup.calibration if setup else None, allows
        )
        #: Rates the cheap tools' answer, to tell whether the costly ones are needed.
        self.gatekeeper = self.arbiter
        if fitted.setups and not self._extras and (self.costly or self.llm):
            self.gatekeeper = replace(self.arbiter, calibration=fitted.setups[0].calibration)
        elif self._extras and (self.costly or self.llm):
            self.gatekeeper = replace(self.arbiter, calibration=None)
        #: The confidence below which the output abstains.
        self.threshold = options.min_confidence
        if options.min_precision is not None:
            if not self.arbiter.calibration:
                remedy = "Run `ligate learn` with these options, or use --min-confidence."
                raise InputError(
                    "--min-precision needs a profile calibrated for these tools", remedy
                )
            self.threshold = self.arbiter.calibration.threshold(options.min_precision)

    def _allows(self, concept_id: str) -> bool:
        concept = self.kb.concept(concept_id)
        return concept is not None and concept.species in ("", *self.species)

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
            self.arbiter.fusion,
            consultants,
            self.recall is not None,
            options.steps,
        )

    def retrieve(self, queries: Sequence[Query]) -> None:
        """Ask the cheap tools about all the queries at once."""
        replaced = self.options.preset == DISAMBIGUATOR  # by the input's own candidates
        self.cheap.rank([query for query in queries if not (replaced and query.given)])
        for query in queries:
            query.rankings.setdefault("ranker", Ranking())
        ask(self._extras, queries)

    def search(self, wanted: Sequence[tuple[str, Query]]) -> list[list[Candidate]]:
        """Search for names that an LLM proposed, each within the group of its mention."""
        queries = [
            Query(replace(query.mention, text=name), copy(query.document), name, query.group)
            for name, query in wanted
        ]
        self.cheap.rank(queries)
        return [[*query.rankings["ranker"].candidates[: self.depth]] for query in queries]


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
        Meter(options.budget),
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
