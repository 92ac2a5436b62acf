"""MAJIQ HET: tests on each sample's own PSI between pairs of groups, without covariates."""

import logging
import zlib

import numpy as np

from lrsplice.differential.job import Findings, Job, Method, per_event
from lrsplice.differential.methods.counts import event_reads
from lrsplice.model.runs import run_numbers
from lrsplice.stats import het, status
from lrsplice.stats.intervals import median_errors, median_intervals
from lrsplice.store.study import Block

log = logging.getLogger(__name__)

LIKELY_SHARE = 0.1  # of events that change; at most


def run_het(job: Job) -> Findings:
    whole, design, offsets = job.whole, job.design, job.whole.offsets
    quartiles, errors, sizes, p, sampled, copies = job.gather(_compare, "Testing events")
    chosen = [het.TESTS.index(name) for name in job.settings.tests]
    medians, spread = quartiles[:, :, 1], quartiles[:, :, 2] - quartiles[:, :, 0]
    first, second = np.transpose(design.pairs)
    effects, weakest = medians[:, second] - medians[:, first], p[:, :, chosen].max(axis=2)
    made = np.isfinite(weakest)
    corrected = np.minimum(
        weakest * per_event(np.add, 1 * (made & ~copies[:, None]), offsets)[run_numbers(offsets), None], 1
    )
    event_p = per_event(np.fmin, corrected, offsets)
    large = (np.abs(effects) >= het.CHANGING - 1e-9) & (weakest < het.ALPHA)
    narrow = np.maximum(spread[:, first], spread[:, second]) <= het.NARROW
    steady = (np.abs(effects) <= het.NOT_CHANGING) & narrow & (p[:, :, chosen].min(axis=2) >= het.ALPHA)
    statuses = np.full(len(event_p), status.UNCOVERED if design.replicated else status.UNREPLICATED, object)
    statuses[per_event(np.add, sizes, offsets) == 0] = status.FEW_READS
    statuses[np.isfinite(event_p)] = status.TESTED
    # An alternative that no sample measures says nothing; a pair of groups that could not be tested leaves doubt.
    all_steady = per_event(np.logical_and, steady | ~made.any(axis=1, keepdims=True), offsets)
    details = {"p_value": corrected, "non_changing": steady}
    details |= {f"{name}_p": p[:, :, i] for i, name in enumerate(het.TESTS)}
    details |= {f"{name}_p_sampled": sampled[:, :, i] for i, name in enumerate(het.TESTS)}
    details |= {"samples_first": sizes[:, first], "samples_second": sizes[:, second]}
    details |= {"iqr_first": spread[:, first], "iqr_second": spread[:, second]}
    return Findings(
        *(whole.events, whole.alternatives, offsets, event_p, statuses, medians, effects),
        columns={"non_changing": all_steady & np.isfinite(event_p)},
        details=details,
        interval=median_intervals(effects, errors, design),
        priority=np.abs(effects) + large + made,
        decided=per_event(np.logical_or, large, offsets),
    )


def warn_of_small_groups(job: Job) -> None:
    sizes = job.design.membership.sum(axis=0).astype(int).tolist()
    floor, a, b = max((het.smallest_p(sizes[i], sizes[j]), sizes[i], sizes[j]) for i, j in job.design.pairs)
    if job.design.replicated and set(job.settings.tests) != {"welch"} and floor > job.settings.fdr * LIKELY_SHARE:
        reach = "cannot reach" if floor >= job.settings.fdr else "will hardly reach"
        log.warning(
            "With %d v %d samples a rank test gives no p below %.2g, so het %s significance. Use dsr or isoform.",
            *(a, b, floor, reach),
        )


def _compare(job: Job, block: Block) -> tuple[np.ndarray, ...]:
    counts, totals, inflation, n_alternatives = event_reads(job, block)
    design, alternatives = job.design, block.alternatives
    # The plain ratio, as the posterior mean of a shallow sample lies nearer the middle than a deep one's.
    psi = counts / np.where(totals >= job.settings.min_reads, totals, np.nan)
    seen = np.isfinite(psi)
    usable = np.flatnonzero(seen.any(axis=1))
    # The second of two alternatives mirrors the first.
    copies = np.zeros(len(psi), bool)
    mirrors = np.flatnonzero(n_alternatives[usable] == 2).reshape(-1, 2)
    originals, copied = usable[mirrors].T
    copies[copied] = True
    rows = usable[~copies[usable]]
    names = (alternatives["event_id"] + alternatives["alternative"]).to_numpy()[rows]
    seeds = None if job.calls_only else np.array([zlib.crc32(name.encode()) for name in names])
    chosen = [het.TESTS.index(name) for name in job.settings.tests]
    by_name = np.argsort(design.samples)  # so that the draws do not depend on the order of the sheet
    p, sampled = np.full((2, len(psi), len(design.pairs), len(het.TESTS)), np.nan)
    for i, pair in enumerate(design.pairs):
        members = by_name[np.isin(design.groups[by_name], pair)]
        at, first = np.ix_(rows, members), design.groups[members] == pair[0]
        trials = totals[at] / inflation[at]
        p[rows, i], sampled[rows, i] = het.compare_samples(psi[at], trials, n_alternatives[rows], first, chosen, seeds)
    p[copied], sampled[copied] = p[originals], sampled[originals]
    centres = het.quartiles(psi, design.membership), median_errors(psi, design.membership)
    return *centres, (seen @ design.membership).astype(int), p, sampled, copies


HET = Method(
    "het",
    "tests on each sample's own PSI, after MAJIQ HET",
    run_het,
    kinds=("lsv", "bunch"),
    options=("fdr", "tests"),
    adjusts=False,
    warn=warn_of_small_groups,
)
