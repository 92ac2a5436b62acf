"""The EM that shares reads among isoforms."""

import numpy as np
import pytest
from scipy.optimize import minimize

from lrsplice.discover.count._em import estimate


@pytest.mark.parametrize("seed", range(5))
def test_em_reaches_the_maximum_likelihood(seed):
    random = np.random.RandomState(seed)
    table = (random.rand(30, 3) * (random.rand(30, 3) < 0.6)).astype(np.float32)
    rows, which = table.nonzero()
    offsets, samples = np.searchsorted(rows, np.arange(31)), np.zeros(30, np.int32)
    (counts,), best, _, posterior = estimate(offsets, which.astype(np.int32), table[rows, which], samples, 1, 3)
    fitting = table[table.any(axis=1)].astype(float)

    def cost(weights):
        return -np.log(fitting @ (weights / weights.sum())).sum()

    assert counts.sum() == pytest.approx(len(fitting))
    assert cost(counts) <= minimize(cost, np.ones(3), bounds=[(1e-9, None)] * 3).fun + 0.01
    assert best.tolist() == np.where(table.any(axis=1), (table * counts).argmax(axis=1), -1).tolist()
    assert np.bincount(which, posterior, 3) == pytest.approx(counts, abs=0.01)
