"""Options of every command that reads short reads."""

from typing import Literal, get_args

from lrsplice.runtime.options import Choice

JunctionFormat = Literal["star", "bed12", "bed6", "leafcutter", "leafcutter2"]
JUNCTION_FORMAT = Choice("junction_format", None, get_args(JunctionFormat))
