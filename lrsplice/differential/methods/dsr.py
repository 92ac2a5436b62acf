"""Differential splicing ratios among the junctions of an event."""

from lrsplice.differential.job import Findings, Job, Method
from lrsplice.differential.methods.counts import count_findings, fit_events


def run_dsr(job: Job) -> Findings:
    whole = job.whole
    return count_findings(whole.events, whole.alternatives, whole.offsets, job.gather(fit_events, "Fitting events"))


DSR = Method(
    "dsr",
    "a Dirichlet-multinomial test of splicing ratios, after LeafCutter and MntJULiP",
    run_dsr,
    kinds=("bunch", "lsv"),
)
