"""Junctions and retained introns that one sample alone vouches for, as a patient's aberrant ones must."""

import numpy as np

from lrsplice.quantify.short.counting import JUNCTION, Stretches

LEAST_AT_SITE = 15  # reads of the edge and of its strongest rival together
LEAST_SHARE = 0.1  # of those reads; splicing noise stays far below it
LEAST_RETAINED = 0.2  # unspliced RNA retains every intron a little


def private_junctions(start: np.ndarray, end: np.ndarray, reads: np.ndarray) -> np.ndarray:
    """Which of one sample's junctions on a contig take a real share of what is spliced at their sites."""
    strongest = _strongest(start, end, reads)
    at_site = np.where(reads < strongest, reads + strongest, reads)
    return (at_site >= LEAST_AT_SITE) & (reads >= LEAST_SHARE * at_site)


def private_introns(stretches: Stretches, reads: np.ndarray) -> np.ndarray:
    """Which stretches one sample covers with a real share of the reads that are spliced from their ends."""
    private, reads = np.zeros(len(reads), bool), np.nan_to_num(reads)
    for rows in stretches.rows.values():
        start, end, _, kind = stretches.table[rows].T
        at_site = reads[rows] + _strongest(start, end, reads[rows] * (kind == JUNCTION))
        private[rows] = (at_site >= LEAST_AT_SITE) & (reads[rows] >= LEAST_RETAINED * at_site)
    return private


def _strongest(start: np.ndarray, end: np.ndarray, reads: np.ndarray) -> np.ndarray:
    """For each edge, the most reads of any that shares its start or its end, itself included."""
    strongest, reads = np.zeros(len(reads)), reads.astype(float)  # `at` is slow if it has to convert
    for sites in start, end:
        place = np.unique(sites, return_inverse=True)[1]
        most = np.zeros(len(reads))
        np.maximum.at(most, place, reads)
        strongest = np.maximum(strongest, most[place])
    return strongest
