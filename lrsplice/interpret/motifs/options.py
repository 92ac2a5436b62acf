"""The numbers and choices of `motifs`."""

from typing import Literal, get_args

from lrsplice.runtime.options import Choice, Number

EventType = Literal["cassette", "alt3prime", "alt5prime", "alternative_intron"]

EVENT_TYPE = Choice[EventType]("event_type", "cassette", get_args(EventType))
MIN_DELTA = Number("min_delta", 0.10, low=0.05, high=1)
DISTAL_REACH = Number("distal_reach", 2500, low=600, high=20_000, whole=True)
