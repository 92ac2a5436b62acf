"""EM for the isoforms of one locus, accelerated by squared extrapolation (Varadhan and Roland 2008)."""

import numpy as np

from libc.math cimport fabs, log, sqrt
from libc.stdint cimport int64_t

cdef double TOLERANCE = 2e-4  # the last step, in standard errors of a count
cdef double TINY = 1e-12
cdef int MAX_ROUNDS = 300


cdef class Model:
    cdef const int64_t[::1] offsets, isoform, gene
    cdef const double[::1] chance, prior, observed, background, exposure, gene_prior
    cdef double[::1] drawn, total, explained
    cdef Py_ssize_t size, genes

    cdef double step(self, double *now, double *fresh, bint score) noexcept:
        """One round from `now` into `fresh`; on request, the log posterior of `now`."""
        cdef Py_ssize_t f, t, g
        cdef int64_t k
        cdef double expected, ratio, total = 0
        for t in range(self.size):
            fresh[t] = 0
        for f in range(self.observed.shape[0]):
            if self.observed[f] > 0:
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


def fit(chances, const double[:, ::1] observed, const double[:, ::1] background, prior, const int64_t[::1] gene, start):
    """Fragments per isoform (samples by isoforms) that best explain `observed` (samples by features).

    In each sample a feature's count is Poisson with the mean chances @ fragments + background. `prior` holds the
    weights, in reads, of a Dirichlet prior on each gene's division. `start` must be positive.
    """
    cdef Model model = Model()
    cdef Py_ssize_t s, t
    feature, isoform = np.nonzero(chances.any(axis=0))
    model.offsets, model.isoform = feature.searchsorted(np.arange(observed.shape[1] + 1)), isoform.copy()
    exposure = chances.sum(axis=1)
    cdef const double[:, ::1] values = np.ascontiguousarray(chances[:, feature, isoform])
    cdef const double[:, ::1] exposures = np.ascontiguousarray(exposure)
    cdef const double[:, ::1] priors = np.ascontiguousarray(prior * (exposure > 0))
    model.gene, model.size, model.genes = gene, len(gene), np.max(gene) + 1
    cdef double[::1] gene_prior = np.empty(model.genes)
    model.gene_prior = gene_prior
    model.drawn, model.total, model.explained = np.empty((3, model.genes))
    result = np.array(start, float, order="C")
    cdef double[:, ::1] fragments = result, work = np.empty((4, model.size))
    for s in range(observed.shape[0]):
        model.observed, model.background = observed[s], background[s]
        model.chance, model.exposure, model.prior = values[s], exposures[s], priors[s]
        gene_prior[:] = 0
        for t in range(model.size):
            gene_prior[gene[t]] += priors[s, t]
        model.solve(&fragments[s, 0], &work[0, 0], &work[1, 0], &work[2, 0], &work[3, 0])
    return result
