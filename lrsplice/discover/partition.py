"""Splits a bundle into loci: one strand each, with weakly linked neighbours apart."""

from bisect import bisect_right
from collections import Counter
from itertools import pairwise

import numpy as np

from lrsplice.discover import parameters
from lrsplice.discover.junctions.polish import IntronChain, Splicing
from lrsplice.discover.reads import Reads
from lrsplice.model.components import connected
from lrsplice.model.sequence import MOTIF_STRAND
from lrsplice.model.transcript import Interval, exons_of, merge_intervals

Island = tuple[int, int, int, int]  # start, end, reads, and its locus or -1

MOTIF_VOTES = {motif: 1 if strand == "+" else -1 for motif, strand in MOTIF_STRAND.items()} | {b"GTAG": 3, b"CTAC": -3}


def tail_strands(reads: Reads) -> np.ndarray:
    """1 or -1 for reads with a tail on one side only."""
    return reads.tail[:, 1].astype(np.int8) - reads.tail[:, 0].astype(np.int8)


def read_strands(reads: Reads, library_strand: np.ndarray) -> np.ndarray:
    """Each read's strand (0 if unknown), from its library's orientation or else its tail."""
    oriented = reads.orientation * library_strand[reads.sample]
    return np.where(oriented != 0, oriented, tail_strands(reads))


def chain_strands(reads: Reads, splicing: Splicing, strands: np.ndarray) -> list[int]:
    """Each chain's strand, from its motifs and its reads. Chains with no trusted intron have none."""
    size = len(splicing.chains)
    balance = np.bincount(splicing.chain_index, strands + 0.01 * reads.tagged_strand, size)
    votes = 5 * balance / (np.bincount(splicing.chain_index, np.abs(strands), size) + 2)
    introns = {intron for chain in splicing.chains for intron in chain.introns}
    motif_votes = {intron: MOTIF_VOTES.get(reads.motif(intron), 0) for intron in introns}
    totals = [
        vote + sum(map(motif_votes.__getitem__, chain.introns)) if chain.introns else 0
        for chain, vote in zip(splicing.chains, votes.tolist(), strict=True)
    ]
    return [(total > 0) - (total < 0) for total in totals]


def partition(splicing: Splicing, chain_strand: list[int], strands: np.ndarray) -> list[tuple[int, np.ndarray]]:
    """The strand and the reads of each spliced locus. Unspliced reads join the locus that covers them deepest."""
    size = len(splicing.chains)
    weights = np.bincount(splicing.chain_index, minlength=size).tolist()
    starts, ends = np.full(size, 2**31 - 1, np.int32), np.zeros(size, np.int32)
    np.minimum.at(starts, splicing.chain_index, splicing.core[:, 0])
    np.maximum.at(ends, splicing.chain_index, splicing.core[:, 1])
    blocks = [_blocks(*chain) for chain in zip(starts.tolist(), splicing.chains, ends.tolist(), strict=True)]
    strand_of: list[int] = []  # by locus
    locus_of_chain = np.full(size, -1)
    (free,) = np.array([not chain.introns for chain in splicing.chains])[splicing.chain_index].nonzero()
    span, deepest, nearest = splicing.core[free], np.zeros(len(free)), np.full(len(free), -1)
    for strand in (1, -1):
        if not (members := {i: blocks[i] for i in range(size) if chain_strand[i] == strand and blocks[i]}):
            continue
        groups, islands = _linked_groups(members, weights)
        first = len(strand_of)
        for index, group in enumerate(groups, first):
            locus_of_chain[group] = index
            strand_of.append(strand)
        if len(free):
            depth = _covered([(*block, weights[i]) for i, exons in members.items() for block in exons], span)
            host = _deepest_island(np.array(islands), span)
            better = (depth > deepest) & (strands[free] != -strand) & (host >= 0)
            deepest[better], nearest[better] = depth[better], first + host[better]
    if not strand_of:
        return []
    locus = locus_of_chain[splicing.chain_index]
    if len(free):
        locus[free] = _spread_over_piles(nearest, span, strands[free], np.array(strand_of))
    order = locus.argsort(kind="stable")
    bounds = locus[order].searchsorted(np.arange(len(strand_of) + 1)).tolist()
    return [(strand, order[a:b]) for strand, (a, b) in zip(strand_of, pairwise(bounds), strict=True)]


def piles(span: np.ndarray, members: np.ndarray, least: int) -> list[np.ndarray]:
    """Groups of at least this many overlapping reads."""
    if len(members) < least:
        return []
    members = members[span[members, 0].argsort(kind="stable")]
    bounds = np.append(_opens_pile(span[members]).nonzero()[0], len(members))
    return [members[bounds[i] : bounds[i + 1]] for i in (np.diff(bounds) >= least).nonzero()[0]]


def _opens_pile(span: np.ndarray) -> np.ndarray:
    """Of spans sorted by their start, those that overlap no earlier one."""
    return np.append(True, span[1:, 0] >= np.maximum.accumulate(span[:-1, 1]))


def _deepest_island(islands: np.ndarray, span: np.ndarray) -> np.ndarray:
    """Per span, the group of the deeper of the first and the last island that it overlaps."""
    starts, ends, depth, group = islands.T
    first = ends.searchsorted(span[:, 0], "right").clip(max=len(ends) - 1)
    last = starts.searchsorted(span[:, 1]) - 1
    return group[np.where(depth[first] >= depth[last], first, last)]


def _spread_over_piles(locus: np.ndarray, span: np.ndarray, strands: np.ndarray, strand_of: np.ndarray) -> np.ndarray:
    """Unspliced reads without a locus join that of a neighbour in their pile, so that no gene is cut in two."""
    if locus.min() >= 0 or locus.max() < 0:
        return locus
    order = span[:, 0].argsort(kind="stable")
    pile, placed = _opens_pile(span[order]).cumsum(), (locus[order] >= 0).nonzero()[0]
    (left,) = (locus[order] < 0).nonzero()
    after = placed.searchsorted(left)
    for neighbour in (placed[after.clip(max=len(placed) - 1)], placed[(after - 1).clip(min=0)]):
        theirs = locus[order[neighbour]]
        joins = (pile[left] == pile[neighbour]) & (strands[order[left]] != -strand_of[theirs])
        locus[order[left[joins]]] = theirs[joins]
    return locus


def _blocks(start: int, chain: IntronChain, end: int) -> tuple[Interval, ...]:
    """The exons of a chain; none if moving its introns has made them overlap."""
    introns = (
        tuple(sorted((*chain.introns, *(gap[:2] for gap in chain.unresolved)))) if chain.unresolved else chain.introns
    )
    exons = exons_of(start, introns, end)
    return exons if all(a < b for a, b in exons) else ()


def _linked_groups(blocks: dict[int, tuple[Interval, ...]], weights: list[int]) -> tuple[list[list[int]], list[Island]]:
    """The chains of each locus, and the islands: stretches of overlapping exons."""
    distinct = {block for exons in blocks.values() for block in exons}
    spans = merge_intervals(distinct)
    island_starts = [start for start, _ in spans]
    island_of = {block: bisect_right(island_starts, block[0]) - 1 for block in distinct}
    visits = {chain: list(dict.fromkeys(map(island_of.__getitem__, exons))) for chain, exons in blocks.items()}
    depth = [0] * len(island_starts)
    links: Counter[tuple[int, int]] = Counter()
    for chain, islands in visits.items():
        for island in islands:
            depth[island] += weights[chain]
        for link in pairwise(islands):
            links[link] += weights[chain]
    strong = (link for link, n in links.items() if n >= parameters.WEAK_LINK * min(depth[link[0]], depth[link[1]]))
    group_of = connected(range(len(depth)), strong)
    groups: dict[int, list[int]] = {}
    for chain, islands in visits.items():
        groups.setdefault(group_of[max(islands, key=depth.__getitem__)], []).append(chain)
    number = {name: index for index, name in enumerate(groups)}
    return list(groups.values()), [(*span, depth[i], number.get(group_of[i], -1)) for i, span in enumerate(spans)]


def _covered(blocks: list[tuple[int, int, int]], spans: np.ndarray) -> np.ndarray:
    """Per span, the weighted bases of the blocks that lie in it."""
    starts, ends, weights = np.array(blocks).T
    positions, steps = np.concatenate([starts, ends]), np.concatenate([weights, -weights])
    order = positions.argsort()
    positions = positions[order]
    area = np.concatenate([[0], (steps[order].cumsum()[:-1] * (positions[1:] - positions[:-1])).cumsum()])
    below = np.interp(spans, positions, area)
    return below[:, 1] - below[:, 0]
