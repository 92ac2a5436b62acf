"""Isoform abundance from short reads: one robust fit to the pooled samples, then EM for each sample.

The pooled fit learns how far each feature departs from what its isoforms predict, through uneven coverage, a wrong
end or an isoform that the catalog lacks. Each sample is then fitted with those departures taken out, and with
its own library's profile. No step sees the samples' conditions.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from lrsplice.quantify.psi import shares
from lrsplice.quantify.short import _mixture
from lrsplice.quantify.short.counting import JUNCTION
from lrsplice.quantify.short.loci import OUTER_BIN, IsoformGroup, Places, row_classes
from lrsplice.quantify.short.profiles import Profiles
from lrsplice.quantify.short.unspliced import gene_rates, surrounding_density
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
GREAT_DEPTH = 2000  # fragments of a gene
VALUES_AT_ONCE = 2_000_000


class Estimate(NamedTuple):
    """Isoforms by samples."""

    counts: np.ndarray
    molecules: np.ndarray  # fragments per place at which one can start
    depth: np.ndarray  # the gene's counts
    share: np.ndarray  # of the gene's molecules
    share_sd: np.ndarray
    inflation: np.ndarray


class LocusFit:
    """The pooled fit of a locus. `reads` is its stretches by samples, and `long_reads` per isoform.

    pooled: fragments per isoform, over all samples.
    molecules: isoforms by samples, if all samples had the same splicing.
    mature, background: features by samples, the reads expected of those molecules and of unspliced RNA.
    bias, belief: per feature, its reads over those expected, and how well it fits, from 0 to 1.
    """

    def __init__(
        self,
        locus: IsoformGroup,
        profiles: Profiles,
        reads: np.ndarray,
        long_reads: np.ndarray,
        spread: Sequence[float],
    ) -> None:
        self.locus, self.profiles, self.noise = locus, profiles, np.take(spread, locus.trust) ** 2
        own, self._intronic = reads[: len(locus.features)], reads[len(locus.features) :]
        self.reads, self._measured = np.nan_to_num(own), ~np.isnan(own)
        self.chances, self.lengths = self._chances(profiles)
        self.weights = locus.weights(profiles.usual_shape)
        self.observed = self.weights * self.reads.sum(axis=1)
        self.background = np.zeros(own.shape)
        self._rates, self._surrounding = np.zeros((2, own.shape[1]))
        self._pool(long_reads)

    def unspliced(self, table: np.ndarray) -> np.ndarray:
        """The reads that each sample's unspliced RNA leaves on the stretches of a `Stretches` table."""
        if not self._rates.any():
            return np.zeros((len(table), len(self._rates)))
        own = self._rates * self.profiles.unspliced_fragments(self.locus, table, self.molecules)
        return own + self._surrounding * self._windows(table)

    def departures(self) -> tuple[np.ndarray, np.ndarray]:
        """The trust classes of the deep features, and their log ratios to the fit, scaled up for what it absorbed."""
        deep = self._expected > DEEP
        if (spare := deep.sum() - len(self.pooled)) < 2:
            return np.zeros(0, int), np.zeros(0)
        ratios = np.log((self.observed[deep] + 1) / self._expected[deep])
        return self.locus.trust[deep], ratios * np.sqrt(deep.sum() / spare)

    def estimate(self) -> Estimate:
        parts = []
        for design, background, lengths, counts in self._fit_samples(self.chances, self.lengths, self.background):
            pooled = self.molecules.sum(axis=1) * lengths
            errors = sampling_errors(design, counts, pooled, lengths, self.locus.gene, background)
            depth, share = gene_sums(counts.T, (counts / lengths).T, self.locus.gene)
            fields = np.array([counts, counts / lengths, depth.T, share.T, *errors])
            parts.append(np.where(design.any(axis=1), fields, np.nan).transpose(0, 2, 1))
        return Estimate(*np.concatenate(parts, axis=2))

    def uncorrected_shares(self) -> np.ndarray:
        """Isoforms by samples, if all libraries are taken to have the same bias and no unspliced RNA."""
        fits = self._fit_samples(*self._chances(self.profiles.levelled), 0 * self.background)
        molecules = np.concatenate([counts / lengths for *_, lengths, counts in fits]).T
        return gene_sums(molecules, molecules, self.locus.gene)[1]

    def read_information(self) -> np.ndarray:
        """Isoforms by samples: how much a read of the gene tells about the isoform's share, in no fixed unit.

        It is taken at the pooled shares, so that no sample's weight follows its own outcome, and at a great depth,
        where the prior has no say.
        """
        gene, parts = self.locus.gene, []
        fragments = (self.molecules * self.lengths).T + 1e-9
        depth = fragments @ (gene[:, None] == gene)
        scale = GREAT_DEPTH / depth.max(axis=1, keepdims=True)
        for rows, design, _, background in self._designs(self.chances, self.background):
            counts, lengths = (fragments * scale)[rows], self.lengths.T[rows]
            error = sampling_errors(design, counts, counts, lengths, gene, background * scale[rows])[0]
            parts.append(1 / (error**2 * (depth * scale)[rows] + 1e-12))
        return np.concatenate(parts).T

    def _chances(self, profiles: Profiles) -> tuple[np.ndarray, np.ndarray]:
        """Entries by samples: the chance that a fragment of the isoform counts for the feature. Then isoforms by
        samples: the fragments per molecule."""
        locus, (feature, isoform, _) = self.locus, self.locus.entries
        places = Places(*map(np.concatenate, zip(locus.whole_isoforms, locus.places, strict=True)))
        whole, parts = np.split(profiles.fragments(locus, places), [len(locus.lengths)])
        return parts / whole[isoform] * self._measured[feature], whole * profiles.length_floor(locus)[:, None]

    def _pool(self, long_reads: np.ndarray) -> None:
        locus, gene = self.locus, self.locus.gene
        levels = np.tile(self.reads.sum(axis=0) + 1e-3, (gene[-1] + 1, 1))  # genes by samples
        design, division = self._pooled_design(levels)
        seen = _within_genes(long_reads * self.lengths.mean(axis=1), gene)
        prior = FLAT_PRIOR + seen * np.minimum(np.bincount(gene, long_reads), LONG_READ_PRIOR)[gene]
        fragments = np.full((1, len(gene)), (self.observed.sum() + 1) / (design.sum() + 1e-9))
        # Terminal exons count little at first: a misplaced TSS or poly(A) site could drive its isoform to zero.
        belief, expected = np.where(locus.trust == OUTER_BIN, FIRST_BELIEF, 1), self.observed
        background = 0 * expected
        for step in range(ROUNDS):
            weight = belief / (1 + self.noise * locus.parts * expected)
            weighted = (weight[:, None] * design)[None], (weight * self.observed)[None], (weight * background)[None]
            fragments = _mixture.fit(*weighted, prior, gene, fragments)
            if step == ROUNDS - 1 or (step in (0, 2) and self.profiles.differ):
                levels = self._divide(fragments[0], levels, division, weight * self.weights)
                design, division = self._pooled_design(levels)
                self.molecules = fragments.T * division / self.lengths
                self._find_background()
                background = self.weights * self.background.sum(axis=1)
            expected = design @ fragments[0] + background
            belief = np.minimum(1, (TAILS + 1) / (TAILS + self._misfit(expected) ** 2))
        self.pooled, self.belief, self._expected = fragments[0], belief, expected
        self.bias = (self.observed + belief / self.noise) / (expected + belief / self.noise)

    @property
    def mature(self) -> np.ndarray:
        fragments = (self.molecules * self.lengths)[self.locus.entries[1]]
        return np.add.reduceat(self.chances * fragments, self.locus.first_entries)

    def _pooled_design(self, levels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Given each gene's level in each sample: the design for their sum, and each isoform's division over them."""
        division = levels[self.locus.gene] * self.lengths
        division /= division.sum(axis=1, keepdims=True)
        chances = (self.chances * division[self.locus.entries[1]]).sum(axis=1)
        return self.weights[:, None] * self.locus.spread(chances), division

    def _divide(self, pooled: np.ndarray, levels: np.ndarray, division: np.ndarray, weight: np.ndarray) -> np.ndarray:
        """One step of EM for the genes' levels in the samples."""
        feature, isoform, _ = self.locus.entries
        expected = self.chances * (pooled[:, None] * division)[isoform]
        ratio = self.reads / (np.add.reduceat(expected, self.locus.first_entries) + self.background + 1e-12)
        by_gene = (np.arange(len(levels))[:, None] == self.locus.gene[isoform]) * weight[feature]
        return levels * (by_gene @ (expected * ratio[feature]) + 1e-6) / (by_gene @ expected + 1e-6)

    def _find_background(self) -> None:
        if (usual := self.profiles.unspliced).any():
            locus = self.locus
            reads, flanks = np.split(np.nan_to_num(self._intronic), [len(locus.introns)])
            self._surrounding = surrounding_density(flanks, self._windows(locus.flanks)) * (usual > 0)
            reads = np.maximum(reads - self._surrounding * self._windows(locus.introns), 0)
            expected = self.profiles.unspliced_fragments(locus, locus.introns, self.molecules)
            sample = np.tile(np.arange(len(usual)), len(reads))
            self._rates = gene_rates(reads.ravel(), expected.ravel(), sample, usual)
            self.background = self.unspliced(locus.features)

    def _windows(self, table: np.ndarray) -> np.ndarray:
        """The places from which a fragment of unspliced RNA counts for each row."""
        return self.profiles.shapes.windows(self.locus.counted_lengths(table)) * (table[:, 3:] != JUNCTION)

    def _fit_samples(
        self, chances: np.ndarray, lengths: np.ndarray, background: np.ndarray
    ) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]]:
        """For some samples at a time, which are the first axis: their designs, backgrounds, lengths and fragments."""
        for rows, design, observed, unspliced in self._designs(chances, background):
            usual = self.molecules.sum(axis=1) * lengths.T[rows]
            start = (usual + 1) / (((usual + 1) * design.sum(axis=1)).sum(axis=1, keepdims=True) + 1e-9)
            start *= observed.sum(axis=1, keepdims=True) + 1
            prior = POOLED_PRIOR * _within_genes(usual, self.locus.gene)
            counts = _mixture.fit(design, observed, unspliced, prior, self.locus.gene, start)
            yield design, unspliced, lengths.T[rows], counts

    def _designs(self, chances: np.ndarray, background: np.ndarray) -> Iterator[tuple[np.ndarray, ...]]:
        """Some samples, with their designs, reads and backgrounds. Features that the same isoforms hold are added."""
        locus, (feature, isoform, _), samples = self.locus, self.locus.entries, self.reads.shape[1]
        # Without this noise a long exon would outvote every junction.
        noise = SAMPLE_SPREAD**2 * self.noise * locus.parts * self.observed / samples
        weights, classes = self.weights * self.belief / (1 + noise), row_classes(locus.holds)
        merge = (np.arange(classes.max(initial=-1) + 1)[:, None] == classes) * weights
        observed, background = (np.ascontiguousarray((merge @ values).T) for values in (self.reads, background))
        cells, cell = len(merge) * len(locus.gene), classes[feature] * len(locus.gene) + isoform
        scale = (weights * self.bias)[feature]
        for rows in np.array_split(np.arange(samples), min(samples, 1 + samples * cells // VALUES_AT_ONCE)):
            place = cell[:, None] + cells * np.arange(len(rows))
            design = np.bincount(place.ravel(), (scale[:, None] * chances[:, rows]).ravel(), cells * len(rows))
            design = design.astype(float).reshape(len(rows), len(merge), len(locus.gene))
            yield rows, design, observed[rows], background[rows]

    def _misfit(self, expected: np.ndarray) -> np.ndarray:
        """In standard errors, on the log scale where counts are large."""
        variance = self.noise + 2 / (self.observed + expected + 2)
        return np.log((self.observed + 1) / (expected + 1)) / np.sqrt(variance)


def fitted_spread(departures: Sequence[tuple[np.ndarray, np.ndarray]]) -> tuple[float, ...]:
    """By trust class, the SD of the log bias that is typical of this study's features."""
    trust, ratios = map(np.concatenate, zip(*departures, strict=True))
    spread = list(USUAL_SPREAD)
    for i in range(len(spread)):
        if len(own := ratios[trust == i]) >= FEWEST_DEEP:
            spread[i] = max(LEAST_SPREAD, 1.4826 * float(np.median(abs(own))))
    return tuple(spread)


def merging(locus: IsoformGroup) -> np.ndarray:
    """Classes by features: those that the same isoforms hold are added up."""
    classes = row_classes(locus.holds)
    return 1.0 * (np.arange(classes.max(initial=-1) + 1)[:, None] == classes)


def sampling_errors(
    design: np.ndarray,
    counts: np.ndarray,
    pooled: np.ndarray,
    lengths: np.ndarray,
    gene: np.ndarray,
    background: np.ndarray | float = 0,
) -> tuple[np.ndarray, np.ndarray]:
    """Samples by isoforms: the SD of each share of a gene's molecules, and the variance of each count over itself.

    They come from the Fisher information, with half a read added to each isoform. The prior is as wide as the
    `pooled` counts make plausible, so that an isoform which one sample happens to put at zero is not certainly absent.
    Along what the reads cannot tell, the prior holds the estimate still: that is no sampling error.
    `design`, `pooled` and `lengths` may be the same for all samples, or have them as their first axis.
    """
    size, same = len(gene), gene[:, None] == gene
    usual, lengths = (np.broadcast_to(values, counts.shape) for values in (_within_genes(pooled, gene), lengths))
    design = np.broadcast_to(design, (len(counts), *design.shape[-2:]))
    background = np.broadcast_to(background, design.shape[:2])
    share_sd, inflation = np.empty((2, *counts.shape))
    for rows in np.array_split(np.arange(len(counts)), 1 + counts.size * max(design.shape[1:]) // VALUES_AT_ONCE):
        padded = counts[rows] + 0.5
        total = padded @ same
        plausible = np.maximum(padded, TOWARDS_POOL * total * usual[rows])
        relative = design[rows] * padded[:, None]  # derivatives by the log of each count
        expected = relative.sum(axis=2) + background[rows] + 1e-12
        information = relative.transpose(0, 2, 1) / expected[:, None] @ relative
        stiffness = (POOLED_PRIOR * plausible / total + FLAT_PRIOR) * (padded / plausible) ** 2
        inverse = np.linalg.inv(information + stiffness[:, None] * np.eye(size))
        covariance = inverse @ information @ inverse
        molecules = padded / lengths[rows]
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
    """Isoforms are the last axis."""
    return values / (values @ (gene[:, None] == gene) + 1e-300)
