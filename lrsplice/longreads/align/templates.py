"""What is known of a sample's transcripts: exons, junctions and adapters. Every path through them is a template."""

from collections import Counter
from collections.abc import Iterable, Sequence
from copy import copy
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np

from lrsplice.io.bam import Hit, sam_lines
from lrsplice.longreads.align._fit import ADAPTER_K, Fitter
from lrsplice.longreads.align._seeds import TILE, SeedTable, Tile, bucket_starts, tile_seeds
from lrsplice.longreads.align.flat_genome import CopyFinder, FlatGenome
from lrsplice.longreads.align.minimap import exons_of_hit
from lrsplice.model.long_reads import Read
from lrsplice.model.sequence import MOTIF_STRAND, reverse_complement
from lrsplice.model.transcript import Interval, introns_of

ENOUGH = 3  # unspliced reads make an exon, and as many reads a junction without a motif. Otherwise one read does
MOST_INDEXED = 400_000_000  # bases, which take 4 bytes each. Past that, only junctions are learnt
ADAPTER_PLACES = 3000  # adapters are learnt from the first reads' ends, one for each place
PLACE_BASES = 20
FEWEST_PLACES, ADAPTER_SHARE = 4, 0.005  # of the places, at which a k-mer must be clipped
LONGEST_ADAPTER = 250
_WEIGHTS = 4 ** np.arange(ADAPTER_K)


class Templates:
    """Grows with each spliced alignment that it is shown."""

    def __init__(self, finder: CopyFinder, max_intron: int) -> None:
        self._finder, self._max_intron = finder, max_intron
        self._tiles = np.full(len(finder.bases) // TILE + 1, Tile.UNSEEN, np.uint8)
        self._seeds = np.zeros(0, np.uint64)
        self._introns = np.array([[0], [0]])  # a row of starts and one of ends, never empty
        self._intron_reads, self._tile_reads = Counter[Interval](), Counter[int]()
        self._new_introns, self._new_exons = list[Interval](), list[Interval]()
        self._adapters = Adapters()

    @property
    def indexed_bases(self) -> int:
        return 2 * len(self._seeds)

    def for_sample(self) -> "Templates":
        """A copy of the annotation's templates. Samples learn apart, so that none changes another's alignments."""
        self._update()
        own = copy(self)
        own._tiles, own._adapters = self._tiles.copy(), Adapters()
        own._intron_reads, own._tile_reads, own._new_introns, own._new_exons = Counter(), Counter(), [], []
        return own

    def add_annotated(self, contig: str, exons: Iterable[Interval], introns: Iterable[Interval]) -> None:
        self._new_exons += self._shifted(contig, exons)
        self._new_introns += self._shifted(contig, introns)

    def learn(self, read: Read, hits: Sequence[Hit]) -> None:
        parts = [hit for hit in hits if not hit.secondary]
        if len(parts) == 1:
            self._adapters.learn(read.bases, parts[0])
        for hit in parts:
            exons = self._shifted(hit.contig, exons_of_hit(hit))
            for start, end in introns_of(exons):
                self._intron_reads[start, end] += 1
                if self._intron_reads[start, end] == ENOUGH or (
                    self._intron_reads[start, end] == 1 and self._has_motif(start, end)
                ):
                    self._new_introns.append((start, end))
            if len(exons) > 1:
                self._new_exons += exons
            else:
                self._count_unspliced(*exons[0])

    def save(self, folder: Path) -> "SavedTemplates":
        self._update()
        folder.mkdir()
        mirrored = -self._introns[::-1]
        arrays = {
            "seeds": self._seeds,
            "buckets": bucket_starts(self._seeds),
            "tiles": self._tiles,
            "rightward": self._introns,
            "leftward": mirrored[:, np.argsort(mirrored[0], kind="stable")],
            "adapters": self._adapters.table(),
        }
        for name, array in arrays.items():
            np.save(folder / name, np.ascontiguousarray(array))
        return SavedTemplates(folder, self._finder.genome.path, self._max_intron)

    def _shifted(self, contig: str, intervals: Iterable[Interval]) -> list[Interval]:
        offset = self._finder.genome.offset_of[contig]
        return [(offset + start, offset + end) for start, end in intervals]

    def _has_motif(self, start: int, end: int) -> bool:
        bases = self._finder.bases.data
        return bytes(bases[start : start + 2]) + bytes(bases[end - 2 : end]) in MOTIF_STRAND

    def _count_unspliced(self, start: int, end: int) -> None:
        middle = (start + end) // (2 * 16 * TILE)  # reads count together if their middles share a kilobase
        self._tile_reads[middle] += 1
        if self._tile_reads[middle] >= ENOUGH:
            self._new_exons.append((start, end))

    def _update(self) -> None:
        if new := [intron for intron in self._new_introns if intron[1] - intron[0] <= self._max_intron]:
            introns = np.hstack([self._introns, np.array(new).T])
            introns = introns[:, np.lexsort(introns[::-1])]
            self._introns = introns[:, np.append(True, np.diff(introns).any(axis=0))]
        if self._new_exons and self.indexed_bases < MOST_INDEXED:
            self._index(_tiles_of(np.array(self._new_exons)))
        self._new_introns, self._new_exons = [], []

    def _index(self, tiles: np.ndarray) -> None:
        """Index these exons' tiles, and their copies elsewhere: a read from a copy must not settle for the exon."""
        tiles = tiles[np.isin(self._tiles[tiles], (Tile.UNSEEN, Tile.COPY))]
        if not len(tiles):
            return
        repeats, copies = self._finder.search(tiles)
        self._tiles[tiles[repeats & (self._tiles[tiles] == Tile.UNSEEN)]] = Tile.REPEAT
        new = np.union1d(tiles[~repeats], copies)
        new = new[np.isin(self._tiles[new], (Tile.UNSEEN, Tile.REPEAT))]
        self._tiles[new] = Tile.COPY
        self._tiles[tiles[~repeats]] = Tile.EXON
        seeds = tile_seeds(self._finder.bases, new)
        self._seeds = np.insert(self._seeds, np.searchsorted(self._seeds, seeds), seeds)


def _tiles_of(intervals: np.ndarray) -> np.ndarray:
    first, last = intervals[:, 0] // TILE, (intervals[:, 1] - 1) // TILE
    counts = last - first + 1
    return np.unique(np.repeat(first - np.cumsum(counts) + counts, counts) + np.arange(counts.sum()))


class Adapters:
    """The k-mers of tails, primers, adapters and spliced leaders: those that are clipped at many places.

    An exon that is too short to align is clipped too, but always at the same splice site.
    """

    def __init__(self) -> None:
        self._places: set[tuple[str, int]] = set()
        self._clipped = np.zeros(4**ADAPTER_K, np.int32)

    def learn(self, bases: str, hit: Hit) -> None:
        if len(self._places) >= ADAPTER_PLACES:
            return
        clips = bases[: hit.read_start][-LONGEST_ADAPTER:], bases[hit.read_end :][:LONGEST_ADAPTER]
        ends = hit.start, exons_of_hit(hit)[-1][1]
        for clip, end in zip(clips, ends[::-1] if hit.reverse else ends, strict=True):
            if (place := (hit.contig, end // PLACE_BASES)) not in self._places:
                self._places.add(place)
                self._clipped[_kmers(clip)] += 1

    def table(self) -> np.ndarray:
        table = self._clipped >= max(FEWEST_PLACES, ADAPTER_SHARE * len(self._places))
        table[_kmers("A" * ADAPTER_K)] = True
        return table.view(np.uint8)


def _kmers(text: str) -> np.ndarray:
    """The k-mers of both strands, read forwards and backwards, coded as `Fitter` codes them."""
    if len(text) < ADAPTER_K:
        return np.zeros(0, np.int64)
    strands = (np.frombuffer(bases, np.uint8) >> 1 & 3 for bases in (text.encode(), reverse_complement(text.encode())))
    return np.concatenate([np.convolve(codes, _WEIGHTS[::step], "valid") for codes in strands for step in (1, -1)])


@dataclass(frozen=True)
class SavedTemplates:
    """A light handle that can be sent to workers, which map its files into memory and so share them."""

    folder: Path
    genome: Path
    max_intron: int


def fit_reads(task: tuple[SavedTemplates, list[Read]]) -> list[str | None]:
    """Each read's SAM record, or None if it fits no template."""
    saved, reads = task
    fitter, genome = open_fitter(saved)
    records: list[str | None] = []
    for read in reads:
        if isinstance(fit := fitter.fit(read.bases.encode()), tuple):
            start, reverse, read_start, read_end, cigar, quality, edits, strand = fit
            place = genome.on_contig(start)
            hit = Hit(
                *place, reverse, read_start, read_end, cigar, quality, edits, False, -strand if reverse else strand
            )
            records += sam_lines(read, [hit])
        else:
            records.append(None)
    return records


@lru_cache(maxsize=1)
def open_fitter(saved: SavedTemplates) -> tuple[Fitter, FlatGenome]:
    genome = FlatGenome(saved.genome)
    arrays = {path.stem: np.load(path, "r") for path in saved.folder.iterdir()}
    table = SeedTable(arrays["seeds"], arrays["buckets"], arrays["tiles"], saved.max_intron)
    return Fitter(table, genome.bases(), arrays["rightward"], arrays["leftward"], arrays["adapters"]), genome
