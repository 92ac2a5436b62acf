"""The one test behind every decision: are `n` of `total` reads a real isoform's, or an artefact's?"""

from math import exp
from typing import NamedTuple

from lrsplice.discover._odds import log_artefact, log_ratio, log_real, log_sum, probability

__all__ = ["Artefact", "confusion", "log_artefact", "log_ratio", "log_real", "log_sum", "probability"]

MISALIGNED = 0.005  # times the error rate: the share of reads that an aligner gets grossly wrong in one way
MISSABLE = 50.0  # edits; the chance of that falls off on this scale


class Artefact(NamedTuple):
    rate: float  # per read and opportunity
    hotspot: float = 4.0  # how many times that rate the worst places have


def confusion(error: float, edits: float) -> float:
    """How often reads of this error rate look like a sequence `edits` edits from their own.

    Errors come in runs, so each further edit costs less than an independent error would.
    """
    return max(error, 0.004) ** (0.5 + 0.6 * edits) + MISALIGNED * error * exp(-edits / MISSABLE)
