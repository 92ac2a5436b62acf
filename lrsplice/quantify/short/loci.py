"""Isoforms that compete for the same short reads, and the junctions and bins of exon that tell them apart."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from lrsplice.model.coverage import STRAND_CODE
from lrsplice.model.transcript import Interval, Transcript, merge_intervals
from lrsplice.quantify.short.counting import JUNCTION, SEGMENT

MARGIN = 5  # left out at both ends of a bin: aligners run a read's last few bases on rather than splice them
SHORTEST_BIN = 20  # a shorter one says no more than the junctions beside it, or rests on ends too exact to trust
LONGEST_BIN = 400  # a longer one is cut into equal parts, which show the bias along it
INTRON_MARGIN, SHORTEST_INTRON, INTRON_REACH = 10, 60, 1000  # unspliced RNA is counted this far into an intron
FLANK_GAP = 200  # and likewise beside a locus, but for this much, into which its ends may reach
TILE = 100  # bases, at most, over which GC content is taken
LARGEST_LOCUS = 1000  # isoforms; the genes of a larger one are fitted one by one
AT_JUNCTION, INNER_BIN, OUTER_BIN = range(3)


class GcContent(NamedTuple):
    tiles: np.ndarray  # those of the locus
    content: np.ndarray  # of each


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
    gc: GcContent | None = None

    @property
    def stretches(self) -> np.ndarray:
        """All that is counted."""
        return np.concatenate([self.features, self.introns, self.flanks])

    @property
    def stretch_count(self) -> int:
        return len(self.features) + len(self.introns) + len(self.flanks)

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
    def holds(self) -> np.ndarray:
        """Features by isoforms."""
        matrix = np.zeros((len(self.features), len(self.isoforms)), bool)
        matrix[self.entries[0], self.entries[1]] = True
        return matrix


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
    # For each exon, its bins' numbers and offsets. Many isoforms share an exon.
    pieces: dict[Interval, list[tuple[int, int]]] = {}
    entries: list[int] = []
    outer = set()
    for i, t in enumerate(isoforms):
        offset, previous = 0, None
        for exon in t.exons:
            start, end = exon
            if previous is not None:
                entries += numbers.setdefault((previous, start, JUNCTION), len(numbers)), i, offset
            if exon not in pieces:
                own = bins[bisect_left(bins, (start,)) : bisect_left(bins, (end,))]
                pieces[exon] = [(numbers.setdefault(piece, len(numbers)), piece[0] - start) for piece in own]
            for number, within in pieces[exon]:
                entries += number, i, offset + within
            offset, previous = offset + end - start, end
        outer.update([number for number, _ in pieces[t.exons[0]] + pieces[t.exons[-1]]])
    table = np.array(entries, np.int32).reshape(-1, 3).T
    table = table[:, table[0].argsort(kind="stable")]
    starts, ends, kind = np.array(list(numbers), np.int64).reshape(-1, 3).T
    # What isoforms of both strands hold is counted on both.
    codes = np.array([STRAND_CODE[t.strand] for t in isoforms])[table[1]]
    strand = np.trunc(np.bincount(table[0], codes, len(kind)) / np.bincount(table[0], minlength=len(kind)))
    trust = np.where(kind == JUNCTION, AT_JUNCTION, INNER_BIN).astype(np.int8)
    trust[list(outer)] = OUTER_BIN
    genes = np.array(sorted(set(gene.tolist())))
    return IsoformGroup(
        contig=isoforms[0].contig,
        isoforms=rows,
        gene=genes.searchsorted(gene),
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
    if len(locus.isoforms) == 1:
        return np.zeros(1, int), holds.any(axis=0)
    first: dict[bytes, int] = {}
    first_alike = np.array([first.setdefault(column.tobytes(), i) for i, column in enumerate(holds.T)])
    values, vectors = np.linalg.eigh(holds.T.astype(float) @ holds)
    return first_alike, (vectors[:, values < 1e-7] ** 2).sum(axis=1) < 1e-7
