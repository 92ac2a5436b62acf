"""The likelihoods of `n` in `total` reads under a real isoform and under an artefact."""

from libc.math cimport exp, fabs, lgamma, log, log1p, pow

# The shares that real isoforms take of their gene, as a beta distribution: mostly small, anything possible.
cdef double REAL_A = 0.7, REAL_B = 1.6
# Artefacts strike most places at about their mean rate, and a few places far more often.
cdef double USUAL_SHAPE = 4.0, HOTSPOT_SHAPE = 0.7, HOTSPOT_SHARE = 0.05
cdef double HOTTEST = 0.15  # no hotspot takes nearly all reads
cdef double LOWEST_RATE = 1e-7  # lgamma loses its precision below this
cdef double HIGHEST_RATE = 0.9, LOG_LIMIT = 40.0
cdef double MISALIGNED = 0.005  # times the error rate: the share of reads that an aligner gets grossly wrong in one way
cdef double MISSABLE = 50.0  # edits; the chance of that falls off on this scale


cdef inline double log_beta_binomial(double n, double total, double a, double b) noexcept:
    """The probability of one particular order of outcomes: the binomial coefficient cancels in every ratio."""
    return lgamma(n + a) + lgamma(total - n + b) - lgamma(total + a + b) + lgamma(a + b) - lgamma(a) - lgamma(b)


cpdef double log_sum(double a, double b) noexcept:
    return max(a, b) + log1p(exp(-fabs(a - b)))


cpdef double log_real(double n, double total) noexcept:
    return log_beta_binomial(n, total, REAL_A, REAL_B)


cpdef double log_artefact(double n, double total, double rate, double hotspot) noexcept:
    cdef double usual = min(max(rate, LOWEST_RATE), HIGHEST_RATE)
    cdef double hot = max(usual, min(usual * hotspot, HOTTEST))
    return log_sum(
        log(1 - HOTSPOT_SHARE) + log_beta_binomial(n, total, USUAL_SHAPE, USUAL_SHAPE * (1 - usual) / usual),
        log(HOTSPOT_SHARE) + log_beta_binomial(n, total, HOTSPOT_SHAPE, HOTSPOT_SHAPE * (1 - hot) / hot),
    )


cpdef double log_ratio(double n, double total, double rate, double hotspot) noexcept:
    """Real against artefact. Fewer reads than the artefact should give show that it is weak here, and no more."""
    return log_real(n, total) - log_artefact(n, total, min(rate, max(n, 0.5) / max(total, 1.0)), hotspot)


cpdef double probability(double log_odds) noexcept:
    return 1 / (1 + exp(-max(-LOG_LIMIT, min(LOG_LIMIT, log_odds))))


cpdef double confusion(double error, double edits) noexcept:
    """How often reads of this error rate look like a sequence `edits` edits from their own.

    Errors come in runs, so each further edit costs less than an independent error would.
    """
    return pow(max(error, 0.004), 0.5 + 0.6 * edits) + MISALIGNED * error * exp(-edits / MISSABLE)
