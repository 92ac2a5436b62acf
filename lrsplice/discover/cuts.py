"""Cuts the bundles that stray reads would chain across a whole chromosome.

In deep data, genomic DNA and misaligned reads leave no gap between genes. A cut is looked for after each line of a
fixed grid, using only the reads that reach past that line. So workers that start at different lines agree on it.
"""

from heapq import heappop, heappush

from lrsplice.model.long_reads import GRID, Alignment

FEWEST_READS = 500  # since the line, with no gap among them
SPLICED_COST = 10  # of a spliced read that crosses the cut, where an unspliced one costs 1
BASES_PER_COST = 5000  # the further from the line, the more reads a cut may cross
GENE_START = 10_000  # no cut crosses this first part of a spliced read, so that no intron chain lies on both sides


class Cutter:
    """Is shown, in order, every alignment that ends after `watch_from`."""

    def __init__(self, start: int) -> None:
        self.watch_from = self._next_line = -(-start // GRID) * GRID
        self._reads = self._cost = self._protected = 0
        self._crossing: list[int] = []  # a heap of 2 × end + 1 if spliced; numbers take far less memory than pairs

    def note_gap(self, position: int) -> None:
        """No read crosses this position, so no cut is needed before the next line."""
        if position >= self._next_line or self.watch_from < 0:
            self.watch_from = self._next_line = (position // GRID + 1) * GRID
        self._crossing, self._cost = [], 0

    def cuts_before(self, alignment: Alignment) -> bool:
        start, end, is_cut = alignment.start, alignment.end, False
        if start >= self._next_line:
            self.watch_from, self._next_line, self._reads = -1, (start // GRID + 1) * GRID, 0
        while self._crossing and self._crossing[0] >> 1 <= start:
            self._cost -= SPLICED_COST if heappop(self._crossing) & 1 else 1
        if self.watch_from < 0:
            self._reads += 1
            if self._reads > FEWEST_READS and start >= self._protected and self._cost <= start % GRID / BASES_PER_COST:
                self.watch_from, is_cut = self._next_line, True
        is_spliced = alignment.is_spliced
        heappush(self._crossing, 2 * end + is_spliced)
        self._cost += SPLICED_COST if is_spliced else 1
        if is_spliced:
            self._protected = max(self._protected, min(end, start + GENE_START))
        return is_cut
