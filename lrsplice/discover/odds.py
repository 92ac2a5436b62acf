"""The one test behind every decision: are `n` of `total` reads a real isoform's, or an artefact's?"""

from typing import NamedTuple

from lrsplice.discover._odds import confusion, log_artefact, log_ratio, log_real, log_sum, probability

__all__ = ["Artefact", "confusion", "log_artefact", "log_ratio", "log_real", "log_sum", "probability"]


class Artefact(NamedTuple):
    rate: float  # per read and opportunity
    hotspot: float = 4.0  # how many times that rate the worst places have
