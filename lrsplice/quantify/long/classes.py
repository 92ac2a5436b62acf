"""Classes of alike long reads, with their likelihoods under the isoforms that they fit."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, vstack

from lrsplice.quantify.long._reads import share_reads
from lrsplice.quantify.long.reads import Fits
from lrsplice.quantify.long.truncation import Truncation

LIKELIHOOD_STEP = 0.1  # reads whose log likelihoods round alike to this are one class
ZONE_READS = 10  # the weight of the catalog's poly(A) sites in each zone of 3' ends, against the reads that end there
ZONE_ROUNDS = 3


class ReadClasses(NamedTuple):
    likelihoods: csr_array  # classes by isoforms
    sample: np.ndarray
    reads: np.ndarray

    @classmethod
    def of(cls, pieces: Iterable[Fits], truncation: Truncation, bounds: np.ndarray) -> "ReadClasses":
        """Locus i has the isoforms bounds[i]:bounds[i + 1]."""
        isoforms = range(bounds[0], bounds[-1])
        at_5, at_3, *others = zip(*(_classes(fits, truncation, isoforms) for fits in pieces), strict=True)
        zone, sample, reads = map(np.concatenate, others)
        order = zone.argsort(kind="stable")
        at_5, at_3 = (vstack(own, format="csr")[order] for own in (at_5, at_3))
        likelihoods = _with_observed_ends(at_5, at_3.data, zone[order], reads[order], bounds - bounds[0])
        return cls(likelihoods, sample[order], reads[order])


def _classes(fits: Fits, truncation: Truncation, isoforms: range) -> tuple:
    """The two factors of `Truncation.likelihoods` as classes by isoforms, and each class's zone, sample and reads."""
    fitting, sizes = np.flatnonzero(np.diff(fits.offsets)), np.diff(fits.offsets)
    (at_5, at_3), firsts = truncation.likelihoods(fits), fits.offsets[fitting]
    steps = np.rint(np.log(np.maximum.reduceat(at_5, firsts).repeat(sizes[fitting]) / at_5) / LIKELIHOOD_STEP)
    keys = np.add.reduceat(_scrambled(fits.isoform.astype(np.uint64) << 16 | steps.astype(np.uint64)), firsts)
    keys = _scrambled(keys + fits.zone[fitting].astype(np.uint64)) + fits.sample[fitting].astype(np.uint64)
    _, first, reads = np.unique(keys, return_index=True, return_counts=True)
    rows, places = fitting[first], (fits.isoform - isoforms.start, fits.offsets)
    shape, rounded = (len(sizes), len(isoforms)), np.exp(-LIKELIHOOD_STEP * steps)
    factors = [csr_array((own, *places), shape)[rows] for own in (rounded, at_3)]
    return *factors, fits.zone[rows], fits.sample[rows], 1.0 * reads


def _with_observed_ends(
    at_5: csr_array, at_3: np.ndarray, zone: np.ndarray, reads: np.ndarray, offsets: np.ndarray
) -> csr_array:
    """The likelihoods of classes in order of zone, with each isoform's 3' ends spread as the whole study shows.

    Real isoforms also use each other's poly(A) sites. If the catalog's sites were taken at their word, a read would go
    to one isoform by its introns where RNA is intact, and to another by its 3' end where it is degraded.
    """
    if not len(reads):
        return at_5
    size, entries = at_5.shape[1], at_5.indptr.astype(np.int64)
    row, number = np.arange(len(reads)).repeat(np.diff(entries)), np.unique(zone, return_inverse=True)[1]
    pairs, pair = np.unique(number[row] * size + at_5.indices, return_inverse=True)
    pair_zone, isoform = np.divmod(pairs, size)
    bounds = [own.searchsorted(np.arange(number[-1] + 2)) for own in (number, pair_zone)]
    usual = np.bincount(pair, at_3 * reads[row]) / np.bincount(pair, reads[row])
    zone_reads = np.bincount(number, reads)[pair_zone]
    # First the whole study's counts by the catalog's sites, then each zone's own shares with those as a prior.
    locus = offsets.searchsorted(at_5.indices[entries[:-1]], "right") - 1
    rows, prior = locus.searchsorted(np.arange(len(offsets))), 1 / np.diff(offsets).repeat(np.diff(offsets))
    counts = share_reads(entries, at_5.indices.astype(np.int32), at_5.data * at_3, reads, prior, rows, offsets)
    for _ in range(ZONE_ROUNDS):
        prior = counts[isoform] * usual
        prior *= ZONE_READS / np.bincount(pair_zone, prior)[pair_zone]
        fitted = share_reads(entries, pair.astype(np.int32), at_5.data, reads, prior, *bounds)
        fitted *= zone_reads / (zone_reads + ZONE_READS)
        counts = np.bincount(isoform, fitted, size)
    return csr_array((at_5.data * (fitted / counts[isoform])[pair], at_5.indices, at_5.indptr), at_5.shape)


def _scrambled(numbers: np.ndarray) -> np.ndarray:
    """SplitMix64's hash, under which two sets of numbers have the same sum only by a chance near 2^-64."""
    numbers = numbers + np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB):
        numbers = (numbers ^ numbers >> shift) * np.uint64(factor)
    return numbers ^ numbers >> 31
