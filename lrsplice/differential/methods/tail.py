"""Does the length of an isoform's poly(A) tail change?"""

import numpy as np

from lrsplice.differential.job import Findings, Job, Method
from lrsplice.stats.tail_lengths import compare_tails


def run_tail(job: Job) -> Findings:
    isoforms, tails = job.whole.isoforms, job.study.reader("tails").table().to_pandas()
    names = isoforms["transcript_id"]
    reads, means, sds = (
        tails.pivot(index="transcript_id", columns="sample", values=column)
        .reindex(index=names, columns=job.design.samples)
        .to_numpy(float)
        for column in ("reads", "mean_log2", "sd_log2")
    )
    reads = np.nan_to_num(reads)
    test = compare_tails(reads, means, sds, job.design, job.settings.min_reads)
    rows = isoforms.assign(event_id=names, event_type="polya_tail", alternative=names, isoforms=names)
    columns = {"mean_reads": reads.mean(axis=1), "name": job.study.isoform_names.to_numpy()}
    return Findings(rows, rows, np.arange(len(rows) + 1), test.p, test.status, test.means, test.effects, columns)


TAIL = Method(
    "tail",
    "a weighted linear model of each isoform's log poly(A) tail length",
    run_tail,
    kinds=("tail",),
    matrix="isoform_counts",
    needs_catalog=True,
    long_reads_only=True,
    options=("fdr",),
    switches=False,
    effect="log2_fold_change",
    level="tail",
)
