"""Isoforms that compete for the same short reads, and the junctions and bins of exon that tell them apart."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from lrsplice.model.coverage import STRAND_CODE
from lrsplice.model.transcript import Transcript
from lrsplice.quantify.short.counting import JUNCTION, SEGMENT
from lrsplice.quantify.short.windows import FragmentShape

MARGIN = 5  # left out at both ends of a bin: aligners run a read's last few bases on rather than splice them
SHORTEST_BIN = 20  # a shorter one says no more than the junctions beside it, or rests on ends too exact to trust
LARGEST_LOCUS = 1000  # isoforms; the genes of a larger one are fitted one by one
AT_JUNCTION, INNER_BIN, OUTER_BIN = range(3)


@dataclass(frozen=True)
class IsoformGroup:
    """Genes whose exons overlap. Features are its junctions and bins; an entry says that an isoform holds one."""

    contig: str
    isoforms: np.ndarray  # rows of the catalog, gene by gene
    gene: np.ndarray  # per isoform, numbered from 0
    lengths: np.ndarray
    features: np.ndarray  # rows of start, end, strand code and kind, as `Stretches` takes them
    trust: np.ndarray  # per feature: AT_JUNCTION, INNER_BIN, or OUTER_BIN if it is in a terminal exon of any isoform
    entries: np.ndarray  # three rows: feature, isoform, and the feature's offset from the isoform's left end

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
        return np.where(kind == JUNCTION, -length // 2, 0), np.where(kind == JUNCTION, length, end - start)

    def chances(self, shape: FragmentShape) -> np.ndarray:
        """Features by isoforms: the chance that a fragment of the isoform counts for the feature."""
        (feature, isoform, offset), (shift, length) = self.entries, self.extents(shape)
        return self.spread(shape.chance(offset + shift[feature], length[feature], self.lengths[isoform]))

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


def loci(isoforms: Sequence[Transcript], stranded: bool) -> Iterator[IsoformGroup]:
    """The loci of a catalog that is listed gene by gene, in the order of their first genes."""
    numbers: dict[str, int] = {}
    gene = np.array([numbers.setdefault(t.gene_id, len(numbers)) for t in isoforms])
    exons: dict[tuple, set[tuple[int, int, int]]] = defaultdict(set)
    for t, number in zip(isoforms, gene.tolist(), strict=True):
        exons[t.contig, stranded and t.strand].update((start, end, number) for start, end in t.exons)
    links = [(0, 0)]
    for track in exons.values():
        reach = owner = 0
        for start, end, number in sorted(track):
            if start < reach and number != owner:
                links.append((owner, number))
            if end > reach:
                reach, owner = end, number
    overlaps = coo_array((np.ones(len(links)), np.transpose(links)), shape=(len(numbers),) * 2)
    cluster = connected_components(overlaps, directed=False)[1][gene]
    members = defaultdict(list)
    for row, too_large in enumerate(np.bincount(cluster)[cluster] > LARGEST_LOCUS):
        members[cluster[row], gene[row] if too_large else 0].append(row)
    for rows in members.values():
        yield _locus([isoforms[row] for row in rows], np.array(rows), gene[rows] - gene[rows[0]])


def _locus(isoforms: list[Transcript], rows: np.ndarray, gene: np.ndarray) -> IsoformGroup:
    sites = sorted({site for t in isoforms for exon in t.exons for site in exon})
    bins = [(a + MARGIN, b - MARGIN, SEGMENT) for a, b in pairwise(sites) if b - a >= SHORTEST_BIN]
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
    table = np.array(entries, np.int32).reshape(-1, 3).T
    starts, ends, kind = np.array(list(numbers), np.int64).reshape(-1, 3).T
    # What isoforms of both strands hold is counted on both.
    codes = np.array([STRAND_CODE[t.strand] for t in isoforms])[table[1]]
    strand = np.trunc(np.bincount(table[0], codes, len(kind)) / np.bincount(table[0], minlength=len(kind)))
    trust = np.where(kind == JUNCTION, AT_JUNCTION, INNER_BIN).astype(np.int8)
    trust[list(outer)] = OUTER_BIN
    features, lengths = np.c_[starts, ends, strand.astype(int), kind], np.array([t.length for t in isoforms])
    return IsoformGroup(
        isoforms[0].contig, rows, np.unique(gene, return_inverse=True)[1], lengths, features, trust, table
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
