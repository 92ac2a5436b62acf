"""The segmentation of read ends into TSS and poly(A) sites."""

from itertools import combinations, product
from math import log

import numpy as np
import pytest
from hypothesis import given, strategies as st

from lrsplice.discover import parameters
from lrsplice.discover._positions import Coverage, Positions
from lrsplice.discover._segment import find_sites

HAZARD, END = 1 / 2000, 5000


def sites_of(starts, sign):
    """The sites among the starts of reads that all run to END. With a sign of -1, everything is mirrored."""
    steps = [(sign * int(start), sign) for start in starts] + [(sign * END, -sign * len(starts))]
    return find_sites(Positions(map(int, starts)), Coverage(steps), sign, HAZARD)


@given(st.lists(st.tuples(st.integers(0, 30), st.integers(70, 100), st.booleans()), min_size=1, max_size=8))
def test_coverage_counts_the_reads_with_a_position_in_an_exon(reads):
    spliced, positions = sum(cut for *_, cut in reads), range(-3, 104)
    coverage = Coverage([(40, -spliced), (60, spliced), *[step for a, b, _ in reads for step in ((a, 1), (b, -1))]])
    expected = [sum(a <= x < b and not (cut and 40 <= x < 60) for a, b, cut in reads) for x in positions]
    assert list(map(coverage.at, positions)) == expected
    assert list(map(coverage.bases_before, positions)) == [sum(expected[:i]) for i in range(len(expected))]


@given(st.lists(st.integers(-20, 20)), st.integers(-50, 50), st.integers(0, 50))
def test_positions_are_counted_between_whole_and_half_bounds(values, low, width):
    positions, low, high = Positions(values), low / 2, (low + width) / 2
    assert positions.below(low) == sum(x < low for x in values)
    assert positions.up_to(high) == sum(x <= high for x in values)
    assert positions.within(low, high) == sum(low <= x <= high for x in values)


@pytest.mark.parametrize("sign", [1, -1])
def test_sharp_and_broad_sites_stand_out_from_truncation(sign):
    random = np.random.default_rng(1)
    broken = END - random.exponential(1 / HAZARD, 300).astype(int) - 1
    starts = np.maximum(broken, 1000 + random.integers(-3, 4, 300))
    sharp, broad = sorted(sites_of([*starts, *random.integers(2500, 2580, 60)], sign), key=lambda site: site.summit)
    assert abs(sharp.summit - 1000) <= 2 and sharp.last - sharp.first < 30
    assert broad.first <= 2505 and broad.last >= 2575 and 60 <= broad.reads < 75


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("seed", range(10))
def test_the_dynamic_programme_finds_the_best_cuts(seed, sign):
    random = np.random.default_rng(seed)
    places, reads = 1000 + random.integers(20, 70, 6).cumsum(), random.integers(1, 5, 6)
    starts = np.append(places.repeat(reads), [0] * 30)

    def score(first, last):
        n = int(((starts >= first) & (starts <= last)).sum())
        exposure = sum((starts <= x).sum() for x in range(first - parameters.SMOOTHING, last + parameters.SMOOTHING))
        gain = n * log(n / (HAZARD * exposure)) - n + HAZARD * exposure - parameters.SITE_PENALTY
        return gain if last - first <= parameters.WIDEST_SITE and n > max(1, HAZARD * exposure) else -np.inf

    gains = {(a, b): score(a, b) for a, b in product(places, places) if a <= b}
    useful = [run for run in sorted(gains) if gains[run] > 0]
    choices = (runs for n in range(7) for runs in combinations(useful, n))
    best = max(
        sum(map(gains.get, runs)) for runs in choices if all(a[1] < b[0] for a, b in zip(runs, runs[1:], strict=False))
    )
    assert sum(gains[site.first, site.last] for site in sites_of(starts, sign)[1:]) == pytest.approx(best)
