"""Reads that are taken out of a bundle before its isoforms are sought."""

from collections.abc import Collection

import numpy as np

from lrsplice.discover.reads import Reads

Uncounted = tuple[str, int, str]  # a read's name, its sample and the reason


def leave_out(reads: Reads, fused: Collection[tuple[int, str]]) -> tuple[Reads, list[Uncounted]]:
    """Take out the reads of fusions, given by sample and name, and the two parents of each duplex read.

    dorado names a duplex read `template;complement`. In FASTQ, and in what is aligned from it, nothing else marks
    the parents.
    """
    if not fused and not any(";" in batch for batch in reads.names):
        return reads, []
    keys = list(zip(reads.sample.tolist(), "\n".join(reads.names).split("\n"), strict=True))
    parents = {(sample, parent) for sample, name in keys if name.count(";") == 1 for parent in name.split(";")}
    reasons = ["duplex_parent" if key in parents else "fusion" if key in fused else "" for key in keys]
    uncounted = [(name, sample, reason) for (sample, name), reason in zip(keys, reasons, strict=True) if reason]
    return reads.subset(np.array(reasons) == "") if uncounted else reads, uncounted
