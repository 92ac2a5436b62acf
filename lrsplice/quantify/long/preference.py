"""How each library favours molecules by their length, against the study's typical library.

Such a preference shows twice: between genes, whose totals follow their molecules' lengths, and within genes, among
isoforms. Biology shows only once. Shortened 3' UTRs or retained introns leave the genes' totals alone, and a fall in
the expression of long genes leaves their isoforms' shares alone. So each sample gets a curve that both kinds of
evidence share, and a further one for each kind. Only the shared curve is corrected.
"""

from itertools import product
from typing import NamedTuple

import numpy as np
from scipy import special
from scipy.sparse import csr_array

KNOTS = np.geomspace(200, 20_000, 14)  # nt; curves are of the natural logarithm of the yield, and linear in between
# The shared curve has one of these sizes and one of three shapes, or is flat. The data weigh the choices, so that
# the curve is shrunk where genes are few, and bends only as far as they demand.
SIZES, FLAT_CHANCE = (0.03, 0.1, 0.3, 1.0), 0.4
OWN_SIZE, BETWEEN_CHANCE, WITHIN_CHANCE = 0.2, 0.1, 0.3  # of the two further curves, and that they exist
BETWEEN_DISPERSION, WITHIN_DISPERSION = 0.02, 0.005  # of the steadiest genes; the others' are estimated
PRIOR_READS, PRIOR_FREEDOM = 5, 2
# In fewer genes, with this many reads per sample, a true switch to a longer isoform would pass for a preference.
FEWEST_GENES, TELLING_READS = 5, 10
MOST_GENES, ROUNDS, LARGEST = 3000, 8, 4.0


class _Evidence(NamedTuple):
    """One sample's relative residuals of one kind, with their precisions and their slopes in the curve's values."""

    residual: np.ndarray
    precision: np.ndarray
    slopes: np.ndarray

    def normal_equations(self, weights: np.ndarray, curve: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        weighted = self.slopes.T * (self.precision * weights)
        information = weighted @ self.slopes
        return information, information @ curve + weighted @ self.residual


def yields(curves: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Lengths by samples: the reads that a molecule gives, relative to the typical library."""
    return np.exp(np.clip(_basis(lengths) @ curves.T, -LARGEST, LARGEST))


def fit_preference(counts: np.ndarray, lengths: np.ndarray, gene: np.ndarray) -> np.ndarray:
    """Each sample's curve at KNOTS, from reads by isoform and sample."""
    reads = counts.sum(axis=1)
    deepest = np.argsort(-np.bincount(gene, reads), kind="stable")[:MOST_GENES]
    used = np.isin(gene, deepest) & (reads >= 1)
    shared, between, within = np.zeros((3, counts.shape[1], len(KNOTS)))
    if np.count_nonzero(np.bincount(gene, reads) >= TELLING_READS * counts.shape[1]) < FEWEST_GENES:
        return shared
    panel = _Panel(counts[used], lengths[used], gene[used])
    for _ in range(ROUNDS):
        panel.expect(between, within)
        weights = panel.gene_weights()
        for sample in range(counts.shape[1]):
            curves, equations = (between[sample], within[sample]), []
            for evidence, weight, curve in zip(panel.evidence(sample, weights[0]), weights, curves, strict=True):
                equations.append(evidence.normal_equations(weight, curve))
            shared[sample], between[sample], within[sample] = _posterior_curves(*equations)
        for curve in shared, between, within:
            curve -= np.median(curve, axis=0)
    return shared - (reads[used] @ panel.basis / reads[used].sum() @ shared.T)[:, None]


class _Panel:
    """The genes that teach the curves, and the reads that are expected of them under the present curves."""

    def __init__(self, counts: np.ndarray, lengths: np.ndarray, gene: np.ndarray) -> None:
        self.counts, self.lengths, self.basis = counts, lengths, _basis(lengths)
        self.gene = np.unique(gene, return_inverse=True)[1]
        self.by_gene = csr_array((np.ones(len(gene)), (self.gene, np.arange(len(gene)))))
        self.totals = self.by_gene @ counts
        self.pooled = counts.sum(axis=1, keepdims=True)
        self.gene_weight = np.ones((len(self.totals), 1))

    def expect(self, between: np.ndarray, within: np.ndarray) -> None:
        favoured, depth = yields(within, self.lengths), self.totals[self.gene]
        for _ in range(2):
            expected = depth * self._shares(self.pooled * favoured)
            self.pooled = self.pooled * (self.counts.sum(axis=1) / expected.sum(axis=1))[:, None]
        self.shares = self._shares(self.pooled * favoured)
        # A gene's yield is that of the isoforms which this sample has, so that a switch is no change of the total.
        self.own_shares = self._shares(self.counts + PRIOR_READS * self.shares)
        self.expected = 1 / (self.by_gene @ (self.own_shares / yields(between, self.lengths)))
        for _ in range(3):
            self.expected *= self.totals.sum(axis=0) / self.expected.sum(axis=0)
            self.expected *= (self.totals.sum(axis=1) / self.expected.sum(axis=1))[:, None]
        precision = self.gene_weight / (1 / np.maximum(self.expected, 1e-9) + BETWEEN_DISPERSION)
        self.expected *= (precision * self.totals / (self.expected + 1e-9)).sum(axis=0) / precision.sum(axis=0)
        self.expected += 1e-9

    def gene_weights(self) -> tuple[np.ndarray, np.ndarray]:
        """Genes that vary from sample to sample, as those that truly change do, count less. By gene and by isoform."""
        (residual, precision), (own_residual, own_precision) = self._residuals(slice(None))
        others = self.counts.shape[1] - 1
        misfit = (precision * residual**2).sum(axis=1)
        own_misfit = self.by_gene @ (own_precision * own_residual**2).sum(axis=1)
        own_freedom = np.maximum(np.count_nonzero(self.totals, axis=1) - 1, 0) * (np.bincount(self.gene) - 1)
        between, within = _steadiness(misfit, np.full(len(misfit), others)), _steadiness(own_misfit, own_freedom)
        self.gene_weight = between[:, None]
        return between, within[self.gene]

    def evidence(self, sample: int, gene_weights: np.ndarray) -> tuple[_Evidence, _Evidence]:
        between, within = self._residuals(sample)
        slopes = self.by_gene @ (self.own_shares[:, sample, None] * self.basis)
        slopes -= np.average(slopes, axis=0, weights=between[1] * gene_weights)  # the library's size is free
        centres = self.by_gene @ (self.shares[:, sample, None] * self.basis)
        return _Evidence(*between, slopes), _Evidence(*within, self.basis - centres[self.gene])

    def _residuals(self, samples: int | slice) -> list[tuple[np.ndarray, np.ndarray]]:
        totals, expected = self.totals[:, samples], self.expected[:, samples]
        depth = totals[self.gene]
        own = depth * self.shares[:, samples] + 1e-9
        return [
            (totals / expected - 1, expected / (1 + BETWEEN_DISPERSION * expected)),
            (self.counts[:, samples] / own - 1, own / (1 + WITHIN_DISPERSION * depth)),
        ]

    def _shares(self, values: np.ndarray) -> np.ndarray:
        return values / (self.by_gene @ values)[self.gene]


def _steadiness(misfit: np.ndarray, freedom: np.ndarray) -> np.ndarray:
    """The inverse of each gene's excess variance, drawn towards that of the typical gene."""
    known = freedom > 0
    medians = special.chdtri(freedom[known], 0.5)
    typical = max(1.0, np.median(misfit[known] / medians)) if known.any() else 1.0
    return np.minimum(1, (freedom + PRIOR_FREEDOM) / (misfit + PRIOR_FREEDOM * typical))


def _basis(lengths: np.ndarray) -> np.ndarray:
    return np.stack([np.interp(np.log(lengths), np.log(KNOTS), knot) for knot in np.eye(len(KNOTS))], axis=1)


def _hypotheses() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each one's prior chance, its covariance of the shared curve, and that of the between and within curves."""
    logs, bases = np.log(KNOTS / 2000), (KNOTS - 2000) / 3000
    power, loss_per_base = np.outer(logs, logs), np.outer(bases, bases)
    free = power + loss_per_base + np.exp(-0.5 * (np.subtract.outer(logs, logs) / 0.6) ** 2)
    shapes = [size**2 * (shape + free / 1000) for size in SIZES for shape in (power, loss_per_base, free)]
    shared = [(FLAT_CHANCE, 0 * free), *(((1 - FLAT_CHANCE) / len(shapes), shape) for shape in shapes)]
    rows = []
    for (chance, curve), between, within in product(shared, (0, 1), (0, 1)):
        chance *= (1 - BETWEEN_CHANCE, BETWEEN_CHANCE)[between] * (1 - WITHIN_CHANCE, WITHIN_CHANCE)[within]
        rows.append((chance, curve, np.tile(curve, (2, 2)) + np.kron(np.diag([between, within]), OWN_SIZE**2 * free)))
    chances, curves, joint = map(np.array, zip(*rows, strict=True))
    return chances, curves, joint


_CHANCES, _SHARED_PRIORS, _PRIORS = _hypotheses()


def _posterior_curves(between: tuple[np.ndarray, ...], within: tuple[np.ndarray, ...]) -> list[np.ndarray]:
    """The shared curve, and its sums with the two others, averaged over the hypotheses."""
    size, score = len(KNOTS), np.concatenate([between[1], within[1]])
    information = np.zeros((2 * size, 2 * size))
    information[:size, :size], information[size:, size:] = between[0], within[0]
    system = np.eye(2 * size) + information @ _PRIORS
    pulls = np.linalg.solve(system, score[:, None])
    curves = (_PRIORS @ pulls)[:, :, 0]
    chances = special.softmax(np.log(_CHANCES) + (curves @ score - np.linalg.slogdet(system)[1]) / 2)
    shared = chances @ (_SHARED_PRIORS @ (pulls[:, :size] + pulls[:, size:]))[:, :, 0]
    return [shared, *np.split(chances @ curves, 2)]
