"""Steps that make millions of small records."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

RARELY = 1_000_000  # allocations between searches for cycles; Python's default is a few hundred


@contextmanager
def rare_collection() -> Iterator[None]:
    """Look for reference cycles seldom. Our records form none, and each search visits all of them."""
    usual = gc.get_threshold()
    gc.set_threshold(RARELY, *usual[1:])
    try:
        yield
    finally:
        gc.set_threshold(*usual)
