"""Bundles of overlapping reads, held as arrays."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import compress
from operator import attrgetter

import numpy as np

from lrsplice.discover._describe import describe, intron_rows
from lrsplice.discover.cuts import Cutter
from lrsplice.discover.read_names import ReadNames
from lrsplice.io.genome import Genome
from lrsplice.model.long_reads import Alignment, Region
from lrsplice.model.transcript import Interval
from lrsplice.runtime.errors import InputError
from lrsplice.runtime.memory import return_free_memory

MARGIN = 100
BATCH_BASES = 4_000_000  # reads are held whole only until this many bases have gathered
DEEP_BUNDLE = 100_000  # reads
JUNCTION_WINDOWS = "flank_errors", "window", "filled"
END_WINDOWS = "end_window", "end_filled"
PER_INTRON = "intron", "inserted", *JUNCTION_WINDOWS
_END = attrgetter("end")


@dataclass
class Reads:
    """Reads that overlap in a chain. Axes of length two are (left, right) along the genome."""

    contig: str
    origin: int
    reference: bytes
    names: ReadNames
    split: list[Alignment]  # the reads of which another part aligns elsewhere
    mismatched: np.ndarray  # rows of read, start and end: stretches of genome that a read crosses but does not match
    # Per read
    sample: np.ndarray
    orientation: np.ndarray
    tagged_strand: np.ndarray
    tagged_tail: np.ndarray
    tail_length: np.ndarray  # the basecaller's estimate, or 0
    multimapped: np.ndarray
    chimeric: np.ndarray
    span: np.ndarray
    error: np.ndarray  # edits per aligned base
    tail: np.ndarray  # poly(T) before, poly(A) after
    primed: np.ndarray  # the genome itself is rich in T before, in A after
    end_window: np.ndarray  # the read's bases around each end, packed
    end_filled: np.ndarray
    intron_count: np.ndarray
    motif_votes: np.ndarray  # its GT-AG introns on the plus strand, less those on the minus strand
    labels: np.ndarray  # of objects: each read's Labels, or None
    # Per intron of a read
    intron: np.ndarray
    flank_errors: np.ndarray
    inserted: np.ndarray  # read bases near the junction less genome bases
    window: np.ndarray
    filled: np.ndarray
    offsets: np.ndarray = field(init=False)  # a read's introns are offsets[read]:offsets[read + 1]
    owner: np.ndarray = field(init=False)

    def __post_init__(self) -> None:
        self.offsets, self.owner = intron_rows(self.intron_count)

    def __len__(self) -> int:
        return len(self.span)

    def thin(self, most: int) -> None:
        """Keep at most this many reads, evenly spread."""
        if len(self) > most:
            self.keep(np.arange(len(self)) % -(-len(self) // most) == 0)

    def keep(self, chosen: np.ndarray) -> None:
        """Drop the reads for which `chosen` is false."""
        rows, wanted = chosen[self.owner], iter(chosen.data)
        self.names = ReadNames("\n".join(compress(batch.split("\n"), wanted)) for batch in self.names)
        self.split = list(compress(self.split, chosen[self.chimeric != 0]))
        _shrink(self.mismatched, chosen[self.mismatched[:, 0]])
        self.mismatched[:, 0] = (chosen.cumsum(dtype=np.int32) - 1)[self.mismatched[:, 0]]
        del self.offsets, self.owner
        for name, array in vars(self).items():
            if isinstance(array, np.ndarray) and name != "mismatched":
                _shrink(array, rows if name in PER_INTRON else chosen)
        self.__post_init__()
        if len(self) > DEEP_BUNDLE:
            return_free_memory()

    def free(self, arrays: Iterable[str]) -> None:
        """A deep bundle gives up these arrays once no step needs them. The windows are half of its memory."""
        if len(self) > DEEP_BUNDLE:
            for name in arrays:
                setattr(self, name, getattr(self, name)[:0].copy())
            return_free_memory()

    def reach(self, introns: Iterable[Interval], genome: Genome) -> None:
        """Holds enough of the genome to try these introns, which may lead out of the bundle."""
        low, high = self.origin, self.origin + len(self.reference)
        sites = [low + MARGIN, high - MARGIN, *(site for intron in introns for site in intron)]
        self.origin, end = min(sites) - MARGIN, max(sites) + MARGIN
        if (self.origin, end) != (low, high):
            self.reference = genome.fetch(self.contig, self.origin, end)

    def bases(self, start: int, end: int) -> bytes:
        return self.reference[max(0, start - self.origin) : max(0, end - self.origin)]

    def motif(self, intron: Interval) -> bytes:
        start, end = intron[0] - self.origin, intron[1] - self.origin
        return self.reference[start : start + 2] + self.reference[end - 2 : end]


def _shrink(array: np.ndarray, kept: np.ndarray) -> None:
    """In place and piece by piece, since a deep bundle has no room for a second copy."""
    done = 0
    for first in range(0, len(array), DEEP_BUNDLE):
        piece = array[first : first + DEEP_BUNDLE][kept[first : first + DEEP_BUNDLE]]
        array[done : done + len(piece)] = piece
        done += len(piece)
    array.resize((done, *array.shape[1:]), refcheck=False)


def bundles(
    alignments: Iterable[Alignment], region: Region, genome: Genome, excluded: list[Alignment], sampled: bool = False
) -> Iterator[Reads]:
    """The bundles that begin in `region`, from sorted alignments that reach into it or lie after it.

    Their reads that must not be counted go to `excluded`. If `sampled`, a deep bundle keeps only an even share.
    """
    builder, reach, cutter = None, -1, Cutter(region.start)
    for alignment in alignments:
        start, end = alignment.start, alignment.end
        if is_gap := start >= reach:
            cutter.note_gap(start)
        if (end > cutter.watch_from and cutter.cuts_before(alignment)) or is_gap:
            if builder:
                yield builder.finish()
            kind = _SamplingBuilder if sampled else _Builder
            builder = kind(region.contig, start, genome) if region.start <= start < region.end else None
        if builder is None and start >= region.end:
            return
        if end > reach:
            reach = end
        if builder is not None:
            if alignment.excluded:
                excluded.append(alignment)
            else:
                builder.add(alignment)
    if builder:
        yield builder.finish()


class _Builder:
    def __init__(self, contig: str, start: int, genome: Genome) -> None:
        self.contig, self.origin, self.genome = contig, start - MARGIN, genome
        self.reference = b""
        self.waiting: list[Alignment] = []
        self.waiting_bases = self.count = 0
        self.names = ReadNames()
        self.split: list[Alignment] = []
        self.arrays: dict[str, np.ndarray] = {}

    def __bool__(self) -> bool:
        return bool(self.waiting or self.arrays)

    def add(self, alignment: Alignment) -> None:
        self.waiting.append(alignment)
        self.waiting_bases += len(alignment.bases) + len(alignment.operations) + 500
        if self.waiting_bases > BATCH_BASES:
            self._reduce()

    def finish(self) -> Reads:
        if self.waiting:
            self._reduce()
        reads = Reads(self.contig, self.origin, self.reference, self.names, self.split, **self.arrays)
        self.names, self.split, self.arrays = (
            ReadNames(),
            [],
            {},
        )  # so that the reads alone hold them, and can free them
        return reads

    def _reduce(self) -> None:
        end, held = max(map(_END, self.waiting)) + MARGIN, self.origin + len(self.reference)
        if end > held:
            self.reference += self.genome.fetch(self.contig, held, end)
        try:
            arrays, names, split = describe(self.waiting, self.reference, self.origin, self.count)
        except ValueError as error:
            raise InputError(f"Damaged alignment on {self.contig}: {error}. Align the reads again.") from error
        self.count += len(self.waiting)
        self.split += split
        self._append(arrays)
        if self.count > DEEP_BUNDLE:
            return_free_memory()
        self.names.append(names)
        self.waiting, self.waiting_bases = [], 0

    def _append(self, arrays: dict[str, np.ndarray]) -> None:
        if not self.arrays:
            self.arrays = arrays
            return
        # Growing in place needs half the memory that joining the batches at the end would.
        for name, array in self.arrays.items():
            held = len(array)
            array.resize((held + len(arrays[name]), *array.shape[1:]), refcheck=False)
            array[held:] = arrays[name]


class _SamplingBuilder(_Builder):
    """Whenever the bundle gets too deep, drops every other read and takes half as many from then on."""

    seen, step = 0, 1

    def add(self, alignment: Alignment) -> None:
        if self.seen % self.step == 0:
            super().add(alignment)
        self.seen += 1
        if self.count > DEEP_BUNDLE:
            names = list(self.arrays)
            half = self.finish()
            half.keep(np.arange(len(half)) % 2 == 0)
            self.arrays = {name: getattr(half, name) for name in names}
            self.names, self.split, self.count, self.step = half.names, half.split, len(half), 2 * self.step
