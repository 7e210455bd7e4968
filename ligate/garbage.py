"""Keeping Python's cycle collector out of work that makes many small, long-lived records."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_THRESHOLD = 100_000


@contextmanager
def rare_collections() -> Iterator[None]:
    """At its usual threshold the collector takes a third of a walk, and finds nothing to free."""
    usual = gc.get_threshold()
    if not 0 < usual[0] < _THRESHOLD:  # switched off, or raised already
        yield
        return
    gc.set_threshold(_THRESHOLD)
    try:
        yield
    finally:
        gc.set_threshold(*usual)
