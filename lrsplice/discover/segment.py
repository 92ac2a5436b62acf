"""Cuts a locus into segments at the places where its reads' alignments enter and leave exons."""

import numpy as np

from lrsplice.discover._segment import MIN_SEGMENT, choose_cuts, rescue_sites, smoothed_peaks

SIGMA = 5
FIXED_DEVIATIONS = 3


def find_breakpoints(
    starts: np.ndarray, ends: np.ndarray, offsets: np.ndarray, weights: np.ndarray, *, min_support: int = 1
) -> np.ndarray:
    """The sorted positions at which one locus is cut, the ends of its islands among them.

    Read structure `i` stands for `weights[i]` reads, and has the blocks `offsets[i]` to `offsets[i + 1]` of
    `starts` and `ends`: at least one, in order. A cut needs `min_support` reads, unless its peak is outstanding.
    """
    if not len(starts):
        return np.empty(0, np.int32)
    starts, ends, offsets, weights = (np.ascontiguousarray(a, np.int32) for a in (starts, ends, offsets, weights))
    edges = _island_edges(starts, ends)
    boundaries, owners = _inner_boundaries(starts, ends, offsets)
    signal = weights[owners]

    peaks, heights, mean, deviation = smoothed_peaks(boundaries, signal, SIGMA)
    place = edges.searchsorted(peaks - MIN_SEGMENT, "right")
    inner = (place & 1 == 1) & (place == edges.searchsorted(peaks + MIN_SEGMENT))
    candidates = np.concatenate((edges, peaks[inner]))
    heights = np.concatenate((np.full(len(edges), np.inf), heights[inner]))
    order = candidates.argsort()

    fixed_above = mean + FIXED_DEVIATIONS * deviation
    cuts = choose_cuts(
        candidates[order], heights[order], fixed_above, boundaries, owners, starts, ends, offsets, weights, min_support
    )
    return rescue_sites(cuts, boundaries, signal, SIGMA, min_support)


def _island_edges(starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """Start, end, start, end... of the stretches that blocks cover without a break."""
    starts, ends = np.sort(starts), np.sort(ends)
    breaks = starts[1:] > ends[:-1]
    return np.sort(np.concatenate((starts[:1], starts[1:][breaks], ends[:-1][breaks], ends[-1:])))


def _inner_boundaries(starts: np.ndarray, ends: np.ndarray, offsets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Both ends of every intron, sorted, and the structure that each belongs to."""
    owners = np.arange(len(offsets) - 1, dtype=np.int32).repeat(offsets[1:] - offsets[:-1])
    spliced = owners[1:] == owners[:-1]
    boundaries = np.concatenate((ends[:-1][spliced], starts[1:][spliced]))
    owners = owners[1:][spliced]
    order = boundaries.argsort()
    return boundaries[order], np.concatenate((owners, owners))[order]
