"""One semantic group's names and their trie, built once into the cache."""

import json
import shutil
import sqlite3
from array import array
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import closing
from itertools import islice
from pathlib import Path

import numpy as np
from filelock import FileLock

from ligate.longbel.names import closest, inverse_frequencies, trigrams
from ligate.longbel.tokens import Tokens
from ligate.longbel.trie import Trie
from ligate.progress import progress

#: Gives each concept's id and names.
Entries = Callable[[], Iterable[tuple[str, list[str]]]]

_SCHEMA = "CREATE TABLE concepts (number INTEGER PRIMARY KEY, id TEXT UNIQUE, names TEXT)"


class Lexicon:
    """Maps the trie's leaves to concept ids, and concept ids to the names to write."""

    def __init__(self, folder: Path) -> None:
        self.trie = Trie.open(folder)
        self._idf: dict[str, float] = json.loads((folder / "idf.json").read_bytes())
        uri = f"{(folder / 'names.sqlite').resolve().as_uri()}?immutable=1"
        self._database = sqlite3.connect(uri, uri=True, check_same_thread=False)
        self.concept_id(len(self.trie.tokens) - 1)  # finds a damaged database now

    @classmethod
    def cached(cls, folder: Path, entries: Entries, tokens: Tokens) -> "Lexicon":
        """Open the lexicon in `folder`. One that is missing or damaged is built first."""
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(folder.with_suffix(".lock")):
            try:
                return cls(folder)
            except (OSError, ValueError, EOFError, sqlite3.Error):
                scratch = folder.with_suffix(".new")
                for stale in (folder, scratch):
                    shutil.rmtree(stale, ignore_errors=True)
                scratch.mkdir()
                _write(scratch, entries, tokens)
                return cls(scratch.rename(folder))

    def concept_id(self, leaf: int) -> str:
        query = "SELECT id FROM concepts WHERE number = ?"
        return str(self._database.execute(query, [self.trie.concept(leaf)]).fetchone()[0])

    def name_for(self, concept_id: str, mention: str) -> str | None:
        """The concept's name that is closest to a mention, or None if it is not in the group."""
        row = self._database.execute(
            "SELECT names FROM concepts WHERE id = ?", [concept_id]
        ).fetchone()
        return closest(mention, json.loads(row[0]), self._idf) if row else None

    def __del__(self) -> None:
        if hasattr(self, "_database"):
            self._database.close()


def _write(folder: Path, entries: Entries, tokens: Tokens) -> None:
    flat, lengths, concepts = array("i"), array("i"), array("i")
    counts: Counter[str] = Counter()
    numbered = enumerate(entries())
    with (
        closing(sqlite3.connect(folder / "names.sqlite")) as database,
        progress("Building a trie") as advance,
    ):
        database.execute(_SCHEMA)
        while chunk := [*islice(numbered, 5000)]:
            rows = [
                (number, concept_id, json.dumps(names)) for number, (concept_id, names) in chunk
            ]
            database.executemany("INSERT INTO concepts VALUES (?, ?, ?)", rows)
            texts = [name for _, (_, names) in chunk for name in names]
            concepts.extend(number for number, (_, names) in chunk for _ in names)
            for text, encoded in zip(texts, tokens.names(texts), strict=True):
                counts.update(trigrams(text).keys())
                flat.extend(encoded)
                lengths.append(len(encoded))
            advance(len(chunk))
        database.commit()
    (folder / "idf.json").write_text(json.dumps(inverse_frequencies(counts, len(lengths))))
    Trie.build(*(np.asarray(each, np.int32) for each in (flat, lengths, concepts))).save(folder)
