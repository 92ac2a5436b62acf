"""MAJIQ's posterior of ΔPSI between pairs of groups, without covariates."""

import numpy as np
import pandas as pd

from lrsplice.differential.job import Findings, Job, Method, per_event
from lrsplice.differential.methods.counts import event_reads, fit_events
from lrsplice.model.runs import run_numbers
from lrsplice.stats import dpsi, status
from lrsplice.stats.dispersion import Profile, moderated_test
from lrsplice.store.study import Block

TYPICAL_DISPERSION = 0.02  # where no event of the study can tell


def run_dpsi(job: Job) -> Findings:
    whole, design = job.whole, job.design
    offsets, event = whole.offsets, run_numbers(whole.offsets)
    dispersion = moderated_test(job.gather(_profile, "Learning the variance")).dispersion
    known = np.isfinite(dispersion)
    dispersion[~known] = np.median(dispersion[known]) if known.any() else TYPICAL_DISPERSION
    genes = job.study.genes.index.get_indexer(whole.events["gene_id"])
    means, summaries, shapes = job.gather(_summaries, "Computing posteriors", dispersion=dispersion, genes=genes)
    effects, changing, steady = np.full((3, len(means), len(design.pairs)), np.nan)
    priors = np.empty((len(design.pairs), len(dpsi.SHAPES)))
    for pair in range(len(design.pairs)):
        rows = np.flatnonzero(np.isfinite(summaries[:, pair, 0, 0]))
        teaching = np.diff(event[rows], prepend=-1) > 0
        effects[rows, pair], changing[rows, pair], steady[rows, pair] = dpsi.posterior(summaries[rows, pair], teaching)
        priors[pair] = dpsi.prior_weights(summaries[rows[teaching], pair])
    limits, in_full = np.full((*effects.shape, 2), np.nan), design.replicated and not job.calls_only
    if in_full:
        _, limits, _ = job.gather(_summaries, "Finding intervals", dispersion=dispersion, genes=genes, priors=priors)
    quantified = per_event(np.logical_or, np.isfinite(effects), offsets)
    statuses = np.where(quantified, status.POSTERIOR, status.FEW_READS).astype(object)
    # With no replicates the biological variance is unknown, and so are the probabilities.
    if not design.replicated:
        statuses[quantified], effects = status.UNREPLICATED, means @ design.effects.T
        changing[:] = steady[:] = dispersion[:] = np.nan
    least_steady = per_event(np.fmin, steady, offsets)
    return Findings(
        *(whole.events, whole.alternatives, offsets, np.full(len(statuses), np.nan), statuses, means, effects),
        columns={
            "probability_non_changing": least_steady,
            "non_changing": least_steady >= dpsi.CONFIDENCE,
            "dispersion": np.where(quantified, dispersion, np.nan),
        },
        details={"probability_changing": changing, "probability_non_changing": steady},
        interval=limits,
        priority=changing + 1e-3 * np.abs(effects) if design.replicated else None,
        decided=per_event(np.fmax, changing, offsets) >= dpsi.CONFIDENCE,
        posteriors=_posterior_table(job, shapes, np.isfinite(means)) if in_full else None,
    )


def _posterior_table(job: Job, shapes: np.ndarray, quantified: np.ndarray) -> pd.DataFrame:
    """A row for each alternative and each group that has enough reads."""
    rows, groups = np.nonzero(quantified)
    alpha, beta = shapes[rows, groups].T
    table = job.whole.alternatives[["gene_id", "event_id", "alternative"]].iloc[rows].reset_index(drop=True)
    summary = {f"psi_{name}": values for name, values in dpsi.beta_summary(alpha, beta).items()}
    return table.assign(group=np.array(job.design.levels, object)[groups], **summary, alpha=alpha, beta=beta)


def _profile(job: Job, block: Block) -> Profile:
    return fit_events(job, block).profile


def _summaries(
    job: Job, block: Block, dispersion: np.ndarray, genes: np.ndarray, priors: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The groups' PSI, a summary of each pair, and the shapes of the groups' posteriors.

    The summary is what teaches the pair's prior or, once `priors` are known, its credible limits.
    """
    counts, totals, inflation, n_alternatives = event_reads(job, block)
    own = dispersion[np.searchsorted(genes, block.start) + run_numbers(block.offsets)]
    reads, worth = dpsi.pooled_reads(counts, totals, inflation, own, job.design.membership)
    enough = totals @ job.design.membership >= job.settings.min_reads
    shape = (4, len(dpsi.SHAPES)) if priors is None else (2,)
    summaries = np.full((len(counts), len(job.design.pairs), *shape), np.nan)
    for i, pair in enumerate(job.design.pairs):
        rows = enough[:, pair].all(axis=1)
        seen = reads[rows][:, pair], worth[rows][:, pair], n_alternatives[rows]
        summaries[rows, i] = (
            dpsi.component_summaries(*seen) if priors is None else dpsi.credible_limits(*seen, priors[i])
        )
    shapes = np.stack(dpsi.psi_posterior(reads, worth, np.maximum(n_alternatives, 1)), axis=2)
    return reads / np.where(enough, worth, np.nan), summaries, shapes


DPSI = Method("dpsi", "the posterior of ΔPSI, after MAJIQ", run_dpsi, kinds=("lsv", "bunch"), options=(), adjusts=False)
