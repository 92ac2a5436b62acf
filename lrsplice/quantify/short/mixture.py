"""The reads on features as a mixture of isoforms: the most probable mixture, and its sampling errors."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from lrsplice.model.runs import label_sums, run_members, run_numbers, run_sums
from lrsplice.quantify.short import _mixture
from lrsplice.quantify.short.joined import Holding, JoinedLoci

FLAT_PRIOR = 0.1  # reads per isoform in the pooled fit
POOLED_PRIOR = 1.0  # what the pooled fit weighs in each sample, in reads per gene
TOWARDS_POOL = 0.25
VALUES_AT_ONCE = 2_000_000


@dataclass(frozen=True)
class Mixture:
    """In each sample, a feature's reads are Poisson with the mean `chances @ fragments + background`.

    Every matrix, here and in the arguments, has a column per sample.
    """

    loci: JoinedLoci
    holding: Holding
    chances: np.ndarray  # per entry of `holding`: that a fragment of the isoform counts for the feature
    background: np.ndarray  # per feature

    @property
    def exposure(self) -> np.ndarray:
        """Per isoform, the reads that one of its fragments gives."""
        return label_sums(self.chances, self.holding.isoform, len(self.loci.gene))

    def fit(self, observed: np.ndarray, prior: np.ndarray, start: np.ndarray) -> np.ndarray:
        """Fragments per isoform. `prior` has the weights, in reads, of a Dirichlet prior on each gene's division."""
        numbers = self.chances, observed, self.background, prior, start
        return _mixture.fit(*self.holding, self.loci.isoform_bounds, self.loci.gene, *numbers)

    def sampling_errors(
        self, counts: np.ndarray, pooled: np.ndarray, lengths: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Per isoform: the SD of its share of the gene's molecules, and the variance of its count over the count.

        They come from the Fisher information, with half a read added to each isoform. The prior is as wide as the
        `pooled` counts make plausible, so that an isoform which one sample happens to put at zero is not certainly
        absent. Along what the reads cannot tell, the prior holds the estimate still: that is no sampling error.
        Any matrix but `counts` may have one column for all samples.
        """
        loci, padded = self.loci, counts + 0.5
        total, share = loci.gene_totals(padded), loci.within_genes(padded / lengths)
        plausible = np.maximum(padded, TOWARDS_POOL * total * loci.within_genes(pooled))
        stiffness = (POOLED_PRIOR * plausible / total + FLAT_PRIOR) * (padded / plausible) ** 2
        share_variance, log_variance = np.empty((2, *counts.shape))
        for cells, information in self._information(padded):
            identity, gene, own = np.eye(information.shape[-1]), loci.gene[cells[0]], share[cells]
            inverse = np.linalg.inv(information + stiffness[cells][..., None] * identity)
            covariance = inverse @ information @ inverse
            slope = own[..., None] * (identity - (gene[..., None] == gene[..., None, :]) * own[..., None, :])
            share_variance[cells] = np.einsum("...ij,...ij->...i", slope @ covariance, slope)
            log_variance[cells] = np.diagonal(covariance, axis1=-2, axis2=-1)
        share_sd = np.sqrt(np.clip(share_variance, share * (1 - share) / (total + 1), 0.25))
        return share_sd, np.maximum(1, log_variance * padded)

    def _information(self, counts: np.ndarray) -> Iterator[tuple[tuple[np.ndarray, np.ndarray], np.ndarray]]:
        """The Fisher information on the log counts, as loci by samples by isoforms by isoforms.

        Loci with equally many isoforms come together, after the index that arranges a matrix of isoforms likewise.
        """
        feature_bounds, entry_bounds, isoform = self.holding
        feature, first_isoform = run_numbers(entry_bounds), self.loci.isoform_bounds[:-1]
        slopes = self.chances * counts[isoform]
        slopes /= np.sqrt(run_sums(slopes, entry_bounds) + self.background + 1e-12)[feature]
        sizes, samples = np.diff(self.loci.isoform_bounds), counts.shape[1]
        for size in np.unique(sizes).tolist():
            chosen = np.flatnonzero(sizes == size)
            slot, entries = run_members(entry_bounds[feature_bounds], chosen)
            row, column = (
                feature[entries] - feature_bounds[chosen][slot],
                isoform[entries] - first_isoform[chosen][slot],
            )
            rows, isoforms = int(row.max(initial=0)) + 1, first_isoform[chosen, None, None] + np.arange(size)
            step = max(1, VALUES_AT_ONCE // (len(chosen) * size * max(rows, size)))
            for first in range(0, samples, step):
                some = np.arange(first, min(first + step, samples))
                dense = np.zeros((len(chosen), len(some), rows, size))
                dense[slot, :, row, column] = slopes[entries, first : first + step]
                yield (isoforms, some[:, None]), dense.swapaxes(-1, -2) @ dense
