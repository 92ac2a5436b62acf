"""Where each sample's reads begin and end on their isoforms, learnt from its own reads across genes.

A read either reaches its isoform's TSS, around which such reads scatter, or breaks off before it, at a rate that
depends on how long the read has become. Its 3' end either scatters around the poly(A) site, or lies anywhere inside.
Both scatters and the rate are step functions, drawn towards those of the whole study where a sample has few reads.
"""

from typing import NamedTuple

import numpy as np

from lrsplice.quantify.long.reads import OVERSHOOT, Fits, LongReads

_STEPS = np.array([3, 6, 12, 25, 50, 100, OVERSHOOT])
OFFSETS = np.concatenate([-_STEPS[::-1], [0], _STEPS])  # the steps of a scatter; one more stands for all beyond
LENGTHS = np.append(0, np.geomspace(100, 25_600, 17))  # the steps of the rate, of which the last has no end
USUAL_SCATTER, USUAL_RATE_5, USUAL_RATE_3 = 25, 1 / 2500, 1 / 10_000  # nt and per nt: where estimation starts
PRIOR_READS, ROUNDS = 10, 8
ALIKE = 0.1  # the difference in the share of complete reads within which libraries are alike
PROFILE_READS = 10_000  # per sample, at most


class Truncation(NamedTuple):
    """Each field has a row per sample."""

    scatter_5: np.ndarray  # the shares of complete reads by the steps of OFFSETS
    scatter_3: np.ndarray
    rate_5: np.ndarray  # breaks per nt, by the steps of LENGTHS
    rate_3: np.ndarray  # 3' ends per nt inside an isoform, for each one at its poly(A) site

    @classmethod
    def usual(cls, samples: int) -> "Truncation":
        shares = np.abs(np.diff(1 / (1 + np.abs(OFFSETS) / USUAL_SCATTER) ** 2))
        scatter = np.tile(shares / shares.sum(), (samples, 1))
        return cls(
            scatter, scatter, np.full((samples, len(LENGTHS)), USUAL_RATE_5), np.full((samples, 1), USUAL_RATE_3)
        )

    def likelihoods(self, fits: Fits) -> tuple[np.ndarray, np.ndarray]:
        """Under each isoform that a read fits, the density of its 5' end in its sample, and of its 3' end in the
        average library. Factors that the isoforms share are left out."""
        steps = _Steps.of(fits)
        average = Truncation(*(np.broadcast_to(field.mean(axis=0), field.shape) for field in self))
        return np.add(*self.causes(steps)[0]), np.add(*average.causes(steps)[1])

    def causes(self, steps: "_Steps") -> list[tuple[np.ndarray, np.ndarray]]:
        """For the 5' and the 3' end, its density as the isoform's own end and as a break."""
        sample, sides = steps.sample, []
        for scatter, step, rate in (
            (self.scatter_5, steps.offset_5, self.rate_5[sample, steps.length]),
            (self.scatter_3, steps.offset_3, self.rate_3[sample, 0]),
        ):
            density = np.pad(scatter / np.diff(OFFSETS), ((0, 0), (0, 1)))
            unfinished = np.pad(scatter.cumsum(axis=1) - scatter / 2, ((0, 0), (0, 1)), constant_values=1)
            sides.append((density[sample, step], rate * unfinished[sample, step]))
        return sides

    def reaching(self, length: float) -> np.ndarray:
        """Each sample's share of reads that get this far, if their molecule is long enough."""
        return np.exp(-self.rate_5 @ _bases_by_step(np.array([length]))[0])

    def likeness(self) -> np.ndarray:
        """Samples by samples: from 1 for libraries whose reads break off alike, down to 0."""
        complete = [*map(self.reaching, (750, 2000, 5000)), 1 / (1 + 2000 * self.rate_3[:, 0])]
        return np.exp(-sum(np.subtract.outer(shares, shares) ** 2 for shares in complete) / (2 * ALIKE**2))


class _Steps(NamedTuple):
    """Per pair of a read and an isoform."""

    sample: np.ndarray
    length: np.ndarray
    offset_5: np.ndarray
    offset_3: np.ndarray

    @classmethod
    def of(cls, fits: Fits) -> "_Steps":
        read, inner = fits.read, OFFSETS[1:]
        length = LENGTHS[1:].searchsorted(fits.length, "right")
        return cls(fits.sample[read], length[read], *(inner.searchsorted(m, "right") for m in fits[-2:]))


def fit_truncation(reads: LongReads, abundance: np.ndarray, counts: np.ndarray) -> Truncation:
    """`abundance` weighs the isoforms that a read fits, and `counts` are the reads by locus and sample."""
    samples = counts.shape[1]
    pieces = list(reads.fits(_even_selection(reads, counts)))
    bases = np.zeros((samples, len(LENGTHS)))
    for fits in pieces:
        fitting = np.diff(fits.offsets) > 0
        np.add.at(bases, fits.sample[fitting], _bases_by_step(fits.length[fitting]))
    model, steps = Truncation.usual(samples), [_Steps.of(fits) for fits in pieces]
    for _ in range(ROUNDS):
        tallies = [_expected_ends(model, *piece, abundance) for piece in zip(pieces, steps, strict=True)]
        ends_5, ends_3, breaks_5, breaks_3, lengths = (np.sum(own, axis=0) for own in zip(*tallies, strict=True))
        rates = _rates(breaks_5, bases, USUAL_RATE_5), _rates(breaks_3, lengths, USUAL_RATE_3)
        model = Truncation(_scatter(ends_5), _scatter(ends_3), *rates)
    return model


def _even_selection(reads: LongReads, counts: np.ndarray) -> np.ndarray:
    """About PROFILE_READS of each sample. Deep genes are thinned most, so that no few of them set the profile."""
    low, high = np.zeros(counts.shape[1]), counts.max(axis=0) + 1.0
    for _ in range(20):
        most = (low + high) / 2
        fits = np.minimum(counts, most).sum(axis=0) <= PROFILE_READS
        low, high = np.where(fits, most, low), np.where(fits, high, most)
    random, chosen = np.random.default_rng(0), []
    for locus, own in enumerate(counts):
        if len(some := reads.of_loci(locus, locus + 1)):
            chosen.append(some[random.random(len(some)) * own[some["sample"]] < high[some["sample"]]])
    return np.concatenate(chosen)


def _expected_ends(model: Truncation, fits: Fits, steps: _Steps, abundance: np.ndarray) -> list[np.ndarray]:
    """By sample and step: complete 5' and 3' ends, broken ones, and the bases of isoforms read from their 3' end."""
    (complete_5, broken_5), (complete_3, broken_3) = model.causes(steps)
    at_5, at_3, read = complete_5 / (complete_5 + broken_5), complete_3 / (complete_3 + broken_3), fits.read
    weight = abundance[fits.isoform] * (complete_5 + broken_5) * (complete_3 + broken_3)
    weight /= np.bincount(read, weight)[read]

    def tally(values: np.ndarray, step: np.ndarray | int, size: int) -> np.ndarray:
        cells = np.bincount(steps.sample * size + step, weight * values, len(model.rate_5) * size)
        return cells.reshape(-1, size)

    return [
        tally(at_5, steps.offset_5, len(OFFSETS))[:, :-1],
        tally(at_3, steps.offset_3, len(OFFSETS))[:, :-1],
        tally(1 - at_5, steps.length, len(LENGTHS)),
        tally(1 - at_3, 0, 1),
        tally(at_3 * np.maximum(fits.length[read] + fits.missing_5, 1), 0, 1),
    ]


def _scatter(ends: np.ndarray) -> np.ndarray:
    study = ends.sum(axis=0) + PRIOR_READS * Truncation.usual(1).scatter_5
    own = ends + PRIOR_READS * study / study.sum()
    return own / own.sum(axis=1, keepdims=True)


def _rates(breaks: np.ndarray, bases: np.ndarray, usual: float) -> np.ndarray:
    """A sample with few reads takes the shape of its curve from the study, but keeps its own level."""
    overall = (breaks.sum() + 1) / (bases.sum() + 1 / usual)
    study = (breaks.sum(axis=0) + PRIOR_READS) / (bases.sum(axis=0) + PRIOR_READS / overall)
    level = (breaks.sum(axis=1) + 1) / (bases @ study + 1)
    return (breaks + PRIOR_READS) / (bases + PRIOR_READS / np.outer(level, study))


def _bases_by_step(lengths: np.ndarray) -> np.ndarray:
    return np.clip(lengths[:, None] - LENGTHS, 0, np.diff(LENGTHS, append=np.inf))
