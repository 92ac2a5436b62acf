"""The MErCI problem (Minimum Error Clustering into Isoforms). Sets of segments are bit masks."""

from dataclasses import dataclass
from typing import NamedTuple

RECYCLING_COST = 3


class Gap(NamedTuple):
    """The isoform's segments among `segments` must be between `shortest` and `longest` bases in all."""

    segments: int
    shortest: int
    longest: int


class Row(NamedTuple):
    """Reads that look alike."""

    weight: int
    present: int
    forbidden: int  # excluded by an exact junction, or lying beyond a poly(A) tail
    gaps: tuple[Gap, ...] = ()  # inexact junctions: each segment that the isoform has there is a correction


@dataclass(frozen=True, slots=True)
class Cluster:
    """Rows that one round chose and that overlap each other, directly or in a chain."""

    rows: tuple[int, ...]
    segments: int  # the union of the rows' present segments
    optimal: bool  # whether the round's choice was proved to be the best
    round: int = 0  # counted from 0 in each call; one round may give several clusters


class Choice(NamedTuple):
    """A solver's answer to one round."""

    rows: list[int]
    optimal: bool
    effort: float  # in the solver's own deterministic unit
