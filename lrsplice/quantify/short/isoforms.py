"""Isoform abundance from short reads: one robust fit to the pooled samples, then EM for each sample.

The pooled fit learns how far each feature departs from what its isoforms predict, through uneven coverage, a wrong
end or an isoform that the catalog lacks. Each sample is then fitted with those departures taken out. No step sees
the samples' conditions.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lrsplice.quantify.psi import shares
from lrsplice.quantify.short import _mixture
from lrsplice.quantify.short.loci import OUTER_BIN, IsoformGroup
from lrsplice.quantify.short.windows import FragmentShape
from lrsplice.store.blocks import event_totals

FLAT_PRIOR = 0.1  # reads per isoform in the pooled fit
LONG_READ_PRIOR = 5.0  # the most that a gene's long reads weigh there, in short reads
POOLED_PRIOR = 1.0  # what the pooled fit weighs in each sample, in reads per gene
TOWARDS_POOL = 0.25
SAMPLE_SPREAD = 0.5  # how much a feature's bias varies between samples, over how much it does between features
TAILS = 4.0  # degrees of freedom of the departures
ROUNDS, FIRST_BELIEF = 6, 0.03
USUAL_SPREAD = (0.2, 0.2, 0.4)  # by trust class; kept where too few features are deep enough to tell
LEAST_SPREAD, DEEP, FEWEST_DEEP = 0.02, 100, 30
VALUES_AT_ONCE = 2_000_000


@dataclass(frozen=True)
class Cohort:
    """The samples, in sets that have one shape and measure the same features."""

    shapes: tuple[FragmentShape, ...]
    members: tuple[np.ndarray, ...]
    depth: np.ndarray  # per sample, in any unit

    @property
    def usual_shape(self) -> FragmentShape:
        return max(zip(map(len, self.members), self.shapes, strict=True))[1]


class Estimate(NamedTuple):
    """Isoforms by samples."""

    counts: np.ndarray
    molecules: np.ndarray  # fragments per place at which one can start
    depth: np.ndarray  # the gene's counts
    share: np.ndarray  # of the gene's molecules
    share_sd: np.ndarray
    inflation: np.ndarray


class LocusFit:
    """`reads` is features by samples, and `long_reads` per isoform."""

    def __init__(self, locus: IsoformGroup, cohort: Cohort, reads: np.ndarray, long_reads: np.ndarray) -> None:
        self.locus, self.cohort, self.reads = locus, cohort, np.nan_to_num(reads)
        self.chances = [
            locus.chances(shape) * ~np.isnan(reads[:, members[:1]])
            for shape, members in zip(cohort.shapes, cohort.members, strict=True)
        ]
        depths = [cohort.depth[members].sum() / cohort.depth.sum() for members in cohort.members]
        self.weights = locus.weights(cohort.usual_shape)
        self.design = self.weights[:, None] * sum(c * depth for c, depth in zip(self.chances, depths, strict=True))
        self.observed = self.weights * self.reads.sum(axis=1)
        seen = _within_genes(long_reads * self.design.sum(axis=0), locus.gene)
        self.prior = FLAT_PRIOR + seen * np.minimum(np.bincount(locus.gene, long_reads), LONG_READ_PRIOR)[locus.gene]

    def pool(self, spread: Sequence[float]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Pooled fragments per isoform; then per feature its bias, and how well it fits, from 0 to 1."""
        noise = np.take(spread, self.locus.trust) ** 2
        fragments = np.full((1, len(self.prior)), (self.observed.sum() + 1) / (self.design.sum() + 1e-9))
        # Terminal exons count little at first: a misplaced TSS or poly(A) site could drive its isoform to zero.
        belief, expected = np.where(self.locus.trust == OUTER_BIN, FIRST_BELIEF, 1), self.observed
        for _ in range(ROUNDS):
            weight = belief / (1 + noise * expected)
            observed = (weight * self.observed)[None]
            fragments = _mixture.fit(weight[:, None] * self.design, observed, self.prior, self.locus.gene, fragments)
            expected = self.design @ fragments[0]
            belief = np.minimum(1, (TAILS + 1) / (TAILS + self._misfit(expected, noise) ** 2))
        return fragments[0], (self.observed + belief / noise) / (expected + belief / noise), belief

    def departures(self, spread: Sequence[float]) -> tuple[np.ndarray, np.ndarray]:
        """The trust classes of the deep features, and their log ratios to the fit, scaled up for what it absorbed."""
        expected = self.design @ self.pool(spread)[0]
        deep = expected > DEEP
        if (spare := deep.sum() - len(self.prior)) < 2:
            return np.zeros(0, int), np.zeros(0)
        return self.locus.trust[deep], np.log((self.observed[deep] + 1) / expected[deep]) * np.sqrt(deep.sum() / spare)

    def estimate(self, spread: Sequence[float]) -> Estimate:
        locus = self.locus
        pooled, bias, belief = self.pool(spread)
        # Without this noise a long exon would outvote every junction.
        noise = (SAMPLE_SPREAD * np.take(spread, locus.trust)) ** 2 * self.observed / self.reads.shape[1]
        weights, merge = self.weights * belief / (1 + noise), merging(locus)
        observed = np.ascontiguousarray(((merge * weights) @ self.reads).T)
        result = Estimate(*np.full((len(Estimate._fields), len(pooled), len(observed)), np.nan))
        for chances, shape, members in zip(self.chances, self.cohort.shapes, self.cohort.members, strict=True):
            design = (merge * weights * bias) @ chances
            exposure = design.sum(axis=0)
            prior = POOLED_PRIOR * _within_genes(pooled * exposure, locus.gene)
            start = (observed[members].sum(axis=1, keepdims=True) + 1) * (pooled + 1) / ((pooled + 1) @ exposure + 1e-9)
            counts = _mixture.fit(design, observed[members], prior, locus.gene, start)
            lengths = shape.effective_length(locus.lengths)
            depth, share = gene_sums(counts.T, (counts / lengths).T, locus.gene)
            parts = (
                counts,
                counts / lengths,
                depth.T,
                share.T,
                *sampling_errors(design, counts, pooled, lengths, locus.gene),
            )
            for whole, part in zip(result, parts, strict=True):
                whole[:, members] = np.where(exposure > 0, part, np.nan).T
        return result

    def _misfit(self, expected: np.ndarray, noise: np.ndarray) -> np.ndarray:
        """In standard errors, on the log scale where counts are large."""
        return np.log((self.observed + 1) / (expected + 1)) / np.sqrt(noise + 2 / (self.observed + expected + 2))


def fitted_spread(fits: Sequence[LocusFit]) -> tuple[float, ...]:
    """By trust class, the SD of the log bias that is typical of this study's features."""
    spread: tuple[float, ...] = USUAL_SPREAD
    for _ in range(2 if fits else 0):
        trust, ratios = map(np.concatenate, zip(*(fit.departures(spread) for fit in fits), strict=True))
        spread = tuple(
            max(LEAST_SPREAD, 1.4826 * float(np.median(abs(own))))
            if len(own := ratios[trust == i]) >= FEWEST_DEEP
            else usual
            for i, usual in enumerate(USUAL_SPREAD)
        )
    return spread


def merging(locus: IsoformGroup) -> np.ndarray:
    """Classes by features: those that the same isoforms hold are added up."""
    numbers: dict[bytes, int] = {}
    classes = [numbers.setdefault(row.tobytes(), len(numbers)) for row in locus.holds]
    return 1.0 * (np.arange(len(numbers))[:, None] == np.array(classes, int))


def sampling_errors(
    design: np.ndarray, counts: np.ndarray, pooled: np.ndarray, lengths: np.ndarray, gene: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Samples by isoforms: the SD of each share of a gene's molecules, and the variance of each count over itself.

    They come from the Fisher information, with half a read added to each isoform. The prior is as wide as the
    `pooled` counts make plausible, so that an isoform which one sample happens to put at zero is not certainly absent.
    Along what the reads cannot tell, the prior holds the estimate still: that is no sampling error.
    """
    size, same = len(gene), gene[:, None] == gene
    usual = _within_genes(pooled, gene)
    share_sd, inflation = np.empty((2, *counts.shape))
    for rows in np.array_split(np.arange(len(counts)), 1 + len(counts) * size * max(design.shape) // VALUES_AT_ONCE):
        padded = counts[rows] + 0.5
        total = padded @ same
        plausible = np.maximum(padded, TOWARDS_POOL * total * usual)
        relative = design * padded[:, None]  # derivatives by the log of each count
        information = relative.transpose(0, 2, 1) / (relative.sum(axis=2)[:, None] + 1e-12) @ relative
        stiffness = (POOLED_PRIOR * plausible / total + FLAT_PRIOR) * (padded / plausible) ** 2
        inverse = np.linalg.inv(information + stiffness[:, None] * np.eye(size))
        covariance = inverse @ information @ inverse
        molecules = padded / lengths
        share = molecules / (molecules @ same)
        slope = share[:, :, None] * (np.eye(size) - same * share[:, None])
        variance = (slope @ covariance * slope).sum(axis=2)
        share_sd[rows] = np.sqrt(np.clip(variance, share * (1 - share) / (total + 1), 0.25))
        inflation[rows] = np.maximum(1, np.diagonal(covariance, axis1=1, axis2=2) * padded)
    return share_sd, inflation


def gene_sums(counts: np.ndarray, molecules: np.ndarray, gene: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The depth and share of Estimate, for isoforms that are listed gene by gene."""
    offsets = np.flatnonzero(np.diff(gene, prepend=-1, append=-1))
    return event_totals(counts, offsets), shares(molecules, offsets, fewest=1)


def _within_genes(values: np.ndarray, gene: np.ndarray) -> np.ndarray:
    return values / (np.bincount(gene, values)[gene] + 1e-300)
