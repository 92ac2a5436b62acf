"""How much unspliced RNA a sample has of a gene, from the reads in the introns that no isoform retains.

Unspliced RNA covers all of a gene's introns alike. One that stands out is retained, or hides an exon, and is left out.
A gene within an intron of another is covered by that one's too.
"""

import numpy as np

STANDS_OUT, SLACK = 3.0, 3.0  # a stretch of intron with this many times the reads that are expected, and so many more
PRIOR_READS = 1.0  # what the library's usual rate weighs in a gene
PRIOR_VOTES = 2  # and in the median of its stretches: as much as one intron
FEWEST_STRETCHES, LEAST_RATE = 20, 0.001


def gene_rates(reads: np.ndarray, expected: np.ndarray, gene: np.ndarray, usual: np.ndarray) -> np.ndarray:
    """Unspliced molecules per mature one, for each of the genes whose libraries have the `usual` rates.

    The other arrays are per stretch of intron. `expected` is what a rate of 1 would give.
    """
    size, prior = len(usual), PRIOR_READS / np.maximum(usual, 1e-12)
    votes = np.concatenate([(reads + PRIOR_READS) / (expected + prior[gene]), usual.repeat(PRIOR_VOTES)])
    voter = np.concatenate([gene, np.arange(size).repeat(PRIOR_VOTES)])
    voters = np.bincount(voter, minlength=size)
    median = votes[np.lexsort((votes, voter))][voters.cumsum() - voters + (voters - 1) // 2]
    kept = reads <= STANDS_OUT * median[gene] * expected + SLACK
    seen, exposure = (np.bincount(gene, kept * values, size) for values in (reads, expected))
    return (seen + PRIOR_READS) / (exposure + prior) * (usual > 0)


def surrounding_density(reads: np.ndarray, windows: np.ndarray) -> np.ndarray:
    """The fragments per start that lie all around a gene, as within the intron of another.

    The first axis has its two flanks. If one stands out, it holds a longer UTR or a read-through, and is left out.
    """
    kept = reads <= STANDS_OUT * (reads / windows)[::-1] * windows + SLACK
    return (kept * reads).sum(axis=0) / (kept * windows).sum(axis=0)


def usual_rate(reads: np.ndarray, expected: np.ndarray) -> float:
    """A library's rate, from the stretches that tell most. It is 0 if they are too few to tell it from retention."""
    informative = np.flatnonzero(np.isfinite(reads) & (expected > 0))
    if len(informative) < FEWEST_STRETCHES:
        return 0.0
    best = informative[np.argsort(-expected[informative], kind="stable")[: max(FEWEST_STRETCHES, len(reads) // 4)]]
    reads, expected = reads[best], expected[best]
    median = np.median(reads / expected)
    # No deep gene may decide alone.
    weight = (reads <= STANDS_OUT * median * expected + SLACK) / (1 + median * expected)
    rate = float(weight @ reads / (weight @ expected))
    return rate if rate >= LEAST_RATE else 0.0
