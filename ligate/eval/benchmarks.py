"""Public benchmarks by name. All that is particular to one stands in benchmarks.toml."""

import tomllib
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from ligate.agent.options import Options
from ligate.errors import InputError
from ligate.formats import read_documents
from ligate.formats.predictions import read_mention_table
from ligate.kb.store import KnowledgeBase
from ligate.records import Document
from ligate.textfile import StrPath, open_text, read_text

_KNOWN = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))


class Benchmark:
    """One benchmark's files, found anywhere below a folder."""

    def __init__(self, name: str, folder: StrPath | None) -> None:
        self.name = name.lower()
        if self.name not in _KNOWN["benchmarks"]:
            remedy = f"Choose from {', '.join(_KNOWN['benchmarks'])}."
            raise InputError(f"there is no benchmark named {name!r}", remedy)
        self._facts: dict[str, Any] = _KNOWN["benchmarks"][self.name]
        self._offer = (
            f"Its publisher offers it at {self._facts['publisher']} "
            f"(it links to {self._facts['vocabulary']}). Give the folder with --data."
        )
        if folder is None or not Path(folder).is_dir():
            raise InputError(
                f"the folder of {self.name} is missing", self._offer, str(folder or "")
            )
        self._folder = Path(folder)

    def applied(self, options: Options, kb: KnowledgeBase | None) -> Options:
        """Add the benchmark's types and their groups to what the user set."""
        groups = {t: g for t, g in self._facts.get("groups", {}).items() if kb and g in kb.groups}
        types = options.types or self._facts.get("types", ())
        return replace(options, types=types, type_map=groups | dict(options.type_map))

    def published(self) -> list[dict[str, Any]]:
        """The papers' test figures, as fractions, with why they are not level with ours."""
        return [
            _KNOWN["papers"][paper]
            | {"recall@1": {system: x / 100 for system, x in figures.items()}}
            for paper, figures in self._facts.get("published", {}).items()
        ]

    def splits(self, wanted: Iterable[str]) -> list[str]:
        """Those of some splits whose files are here."""
        return [split for split in wanted if self._locate(split)]

    def files(self, split: str) -> list[Path]:
        return self._require(split)[0]

    def read(self, split: str) -> list[Document]:
        files, id_list = self._require(split)
        documents = [*read_documents(*files, texts=self._texts(files[0]))]
        if id_list:
            listed = set(read_text(id_list).split())
            documents = [document for document in documents if document.id in listed]
        return documents

    def _texts(self, file: Path) -> Path | None:
        """The folder of the texts, if the file is a table of mentions: that of its first."""
        if ".tsv" not in file.suffixes:
            return None
        with open_text(file) as table:
            name = next(read_mention_table(table)).document
        return next((path.parent for path in self._all_files if path.name == f"{name}.txt"), None)

    @cached_property
    def _all_files(self) -> list[Path]:
        files = self._folder.resolve().rglob("*")
        return sorted(path for path in files if not path.name.startswith("."))

    def _matching(self, pattern: str) -> list[Path]:
        """The matches in the first folder that has any. A gzipped file stands for its content."""
        found = [
            path for path in self._all_files if path.match(pattern) or path.match(f"{pattern}.gz")
        ]
        beside = [path for path in found if path.parent == found[0].parent]
        return [
            path for path in beside if path.suffix != ".gz" or path.with_suffix("") not in beside
        ]

    def _locate(self, split: str) -> tuple[list[Path], Path | None] | None:
        for layout in self._facts["layouts"]:
            matches = [self._matching(pattern) for pattern in layout.get(split, ())]
            lists = [self._matching(layout["only"][split])] if matches and "only" in layout else []
            if matches and all(matches + lists):
                return [path for each in matches for path in each], lists[0][0] if lists else None
        return None

    def _require(self, split: str) -> tuple[list[Path], Path | None]:
        if found := self._locate(split):
            return found
        patterns = [" and ".join(each[split]) for each in self._facts["layouts"] if split in each]
        looked = f" ({' or '.join(dict.fromkeys(patterns))})" if patterns else ""
        here = ", ".join(self.splits(("train", "dev", "test"))) or "none"
        cause = f"the {split} split of {self.name} is not here{looked}; the splits found are {here}"
        raise InputError(cause, self._offer, str(self._folder))
