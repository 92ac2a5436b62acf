"""Estimating each library's profile from its reads on well-covered genes. No step sees the samples' conditions.

Coverage is compared only between features that the same isoforms hold, which no change of splicing can move apart.
What all libraries share is fitted to their sum, and each library's departure from it to its own reads.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.sparse import block_diag, csr_array

from lrsplice.quantify.disk import DiskMatrix
from lrsplice.quantify.short.curves import FEWEST_GENES, Basis, Curve, Rows, fit_curves, one_source
from lrsplice.quantify.short.isoforms import USUAL_SPREAD, PooledFit, fitted_spread
from lrsplice.quantify.short.joined import JoinedLoci, joinable
from lrsplice.quantify.short.loci import IsoformGroup
from lrsplice.quantify.short.profiles import BIAS, LENGTH_CURVE, UNSPLICED, Profiles, anchored
from lrsplice.quantify.short.unspliced import gene_rates, usual_rate
from lrsplice.runtime.executor import Executor
from lrsplice.runtime.progress import track

FEWEST_LOCI = 5  # with reads; in fewer, a library's bias cannot be told from what is particular to the genes
MINOR = 0.05  # an isoform with less of its gene's fragments does not set features apart
LEAST_EXPLAINED = 0.8  # of a feature's reads, by the other isoforms
_ONE_FACTOR = Basis((Curve((0, 1), cost=0),))


class PilotLocus(NamedTuple):
    locus: IsoformGroup
    first_row: int  # of its stretches, in the matrix of reads
    long_reads: np.ndarray


class _Described(NamedTuple):
    """Per stretch of some loci: their features, their stretches of intron and their flanks."""

    locus: np.ndarray
    intronic: np.ndarray
    columns: np.ndarray  # of BIAS
    distance: np.ndarray  # to the 3' end, along the genome
    group: np.ndarray  # the same for features that the same major isoforms hold
    weight: np.ndarray
    explained: np.ndarray  # whether its reads are mostly those of the isoforms that make the groups
    feature_bias: np.ndarray  # what all samples share, beyond the curves
    pooled: np.ndarray  # reads of spliced RNA in all samples
    pooled_expected: np.ndarray


class _Part(NamedTuple):
    described: _Described
    values: tuple[np.ndarray, ...]  # stretches by samples: reads, mature fragments expected, unspliced ones expected
    departures: tuple[np.ndarray, np.ndarray]
    mixture: csr_array  # stretches by isoforms: the part of the mature fragments that each gives


@dataclass(frozen=True)
class _Pilot:
    described: _Described
    mixture: csr_array
    stored: tuple[DiskMatrix, ...]  # the `values` of the loci


def estimate_profiles(
    pilot: Sequence[PilotLocus], profiles: Profiles, reads: DiskMatrix, correct: bool, scratch: Path, executor: Executor
) -> tuple[Profiles, tuple[float, ...]]:
    """The libraries' profiles, and the spread of the features' biases. Without `correct`, only the second is fitted."""
    spread: tuple[float, ...] = USUAL_SPREAD
    shared, samples = np.zeros(len(BIAS.owner)), len(profiles.geometry)
    # The first round takes the isoforms' abundances from unbiased libraries, so a second one follows.
    for _ in range(2 if pilot else 0):
        fitted, spread = _fit_pilot(pilot, profiles, reads, spread, scratch, executor)
        if not correct or np.count_nonzero(np.bincount(fitted.described.locus, fitted.described.pooled)) < FEWEST_LOCI:
            continue
        own = executor.map(partial(_fit_library, fitted, profiles, shared), range(samples))
        departure, unspliced, unspliced_bias = (
            np.array(parts).T for parts in zip(*track(own, "Profiling libraries", samples), strict=True)
        )
        described = fitted.described
        rows = Rows(described.columns, fitted.mixture, described.weight)
        shared = fit_curves(BIAS, rows, described.pooled, described.pooled_expected / np.exp(rows.columns @ shared))
        shared = anchored(shared)
        bias = shared[:, None] + departure
        if len(pilot) < FEWEST_GENES:  # otherwise the genes' totals have shown what length does
            bias = np.array([anchored(own) for own in bias.T]).T
        counted = described.weight / max(described.weight.sum(), 1e-9)
        level = -np.log([counted @ np.exp(rows.columns @ own) or 1 for own in bias.T])
        profiles = replace(profiles, bias=bias, level=level, unspliced=unspliced, unspliced_bias=unspliced_bias)
        correct = bool(bias.any() or unspliced.any())  # if not, the second round would find the same
    return profiles, spread


def _fit_pilot(
    pilot: Sequence[PilotLocus],
    profiles: Profiles,
    reads: DiskMatrix,
    spread: tuple[float, ...],
    scratch: Path,
    executor: Executor,
) -> tuple[_Pilot, tuple[float, ...]]:
    rows = sum(own.locus.stretch_count for own in pilot)
    stored = tuple(DiskMatrix.create(scratch / f"pilot.{i}", rows, reads.samples) for i in range(3))
    runs = list(joinable([own.locus for own in pilot], reads.samples))
    parts = executor.map(partial(_fit_loci, profiles, reads, spread), (pilot[run] for run in runs))
    described, departures, mixtures, row = [], [], [], 0
    for run, part in zip(runs, parts, strict=True):
        for matrix, values in zip(stored, part.values, strict=True):
            matrix.write_rows(row, values)
        row += len(part.described.locus)
        locus = run.start + part.described.locus
        described.append(part.described._replace(locus=locus, group=locus << 32 | part.described.group))
        departures.append(part.departures)
        mixtures.append(part.mixture)
    joined = _Described(*map(np.concatenate, zip(*described, strict=True)))
    return _Pilot(joined, csr_array(block_diag(mixtures)), stored), fitted_spread(departures)


def _fit_loci(profiles: Profiles, reads: DiskMatrix, spread: Sequence[float], pilot: Sequence[PilotLocus]) -> _Part:
    loci = JoinedLoci([own.locus for own in pilot])
    rows = np.concatenate([own.first_row + np.arange(own.locus.stretch_count) for own in pilot])
    counted = reads.read(loci.in_order(rows))
    fit = PooledFit(loci, profiles, counted, np.concatenate([own.long_reads for own in pilot]), spread)
    evenly_unspliced = replace(profiles, unspliced_bias=0 * profiles.unspliced_bias)
    return _describe(fit, counted, evenly_unspliced.unspliced_fragments(loci, loci.stretches, fit.molecules))


def _describe(fit: PooledFit, reads: np.ndarray, unspliced: np.ndarray) -> _Part:
    loci, feature, isoform = fit.loci, fit.loci.feature, fit.loci.holding.isoform

    def by_stretch(values: np.ndarray) -> np.ndarray:
        """From values per feature. The other stretches get zeros."""
        padded = np.zeros((len(reads), *values.shape[1:]), values.dtype)
        padded[: len(values)] = values
        return padded

    def summed(per_entry: np.ndarray) -> np.ndarray:
        return by_stretch(loci.feature_sums(per_entry))

    # Entries by samples, if every sample had the average number of molecules.
    expected = fit.chances * (fit.lengths * fit.molecules.mean(axis=1, keepdims=True))[isoform]
    mixture = expected.sum(axis=1)
    mixture /= summed(mixture)[feature] + 1e-300
    major = fit.pooled >= MINOR * loci.gene_totals(fit.pooled)
    described = _Described(
        locus=loci.stretches.locus,
        intronic=np.repeat(
            [False, True, False], [len(own.table) for own in (loci.features, loci.introns, loci.flanks)]
        ),
        columns=summed(fit.profiles.mean_columns(loci, loci.places) * mixture[:, None]),
        distance=loci.unspliced_places(loci.stretches, fit.molecules.sum(axis=1))[1],
        group=by_stretch(loci.classes(major)),
        weight=by_stretch(fit.weights),
        explained=summed(mixture * major[isoform]) >= LEAST_EXPLAINED,
        feature_bias=by_stretch(fit.bias),
        pooled=by_stretch(np.maximum(fit.reads.sum(axis=1) - fit.background.sum(axis=1), 0)),
        pooled_expected=by_stretch(fit.mature.sum(axis=1)),
    )
    parts = csr_array((mixture, (feature, isoform)), shape=(len(reads), len(loci.gene)))
    return _Part(described, (reads, summed(expected), unspliced), fit.departures(), parts)


def _fit_library(
    pilot: _Pilot, profiles: Profiles, shared: np.ndarray, sample: int
) -> tuple[np.ndarray, float, np.ndarray]:
    """A library's departure from the shared bias, its usual rate of unspliced RNA, and the bias of that."""
    reads, expected, unspliced = (matrix.read_sample(sample) for matrix in pilot.stored)
    described, introns = pilot.described, np.flatnonzero(pilot.described.intronic & np.isfinite(reads))
    rate, unspliced_bias = 0.0, np.zeros(len(UNSPLICED.owner))
    if reads[introns].any():
        columns = UNSPLICED(described.distance[:, None])
        # Genes differ in their unspliced RNA, so only the stretches of one gene are compared.
        rows = Rows(columns[introns], one_source(described.locus[introns]), np.ones(len(introns)))
        unspliced_bias = fit_curves(UNSPLICED, rows, reads[introns], unspliced[introns])
        shaped = unspliced[introns] @ np.exp(columns[introns] @ unspliced_bias)
        unspliced_bias[0] -= np.log((shaped + 1e-9) / (unspliced[introns].sum() + 1e-9))
        unspliced *= np.exp(columns @ unspliced_bias)
        rate = usual_rate(reads[introns], unspliced[introns])
        rates = gene_rates(
            reads[introns], unspliced[introns], described.locus[introns], np.full(described.locus.max() + 1, rate)
        )
        reads = np.maximum(reads - rates[described.locus] * unspliced, 0)
    expected *= described.feature_bias / np.exp(described.columns @ (profiles.bias[:, sample] - shared))
    rows = Rows(described.columns, one_source(described.group), described.weight * described.explained, described.locus)
    departure = _with_confirmed_length(fit_curves(BIAS, rows, reads, expected), rows, described.locus, reads, expected)
    return departure, rate, unspliced_bias * (rate > 0)


def _with_confirmed_length(
    bias: np.ndarray, rows: Rows, locus: np.ndarray, reads: np.ndarray, expected: np.ndarray
) -> np.ndarray:
    """The bias, with only as much of its curve of length as the isoforms within genes show too.

    That curve comes from the genes' totals, which also follow length where long genes are truly expressed more.
    """
    of_length = bias * (BIAS.owner == LENGTH_CURVE)
    if not of_length.any():
        return bias
    within_genes = Rows((rows.columns @ of_length)[:, None], one_source(locus), rows.weight)
    (share,) = fit_curves(_ONE_FACTOR, within_genes, reads, expected * np.exp(rows.columns @ (bias - of_length)))
    return bias - of_length * (1 - np.clip(share, 0, 1))
