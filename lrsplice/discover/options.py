"""The options of `discover`."""

from typing import Literal, get_args

from lrsplice.runtime.options import Choice, Number

Solver = Literal["auto", "cpsat", "cbc"]

SOLVER: Choice[Solver] = Choice("solver", "auto", get_args(Solver))
MIN_CONFIDENCE = Number("min_confidence", 0.5, low=0, high=1, low_open=True)
MIN_READS: Number[int | None] = Number("min_reads", None, low=1, whole=True)
