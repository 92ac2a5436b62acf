"""Differential splicing ratios among the junctions of an event, or among a gene's TSSs or poly(A) sites."""

from lrsplice.differential.job import Findings, Job, Method
from lrsplice.differential.methods.counts import count_findings, fit_events
from lrsplice.differential.utrs import utr3_changes


def run_dsr(job: Job) -> Findings:
    whole = job.whole
    findings = count_findings(
        whole.events, whole.alternatives, whole.offsets, job.gather(fit_events, "Fitting events"), job.design
    )
    if job.kind == "end":
        findings.columns["utr3_change"] = utr3_changes(job, findings)
    return findings


DSR = Method(
    "dsr",
    "a Dirichlet-multinomial test of splicing ratios, after LeafCutter and MntJULiP",
    run_dsr,
    kinds=("bunch", "lsv", "end"),
)
