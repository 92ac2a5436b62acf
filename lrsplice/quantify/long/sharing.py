"""Each sample's reads per isoform, and how much of their information is lost because reads fit several isoforms."""

from itertools import pairwise

import numpy as np
from scipy.sparse import csr_array

from lrsplice.quantify.long._reads import add_information, share_reads
from lrsplice.quantify.long.classes import ReadClasses

# A sample is given this many further reads, in the study's proportions. They decide only what its own reads cannot.
PRIOR_READS = 0.5
MOST_ISOFORMS = 200  # of a locus, the commonest, whose covariances are computed
VALUES_AT_ONCE = 2_000_000


class GivenReads:
    """In the place of `SharedReads`, counts by isoform and sample that are taken as certain."""

    def __init__(self, counts: np.ndarray) -> None:
        self.counts, self.pooled = counts, counts.sum(axis=1) + PRIOR_READS

    def informative(self, parts: csr_array, offsets: np.ndarray, wholes: csr_array) -> np.ndarray:
        return np.ones((len(offsets) - 1, self.counts.shape[1]))


class SharedReads:
    """The EM's result for consecutive loci, of which locus i has the isoforms offsets[i]:offsets[i + 1].

    pooled: each isoform's share of its locus's reads in the whole study.
    counts: reads by isoform and sample.
    """

    def __init__(self, classes: ReadClasses, offsets: np.ndarray, yields: np.ndarray) -> None:
        sizes, samples = np.diff(offsets), yields.shape[1]
        locus, self._offsets = np.arange(len(sizes)).repeat(sizes), offsets
        problem = locus[classes.likelihoods.indices[classes.likelihoods.indptr[:-1]]] * samples + classes.sample
        order = problem.argsort(kind="stable")
        rows, self._reads = classes.likelihoods[order], classes.reads[order]
        self._entries, isoform = rows.indptr.astype(np.int64), rows.indices.astype(np.int32)
        bounds = problem[order].searchsorted(np.arange(len(sizes) * samples + 1))
        self._rows = bounds[::samples].copy()
        pooled = share_reads(self._entries, isoform, rows.data, self._reads, 1 / sizes[locus], self._rows, offsets)
        self.pooled = pooled / np.bincount(locus, pooled)[locus]
        centre = self.pooled[:, None] * yields
        self._prior = PRIOR_READS * centre / np.add.reduceat(centre, offsets[:-1])[locus]
        # The kernels see one cell per isoform and sample: locus by locus, and within a locus sample by sample.
        first_cell = np.arange(len(locus)) + (samples - 1) * offsets[locus]
        cells = first_cell[:, None] + sizes[locus, None] * np.arange(samples)
        row = np.arange(len(order)).repeat(np.diff(self._entries))
        self._cell, prior = cells[isoform, classes.sample[order][row]].astype(np.int32), np.empty(cells.size)
        prior[cells] = self._prior
        cell_bounds = np.append(0, sizes.repeat(samples).cumsum())
        fitted = share_reads(self._entries, self._cell, rows.data, self._reads, prior, bounds, cell_bounds)
        self._chance = fitted[self._cell] * rows.data
        self._chance /= np.bincount(row, self._chance)[row]
        self.counts = np.bincount(self._cell, self._chance * self._reads[row], cells.size)[cells].astype(float)
        self._bounds = bounds

    def informative(self, parts: csr_array, offsets: np.ndarray, wholes: csr_array) -> np.ndarray:
        """Ratios by samples: the share of their reads that is left once the doubt about each read's isoform is counted.

        Ratio i divides the isoforms of wholes[i] into those of parts[offsets[i]:offsets[i + 1]]. Each lies within one
        locus. One that has no isoforms counts as certain.
        """
        fitted, ratio = self.counts + self._prior, np.arange(len(offsets) - 1).repeat(np.diff(offsets))
        totals, inside = wholes @ fitted, parts @ fitted
        psi = inside / np.maximum(totals, 1e-300)[ratio]
        certain, excess = np.maximum(inside * (1 - psi), 0), np.zeros(psi.shape)
        held, doubtful = np.flatnonzero(np.diff(wholes.indptr)[ratio]), self._doubtful_loci()
        loci = self._offsets.searchsorted(wholes.indices[wholes.indptr[ratio[held]]], "right") - 1
        for a, b in pairwise(np.flatnonzero(np.diff(loci, prepend=-1, append=-1)).tolist()):
            if (locus := loci[a]) not in doubtful:
                continue
            rows, own = held[a:b], slice(*self._offsets[locus : locus + 2])
            excess[rows] = self._excess(locus, _dense(parts, rows, own), _dense(wholes, ratio[rows], own), psi[rows])
        certain, excess = (np.add.reduceat(values, offsets[:-1]) for values in (certain, np.maximum(excess, 0)))
        prior = wholes @ self._prior
        left = totals * (certain + 1e-12) / (certain + excess + 1e-12) - prior
        return np.clip((left + 1e-6) / (totals - prior + 1e-6), 1e-6, 1)

    def _doubtful_loci(self) -> set[int]:
        """Those with a read that fits several isoforms."""
        return set((self._rows.searchsorted(np.flatnonzero(np.diff(self._entries) > 1), "right") - 1).tolist())

    def _excess(self, locus: int, parts: np.ndarray, wholes: np.ndarray, psi: np.ndarray) -> np.ndarray:
        """The variance of part - psi × whole, beyond what it would be if every read's isoform were known."""
        (first, stop), samples = self._offsets[locus : locus + 2], psi.shape[1]
        kept = np.argsort(-self.pooled[first:stop], kind="stable")[:MOST_ISOFORMS]
        slot, diagonal, excess = np.full(stop - first, -1, np.int32), np.arange(len(kept)), np.empty(psi.shape)
        slot[kept] = diagonal
        step = max(1, VALUES_AT_ONCE // (len(kept) * max(len(kept), len(parts))))
        for low in range(0, samples, step):
            high = min(low + step, samples)
            prior = self._prior[first + kept, low:high].T
            fitted = self.counts[first + kept, low:high].T + prior
            information = np.multiply(prior[:, :, None], np.eye(len(kept)), order="C")
            a, b = self._bounds[locus * samples + low], self._bounds[locus * samples + high]
            origin = first * samples + low * len(slot)
            add_information(self._entries, self._cell, self._chance, self._reads, a, b, slot, origin, information)
            covariance = fitted[:, :, None] * np.linalg.inv(information) * fitted[:, None, :]
            covariance[:, diagonal, diagonal] -= fitted
            slopes = parts[:, kept] - psi[:, low:high].T[:, :, None] * wholes[:, kept]
            excess[:, low:high] = (slopes @ covariance * slopes).sum(axis=2).T
        return excess


def _dense(matrix: csr_array, rows: np.ndarray, columns: slice) -> np.ndarray:
    """These sorted rows, which have entries only in these columns. For small pieces, scipy's indexing is far slower."""
    bounds = matrix.indptr[rows[0] : rows[-1] + 2]
    entries = slice(bounds[0], bounds[-1])
    dense = np.zeros((len(bounds) - 1, columns.stop - columns.start))
    dense[np.arange(len(dense)).repeat(np.diff(bounds)), matrix.indices[entries] - columns.start] = matrix.data[entries]
    return dense[rows - rows[0]]
