"""What `ligate eval` and `ligate compare` do: from files and options to a result."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from ligate.agent.linker import open_kb
from ligate.agent.options import Options
from ligate.errors import InputError
from ligate.eval.analysis import CUTOFFS, analyse
from ligate.eval.benchmarks import Benchmark
from ligate.eval.comparison import aligned, compare
from ligate.eval.detection import detection_figures
from ligate.eval.provenance import leaks, provenance
from ligate.eval.runs import Row, of_types, read_predictions, rows_of_gold, rows_of_links, with_gold
from ligate.eval.scoring import Scorer
from ligate.eval.slices import Training
from ligate.formats import input_files, read_documents
from ligate.kb.profile import Profile
from ligate.kb.store import KnowledgeBase
from ligate.records import Document, LinkedDocument


@dataclass
class Study:
    """A corpus to score against, as files or as a benchmark's split, and how to score."""

    corpora: Sequence[str] = ()
    benchmark: str | None = None
    data: str | None = None
    split: str = "test"
    train: Sequence[str] = ()
    protocol: str = "any"
    detect: bool = False
    reading: Mapping[str, Any] = field(default_factory=dict)
    kb_name: str | None = None
    flags: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.corpora and self.benchmark:
            raise InputError("both a corpus and a benchmark were given", "Give one of them.")
        self._named = Benchmark(self.benchmark, self.data) if self.benchmark else None
        self.files = (
            [*map(str, self._named.files(self.split))] if self._named else input_files(self.corpora)
        )

    @cached_property
    def kb(self) -> KnowledgeBase | None:
        return open_kb(self.kb_name, Options.of(self.flags)) if self.kb_name else None

    @cached_property
    def options(self) -> Options:
        options = Options.of(self.flags)
        if options.top_k < CUTOFFS[-1]:
            raise InputError(
                f"Recall@{CUTOFFS[-1]} needs that many candidates", "Leave out --top-k."
            )
        return self._named.applied(options, self.kb) if self._named else options

    @cached_property
    def documents(self) -> list[Document]:
        return (
            self._named.read(self.split)
            if self._named
            else [*read_documents(*self.files, **self.reading)]
        )

    def to_link(self) -> list[Document]:
        return (
            [replace(each, mentions=None) for each in self.documents]
            if self.detect
            else self.documents
        )

    def score_links(
        self, run: Iterable[LinkedDocument]
    ) -> tuple[dict[str, Any], list[Row], Scorer]:
        rows = rows_of_links(run)
        return self._score(rows, self._gold() if self.detect else None, [], self.options)

    def score_file(self, predictions: str) -> tuple[dict[str, Any], list[Row], Scorer]:
        rows = read_predictions(predictions)
        if self.detect and not self.files:
            raise InputError("--detect needs the gold corpus", "Give it, or a --benchmark.")
        return self._score(self._selected(rows), self._gold(), [predictions], None)

    def compare_files(self, paths: Sequence[str]) -> dict[str, Any]:
        if len(set(paths)) < 2:
            raise InputError("a comparison needs two different runs or more", "Name another file.")
        runs = aligned(
            {path: self._selected(read_predictions(path)) for path in paths}, self._gold()
        )
        scorer = Scorer(self.kb, self.protocol, [row for rows in runs.values() for row in rows])
        return compare(runs, scorer) | self.record(paths, None)

    def record(self, runs: Sequence[str], options: Options | None) -> dict[str, Any]:
        """What every result carries: its provenance, the papers' figures, and any leak."""
        settings = {name: getattr(self, name) for name in ("benchmark", "protocol", "detect")}
        settings |= {"kb": self.kb_name, "types": self.options.types}
        record: dict[str, Any] = {}
        if self._named:
            settings["split"] = self.split
            record["published"] = self._named.published()
        files = [*self.files, *input_files(self.train), *runs]
        record["provenance"] = provenance(files, settings, self.kb, options)
        return record | {"leaks": leaks(self._gold() or (), self._profile, self.options.generator)}

    def _score(
        self, answers: list[Row], gold: list[Row] | None, runs: list[str], options: Options | None
    ) -> tuple[dict[str, Any], list[Row], Scorer]:
        rows = answers if gold is None else with_gold(gold, answers, found=self.detect)
        scorer = Scorer(self.kb, self.protocol, [*rows, *answers])
        result = analyse(rows, scorer, self._training(scorer))
        if self.detect:
            result["detection"] = detection_figures(gold or (), answers, scorer)
        return result | self.record(runs, options), rows, scorer

    def _selected(self, rows: list[Row]) -> list[Row]:
        """Predictions without types are chosen by the corpus instead."""
        return of_types(rows, self.options.types) if all(row.type for row in rows) else rows

    def _gold(self) -> list[Row] | None:
        return of_types(rows_of_gold(self.documents), self.options.types) if self.files else None

    @cached_property
    def _profile(self) -> Profile | None:
        return (
            Profile.open(self.options.profile, self.kb)
            if self.options.profile and self.kb
            else None
        )

    def _training(self, scorer: Scorer) -> Training | None:
        """What counts as seen: --train, or else the profile, or else the benchmark's own."""
        if self._profile and not self.train:
            return Training.of(
                ((e.context.mention, e.ids) for e in self._profile.examples()), scorer
            )
        documents = [*read_documents(*self.train, **self.reading)]
        if self._named and not self.train and self.split != "train":
            documents = [
                d for split in self._named.splits(["train"]) for d in self._named.read(split)
            ]
        rows = [row for row in of_types(rows_of_gold(documents), self.options.types) if row.gold]
        return Training.of(((row.text, row.gold) for row in rows), scorer) if rows else None
