import math
import random
from itertools import combinations, pairwise

import numpy as np
import pytest

from lrsplice.discover._segment import choose_cuts, smoothed_peaks
from lrsplice.discover.segment import _inner_boundaries, find_breakpoints


def as_arrays(structures):
    """`structures` pairs a number of reads with their blocks."""
    starts, ends = np.array([block for _, blocks in structures for block in blocks], np.int32).T.copy()
    offsets = np.cumsum([0] + [len(blocks) for _, blocks in structures]).astype(np.int32)
    return starts, ends, offsets, np.array([reads for reads, _ in structures], np.int32)


def breakpoints(structures, **options):
    return find_breakpoints(*as_arrays(structures), **options).tolist()


def donor(position, reads=1):
    return reads, [(0, position), (1000, 1200)]


def random_structures(rng, count, span):
    structures = []
    for _ in range(count):
        points = sorted(rng.sample(range(span + 1), 2 * rng.randint(1, 3)))
        structures.append((rng.choice([1, 1, 2, 9]), list(zip(points[::2], points[1::2], strict=True))))
    return structures


def plain_state(blocks, start, end):
    covered = sum(max(0, min(end, right) - max(start, left)) for left, right in blocks)
    spanned = min(end, blocks[-1][1]) - max(start, blocks[0][0])
    needed = 0.9 if end - start >= 100 else 0.9 / (1 + 0.8 * math.exp(-0.05 * (end - start)))
    if spanned <= 0:
        return "beyond"
    if covered > needed * spanned:
        return "present"
    return "absent" if spanned - covered > needed * spanned else "ambiguous"


def plain_score(structures, cuts, min_support):
    states = [[plain_state(blocks, *segment) for _, blocks in structures] for segment in pairwise(cuts)]
    reads = [count for count, _ in structures]
    contrasts = [
        sum(count for count, *pair in zip(reads, left, right, strict=True) if set(pair) == {"present", "absent"})
        for left, right in pairwise(states)
    ]
    if min(np.diff(cuts)) < 5 or any(contrast < min_support for contrast in contrasts):
        return -math.inf
    ambiguous = sum(count for row in states for count, state in zip(reads, row, strict=True) if state == "ambiguous")
    return sum(contrasts) - ambiguous


def test_smoothing_matches_a_dense_convolution():
    rng = np.random.default_rng(0)
    bell = np.exp(-0.5 * (np.arange(-20, 21) / 5) ** 2)
    for _ in range(200):
        boundaries = np.sort(rng.integers(30, 600, rng.integers(1, 40))).astype(np.int32)
        signal = rng.integers(1, 100_000, len(boundaries)).astype(np.int32)
        dense = np.convolve(np.bincount(boundaries, signal, 640), bell, "same")
        expected = 1 + np.flatnonzero((dense[1:-1] > dense[:-2]) & (dense[1:-1] > dense[2:]))
        peaks, heights, mean, deviation = smoothed_peaks(boundaries, signal, 5)
        assert peaks.tolist() == expected.tolist()
        assert heights == pytest.approx(dense[expected])
        assert (mean, deviation) == pytest.approx((dense[dense > 0].mean(), dense[dense > 0].std()))


def test_the_dynamic_programme_matches_exhaustive_search():
    for seed in range(200):
        rng = random.Random(seed)
        structures, min_support = random_structures(rng, 8, 300), rng.choice([1, 3])
        inner = sorted(rng.sample(range(1, 300), 6))
        starts, ends, offsets, weights = as_arrays(structures)
        candidates, heights = np.array([0, *inner, 300], np.int32), np.array([2.0] + [0] * 6 + [2])
        boundaries, owners = _inner_boundaries(starts, ends, offsets)
        cuts = choose_cuts(candidates, heights, 1, boundaries, owners, starts, ends, offsets, weights, min_support)
        subsets = ([0, *chosen, 300] for size in range(7) for chosen in combinations(inner, size))
        best = max(plain_score(structures, subset, min_support) for subset in subsets)
        assert plain_score(structures, cuts.tolist(), min_support) == best, seed


def test_reads_outermost_ends_cut_only_at_island_ends():
    assert breakpoints([donor(500, 5), (40, [(200, 500), (1000, 1100)])]) == [0, 500, 1000, 1200]
    assert breakpoints([(3, [(10, 90)]), (1, [(90, 200)])]) == [10, 200]


@pytest.mark.parametrize("shift", [-30, -12, 12, 30])
def test_one_clean_read_beside_a_strong_site_gives_a_breakpoint(shift):
    assert breakpoints([donor(500, 1000), donor(500 + shift)]) == sorted([0, 500, 500 + shift, 1000, 1200])


def test_min_support_drops_a_weak_site():
    structures = [donor(500, 100), donor(470, 2)]
    assert 470 in breakpoints(structures, min_support=2)
    assert 470 not in breakpoints(structures, min_support=3)


def test_scatter_around_a_site_gives_one_breakpoint():
    scatter = [donor(500 + shift, 16 - abs(shift)) for shift in range(-15, 16)]
    assert breakpoints([(5, [(0, 1200)]), donor(500, 100), *scatter]) == [0, 500, 1000, 1200]


def test_a_locus_may_span_a_whole_chromosome():
    far = 2_000_000_000
    structures = [(4, [(0, 90), (far, far + 200)]), (1, [(0, 90), (far + 50, far + 200)])]
    assert breakpoints(structures) == [0, 90, far, far + 50, far + 200]


def test_no_reads_give_no_breakpoints():
    nothing = np.empty(0, np.int32)
    assert find_breakpoints(nothing, nothing, np.zeros(1, np.int32), nothing).tolist() == []


def test_a_deep_noisy_locus_is_cut_the_same_in_any_order():
    structures = random_structures(random.Random(0), 5000, 6000)
    cuts = breakpoints(structures)
    assert len(cuts) > 50
    assert cuts == sorted(set(cuts)) == breakpoints(structures[::-1])
