"""The options of alignment."""

from typing import Literal, get_args

from lrsplice.runtime.options import Choice, Number

AlignerName = Literal["templates", "minimap2"]

ALIGNER: Choice[AlignerName] = Choice("aligner", "templates", get_args(AlignerName))
MAX_INTRON: Number[int | None] = Number("max_intron", None, low=100, high=10_000_000, whole=True)
