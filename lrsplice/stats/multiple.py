"""Multiple testing. NaN is a test that was not made: it stays NaN, and does not count."""

import numpy as np


def benjamini_hochberg(p: np.ndarray) -> np.ndarray:
    q, order = np.full(len(p), np.nan), np.argsort(p, kind="stable")[: np.isfinite(p).sum()]
    scaled = p[order] * len(order) / np.arange(1, len(order) + 1)
    q[order] = np.minimum.accumulate(scaled[::-1])[::-1]
    return q


def simes(p: np.ndarray, families: np.ndarray, size: int) -> np.ndarray:
    """For each of `size` families, a p-value for the hypothesis that all its members are null."""
    made = np.isfinite(p)
    order = np.lexsort((p[made], families[made]))
    p, families = p[made][order], families[made][order]
    rank = np.arange(1, len(p) + 1) - np.searchsorted(families, families)
    combined = np.full(size, np.nan)
    np.fmin.at(combined, families, p * np.bincount(families)[families] / rank)
    return combined


def q_values(p: np.ndarray, genes: np.ndarray, whole: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
    """Each row's q-value, and its gene's. `genes` numbers the rows' genes from 0.

    A true change shows in many of a gene's rows and a false one in few, so a list of rows with a 5% false
    discovery rate can hold far more than 5% false genes. A row's q-value is therefore never below its gene's.
    `whole` gives for each row a further test of its gene, which counts as much as all its rows together.
    """
    size = genes.max(initial=-1) + 1
    gene_p = simes(p, genes, size)
    if whole is not None:
        second = np.full(size, np.nan)
        second[genes] = whole
        both = simes(np.concatenate([gene_p, second]), np.tile(np.arange(size), 2), size)
        gene_p = np.where(np.isnan(gene_p), np.nan, both)
    gene_q = benjamini_hochberg(gene_p)[genes]
    return np.maximum(benjamini_hochberg(p), gene_q), gene_q


def null_share(p: np.ndarray) -> float:
    """EventPointer's π₀: the density of p-values between 0.3 and 0.5. It is 1 if too few lie there to tell."""
    between = np.count_nonzero((p > 0.3) & (p < 0.5))
    return min(1.0, between / (0.2 * np.isfinite(p).sum())) if between >= 10 else 1.0
