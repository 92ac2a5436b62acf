import numpy as np
import pandas as pd
import pytest

from lrsplice.stats.design import build_design
from lrsplice.stats.tail_lengths import compare_tails
from lrsplice.stats.variables import Question


@pytest.mark.parametrize("between_samples", [0, 0.15])
def test_null_p_values_are_uniform_at_any_depth_and_changes_are_found(between_samples):
    random = np.random.default_rng(0)
    design = build_design(pd.DataFrame({"group": list("aaabbb")}, list("uvwxyz")), Question("group"))
    reads = random.poisson(random.lognormal(3, 1.2, (4000, 1)) * [1, 0.3, 2, 1, 1, 0.5]).astype(float)
    spread = random.uniform(0.5, 1, (4000, 1))
    with np.errstate(divide="ignore", invalid="ignore"):
        means = random.normal(6.5, 0.5, (4000, 1)) + random.normal(0, between_samples, reads.shape)
        means += np.where(reads > 0, spread * random.normal(size=reads.shape) / np.sqrt(reads), np.nan)
        sds = spread * np.sqrt(random.chisquare(np.maximum(reads - 1, 1)) / (reads - 1))
    means[:200, 3:] += 0.8
    test = compare_tails(reads, means, np.where(reads > 1, sds, np.nan), design, 10)
    null, deep = test.p[200:], reads[200:].mean(axis=1) > 40
    for p in null[deep], null[~deep & np.isfinite(null)]:
        assert 0.03 < np.mean(p < 0.05) < 0.07
    assert np.nanmedian(test.p[:200]) < 0.005 and np.nanmean(test.effects[:200]) == pytest.approx(0.8, abs=0.05)
