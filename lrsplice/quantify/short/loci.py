"""Isoforms that compete for the same short reads, and the junctions and bins of exon that tell them apart."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from lrsplice.model.coverage import STRAND_CODE
from lrsplice.model.transcript import Interval, Transcript, merge_intervals
from lrsplice.quantify.short.counting import JUNCTION, SEGMENT
from lrsplice.quantify.short.windows import AT_A_JUNCTION, FragmentShape

MARGIN = 5  # left out at both ends of a bin: aligners run a read's last few bases on rather than splice them
SHORTEST_BIN = 20  # a shorter one says no more than the junctions beside it, or rests on ends too exact to trust
LONGEST_BIN = 400  # a longer one is cut into equal parts, which show the bias along it
INTRON_MARGIN, SHORTEST_INTRON, INTRON_REACH = 10, 60, 1000  # unspliced RNA is counted this far into an intron
FLANK_GAP = 200  # and likewise beside a locus, but for this much, into which its ends may reach
TILE = 100  # bases, at most, over which GC content is taken
LARGEST_LOCUS = 1000  # isoforms; the genes of a larger one are fitted one by one
AT_JUNCTION, INNER_BIN, OUTER_BIN = range(3)


class Places(NamedTuple):
    """Stretches and junctions of a locus's isoforms."""

    isoform: np.ndarray
    offset: np.ndarray  # from the isoform's left end
    length: np.ndarray  # or AT_A_JUNCTION


@dataclass(frozen=True, eq=False)
class IsoformGroup:
    """Genes whose exons overlap. Features are its junctions and bins; an entry says that an isoform holds one."""

    contig: str
    isoforms: np.ndarray  # rows of the catalog, gene by gene
    gene: np.ndarray  # per isoform, numbered from 0
    genes: np.ndarray  # the catalog's numbers of those genes
    lengths: np.ndarray
    minus: np.ndarray  # per isoform, whether it is on the minus strand
    exons: np.ndarray  # three rows: isoform, start and end
    features: np.ndarray  # rows of start, end, strand code and kind, as `Stretches` takes them
    trust: np.ndarray  # per feature: AT_JUNCTION, INNER_BIN, or OUTER_BIN if it is in a terminal exon of any isoform
    entries: np.ndarray  # three rows: feature, isoform, and the feature's offset from the isoform's left end
    parts: np.ndarray  # per feature, into how many its bin was cut
    introns: np.ndarray  # rows like those of `features`: stretches that are in no exon of the catalog
    flanks: np.ndarray  # two such stretches, on either side of the locus; none if a neighbour leaves no room
    gc: np.ndarray | None = None  # the GC content of each of `tiles`, if it is known

    @property
    def stretches(self) -> np.ndarray:
        """All that is counted."""
        return np.concatenate([self.features, self.introns, self.flanks])

    @property
    def tiles(self) -> np.ndarray:
        """Rows like those of `features`, which cover every exonic base once."""
        rows = []
        for start, end in merge_intervals(zip(*self.exons[1:].tolist(), strict=True)):
            parts = 1 + (end - start - 1) // TILE
            cuts = (start + (end - start) * i // parts for i in range(parts + 1))
            rows += [(*tile, 0, SEGMENT) for tile in pairwise(cuts)]
        return np.array(rows, np.int64)

    @property
    def first_entries(self) -> np.ndarray:
        """Entries are sorted by feature. This is where those of each begin."""
        return self.entries[0].searchsorted(np.arange(len(self.features)))

    @property
    def places(self) -> Places:
        """Those of the entries."""
        feature, isoform, offset = self.entries
        return Places(isoform, offset, self.counted_lengths(self.features)[feature])

    @property
    def whole_isoforms(self) -> Places:
        return Places(np.arange(len(self.lengths)), 0 * self.lengths, self.lengths)

    @staticmethod
    def counted_lengths(table: np.ndarray) -> np.ndarray:
        """For rows like those of `features`. A retained intron's reads are on the scale of a junction's."""
        return np.where(table[:, 3] == SEGMENT, table[:, 1] - table[:, 0], AT_A_JUNCTION)

    def offsets(self, positions: np.ndarray) -> np.ndarray:
        """Positions by isoforms: the isoform's bases that lie to the left."""
        isoform, start, end = self.exons
        # With the isoforms laid end to end, one interpolation serves them all.
        shift, passed = np.arange(len(self.lengths)) << 33, (end - start).cumsum()
        sites, bases = np.c_[start, end] + shift[isoform, None], np.c_[passed - (end - start), passed]
        found = np.interp(positions[:, None] + shift, sites.ravel(), bases.ravel())
        return np.rint(found) - (self.lengths.cumsum() - self.lengths)

    def unspliced_places(self, table: np.ndarray, abundance: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For rows like those of `features`: the part of each that lies in each isoform's pre-mRNA, and its mean
        distance from their 3' ends."""
        isoform, starts, ends = self.exons
        firsts = isoform.searchsorted(np.arange(len(self.lengths) + 1))
        left, right, start, end = starts[firsts[:-1]], ends[firsts[1:] - 1], table[:, :1], table[:, 1:2]
        covered = np.maximum(np.minimum(end, right) - np.maximum(start, left), 0) / (end - start)
        distance = np.where(self.minus, (start + end) / 2 - left, right - (start + end) / 2)
        mean = (covered * distance) @ abundance / (covered @ abundance + 1e-300)
        return covered * (table[:, 3:] != JUNCTION), np.maximum(mean, 0)

    def gc_content(self, isoform: np.ndarray, offset: np.ndarray, length: np.ndarray) -> np.ndarray:
        start = (self.lengths.cumsum() - self.lengths)[isoform] + offset
        return (np.interp(start + length, *_running_gc(self)) - np.interp(start, *_running_gc(self))) / length

    @property
    def holds(self) -> np.ndarray:
        """Features by isoforms."""
        return self.spread(np.ones(self.entries.shape[1])) > 0

    def spread(self, values: np.ndarray, fill: float = 0) -> np.ndarray:
        """One value per entry, as a matrix of features by isoforms."""
        matrix = np.full((len(self.features), len(self.isoforms)), fill, float)
        matrix[self.entries[0], self.entries[1]] = values
        return matrix

    def extents(self, shape: FragmentShape) -> tuple[np.ndarray, np.ndarray]:
        """Per feature, where the stretch that a read must touch begins after its offset, and how long it is."""
        start, end, _, kind = self.features.T
        length = shape.junction_length
        return np.where(kind == JUNCTION, -length / 2, 0), np.where(kind == JUNCTION, length, end - start)

    def chances(self, shape: FragmentShape) -> np.ndarray:
        """Features by isoforms: the chance that a fragment of the isoform counts for the feature."""
        isoform, offset, length = self.places
        return self.spread(shape.chance(offset, length, self.lengths[isoform]))

    def weights(self, shape: FragmentShape) -> np.ndarray:
        """Per feature, one over the number of features, as telling as it is, for which its fragments count."""
        holds, (shift, length) = self.holds.astype(np.float32), self.extents(shape)
        left = (self.spread(self.entries[2], np.nan) + shift[:, None])[:, holds.argmax(axis=1)].T
        hull = length + shape.fragment - 1
        right = left + length
        own = np.diagonal(right)[:, None]
        common = np.nan_to_num(np.minimum(right, own) - np.maximum(right - hull, own - hull[:, None])).clip(0)
        also = common / hull[:, None] * np.minimum(shape.window(length) / hull, 1)
        np.fill_diagonal(also, 1)
        shared = holds @ holds.T
        within = shared == np.diagonal(shared)  # [f, g]: every isoform that has g has f
        return 1 / (also * np.where(within, 1, np.where(within.T, 0, 0.5))).sum(axis=1)


@lru_cache(maxsize=1)
def _running_gc(locus: IsoformGroup) -> tuple[np.ndarray, np.ndarray]:
    """Positions along the isoforms, laid end to end, and the G and C bases that come before each."""
    assert locus.gc is not None
    (tile_start, tile_end), (_, start, end) = locus.tiles.T[:2], locus.exons
    first = tile_end.searchsorted(start, "right")
    sizes = tile_start.searchsorted(end) - first
    exon = np.arange(len(sizes)).repeat(sizes)
    tile = np.arange(len(exon)) + (first + sizes - sizes.cumsum())[exon]
    bases = np.minimum(end[exon], tile_end[tile]) - np.maximum(start[exon], tile_start[tile])
    return np.append(0, bases.cumsum()), np.append(0, (bases * locus.gc[tile]).cumsum())


def row_classes(matrix: np.ndarray) -> np.ndarray:
    """A number for each row, which equal rows share."""
    numbers: dict[bytes, int] = {}
    return np.array([numbers.setdefault(row.tobytes(), len(numbers)) for row in matrix], int)


def loci(isoforms: Sequence[Transcript], stranded: bool) -> Iterator[IsoformGroup]:
    """The loci of a catalog that is listed gene by gene, in the order of their first genes."""
    numbers: dict[str, int] = {}
    gene = np.array([numbers.setdefault(t.gene_id, len(numbers)) for t in isoforms])
    members, gaps = locus_rows(isoforms, gene, stranded)
    for rows in members:
        own = [isoforms[row] for row in rows]
        between = gaps[own[0].contig, stranded and own[0].strand]
        span, strand = (min(t.start for t in own), max(t.end for t in own)), STRAND_CODE[own[0].strand] * stranded
        first, last = (bisect_left(between, (at,)) for at in span)
        introns = _intron_stretches(between[first:last], strand)
        flanks = _flanks(between[max(first - 1, 0) : first] + between[last : last + 1], span, strand)
        yield _locus(own, np.array(rows), gene[rows], introns, flanks)


def locus_rows(
    isoforms: Sequence[Transcript], gene: np.ndarray, stranded: bool
) -> tuple[list[list[int]], dict[tuple, list[Interval]]]:
    """The isoforms of each set of genes whose exons overlap, and by contig and strand the gaps between all exons."""
    exons: dict[tuple, set[tuple[int, int, int]]] = defaultdict(set)
    for t, number in zip(isoforms, gene.tolist(), strict=True):
        exons[t.contig, stranded and t.strand].update((start, end, number) for start, end in t.exons)
    links = [(0, 0)]
    gaps: dict[tuple, list[Interval]] = defaultdict(list)
    for key, track in exons.items():
        reach = owner = 0
        for start, end, number in sorted(track):
            if start - reach >= SHORTEST_INTRON:
                gaps[key].append((reach, start))
            if start < reach and number != owner:
                links.append((owner, number))
            if end > reach:
                reach, owner = end, number
    overlaps = coo_array((np.ones(len(links)), np.transpose(links)), shape=(gene.max(initial=0) + 1,) * 2)
    cluster = connected_components(overlaps, directed=False)[1][gene]
    members = defaultdict(list)
    for row, too_large in enumerate(np.bincount(cluster)[cluster] > LARGEST_LOCUS):
        members[cluster[row], gene[row] if too_large else 0].append(row)
    return list(members.values()), gaps


def _intron_stretches(gaps: list[Interval], strand: int) -> np.ndarray:
    """Both ends of each gap between exons. The middle of a long intron is often repeats."""
    rows = []
    for start, end in gaps:
        reach = min(INTRON_REACH, (end - start) // 2)
        rows.append((start + INTRON_MARGIN, start + reach, strand, SEGMENT))
        rows.append((end - reach, end - INTRON_MARGIN, strand, SEGMENT))
    return np.array(rows, np.int64).reshape(-1, 4)


def _flanks(gaps: list[Interval], span: Interval, strand: int) -> np.ndarray:
    """Parts of the gaps on both sides of a locus."""
    rows = []
    if len(gaps) == 2 and (gaps[0][1], gaps[1][0]) == span:
        left, right = span[0] - FLANK_GAP, span[1] + FLANK_GAP
        rows = [(max(gaps[0][0] + FLANK_GAP, left - INTRON_REACH), left, strand, SEGMENT)]
        rows.append((right, min(gaps[1][1] - FLANK_GAP, right + INTRON_REACH), strand, SEGMENT))
    return np.array(rows if all(end > start for start, end, *_ in rows) else [], np.int64).reshape(-1, 4)


def _bins(sites: list[int]) -> dict[tuple[int, int, int], int]:
    """The bins between these sites, each with the number of parts into which its stretch was cut."""
    bins = {}
    for a, b in pairwise(sites):
        if b - a >= SHORTEST_BIN:
            start, size, parts = a + MARGIN, b - a - 2 * MARGIN, 1 + (b - a) // LONGEST_BIN
            for i in range(parts):
                bins[start + size * i // parts, start + size * (i + 1) // parts, SEGMENT] = parts
    return bins


def _locus(
    isoforms: list[Transcript], rows: np.ndarray, gene: np.ndarray, introns: np.ndarray, flanks: np.ndarray
) -> IsoformGroup:
    exons = {exon for t in isoforms for exon in t.exons}
    sites = sorted({site for exon in exons for site in exon})
    parts: dict[tuple[int, int, int], int] = {}
    for start, end in merge_intervals(exons):
        parts |= _bins(sites[bisect_left(sites, start) : bisect_left(sites, end + 1)])
    bins = list(parts)
    numbers: dict[tuple[int, int, int], int] = {}
    entries, outer = [], set()
    for i, t in enumerate(isoforms):
        offset = 0
        for n, (start, end) in enumerate(t.exons):
            if n:
                entries.append((numbers.setdefault((t.exons[n - 1][1], start, JUNCTION), len(numbers)), i, offset))
            for piece in bins[bisect_left(bins, (start,)) : bisect_left(bins, (end,))]:
                entries.append((numbers.setdefault(piece, len(numbers)), i, offset + piece[0] - start))
                if n in (0, len(t.exons) - 1):
                    outer.add(numbers[piece])
            offset += end - start
    table = np.array(sorted(entries), np.int32).reshape(-1, 3).T
    starts, ends, kind = np.array(list(numbers), np.int64).reshape(-1, 3).T
    # What isoforms of both strands hold is counted on both.
    codes = np.array([STRAND_CODE[t.strand] for t in isoforms])[table[1]]
    strand = np.trunc(np.bincount(table[0], codes, len(kind)) / np.bincount(table[0], minlength=len(kind)))
    trust = np.where(kind == JUNCTION, AT_JUNCTION, INNER_BIN).astype(np.int8)
    trust[list(outer)] = OUTER_BIN
    genes, within = np.unique(gene, return_inverse=True)
    return IsoformGroup(
        contig=isoforms[0].contig,
        isoforms=rows,
        gene=within,
        genes=genes,
        lengths=np.array([t.length for t in isoforms]),
        minus=np.array([t.strand == "-" for t in isoforms]),
        exons=np.array([(i, *exon) for i, t in enumerate(isoforms) for exon in t.exons]).T,
        features=np.column_stack([starts, ends, strand.astype(int), kind]),
        trust=trust,
        entries=table,
        parts=np.array([parts.get(feature, 1) for feature in numbers]),
        introns=introns,
        flanks=flanks,
    )


def confusable(locus: IsoformGroup, usable: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Per isoform: the first one with the same usable features, and whether its amount follows from the reads.

    It does not if two mixtures with different amounts of it have the same features, as happens when distant
    events combine freely.
    """
    holds = locus.holds[usable]
    first: dict[bytes, int] = {}
    first_alike = np.array([first.setdefault(column.tobytes(), i) for i, column in enumerate(holds.T)])
    values, vectors = np.linalg.eigh(holds.T.astype(float) @ holds)
    return first_alike, (vectors[:, values < 1e-7] ** 2).sum(axis=1) < 1e-7
