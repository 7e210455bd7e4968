"""Gathering rows by a key on disk, for vocabularies that spread a concept over several files."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import groupby

#: A key, the kind of the row, and its values.
Spooled = tuple[str, str, list[str]]
Gathered = defaultdict[str, list[list[str]]]


def gathered(rows: Iterable[Spooled]) -> Iterator[tuple[str, Gathered]]:
    """Yield each key with its rows by their kind, in the order in which they came."""
    with closing(sqlite3.connect("")) as database:  # a temporary file
        database.execute("CREATE TABLE rows (key, kind, cells)")
        packed = ((key, kind, "\x1f".join(cells)) for key, kind, cells in rows)
        database.executemany("INSERT INTO rows VALUES (?, ?, ?)", packed)
        ordered = database.execute("SELECT * FROM rows ORDER BY key, rowid")
        for key, own in groupby(ordered, lambda row: row[0]):
            found: Gathered = defaultdict(list)
            for _, kind, cells in own:
                found[kind].append(cells.split("\x1f"))
            yield key, found
