"""The one test behind every decision: are `n` of `total` reads a real isoform's, or an artefact's?"""

from math import exp, lgamma, log
from typing import NamedTuple

# The shares that real isoforms take of their gene: mostly small, anything possible.
REAL_SHARE = 0.7, 1.6
# Artefacts strike most places at about their mean rate, and a few places far more often.
USUAL_SHAPE, HOTSPOT_SHAPE, HOTSPOT_SHARE = 4.0, 0.7, 0.05
HOTTEST = 0.15  # no hotspot takes nearly all reads
MISSABLE = 50.0  # bases; the chance that an aligner misplaces a stretch falls off on this scale
MISALIGNED = 0.005  # times the error rate: the share of reads that an aligner gets grossly wrong in one way
LOWEST_RATE = 1e-7  # lgamma loses its precision below this
LOG_LIMIT = 40.0


class Artefact(NamedTuple):
    rate: float  # per read and opportunity
    hotspot: float = 4.0  # how many times that rate the worst places have


def log_beta_binomial(n: float, total: float, a: float, b: float) -> float:
    """The probability of one particular order of outcomes: the binomial coefficient cancels in every ratio."""
    return lgamma(n + a) + lgamma(total - n + b) - lgamma(total + a + b) + lgamma(a + b) - lgamma(a) - lgamma(b)


def log_artefact(n: float, total: float, rate: float, hotspot: float) -> float:
    rate = max(rate, LOWEST_RATE)
    usual, hot = min(rate, 0.9), min(max(rate, min(rate * hotspot, HOTTEST)), 0.9)
    return log_sum(
        log(1 - HOTSPOT_SHARE) + log_beta_binomial(n, total, USUAL_SHAPE, USUAL_SHAPE * (1 - usual) / usual),
        log(HOTSPOT_SHARE) + log_beta_binomial(n, total, HOTSPOT_SHAPE, HOTSPOT_SHAPE * (1 - hot) / hot),
    )


def log_real(n: float, total: float) -> float:
    return log_beta_binomial(n, total, *REAL_SHARE)


def log_ratio(n: float, total: float, rate: float, hotspot: float) -> float:
    """Real against artefact. Fewer reads than the artefact should give show that it is weak here, and no more."""
    return log_real(n, total) - log_artefact(n, total, min(rate, max(n, 0.5) / max(total, 1)), hotspot)


def log_sum(a: float, b: float) -> float:
    return max(a, b) + log(1 + exp(-abs(a - b)))


def probability(log_odds: float) -> float:
    return 1 / (1 + exp(-max(-LOG_LIMIT, min(LOG_LIMIT, log_odds))))


def confusion(error: float, edits: float) -> float:
    """How often reads of this error rate look like a sequence `edits` edits from their own.

    Errors come in runs, so each further edit costs less than an independent error would.
    """
    return max(error, 0.004) ** (0.5 + 0.6 * edits) + MISALIGNED * error * exp(-edits / MISSABLE)
