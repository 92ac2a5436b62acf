"""Reads that are taken out of a bundle before its isoforms are sought."""

from collections.abc import Collection, Iterator

import numpy as np

from lrsplice.discover.reads import Reads

Uncounted = tuple[str, int, str]  # a read's name, its sample and the reason


def leave_out(reads: Reads, fused: Collection[tuple[int, str]]) -> list[Uncounted]:
    """Take out the reads of fusions, given by sample and name, and the two parents of each duplex read.

    dorado names a duplex read `template;complement`. In FASTQ, and in what is aligned from it, nothing else marks
    the parents.
    """
    if not fused and not any(";" in batch for batch in reads.names):
        return []
    parents = {(sample, parent) for sample, name in _keys(reads) if name.count(";") == 1 for parent in name.split(";")}
    uncounted, kept = [], np.ones(len(reads), bool)
    for number, key in enumerate(_keys(reads)):
        if key in parents or key in fused:
            uncounted.append((key[1], key[0], "duplex_parent" if key in parents else "fusion"))
            kept[number] = False
    if uncounted:
        reads.keep(kept)
    return uncounted


def _keys(reads: Reads) -> Iterator[tuple[int, str]]:
    """Each read's sample and name, without a string for all of a deep bundle's reads at once."""
    return zip(reads.sample.data, (name for batch in reads.names for name in batch.split("\n")), strict=True)
