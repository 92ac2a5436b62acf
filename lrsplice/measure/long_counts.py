"""Long reads per isoform, from a discovery folder, with the uncertainty of reads that fit several isoforms."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from lrsplice.io.discovery_folder import ReadAssignment
from lrsplice.measure.isoforms import Estimate, gene_sums


def long_estimate(counts: np.ndarray, gene: np.ndarray, inflation: np.ndarray) -> Estimate:
    """`counts` is isoforms by samples. A read is a molecule, whatever its length."""
    variance = (counts + 0.5) * inflation[:, None]
    total, spread = (
        pd.DataFrame(values).groupby(gene).transform("sum").to_numpy() for values in (counts + 0.5, variance)
    )
    share = (counts + 0.5) / total
    sd = np.sqrt(
        np.minimum((1 - share) ** 2 * variance + share**2 * (spread - variance), share * (1 - share) * total**2)
    )
    return Estimate(
        counts, counts, *gene_sums(counts, counts, gene), sd / total, np.broadcast_to(inflation[:, None], counts.shape)
    )


def read_inflation(assignments: Iterable[ReadAssignment], reads: pd.Series, gene: np.ndarray) -> np.ndarray:
    """Per isoform of `reads` (the sums over samples), the variance of its count over that of unambiguous reads.

    A read that belongs to an isoform with probability p withholds p(1 - p) of the information about its count.
    Only each read's likeliest isoform is on record, so the rest of its probability is spread over what is left
    of the other isoforms' counts.
    """
    sums = {name: [0.0, 0.0, 0.0] for name in reads.index}
    for read in assignments:
        if read.probability is not None and (own := sums.get(read.transcript_id)):
            own[0] += read.probability
            own[1] += 1 - read.probability
            own[2] += (1 - read.probability) ** 2
    claimed, doubt, squares = np.array(list(sums.values())).T
    counts = reads.to_numpy()

    def of_gene(values: np.ndarray) -> np.ndarray:
        return np.bincount(gene, values)[gene] + 1e-9

    left = np.maximum(counts - claimed, 0)
    withheld = doubt - squares + left * (1 - of_gene(squares) / of_gene(doubt) * left / of_gene(left))
    complete = counts * (1 - counts / of_gene(counts))
    return np.maximum(1, (complete + 1) / (np.maximum(complete - withheld, 0) + 1))
