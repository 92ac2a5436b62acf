"""The numbers of `concord`."""

from lrsplice.runtime.options import Number

UNCHANGED_P = 0.2  # events with a larger p-value count as unchanged

ALPHA = Number("alpha", 0.001, low=0, high=UNCHANGED_P, low_open=True, high_open=True)
