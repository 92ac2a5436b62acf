"""What is known of a sample's transcripts: exons, junctions and adapters. Every path through them is a template."""

import shutil
from collections import Counter
from collections.abc import Iterable, Sequence
from copy import copy
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import numpy as np
from numpy.lib.format import write_array_header_1_0

from lrsplice.io.bam import Hit
from lrsplice.longreads.align._fit import ADAPTER_K
from lrsplice.longreads.align._seeds import TILE, Tile, bucket_starts, tile_seeds
from lrsplice.longreads.align.flat_genome import CopyFinder, distinct
from lrsplice.longreads.align.minimap import exons_of_hit
from lrsplice.model.long_reads import Read
from lrsplice.model.sequence import MOTIF_STRAND, reverse_complement
from lrsplice.model.transcript import Interval, introns_of
from lrsplice.runtime.executor import on_cluster

ENOUGH = 3  # reads make a junction without a motif. With a motif, one read does
UNSPLICED_BIN = 256  # an unspliced read makes an exon if an earlier one began or ended this close
MOST_INDEXED = 400_000_000  # bases, which take 4 bytes each. Past that, only junctions are learnt
ADAPTER_PLACES = 3000  # adapters are learnt from the first reads' ends, one for each place
PLACE_BASES = 20
FEWEST_PLACES, ADAPTER_SHARE = 3, 0.004  # of the places, at which a k-mer must be clipped
LONGEST_ADAPTER = 250


class Templates:
    """Grows with each spliced alignment that it is shown."""

    def __init__(self, finder: CopyFinder, reach: int, max_intron: int) -> None:
        """New terminal exons are sought within `reach`, and known introns may have `max_intron` bases."""
        self._finder, self._reach, self._max_intron = finder, reach, max_intron
        self._tiles = np.full(len(finder.bases) // TILE + 1, Tile.UNSEEN, np.uint8)
        self._seeds = np.zeros(0, np.uint64)
        self._introns = np.array([[0], [0]])  # a row of starts and one of ends, never empty
        self._intron_reads, self._unspliced = Counter[Interval](), set[int]()
        self._new_introns = list[Interval]()
        self._shown = np.zeros(len(self._tiles), bool)  # the tiles of exons, indexed or not
        self._adapters = Adapters()
        self._exon_folder = Path()  # where `index_exons` last saved
        self._owns_exon_folder = False

    @property
    def indexed_bases(self) -> int:
        return 2 * len(self._seeds)

    def for_sample(self) -> "Templates":
        """A copy of the annotation's templates. Samples learn apart, so that none changes another's alignments."""
        self._add_new_introns()
        own = copy(self)
        own._tiles, own._adapters, own._owns_exon_folder = self._tiles.copy(), Adapters(), False
        own._intron_reads, own._unspliced, own._new_introns, own._shown = (
            Counter(),
            set(),
            [],
            np.zeros_like(self._shown),
        )
        return own

    def add_annotated(self, contig: str, exons: Iterable[Interval], introns: Iterable[Interval]) -> None:
        self._add_exons(self._shifted(contig, exons))
        self._new_introns += self._shifted(contig, introns)

    def learn(self, read: Read, hits: Sequence[Hit]) -> None:
        parts = [hit for hit in hits if not hit.secondary]
        if len(parts) == 1:
            self._adapters.learn(read.bases.encode(), parts[0])
        for hit in parts:
            exons = self._shifted(hit.contig, exons_of_hit(hit))
            for start, end in introns_of(exons):
                self._intron_reads[start, end] += 1
                if self._intron_reads[start, end] == ENOUGH or (
                    self._intron_reads[start, end] == 1 and self._has_motif(start, end)
                ):
                    self._new_introns.append((start, end))
            if len(exons) > 1:
                self._add_exons(exons)
            else:
                self._count_unspliced(*exons[0])

    def index_exons(self, folder: Path) -> None:
        """Save the seeds of all exons so far. That takes seconds for a whole annotation, unlike `save`."""
        tiles = np.flatnonzero(self._shown)
        self._shown[tiles] = False
        new = self._mark(tiles if self.indexed_bases < MOST_INDEXED else tiles[:0])
        _save(folder, {"tiles": self._tiles})
        seeds = (tile_seeds(self._finder.bases, batch) for batch in self._finder.in_batches(new))
        self._seeds = _merged(self._seeds, seeds, folder / "seeds.npy")
        np.save(folder / "buckets", bucket_starts(self._seeds))
        if self._owns_exon_folder:
            shutil.rmtree(self._exon_folder)
        self._exon_folder, self._owns_exon_folder = folder, True

    def save(self, folder: Path) -> "SavedTemplates":
        """The junctions and adapters so far, with the exons that were last indexed."""
        self._add_new_introns()
        mirrored = -self._introns[::-1]
        arrays = {
            "rightward": self._introns,
            "leftward": mirrored[:, np.argsort(mirrored[0], kind="stable")],
            "adapters": self._adapters.table(),
        }
        _save(folder, arrays)
        return SavedTemplates(folder, self._exon_folder, self._finder.genome.path, self._reach, self._max_intron)

    def _shifted(self, contig: str, intervals: Iterable[Interval]) -> list[Interval]:
        offset = self._finder.genome.offset_of[contig]
        return [(offset + start, offset + end) for start, end in intervals]

    def _add_exons(self, exons: Iterable[Interval]) -> None:
        for start, end in exons:
            self._shown[start // TILE : (end - 1) // TILE + 1] = True

    def _has_motif(self, start: int, end: int) -> bool:
        return self._finder.genome.fetch(start, 2) + self._finder.genome.fetch(end - 2, 2) in MOTIF_STRAND

    def _count_unspliced(self, start: int, end: int) -> None:
        places = start // UNSPLICED_BIN, end // UNSPLICED_BIN
        if any(place in self._unspliced for place in places):
            self._add_exons([(start, end)])
        self._unspliced.update(places)

    def _add_new_introns(self) -> None:
        if new := [intron for intron in self._new_introns if intron[1] - intron[0] <= self._max_intron]:
            introns = np.hstack([self._introns, np.array(new).T])
            introns = introns[:, np.lexsort(introns[::-1])]
            self._introns = introns[:, np.append(True, np.diff(introns).any(axis=0))]
        self._new_introns = []

    def _mark(self, tiles: np.ndarray) -> np.ndarray:
        """Mark these exons' tiles and their copies, and return those that lack seeds.

        Copies are indexed too, because a read from a copy must not settle for the exon.
        """
        tiles = tiles[np.isin(self._tiles[tiles], (Tile.UNSEEN, Tile.COPY))]
        if not len(tiles):
            return tiles
        repeats, copies = self._finder.search(tiles)
        self._tiles[tiles[repeats & (self._tiles[tiles] == Tile.UNSEEN)]] = Tile.REPEAT
        new = distinct(np.concatenate([tiles[~repeats], copies]))
        new = new[np.isin(self._tiles[new], (Tile.UNSEEN, Tile.REPEAT))]
        self._tiles[new] = Tile.COPY
        self._tiles[tiles[~repeats]] = Tile.EXON
        return new


def _save(folder: Path, arrays: dict[str, np.ndarray]) -> None:
    folder.mkdir()
    for name, array in arrays.items():
        np.save(folder / name, np.ascontiguousarray(array))


def _merged(old: np.ndarray, new: Iterable[np.ndarray], path: Path) -> np.ndarray:
    """The sorted `old` seeds and the new ones, merged in the file that the workers map, which spares memory."""
    with path.open("wb") as file:
        header = {"descr": old.dtype.str, "fortran_order": False}
        write_array_header_1_0(file, header | {"shape": old.shape})
        count = sum(file.write(part.data) for part in chain([old], new)) // old.itemsize
        file.seek(0)
        write_array_header_1_0(file, header | {"shape": (count,)})  # which is padded to the same length
    merged = np.load(path, "r+")
    merged[len(old) :].sort()
    merged.sort(kind="stable")  # which finds the two runs
    if on_cluster():
        merged.flush()
    return merged


class Adapters:
    """The k-mers of tails, primers, adapters and spliced leaders: those that are clipped at many places.

    An exon that is too short to align is clipped too, but always at the same splice site.
    """

    def __init__(self) -> None:
        self._places: set[tuple[str, int]] = set()
        self._clipped, self._aligned = np.zeros((2, 4**ADAPTER_K), np.uint16)

    def learn(self, bases: bytes, hit: Hit) -> None:
        if len(self._places) >= ADAPTER_PLACES:
            return
        ends = hit.start, exons_of_hit(hit)[-1][1]
        # Each end as it is read away from the insert, with the position at which its alignment ends.
        strands = (reverse_complement(bases), len(bases) - hit.read_start), (bases, hit.read_end)
        for (strand, clip), end in zip(strands, ends[::-1] if hit.reverse else ends, strict=True):
            if (place := (hit.contig, end // PLACE_BASES)) not in self._places:
                self._places.add(place)
                self._clipped[_kmers(strand[clip : clip + LONGEST_ADAPTER])] += 1
                self._aligned[_kmers(strand[max(0, clip - LONGEST_ADAPTER) : clip])] += 1

    def table(self) -> np.ndarray:
        """One bit for each k-mer."""
        table = self._clipped >= FEWEST_PLACES + int(ADAPTER_SHARE * len(self._places))
        table &= self._clipped > 4 * self._aligned
        table[_kmers(b"A" * ADAPTER_K)] = True
        return np.packbits(table, bitorder="little")


def _kmers(bases: bytes) -> np.ndarray:
    """Coded as `Fitter` codes them."""
    if len(bases) < ADAPTER_K:
        return np.zeros(0, np.int64)
    return np.convolve(np.frombuffer(bases, np.uint8) >> 1 & 3, 4 ** np.arange(ADAPTER_K), "valid")


@dataclass(frozen=True)
class SavedTemplates:
    """A light handle that can be sent to workers, which map its files into memory and so share them."""

    junctions: Path
    exons: Path
    genome: Path
    reach: int
    max_intron: int
