import numpy as np
from hypothesis import given, strategies as st

from lrsplice.model.runs import label_sums, run_bounds, run_members, run_numbers, run_sums


@given(st.lists(st.integers(0, 4), min_size=1, max_size=6))
def test_sums_and_members_are_those_of_each_run_even_an_empty_one(sizes):
    bounds = run_bounds(sizes)
    values, runs = np.arange(2.0 * sum(sizes)).reshape(-1, 2), np.split(np.arange(sum(sizes)), bounds[1:-1])
    sums = [values[rows].sum(axis=0) for rows in runs]
    np.testing.assert_array_equal(run_sums(values, bounds), sums)
    np.testing.assert_array_equal(label_sums(values[::-1], run_numbers(bounds)[::-1], len(sizes)), sums)
    chosen = [len(sizes) - 1, 0, 0]
    expected = [(place, row) for place, run in enumerate(chosen) for row in runs[run]]
    assert list(zip(*run_members(bounds, np.array(chosen)), strict=True)) == expected
