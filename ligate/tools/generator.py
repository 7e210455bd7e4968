"""The generator tool: LongBEL checkpoints name a mention, and their views are fused by RRF."""

import json
import math
import threading
from collections.abc import Iterable, Sequence
from itertools import islice
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

from ligate.errors import InputError
from ligate.hub import pick_device
from ligate.kb.folder import GENERATOR, MANIFEST, open_manifest
from ligate.kb.store import KnowledgeBase
from ligate.longbel import checkpoint
from ligate.longbel.generator import Generator, Item, Naming, Reading, Source
from ligate.longbel.layouts import Span
from ligate.records import Candidate, Link, Mention
from ligate.text import digest
from ligate.textfile import StrPath
from ligate.tools.contract import Memory, Query, Ranking
from ligate.tools.lexicons import Lexicons, check_fit

_RRF_K = 60
_PUBLISHED = {"layout": "paper", "views": ["global+memory"], "window": 8192}


class Checkpoint:
    """A generator's folder, loaded for one KB, in those of its views that are wanted."""

    def __init__(
        self, folder: Path, kb: KnowledgeBase, views: Sequence[str], device: str | None, cache: Path
    ) -> None:
        names = folder / checkpoint.PUBLISHED_NAMES
        published = names if names.is_file() and not (folder / MANIFEST).exists() else None
        manifest: dict[str, Any] = _PUBLISHED if published else open_manifest(folder, GENERATOR)
        #: Tells this checkpoint from another, wherever its folder is.
        self.hash = digest(json.dumps(manifest["files"]) if not published else folder.name)
        #: The digests of the documents that it was trained on, as far as they are known.
        self.documents: list[str] = manifest.get("documents", [])
        check_fit(kb, manifest.get("sample_ids", []), folder)
        self.views = [view for view in manifest["views"] if not views or view in views]
        if not self.views:
            cause = f"this generator was not trained for the view {', '.join(views)}"
            raise InputError(cause, f"Its views are {', '.join(manifest['views'])}.", str(folder))
        model, tokenizer = checkpoint.load(folder, pick_device(device))
        tokens = checkpoint.tokens_of(tokenizer, folder)
        self._lexicons = Lexicons(kb, tokens, manifest["layout"], cache, published)
        window = checkpoint.window_of(model, manifest["window"])
        self.generator = Generator(
            model, tokens, manifest["layout"], self.views, window, self._lexicons
        )
        self._readings: WeakKeyDictionary[Memory, Reading] = WeakKeyDictionary()

    def name(self, queries: Sequence[Query]) -> list[dict[str, list[Naming]]]:
        return self.generator.name([(self._reading(q), self._item(q)) for q in queries])

    def saliency(self, query: Query) -> list[tuple[str, float]]:
        view = self.views[-1]
        best = self.name([query])[0][view][0]
        return self.generator.saliency(
            self._reading(query).prompt(view, self._item(query)), best.tokens
        )

    def _reading(self, query: Query) -> Reading:
        """The document's prompts, brought up to date with the agent's fused answers."""
        if query.memory not in self._readings:
            source = Source(query.document.text, query.document.passages)
            self._readings[query.memory] = Reading(self.generator, source)
        reading = self._readings[query.memory]
        for link in islice(query.memory, reading.remembered, None):
            reading.remember(self._linked_item(link), link.ids)
        return reading

    def _item(self, query: Query) -> Item:
        return item(query.mention, query.term, query.group, self._lexicons)

    def _linked_item(self, link: Link) -> Item:
        return item(link.mention, link.evidence["term"], link.evidence.get("group"), self._lexicons)


def item(mention: Mention, term: str, group: str | None, lexicons: Lexicons) -> Item:
    return Item(Span(mention.start, mention.end, term, lexicons.label(group)), group)


class LongBel:
    """One checkpoint that serves several views, or several checkpoints that each serve some."""

    name = "generator"

    def __init__(
        self,
        folders: Iterable[StrPath],
        kb: KnowledgeBase,
        views: Sequence[str],
        device: str | None,
        cache: Path,
    ) -> None:
        self._kb, self._lock = kb, threading.Lock()
        self._checkpoints = [
            Checkpoint(Path(folder), kb, views, device, cache) for folder in folders
        ]
        served = [view for each in self._checkpoints for view in each.views]
        if len(set(served)) < len(served) or set(views) - set(served):
            cause = f"the generators serve the views {', '.join(served)}"
            raise InputError(cause, "Give one generator for each view that is wanted.")
        self.hashes = [f"{each.hash} {' '.join(each.views)}" for each in self._checkpoints]
        self.documents = {seen for each in self._checkpoints for seen in each.documents}
        self.documents_at_once = min(c.generator.documents_at_once for c in self._checkpoints)

    def rank(self, queries: Sequence[Query]) -> list[Ranking]:
        with self._lock:
            named = [each.name(queries) for each in self._checkpoints]
        return [
            self._fuse({view: namings for views in said for view, namings in views.items()})
            for said in zip(*named, strict=True)
        ]

    def saliency(self, query: Query) -> list[tuple[str, float]]:
        with self._lock:
            return self._checkpoints[-1].saliency(query)

    def _fuse(self, views: dict[str, list[Naming]]) -> Ranking:
        """Order answers by RRF. An answer's score is its mean probability for each token."""
        votes: dict[frozenset[str], float] = {}
        chances: dict[frozenset[str], float] = {}
        spelled: dict[frozenset[str], tuple[str, ...]] = {}
        for namings in views.values():
            for rank, naming in enumerate(namings, 1):
                answer = frozenset(naming.ids)
                spelled.setdefault(answer, naming.ids)
                votes[answer] = votes.get(answer, 0) + 1 / (_RRF_K + rank)
                chances[answer] = chances.get(answer, 0) + math.exp(naming.score) / len(views)
        ranked = sorted(votes, key=lambda a: (-round(votes[a], 12), -chances[a], spelled[a]))
        candidates: dict[str, Candidate] = {}
        ceiling = 1.0
        for answer in ranked:
            ceiling = min(ceiling, round(chances[answer], 4))
            for concept in filter(None, map(self._kb.concept, spelled[answer])):
                candidates.setdefault(concept.id, Candidate(concept.id, concept.name, ceiling))
        firsts = {
            view: {"ids": [*namings[0].ids], "log_probability": round(namings[0].score, 4)}
            for view, namings in views.items()
            if namings
        }
        together = spelled[ranked[0]] if ranked and len(ranked[0]) > 1 else ()
        return Ranking([*candidates.values()], {"views": firsts}, composite=together)
