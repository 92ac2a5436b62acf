"""Grouping the joins of many reads, and placing their common breakpoint to the base."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from itertools import product
from statistics import median_low
from typing import NamedTuple

import edlib

from lrsplice.discover.fusions.joins import Join, Side
from lrsplice.discover.fusions.parameters import FLANK, MOTIF_EDITS, SCORED_READS, WOBBLE
from lrsplice.io.genome import Genome
from lrsplice.model.sequence import SPLICE_MOTIFS, reverse_complement

LENGTH_ERROR = 3  # bases by which indels may change the length across a join, in most reads alike


class Cluster(NamedTuple):
    first: Side
    second: Side
    joins: list[Join]
    by_chance: float  # the joins expected here if each side took its other partners at random


class Breakpoint(NamedTuple):
    first: Side
    second: Side
    donor: Side | None  # whichever of the two it is, if they have a splice motif


def edits(probe: bytes, bases: bytes, most: int = -1) -> int:
    """The fewest edits with which `bases` hold the probe; -1 if there are more than `most`."""
    return edlib.align(probe, bases, mode="HW", k=most)["editDistance"]


def recurrent_clusters(joins: Sequence[Join]) -> Iterator[Cluster]:
    """Two or more joins that agree on both sides."""
    by_contigs, sides = defaultdict(list), sorted(side for join in joins for side in join[:2])
    for join in joins:
        by_contigs[join.first[:2], join.second[:2]].append(join)

    def others_at(side: Side, own: int) -> int:
        low, high = sorted((side.moved(-2 * WOBBLE), side.moved(2 * WOBBLE)))
        return max(0, bisect_right(sides, high) - bisect_left(sides, low) - own)

    for _, same in sorted(by_contigs.items()):
        for row in _close_runs(same, lambda join: join.first.position):
            for members in _close_runs(row, lambda join: join.second.position):
                first, second = median_low(j.first for j in members), median_low(j.second for j in members)
                count = len(members)
                # Half a join at each side, and a hundred elsewhere, stand in where a run has few chimeras.
                chance = (others_at(first, count) + 0.5) * (others_at(second, count) + 0.5) / (len(joins) - count + 100)
                yield Cluster(first, second, members, chance)


def _close_runs(joins: list[Join], position: Callable[[Join], int]) -> Iterator[list[Join]]:
    ordered, start = sorted(joins, key=lambda join: (position(join), join)), 0
    for end in range(1, len(ordered) + 1):
        if end == len(ordered) or position(ordered[end]) - position(ordered[end - 1]) > WOBBLE:
            if end - start > 1:
                yield ordered[start:end]
            start = end


def place(cluster: Cluster, genome: Genome, sites: Sequence[Mapping[int, bool]]) -> Breakpoint:
    """The breakpoint that fits the reads best. One at splice sites wins if it fits nearly as well.

    `sites` has, for each side, the splice sites that its gene uses, and whether each is a donor.
    """
    joins = [join for join in cluster.joins if not join.ligated]
    windows = [join.bases for join in joins if join.bases][:SCORED_READS]
    first = median_low(join.first for join in joins)
    length = median_low(sum(side.direction * side.position for side in join[:2]) for join in joins)
    second = cluster.second.moved(length - sum(side.direction * side.position for side in (first, cluster.second)))
    reach = FLANK + WOBBLE + LENGTH_ERROR
    # Each side's genome around the join, read towards it. The join is at the index `reach`.
    ours, theirs = (side.moved(reach).last_bases(genome, 2 * reach) for side in (first, second))

    @cache
    def misfit(a: int, b: int) -> float:
        """Edits per read, if the first part is `a` bases longer and the second `b`."""
        probe = ours[reach + a - FLANK : reach + a] + reverse_complement(theirs[reach + b - FLANK : reach + b])
        return sum(edits(probe, window) for window in windows) / max(1, len(windows))

    def fit(shift: tuple[int, int]) -> tuple[float, int, int]:
        return misfit(*shift), abs(sum(shift)), abs(shift[0])

    slides, errors = range(-WOBBLE, WOBBLE + 1), range(-LENGTH_ERROR, LENGTH_ERROR + 1)
    error = min(((0, error) for error in errors), key=fit)[1]
    slide = min(((a, error - a) for a in slides), key=fit)[0]
    best = min(((slide, error - slide) for error in errors), key=fit)
    spliced = []
    for a, error in product(slides, errors):
        after = ours[reach + a : reach + a + 2], theirs[reach + error - a : reach + error - a + 2]
        roles = sites[0].get(first.moved(a).position), sites[1].get(second.moved(error - a).position)
        for donor in 0, 1:
            used = roles[donor] is True and roles[1 - donor] is False
            if used or after[donor] + reverse_complement(after[1 - donor]) in SPLICE_MOTIFS:
                score, *distances = fit((a, error - a))
                spliced.append((score - MOTIF_EDITS * used, distances, (a, error - a), donor))
    if spliced and (chosen := min(spliced))[0] <= misfit(*best) + MOTIF_EDITS:
        sides = first.moved(chosen[2][0]), second.moved(chosen[2][1])
        return Breakpoint(*sides, sides[chosen[3]])
    return Breakpoint(first.moved(best[0]), second.moved(best[1]), None)
