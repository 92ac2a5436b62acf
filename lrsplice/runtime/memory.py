"""Steps that make millions of small records, or very large arrays."""

import ctypes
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


def return_free_memory() -> None:
    """glibc keeps what was freed in the middle of its heap until it is asked. Other systems lack the call."""
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)
