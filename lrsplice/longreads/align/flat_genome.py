"""The genome as one array of bases that processes share, and the search in it for other copies of an exon."""

import json
import mmap
from bisect import bisect_right
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from lrsplice.io.genome import Genome
from lrsplice.longreads.align._copies import STRIDE, kmer_hashes, tile_hits
from lrsplice.longreads.align._seeds import TILE, bucket_starts

LARGEST_GENOME = 16_000_000_000  # a seed has 34 bits for its position
SPACER = 4 * TILE  # unknown bases around each contig, which no alignment crosses
PIECE = 1 << 22  # bases handled at a time
BUCKET = 16  # entries, which fill two lines of the cache
COPY_REACH = 2000  # two hits this close together make a copy; a lone one is chance
COPY_TILES = 2  # to each side of a hit
_AS_STORED = bytes(base if base in b"ACGT" else ord("n") for base in range(256))  # so that a read's N matches nothing


def distinct(numbers: np.ndarray) -> np.ndarray:
    """As `np.unique`, which hashes and is many times slower."""
    numbers = np.sort(numbers)
    return numbers[np.diff(numbers, prepend=-1) > 0]


def _release(array: np.ndarray) -> None:
    """Let go of a mapped file's pages. Few of them are needed again, and the system keeps those if it can."""
    array.base.madvise(mmap.MADV_DONTNEED)  # type: ignore[union-attr]


class FlatGenome:
    """A file of one byte per base, and beside it the contigs' places. Positions count along all contigs in turn."""

    def __init__(self, path: Path) -> None:
        self.path, self.bases = path, np.memmap(path, np.uint8, "r")
        self.offset_of: dict[str, int] = json.loads(path.with_suffix(".json").read_text())
        self._contigs, self._offsets = list(self.offset_of), [*self.offset_of.values(), len(self.bases)]

    @classmethod
    def write(cls, genome: Genome, path: Path) -> "FlatGenome":
        offsets = {}
        with path.open("wb") as file:
            file.write(b"n" * SPACER)
            for contig, length in genome.lengths.items():
                offsets[contig] = file.tell()
                for start in range(0, length, PIECE):
                    file.write(genome.fetch(contig, start, min(length, start + PIECE)).translate(_AS_STORED))
                file.write(b"n" * SPACER)
        path.with_suffix(".json").write_text(json.dumps(offsets))
        return cls(path)

    def fetch(self, start: int, length: int) -> bytes:
        return bytes(self.bases.data[start : start + length])

    def contig_at(self, position: int) -> tuple[str, int, int]:
        """Its name, start and end."""
        number = bisect_right(self._offsets, position) - 1
        return self._contigs[number], self._offsets[number], self._offsets[number + 1] - SPACER


class CopyFinder:
    """Finds paralogues and pseudogenes down to about 90% identity, from a sample of the genome's 20-mers."""

    def __init__(self, genome: FlatGenome) -> None:
        self.genome, self.bases = genome, genome.bases
        count = len(self.bases) // STRIDE
        self._number_mask = np.uint64((1 << count.bit_length()) - 1)
        # In a file, so that the system can take the memory back while minimap2 builds its index.
        path = genome.path.with_suffix(".kmers")
        with path.open("wb") as file:
            for first in range(0, count, PIECE):
                numbers = np.arange(first, min(count, first + PIECE), dtype=np.uint64)
                hashes = kmer_hashes(self.bases, first * STRIDE, STRIDE, len(numbers))
                file.write((hashes & ~self._number_mask | numbers).data)
                _release(self.bases)
        self._entries = np.memmap(path, np.uint64)
        self._entries.sort()
        self._buckets = bucket_starts(self._entries, BUCKET)
        _release(self._entries)

    def in_batches(self, tiles: np.ndarray) -> Iterator[np.ndarray]:
        """A few of these tiles at a time. The genome's pages that they needed are let go in between."""
        for first in range(0, len(tiles), PIECE // TILE):
            yield tiles[first : first + PIECE // TILE]
            _release(self.bases)

    def search(self, tiles: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Which of these sorted tiles are repeats, and the tiles that hold copies of the others."""
        batches = list(map(self._search, self.in_batches(tiles)))
        _release(self._entries)
        repeats, copies = zip(*batches, strict=True)
        return np.concatenate(repeats), distinct(np.concatenate(copies))

    def _search(self, tiles: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        repeats, hits = tile_hits(self.bases, tiles, self._entries, self._buckets, self._number_mask)
        hits = distinct(hits)
        close = np.flatnonzero(np.diff(hits) <= COPY_REACH)
        centres = distinct(hits[np.concatenate([close, close + 1])] // TILE)
        copies = (centres[:, None] + np.arange(-COPY_TILES, COPY_TILES + 1)).ravel()
        return repeats, copies
