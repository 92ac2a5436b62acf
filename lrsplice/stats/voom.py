"""voom (Law et al. 2014): log counts, with weights from their mean-variance trend."""

from typing import NamedTuple

import numpy as np

from lrsplice.stats.linear import fit_linear

SPAN, ROBUST_PASSES, ANCHOR_GAP = 0.5, 3, 0.01


class Trend(NamedTuple):
    """The square root of the residual standard deviation, as a function of the log2 count."""

    x: np.ndarray
    y: np.ndarray

    def weights(self, log_counts: np.ndarray) -> np.ndarray:
        return np.interp(log_counts, self.x, self.y) ** -4.0


def log_cpm(counts: np.ndarray, library_sizes: np.ndarray) -> np.ndarray:
    return np.log2(counts + 0.5) - _log_millions(library_sizes)


def trend_points(counts: np.ndarray, design: np.ndarray, library_sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean log2 count and the residual variance of each row that has reads."""
    values = log_cpm(counts[np.nansum(counts, axis=1) > 0], library_sizes)
    variance = fit_linear(values, design, np.zeros((design.shape[1], 0))).variance
    return np.nanmean(values, axis=1) + _log_millions(library_sizes).mean(), variance


def fitted_log_counts(counts: np.ndarray, design: np.ndarray, library_sizes: np.ndarray) -> np.ndarray:
    fit = fit_linear(log_cpm(counts, library_sizes), design, np.zeros((design.shape[1], 0)))
    return fit.coefficients @ design.T + _log_millions(library_sizes)


def fit_trend(log_counts: np.ndarray, variance: np.ndarray) -> Trend:
    """With fewer than ten rows to learn from, the trend is flat."""
    x, y = log_counts[np.isfinite(variance)], variance[np.isfinite(variance)] ** 0.25
    if len(x) < 10 or not np.median(y) > 0:
        return Trend(np.zeros(1), np.ones(1))
    order = np.argsort(x, kind="stable")
    anchors, smooth = lowess(x[order], y[order])
    return Trend(anchors, np.maximum(smooth, 0.1 * np.median(y)))


def lowess(x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Cleveland's robust local lines through sorted points: anchors, and the curve there."""
    anchors, gap = [x[0]], ANCHOR_GAP * (x[-1] - x[0])
    while anchors[-1] < x[-1]:
        following, within = np.searchsorted(x, [anchors[-1], anchors[-1] + gap], "right")
        anchors.append(x[max(following, within - 1)])
    near, robustness = max(2, int(SPAN * len(x))), np.ones(len(x))
    for _ in range(ROBUST_PASSES + 1):
        smooth = np.array([_local_line(x, y, robustness, at, near) for at in anchors])
        residuals = np.abs(y - np.interp(x, anchors, smooth))
        if (scale := 6 * np.median(residuals)) <= 1e-7 * np.abs(y).mean():
            break
        robustness = (1 - np.minimum(residuals / scale, 1) ** 2) ** 2
    return np.array(anchors), smooth


def _local_line(x: np.ndarray, y: np.ndarray, robustness: np.ndarray, at: float, near: int) -> float:
    distance = np.abs(x - at)
    reach = max(np.partition(distance, near - 1)[near - 1], 1e-12)
    inside = distance < reach
    x_near, y_near, closeness = x[inside], y[inside], distance[inside] / reach
    weights = 1 - closeness * closeness * closeness
    weights = weights * weights * weights * robustness[inside]
    if not weights.sum() > 0:
        return float(y_near.mean())
    weights /= weights.sum()
    centred = x_near - weights @ x_near
    spread = weights @ centred**2
    slope = weights @ (centred * y_near) / spread if np.sqrt(spread) > 1e-3 * (x[-1] - x[0]) else 0
    return float(weights @ y_near + slope * (at - weights @ x_near))


def _log_millions(library_sizes: np.ndarray) -> np.ndarray:
    return np.log2((library_sizes + 1) / 1e6)
