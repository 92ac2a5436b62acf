"""EventPointer's tests of one path against another, and their paired form.

Signals are rows × samples × (reference, path 1, path 2). Statistics are positive where path 1 gains.
"""

from typing import NamedTuple

import numpy as np
from scipy import special

from lrsplice.model.runs import run_sums
from lrsplice.stats.linear import LinearFit, fit_linear, moderated_t
from lrsplice.stats.voom import Trend, fitted_log_counts, log_cpm, trend_points

STACK = np.array([[1.0, 0, 0], [1, 1, 0], [1, 1, 1]])
STACKED = {"logfc": [[1, 1, 0], [1, 1, 1]], "dif-logfc": [[0, 1, 0], [0, 1, 1]], "drs": [[0, 0, -1]]}


def _log_bias() -> tuple[np.ndarray, np.ndarray]:
    means, counts = np.geomspace(1e-6, 60, 200)[:, None], np.arange(200)
    chances = np.exp(counts * np.log(means) - means - special.gammaln(counts + 1))
    return np.log2(means[:, 0]), chances @ np.log2(counts + 0.5) - np.log2(means[:, 0])


_LOG_BIAS = _log_bias()  # by how much log2(count + 0.5) overstates a Poisson mean


class PathModel(NamedTuple):
    """How signals become a linear model. `library_sizes` is None for log intensities, which need no voom."""

    statistic: str
    design: np.ndarray
    contrasts: np.ndarray
    library_sizes: np.ndarray | None

    def trend_points(self, signals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For `fit_trend`, from read counts."""
        if self.statistic in STACKED:
            return trend_points(*self._stacked(signals))
        ratios, information = log_ratios(signals)
        seen = np.isfinite(ratios)
        depth = np.where(seen, information, 0).sum(axis=1) / np.maximum(seen.sum(axis=1), 1)
        return depth, fit_linear(ratios, self.design, self.contrasts).variance

    def fit(self, signals: np.ndarray, trend: Trend | None = None) -> LinearFit:
        """Counts need their `trend`. Stacked statistics of two contrasts give two adjacent columns per effect."""
        if self.statistic not in STACKED:
            if trend is None:
                return fit_linear(_log2(signals[:, :, 1]) - _log2(signals[:, :, 2]), self.design, self.contrasts)
            ratios, information = log_ratios(signals)
            return fit_linear(ratios, self.design, self.contrasts, trend.weights(information))
        values, design, sizes = self._stacked(signals)
        contrasts = np.kron(self.contrasts, np.transpose(STACKED[self.statistic]))
        if trend is None:
            return fit_linear(_log2(values), design, contrasts)
        weights = trend.weights(fitted_log_counts(values, design, sizes))
        return fit_linear(log_cpm(values, sizes), design, contrasts, weights)

    def _stacked(self, signals: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        sizes = np.ones(len(self.design)) if self.library_sizes is None else self.library_sizes
        return signals.reshape(len(signals), 3 * len(sizes)), np.kron(self.design, STACK), np.repeat(sizes, 3)


def log_ratios(signals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """log2 of path 1 over path 2 from read counts, and log2 of the reads' worth of information in each.

    The half read that keeps logarithms finite pulls shallow samples towards 0, so a change in expression would pass
    for one in splicing. That pull is taken out, as expected from the row's pooled ratio and the sample's depth.
    """
    counts = signals[:, :, 1:]
    totals = counts.sum(axis=2, keepdims=True)
    pooled = np.nansum(np.where(totals > 0, counts, 0), axis=1, keepdims=True) + 0.5
    expected = _log2(totals * pooled / pooled.sum(axis=2, keepdims=True))
    logs = np.log2(counts + 0.5) - np.interp(expected, *_LOG_BIAS)
    return logs[:, :, 0] - logs[:, :, 1], expected.sum(axis=2) - _log2(totals[:, :, 0])


def weaker_level(signals: np.ndarray) -> np.ndarray:
    """log2 of the weaker path's mean signal, on which a row's variance depends."""
    samples = np.maximum(np.isfinite(signals[:, :, 1]).sum(axis=1), 1)
    return np.log2(np.nansum(signals[:, :, 1:], axis=1).min(axis=1) / samples + 0.5)


def path_tests(fit: LinearFit, statistic: str, level: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
    """Rows × effects: p-values and signed z. The prior variance may follow `level`."""
    test = moderated_t(fit, level)
    t, p = test.t, test.p
    if len(STACKED.get(statistic, ())) == 2:
        # Irwin-Hall: the sum of two one-sided p-values is small only if the paths move apart.
        above, below = special.stdtr(test.df[:, None], -t), special.stdtr(test.df[:, None], t)
        gain, loss = above[:, ::2] + below[:, 1::2], below[:, ::2] + above[:, 1::2]
        t, p = loss - gain, np.minimum(gain, loss) ** 2
    return p, -np.sign(t) * special.ndtri(np.maximum(p, 1e-300) / 2)


def path_rows(offsets: np.ndarray) -> np.ndarray:
    """The alternatives that are tested: the first of two, or each of three or more against the rest."""
    sizes = np.diff(offsets)
    return np.flatnonzero(np.repeat(sizes > 2, sizes) | np.isin(np.arange(offsets[-1]), offsets))


def path_signals(values: np.ndarray, reference: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """The signals of `path_rows`, from alternatives × samples and events × samples."""
    rows = path_rows(offsets)
    event = np.searchsorted(offsets, rows, "right") - 1
    rest = np.maximum(run_sums(values, offsets)[event] - values[rows], 0)
    return np.stack([reference[event], values[rows], rest], axis=2)


def _log2(values: np.ndarray) -> np.ndarray:
    return np.log2(np.where(values > 0, values, np.nan))
