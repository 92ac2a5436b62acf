"""The names of a bundle's reads, which as separate strings would outweigh all else that is kept of them."""

import zlib
from bisect import bisect_right
from collections.abc import Iterable, Iterator

PLAIN_NAMES = 20_000  # further names are compressed


class ReadNames:
    """Iterating gives the names in batches: strings with a name on each line."""

    def __init__(self, batches: Iterable[str] = ()) -> None:
        self._batches: list[str | bytes] = []
        self._firsts = [0]  # the number of each batch's first read
        self._opened: tuple[int, list[str]] = -1, []
        for batch in batches:
            self.append(batch)

    def append(self, batch: str) -> None:
        if batch:
            self._batches.append(batch if self._firsts[-1] < PLAIN_NAMES else zlib.compress(batch.encode(), 1))
            self._firsts.append(self._firsts[-1] + batch.count("\n") + 1)

    def __iter__(self) -> Iterator[str]:
        return map(_text, self._batches)

    def of(self, read: int) -> str:
        """Quick for reads that are asked for in order."""
        number = bisect_right(self._firsts, read) - 1
        if number != self._opened[0]:
            self._opened = number, _text(self._batches[number]).split("\n")
        return self._opened[1][read - self._firsts[number]]


def _text(batch: str | bytes) -> str:
    return batch if isinstance(batch, str) else zlib.decompress(batch).decode()
