"""EM for the isoforms of each locus, accelerated by squared extrapolation (Varadhan and Roland 2008)."""

import numpy as np

cimport cython
from libc.math cimport fabs, log, sqrt
from libc.stdint cimport int64_t

cdef double TOLERANCE = 2e-4  # the last step, in standard errors of a count
cdef double TINY = 1e-12
cdef int MAX_ROUNDS = 300


@cython.final
@cython.initializedcheck(False)
cdef class Model:
    """One locus in one sample. Isoforms and genes are numbered from 0, and only features with reads are kept."""

    cdef int64_t[::1] offsets, isoform, gene
    cdef double[::1] chance, observed, background, prior, exposure, gene_prior, drawn, total, explained
    cdef Py_ssize_t features, size, genes

    def __init__(self, Py_ssize_t entries, Py_ssize_t isoforms):
        """With room for any locus that is no larger."""
        self.offsets, self.isoform = np.zeros((2, entries + 1), np.int64)
        self.chance, self.observed, self.background = np.empty((3, entries + 1))
        self.gene = np.empty(isoforms, np.int64)
        self.prior, self.exposure, self.gene_prior, self.drawn, self.total, self.explained = np.empty((6, isoforms))

    cdef double step(self, double *now, double *fresh, bint score) noexcept:
        """One round from `now` into `fresh`; on request, the log posterior of `now`."""
        cdef Py_ssize_t f, t, g
        cdef int64_t k
        cdef double expected, ratio, total = 0
        for t in range(self.size):
            fresh[t] = 0
        for f in range(self.features):
            expected = TINY + self.background[f]
            for k in range(self.offsets[f], self.offsets[f + 1]):
                expected += self.chance[k] * now[self.isoform[k]]
            ratio = self.observed[f] / expected
            for k in range(self.offsets[f], self.offsets[f + 1]):
                fresh[self.isoform[k]] += self.chance[k] * ratio
            if score:
                total += self.observed[f] * log(expected)
        for g in range(self.genes):
            self.drawn[g] = self.total[g] = self.explained[g] = 0
        for t in range(self.size):
            fresh[t] *= now[t]
            self.drawn[self.gene[t]] += fresh[t]
            self.total[self.gene[t]] += now[t] * (self.exposure[t] > 0)
        for t in range(self.size):
            g = self.gene[t]
            if score:
                total += self.prior[t] * log((now[t] + TINY) / (self.total[g] + TINY)) - now[t] * self.exposure[t]
            ratio = self.exposure[t] + self.gene_prior[g] / (self.total[g] + TINY)
            fresh[t] = (fresh[t] + self.prior[t]) / ratio if self.exposure[t] > 0 else 0
            self.explained[g] += fresh[t] * self.exposure[t]
        for t in range(self.size):  # the prior moves reads within a gene, and adds none
            g = self.gene[t]
            fresh[t] *= self.drawn[g] / (self.explained[g] + 1e-300)
        return total

    cdef void solve(self, double *now, double *once, double *twice, double *leap, double *settled) noexcept:
        cdef Py_ssize_t t
        cdef double before, change, bend, moved, reach, scale
        for _ in range(MAX_ROUNDS):
            before = self.step(now, once, True)
            self.step(once, twice, False)
            change = bend = moved = 0
            for t in range(self.size):
                scale = 1 / (twice[t] + 0.1)
                change += (once[t] - now[t]) ** 2 * scale
                bend += (twice[t] - 2 * once[t] + now[t]) ** 2 * scale
            reach = max(1, sqrt(change / (bend + TINY * TINY)))
            while True:
                for t in range(self.size):
                    leap[t] = now[t] + reach * (2 * (once[t] - now[t]) + reach * (twice[t] - 2 * once[t] + now[t]))
                    leap[t] = max(leap[t], 0.05 * twice[t])
                self.step(leap, settled, False)
                if self.step(settled, leap, True) >= before or reach == 1:
                    break
                reach = max(1, reach / 4)
            for t in range(self.size):
                moved = max(moved, fabs(leap[t] - now[t]) / sqrt(leap[t] + 1))
                now[t] = leap[t]
            if moved < TOLERANCE:
                break


@cython.initializedcheck(False)
def fit(
    const int64_t[::1] feature_bounds,
    const int64_t[::1] entry_bounds,
    const int64_t[::1] isoform,
    const int64_t[::1] isoform_bounds,
    const int64_t[::1] gene,
    const double[:, :] chances,
    const double[:, :] observed,
    const double[:, :] background,
    const double[:, :] prior,
    const double[:, :] start,
):
    """See `Mixture.fit`. `start` must be positive."""
    result = np.empty((len(gene), observed.shape[1]))
    cdef double[:, ::1] fragments = result, work = np.empty((5, len(gene)))
    cdef Model model = Model(len(isoform), len(gene))
    cdef Py_ssize_t locus, s, t, f, k, first, kept
    for locus in range(len(isoform_bounds) - 1):
        first = isoform_bounds[locus]
        model.size = isoform_bounds[locus + 1] - first
        for t in range(model.size):
            model.gene[t] = gene[first + t] - gene[first]
        model.genes = model.gene[model.size - 1] + 1
        for s in range(observed.shape[1]):
            for t in range(model.size):
                model.exposure[t] = model.gene_prior[t] = 0
            model.features = kept = 0
            for f in range(feature_bounds[locus], feature_bounds[locus + 1]):
                for k in range(entry_bounds[f], entry_bounds[f + 1]):
                    model.exposure[isoform[k] - first] += chances[k, s]
                    if observed[f, s] > 0:
                        model.isoform[kept], model.chance[kept] = isoform[k] - first, chances[k, s]
                        kept += 1
                if observed[f, s] > 0:
                    model.observed[model.features], model.background[model.features] = observed[f, s], background[f, s]
                    model.features += 1
                    model.offsets[model.features] = kept
            for t in range(model.size):
                model.prior[t] = prior[first + t, s] * (model.exposure[t] > 0)
                model.gene_prior[model.gene[t]] += model.prior[t]
                work[0, t] = start[first + t, s]
            model.solve(&work[0, 0], &work[1, 0], &work[2, 0], &work[3, 0], &work[4, 0])
            for t in range(model.size):
                fragments[first + t, s] = work[0, t]
    return result
