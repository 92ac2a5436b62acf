"""Isoform abundance from short reads: one robust fit to the pooled samples, then EM for each sample.

The pooled fit learns how far each feature departs from what its isoforms predict, through uneven coverage, a wrong
end or an isoform that the catalog lacks. Each sample is then fitted with those departures taken out, and with
its own library's profile. No step sees the samples' conditions.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lrsplice.model.runs import label_sums, run_sums
from lrsplice.quantify.psi import shares
from lrsplice.quantify.short.counting import JUNCTION
from lrsplice.quantify.short.joined import JoinedLoci, Located, Places
from lrsplice.quantify.short.loci import OUTER_BIN
from lrsplice.quantify.short.mixture import FLAT_PRIOR, POOLED_PRIOR, Mixture
from lrsplice.quantify.short.profiles import Profiles
from lrsplice.quantify.short.unspliced import gene_rates, surrounding_density
from lrsplice.store.blocks import event_totals

LONG_READ_PRIOR = 5.0  # the most that a gene's long reads weigh in the pooled fit, in short reads
SAMPLE_SPREAD = 0.5  # how much a feature's bias varies between samples, over how much it does between features
TAILS = 4.0  # degrees of freedom of the departures
ROUNDS, FIRST_BELIEF = 6, 0.03
USUAL_SPREAD = (0.2, 0.2, 0.4)  # by trust class; kept where too few features are deep enough to tell
LEAST_SPREAD, DEEP, FEWEST_DEEP = 0.02, 100, 30
GREAT_DEPTH = 2000  # fragments of a gene


class Estimate(NamedTuple):
    """Isoforms by samples."""

    counts: np.ndarray
    molecules: np.ndarray  # fragments per place at which one can start
    depth: np.ndarray  # the gene's counts
    share: np.ndarray  # of the gene's molecules
    share_sd: np.ndarray
    inflation: np.ndarray


class PooledFit:
    """The pooled fit of some loci, each on its own. `reads` is their stretches by samples, `long_reads` per isoform.

    pooled: fragments per isoform, over all samples.
    molecules: isoforms by samples, if all samples had the same splicing.
    mature, background: features by samples, the reads expected of those molecules and of unspliced RNA.
    bias, belief: per feature, its reads over those expected, and how well it fits, from 0 to 1.
    """

    def __init__(
        self, loci: JoinedLoci, profiles: Profiles, reads: np.ndarray, long_reads: np.ndarray, spread: Sequence[float]
    ) -> None:
        self.loci, self.profiles, self.noise = loci, profiles, np.take(spread, loci.trust) ** 2
        own, self._intronic = np.split(reads, [len(loci.trust)])
        self.reads, self._measured = np.nan_to_num(own), ~np.isnan(own)
        self.chances, self.lengths = self._chances(profiles)
        self.weights = loci.weights(profiles.usual_shape)
        self.observed = self.weights * self.reads.sum(axis=1)
        self.background = np.zeros(own.shape)
        self._rates, self._surrounding = np.zeros((2, len(loci), own.shape[1]))
        self._pool(long_reads)

    @property
    def mature(self) -> np.ndarray:
        return self.loci.feature_sums(self.chances * (self.molecules * self.lengths)[self.loci.holding.isoform])

    def unspliced(self, rows: Located) -> np.ndarray:
        """The reads that each sample's unspliced RNA leaves on these stretches."""
        rates = self._rates[rows.locus]
        if not rates.any():
            return rates
        own = rates * self.profiles.unspliced_fragments(self.loci, rows, self.molecules)
        return own + self._surrounding[rows.locus] * self._windows(rows)

    def departures(self) -> tuple[np.ndarray, np.ndarray]:
        """The trust classes of the deep features, and their log ratios to the fit, scaled up for what it absorbed."""
        loci, deep = self.loci, self._expected > DEEP
        of_locus = loci.locus_sums(deep)[loci.features.locus]
        spare = of_locus - np.diff(loci.isoform_bounds)[loci.features.locus]
        deep &= spare >= 2
        ratios = np.log((self.observed[deep] + 1) / self._expected[deep])
        return loci.trust[deep], ratios * np.sqrt(of_locus[deep] / spare[deep])

    def estimate(self) -> Estimate:
        mixture, lengths = self._merged(self.chances, self.background), self.lengths
        counts = self._fit_samples(mixture, lengths)
        errors = mixture.sampling_errors(counts, self.molecules.sum(axis=1, keepdims=True) * lengths, lengths)
        fields = counts, counts / lengths, *gene_sums(counts, counts / lengths, self.loci.gene), *errors
        return Estimate(*np.where(mixture.exposure > 0, fields, np.nan))

    def uncorrected_shares(self) -> np.ndarray:
        """Isoforms by samples, if all libraries are taken to have the same bias and no unspliced RNA."""
        chances, lengths = self._chances(self.profiles.levelled)
        molecules = self._fit_samples(self._merged(chances, 0 * self.background), lengths) / lengths
        return gene_sums(molecules, molecules, self.loci.gene)[1]

    def read_information(self) -> np.ndarray:
        """Isoforms by samples: how much a read of the gene tells about the isoform's share, in no fixed unit.

        It is taken at the pooled shares, so that no sample's weight follows its own outcome, and at a great depth,
        where the prior has no say.
        """
        loci, fragments = self.loci, self.molecules * self.lengths + 1e-9
        depth = loci.gene_totals(fragments)
        scale = GREAT_DEPTH / np.maximum.reduceat(depth, loci.isoform_bounds[:-1])
        mixture = self._merged(self.chances, self.background * scale[loci.features.locus])
        counts = fragments * scale[loci.locus]
        error = mixture.sampling_errors(counts, counts, self.lengths)[0]
        return 1 / (error**2 * depth * scale[loci.locus] + 1e-12)

    def _chances(self, profiles: Profiles) -> tuple[np.ndarray, np.ndarray]:
        """Entries by samples: the chance that a fragment of the isoform counts for the feature. Then isoforms by
        samples: the fragments per molecule."""
        loci = self.loci
        places = Places(*map(np.concatenate, zip(loci.whole_isoforms, loci.places, strict=True)))
        whole, parts = np.split(profiles.fragments(loci, places), [len(loci.lengths)])
        chances = parts / whole[loci.holding.isoform] * self._measured[loci.feature]
        return chances, whole * profiles.length_floor(loci)[:, None]

    def _pool(self, long_reads: np.ndarray) -> None:
        loci = self.loci
        levels = loci.locus_sums(self.reads)[loci.locus] + 1e-3  # of each isoform's gene, by samples
        chances, division = self._pooled_chances(levels)
        seen = loci.within_genes(long_reads * self.lengths.mean(axis=1))
        prior = FLAT_PRIOR + seen * np.minimum(loci.gene_totals(long_reads), LONG_READ_PRIOR)
        even = (loci.locus_sums(self.observed) + 1) / (loci.locus_sums(loci.feature_sums(chances)) + 1e-9)
        fragments = even[loci.locus]
        # Terminal exons count little at first: a misplaced TSS or poly(A) site could drive its isoform to zero.
        belief, expected = np.where(loci.trust == OUTER_BIN, FIRST_BELIEF, 1), self.observed
        background = 0 * expected
        for step in range(ROUNDS):
            weight = belief / (1 + self.noise * loci.parts * expected)
            mixture = Mixture(
                loci, loci.holding, (weight[loci.feature] * chances)[:, None], (weight * background)[:, None]
            )
            fragments = mixture.fit((weight * self.observed)[:, None], prior[:, None], fragments[:, None])[:, 0]
            if step == ROUNDS - 1 or (step in (0, 2) and self.profiles.differ):
                levels = self._divide(fragments, levels, division, weight * self.weights)
                chances, division = self._pooled_chances(levels)
                self.molecules = fragments[:, None] * division / self.lengths
                self._find_background()
                background = self.weights * self.background.sum(axis=1)
            expected = loci.feature_sums(chances * fragments[loci.holding.isoform]) + background
            belief = np.minimum(1, (TAILS + 1) / (TAILS + self._misfit(expected) ** 2))
        self.pooled, self.belief, self._expected = fragments, belief, expected
        self.bias = (self.observed + belief / self.noise) / (expected + belief / self.noise)

    def _pooled_chances(self, levels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Given the genes' levels in each sample: the chances in their sum, and each isoform's division over them."""
        division = levels * self.lengths
        division /= division.sum(axis=1, keepdims=True)
        chances = np.einsum("es,es->e", self.chances, division[self.loci.holding.isoform])
        return self.weights[self.loci.feature] * chances, division

    def _divide(self, pooled: np.ndarray, levels: np.ndarray, division: np.ndarray, weight: np.ndarray) -> np.ndarray:
        """One step of EM for the genes' levels in the samples."""
        loci, isoform = self.loci, self.loci.holding.isoform
        expected = self.chances * (pooled[:, None] * division)[isoform]
        ratio = self.reads / (loci.feature_sums(expected) + self.background + 1e-12)
        expected *= weight[loci.feature, None]
        drawn, total = (
            label_sums(values, loci.gene[isoform], loci.gene[-1] + 1) + 1e-6
            for values in (expected * ratio[loci.feature], expected)
        )
        return levels * (drawn / total)[loci.gene]

    def _find_background(self) -> None:
        if not (usual := self.profiles.unspliced).any():
            return
        loci, samples = self.loci, len(usual)
        reads, beside = np.split(np.nan_to_num(self._intronic), [len(loci.introns.table)])
        flanks = (own.reshape(-1, 2, samples).swapaxes(0, 1) for own in (beside, self._windows(loci.flanks)))
        self._surrounding[loci.flanks.locus[::2]] = surrounding_density(*flanks) * (usual > 0)
        reads = np.maximum(reads - self._surrounding[loci.introns.locus] * self._windows(loci.introns), 0)
        expected = self.profiles.unspliced_fragments(loci, loci.introns, self.molecules)
        cell = loci.introns.locus[:, None] * samples + np.arange(samples)
        rates = gene_rates(reads.ravel(), expected.ravel(), cell.ravel(), np.tile(usual, len(loci)))
        self._rates = rates.reshape(len(loci), samples)
        self.background = self.unspliced(loci.features)

    def _windows(self, rows: Located) -> np.ndarray:
        """The places from which a fragment of unspliced RNA counts for each row."""
        return self.profiles.shapes.windows(rows.counted_lengths) * (rows.table[:, 3:] != JUNCTION)

    def _fit_samples(self, mixture: Mixture, lengths: np.ndarray) -> np.ndarray:
        """Isoforms by samples: the fragments, under a mixture of the merged features."""
        loci, observed = self.loci, self.loci.merging.features(self._sample_weights[:, None] * self.reads)
        usual = self.molecules.sum(axis=1, keepdims=True) * lengths
        explained = run_sums((usual + 1) * mixture.exposure, loci.isoform_bounds) + 1e-9
        start = (usual + 1) * ((run_sums(observed, mixture.holding.feature_bounds) + 1) / explained)[loci.locus]
        return mixture.fit(observed, POOLED_PRIOR * loci.within_genes(usual), start)

    def _merged(self, chances: np.ndarray, background: np.ndarray) -> Mixture:
        """The mixture for the single samples, with the departures taken out and alike features added up."""
        merging, weights = self.loci.merging, self._sample_weights
        chances = merging.entries((weights * self.bias)[self.loci.feature, None] * chances)
        return Mixture(self.loci, merging.holding, chances, merging.features(weights[:, None] * background))

    @property
    def _sample_weights(self) -> np.ndarray:
        # Without this noise a long exon would outvote every junction.
        noise = SAMPLE_SPREAD**2 * self.noise * self.loci.parts * self.observed / self.reads.shape[1]
        return self.weights * self.belief / (1 + noise)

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


def gene_sums(counts: np.ndarray, molecules: np.ndarray, gene: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The depth and share of Estimate, for isoforms that are listed gene by gene."""
    offsets = np.flatnonzero(np.diff(gene, prepend=-1, append=-1))
    return event_totals(counts, offsets), shares(molecules, offsets, fewest=1)
