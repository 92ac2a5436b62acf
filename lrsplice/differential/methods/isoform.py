"""Differential transcript usage: does an isoform's share of its gene change?"""

import numpy as np

from lrsplice.differential.job import Findings, Job, Method
from lrsplice.differential.methods.counts import count_findings
from lrsplice.stats.ratios import CountFit
from lrsplice.stats.usage import fit_usage
from lrsplice.store.study import Block


def run_isoform(job: Job) -> Findings:
    isoforms = job.whole.isoforms
    names = isoforms["transcript_id"]
    rows = isoforms.assign(event_id=names, event_type="isoform", alternative=names, isoforms=names)
    findings = count_findings(
        rows, rows, np.arange(len(rows) + 1), job.gather(_fit_isoforms, "Fitting isoforms"), job.design
    )
    findings.columns["twins"] = isoforms["twins"].replace("", None).to_numpy()
    findings.columns["name"] = job.study.isoform_names.to_numpy()
    return findings


def _fit_isoforms(job: Job, block: Block) -> CountFit:
    shares, errors, depth = (job.matrix(block, f"isoform_{name}") for name in ("share", "share_sd", "depth"))
    worth = job.matrix(block, "isoform_worth") if job.study.has("isoform_worth", job.platform) else None
    return fit_usage(shares, errors, depth, job.design, job.settings.min_reads, worth)


ISOFORM = Method(
    "isoform",
    "a test of each isoform's share of its gene",
    run_isoform,
    kinds=("isoform",),
    matrix="isoform_depth",
    needs_catalog=True,
)
