"""Running EventPointer's test on a study of reads or of array intensities."""

import logging
from typing import NamedTuple

import numpy as np

from lrsplice.differential.job import Findings, Job, Method
from lrsplice.differential.methods.dsa import effective_sizes
from lrsplice.differential.options import STATISTIC
from lrsplice.model.runs import run_numbers, run_sums
from lrsplice.stats import status
from lrsplice.stats.intervals import linear_intervals
from lrsplice.stats.linear import LinearFit, fit_linear
from lrsplice.stats.multiple import benjamini_hochberg, null_share, simes
from lrsplice.stats.paths import STACKED, PathModel, path_rows, path_signals, path_tests, weaker_level
from lrsplice.stats.usage import bounded_weights
from lrsplice.stats.voom import Trend, fit_trend
from lrsplice.store.study import Block

log = logging.getLogger(__name__)


class _Fitted(NamedTuple):
    """The fields begin as a LinearFit, with a row per tested path. From `means` on, a row is an alternative."""

    estimate: np.ndarray
    unscaled: np.ndarray
    variance: np.ndarray
    df: np.ndarray
    coefficients: np.ndarray
    level: np.ndarray
    status: np.ndarray
    means: np.ndarray
    effects: np.ndarray
    psi_unscaled: np.ndarray
    psi_variance: np.ndarray
    psi_df: np.ndarray


def run_paths(job: Job) -> Findings:
    design, statistic, whole = job.design, job.settings.statistic, job.whole
    model, trend = PathModel(statistic, design.matrix, design.contrasts, None), None
    if job.platform != "array":
        if statistic in STACKED:
            model = model._replace(library_sizes=effective_sizes(job) * job.library_sizes.mean())
        trend = fit_trend(*job.gather(_trend_points, "Learning the variance", model=model))
    fitted = job.gather(_fit, "Fitting paths", model=model, trend=trend)
    rows = path_rows(whole.offsets)
    event, size = run_numbers(whole.offsets)[rows], len(whole.events)
    p, z = np.full((2, *fitted.effects.shape), np.nan)
    level = None if statistic in STACKED else fitted.level
    p[rows], z[rows] = path_tests(LinearFit(*fitted[:5]), statistic, level)
    event_p = simes(p[rows].ravel(), np.repeat(event, p.shape[1]), size)
    statuses = fitted.status[np.searchsorted(event, np.arange(size))]
    statuses[statuses == status.TESTED] = status.CONSTANT
    statuses[np.isfinite(event_p)] = status.TESTED
    of_psi = LinearFit(fitted.effects, fitted.psi_unscaled, fitted.psi_variance, fitted.psi_df, np.empty(0))
    pi0 = null_share(event_p)
    return Findings(
        *(whole.events, whole.alternatives, whole.offsets, event_p, statuses, fitted.means, fitted.effects),
        columns={"fdr": pi0 * benjamini_hochberg(event_p)},
        details={"z": z, "p_value": p},
        interval=linear_intervals(of_psi, fitted.means, design),
        info={"pi0": pi0},
    )


def _signals(job: Job, block: Block) -> tuple[np.ndarray, np.ndarray]:
    """The rows' signals, NaN for those that cannot be tested, and their statuses."""
    name = "signal" if job.platform == "array" else "counts"
    read = job.stored if job.settings.statistic in STACKED else job.matrix  # stacked statistics compare levels
    signals = path_signals(read(block, name), read(block, f"reference_{name}"), block.offsets)
    needed = signals if job.settings.statistic in STACKED else signals[:, :, 1:]
    measured = np.isfinite(needed).all(axis=2)
    probed = np.isfinite(signals).all(axis=(1, 2))
    if job.platform == "array":  # events that failed the expression filter keep their signals, but have no PSI
        measured &= np.isfinite(job.matrix(block, "psi")[path_rows(block.offsets)])
    covered = measured & (signals[:, :, 1:].sum(axis=2) > 0)
    reads = np.where(covered[:, :, None], signals[:, :, 1:], 0).sum(axis=1)
    # With under half a read per sample, a logarithm says little but whether there was one.
    least = 0 if job.platform == "array" else np.maximum(job.settings.min_reads, covered.sum(axis=1) / 2)
    statuses = status.of_rows(job.design, reads.min(axis=1) >= least, *job.design.freedom(covered)[:2])
    statuses[(statuses == status.FEW_READS) & (reads.max(axis=1) >= 2 * least)] = status.ONE_ALTERNATIVE
    statuses[~measured.any(axis=1)] = status.UNMEASURED
    statuses[~measured.any(axis=1) & probed] = status.UNEXPRESSED
    return np.where((covered & (statuses == status.TESTED)[:, None])[:, :, None], signals, np.nan), statuses


def _trend_points(job: Job, block: Block, model: PathModel) -> tuple[np.ndarray, np.ndarray]:
    return model.trend_points(_signals(job, block)[0])


def _fit(job: Job, block: Block, model: PathModel, trend: Trend | None) -> _Fitted:
    design, psi = job.design, job.matrix(block, "psi")
    signals, statuses = _signals(job, block)
    level, weights = weaker_level(signals), None
    if trend is not None:
        reads = run_sums(np.nan_to_num(job.matrix(block, "counts")), block.offsets)
        weights = bounded_weights(reads)[run_numbers(block.offsets)]
    linear = fit_linear(psi, design.matrix, design.contrasts, weights)
    seen = np.isfinite(psi)
    means = np.stack([(linear.coefficients @ setting.T * seen).sum(axis=1) for setting in design.settings], axis=1)
    means /= np.where(seen.any(axis=1), seen.sum(axis=1), np.nan)[:, None]
    means = np.where(design.observed(seen), np.clip(means, 0, 1), np.nan)
    bound = np.abs(design.effects).sum(axis=1) / 2
    return _Fitted(
        *model.fit(signals, trend), level, statuses, means, np.clip(linear.estimate, -bound, bound), *linear[1:4]
    )


def _warn_of_statistic(job: Job) -> None:
    if (statistic := job.settings.statistic) != STATISTIC.default:
        log.warning("The p-values of %s are not calibrated. Those of the default statistic are.", statistic)


PATHS = Method(
    "paths",
    "a linear model of path signals, after EventPointer",
    run_paths,
    kinds=("path", "classic"),
    array_kinds=("path",),
    needs_catalog=True,
    options=("fdr", "min_delta", "statistic"),
    warn=_warn_of_statistic,
)
