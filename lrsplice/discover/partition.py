"""Splits a bundle into loci: one strand each, with weakly linked neighbours apart."""

from bisect import bisect_right
from collections import Counter
from itertools import pairwise

import numpy as np

from lrsplice.discover.junctions.polish import IntronChain, Splicing
from lrsplice.discover.reads import Reads
from lrsplice.model.components import connected
from lrsplice.model.sequence import MOTIF_STRAND
from lrsplice.model.transcript import Interval, exons_of, merge_intervals

WEAK_LINK = 0.02  # of the reads on the thinner side
MOTIF_VOTES = {motif: 1 if strand == "+" else -1 for motif, strand in MOTIF_STRAND.items()} | {b"GTAG": 3, b"CTAC": -3}


def tail_strands(reads: Reads) -> np.ndarray:
    """1 or -1 for reads with a tail on one side only."""
    return reads.tail[:, 1].astype(np.int8) - reads.tail[:, 0].astype(np.int8)


def read_strands(reads: Reads, library_strand: np.ndarray) -> np.ndarray:
    """Each read's strand (0 if unknown), from its library's orientation or else its tail."""
    oriented = reads.orientation * library_strand[reads.sample]
    return np.where(oriented != 0, oriented, tail_strands(reads))


def shape_strands(reads: Reads, splicing: Splicing, strands: np.ndarray) -> list[int]:
    """Each shape's strand, from its motifs and its reads. Shapes with no trusted intron have none."""
    size = len(splicing.chains)
    balance = np.bincount(splicing.chain_index, strands + 0.01 * reads.tagged_strand, size)
    votes = 5 * balance / (np.bincount(splicing.chain_index, np.abs(strands), size) + 2)
    introns = {intron for shape in splicing.chains for intron in shape.introns}
    motif_votes = {intron: MOTIF_VOTES.get(reads.motif(intron), 0) for intron in introns}
    totals = [
        vote + sum(map(motif_votes.__getitem__, shape.introns)) if shape.introns else 0
        for shape, vote in zip(splicing.chains, votes.tolist(), strict=True)
    ]
    return [(total > 0) - (total < 0) for total in totals]


def partition(splicing: Splicing, shape_strand: list[int], strands: np.ndarray) -> list[tuple[int, np.ndarray]]:
    """The strand and the reads of each spliced locus. Unspliced reads join the locus that covers them deepest."""
    size = len(splicing.chains)
    weights = np.bincount(splicing.chain_index, minlength=size).tolist()
    starts, ends = np.full(size, 2**31 - 1, np.int32), np.zeros(size, np.int32)
    np.minimum.at(starts, splicing.chain_index, splicing.core[:, 0])
    np.maximum.at(ends, splicing.chain_index, splicing.core[:, 1])
    blocks = [_blocks(*shape) for shape in zip(starts.tolist(), splicing.chains, ends.tolist(), strict=True)]
    loci = []
    for strand in (1, -1):
        members = {i: blocks[i] for i in range(size) if shape_strand[i] == strand and blocks[i]}
        loci += [(strand, group) for group in _linked_groups(members, weights)]

    locus_of_shape = np.full(size, -1)
    for index, (_, group) in enumerate(loci):
        locus_of_shape[group] = index
    locus = locus_of_shape[splicing.chain_index]
    (free,) = np.array([not shape.introns for shape in splicing.chains])[splicing.chain_index].nonzero()
    if len(free):
        span, strands, deepest = splicing.core[free], strands[free], np.zeros(len(free))
        for index, (strand, group) in enumerate(loci):
            depth = _covered([(*block, weights[i]) for i in group for block in blocks[i]], span)
            better = (depth > deepest) & (strands != -strand)
            deepest[better], locus[free[better]] = depth[better], index
    order = locus.argsort(kind="stable")
    bounds = locus[order].searchsorted(np.arange(len(loci) + 1)).tolist()
    return [(strand, order[a:b]) for (strand, _), (a, b) in zip(loci, pairwise(bounds), strict=True)]


def _blocks(start: int, shape: IntronChain, end: int) -> tuple[Interval, ...]:
    """The exons of a shape; none if moving its introns has made them overlap."""
    introns = (
        tuple(sorted((*shape.introns, *(gap[:2] for gap in shape.unresolved)))) if shape.unresolved else shape.introns
    )
    exons = exons_of(start, introns, end)
    return exons if all(a < b for a, b in exons) else ()


def _linked_groups(blocks: dict[int, tuple[Interval, ...]], weights: list[int]) -> list[list[int]]:
    distinct = {block for exons in blocks.values() for block in exons}
    island_starts = [start for start, _ in merge_intervals(distinct)]
    island_of = {block: bisect_right(island_starts, block[0]) - 1 for block in distinct}
    visits = {shape: list(dict.fromkeys(map(island_of.__getitem__, exons))) for shape, exons in blocks.items()}
    depth = [0] * len(island_starts)
    links: Counter[tuple[int, int]] = Counter()
    for shape, islands in visits.items():
        for island in islands:
            depth[island] += weights[shape]
        for link in pairwise(islands):
            links[link] += weights[shape]
    strong = (link for link, n in links.items() if n >= WEAK_LINK * min(depth[link[0]], depth[link[1]]))
    group_of = connected(range(len(depth)), strong)
    groups: dict[int, list[int]] = {}
    for shape, islands in visits.items():
        groups.setdefault(group_of[max(islands, key=depth.__getitem__)], []).append(shape)
    return list(groups.values())


def _covered(blocks: list[tuple[int, int, int]], spans: np.ndarray) -> np.ndarray:
    """Per span, the weighted bases of the blocks that lie in it."""
    starts, ends, weights = np.array(blocks).T
    positions, steps = np.concatenate([starts, ends]), np.concatenate([weights, -weights])
    order = positions.argsort()
    positions = positions[order]
    area = np.concatenate([[0], (steps[order].cumsum()[:-1] * (positions[1:] - positions[:-1])).cumsum()])
    below = np.interp(spans, positions, area)
    return below[:, 1] - below[:, 0]
