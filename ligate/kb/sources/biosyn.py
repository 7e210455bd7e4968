"""BioSyn's dictionaries: `id|id||name|name` on each line."""

import re
from collections.abc import Iterator

from ligate.ids import curie
from ligate.kb.sources.entries import listed
from ligate.records import Alias, Concept
from ligate.textfile import TextFile

_MESH = r"[CD]\d{6}(?:\d{3})?"


def read_biosyn(file: TextFile) -> Iterator[Concept]:
    prefixes = {_MESH: "MESH", r"C\d{7}": "UMLS"}
    if re.search(rf"^{_MESH}\|", file.head, re.MULTILINE):
        prefixes[r"\d{6}"] = "OMIM"  # six digits could be anything, except beside MeSH ids

    def full_id(bare: str) -> str:
        found = (
            f"{prefix}:{bare}" for form, prefix in prefixes.items() if re.fullmatch(form, bare)
        )
        return next(found, curie(bare))

    for number, line in file.lines():
        if not line.strip():
            continue
        left, _, right = line.partition("||")
        ids, names = [*map(full_id, listed(left))], listed(right)
        if not ids or not names:
            raise file.error(number, "this line lacks an id or a name", "Write it as id||name.")
        yield Concept(ids[0], names[0], tuple(map(Alias, names[1:])), tuple(ids[1:]))
