"""The numbers and choices of `import` and `export`."""

from typing import Literal, get_args

from lrsplice.model.platforms import PLATFORMS
from lrsplice.runtime.options import Choice, Number

MntjulipMethod = Literal["dsr", "dsa"]

METHOD: Choice[MntjulipMethod | None] = Choice("method", None, get_args(MntjulipMethod))
MIN_READS = Number("min_reads", 10, low=0, whole=True)
PLATFORM: Choice[None] = Choice("platform", None, tuple(PLATFORMS))
