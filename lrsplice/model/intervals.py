"""The one index of what overlaps a place on the genome."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Generic, TypeVar

from intervaltree import IntervalTree

T = TypeVar("T")


class IntervalIndex(Generic[T]):
    """Items by contig, start and end, 0-based and half-open. Answers come in the order in which they were given."""

    def __init__(self, placed: Iterable[tuple[str, int, int, T]]) -> None:
        self._items: list[T] = []
        self._spans: dict[str, list[tuple[int, int, int]]] = defaultdict(list)
        self._trees: dict[str, IntervalTree] = {}
        for contig, start, end, item in placed:
            if start < end:  # an empty interval overlaps nothing
                self._spans[contig].append((start, end, len(self._items)))
                self._items.append(item)

    def overlapping(self, contig: str, start: int, end: int) -> list[T]:
        if contig not in self._trees:  # built on first use, since most callers look at a few contigs
            self._trees[contig] = IntervalTree.from_tuples(self._spans.pop(contig, ()))
        tree = self._trees[contig]
        hits = tree.at(start) if end == start + 1 else tree.overlap(start, end)
        return [self._items[number] for number in sorted(hit.data for hit in hits)]
