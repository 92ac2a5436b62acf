"""The numbers of `compare` and `validate`."""

from lrsplice.runtime.options import Number

TOLERANCE = Number("tolerance", 10, low=0, high=10_000, whole=True)
MIN_READS = Number("min_reads", 3, low=1, whole=True)
