"""Cuts a locus into segments by how often reads end in them. Those where many do are its TSS and poly(A) sites."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from lrsplice.discover import parameters
from lrsplice.discover._segment import cut_sites
from lrsplice.model.transcript import Interval

MANY_READS = 2000


class Coverage:
    """How many reads have each position in an exon."""

    def __init__(self, starts: np.ndarray, ends: np.ndarray, introns: Mapping[Interval, int]) -> None:
        """The reads span `starts` to `ends`, and `introns` counts those that splice out each intron."""
        sites = np.array(list(introns), np.int64).reshape(-1, 2)
        spliced = np.fromiter(introns.values(), np.int64)
        (starts, starting), (ends, ending) = _counted(starts), _counted(ends)
        steps = np.concatenate([starts, ends, sites[:, 0], sites[:, 1]])
        order = steps.argsort()
        self.steps = steps[order]
        self.depth = np.concatenate([starting, -ending, -spliced, spliced])[
            order
        ].cumsum()  # from each step to the next
        self.area = np.zeros(len(steps), np.int64)  # the read bases before each step
        (self.depth[:-1] * (self.steps[1:] - self.steps[:-1])).cumsum(out=self.area[1:])

    def at(self, positions: np.ndarray) -> np.ndarray:
        return self.depth[self.steps.searchsorted(positions, "right") - 1]  # the last depth is 0


def _counted(positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Positions with their reads. Merging equal ones saves a deep locus much memory, but costs a small one time."""
    if len(positions) > MANY_READS:
        return np.unique(positions, return_counts=True)
    return positions, np.ones(len(positions), np.int64)


class Site(NamedTuple):
    """A segment in which more reads end than breaking off would explain."""

    first: int
    last: int
    summit: int
    reads: int
    spread: float = 0.0  # the mean distance of their ends from the summit


def find_sites(ends: np.ndarray, coverage: Coverage, sign: int, hazard: float) -> list[Site]:
    """`ends` are positions of `coverage` times `sign`, as are the sites. Reads break off at `hazard` per base."""
    limits = round(parameters.SMOOTHING), parameters.SITE_PENALTY, round(parameters.WIDEST_SITE)
    return [Site(*site) for site in cut_sites(np.sort(ends), coverage, sign, hazard, *limits)]
