"""What the methods that model counts share."""

import numpy as np
import pandas as pd

from lrsplice.differential.job import Findings, Job
from lrsplice.model.runs import run_numbers, run_sums
from lrsplice.stats.design import Design
from lrsplice.stats.dispersion import moderated_test
from lrsplice.stats.intervals import share_intervals
from lrsplice.stats.ratios import CountFit, fit_ratios
from lrsplice.store.study import Block


def fit_events(job: Job, block: Block) -> CountFit:
    return fit_ratios(job.matrix(block, "counts"), block.offsets, job.design, job.settings.min_reads)


def event_reads(job: Job, block: Block) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Per alternative: reads; its event's reads, their variance over Poisson's, and its number of alternatives."""
    counts, offsets, event = job.matrix(block, "counts"), block.offsets, run_numbers(block.offsets)
    measured = np.isfinite(counts).any(axis=1)
    n_alternatives = run_sums(measured, offsets)[event]
    totals = np.nan_to_num(run_sums(np.where(measured[:, None], counts, 0), offsets))[event]
    totals *= (measured & (n_alternatives > 1))[:, None]
    variance = run_sums(np.nan_to_num(job.matrix(block, "variance")), offsets)[event]
    return np.nan_to_num(counts) * (totals > 0), totals, np.maximum(variance / np.maximum(totals, 1), 1), n_alternatives


def count_findings(
    events: pd.DataFrame, alternatives: pd.DataFrame, offsets: np.ndarray, fit: CountFit, design: Design | None = None
) -> Findings:
    """With a `design`, the effects are changes of PSI, and get confidence intervals."""
    test = moderated_test(fit.profile)
    columns = {
        "mean_reads": fit.depth,
        "llr": test.statistic / 2,
        "df": pd.Series(fit.df, dtype="Int64").mask(fit.df == 0).array,
        "dispersion": test.dispersion,
    }
    numbers = test.p, fit.status, fit.means, fit.effects
    interval = None
    if design:
        interval = share_intervals(fit.means, fit.effects, fit.reads, test.dispersion, run_numbers(offsets), design)
    return Findings(events, alternatives, offsets, *numbers, columns, adjusted=fit.adjusted, interval=interval)
