"""The numbers of `modules`."""

from lrsplice.runtime.options import Number

MIN_PSI = Number("min_psi", 0.05, low=0, high=1)
MIN_READS = Number("min_reads", 5, low=0)
SIMPLIFY_DELTA = Number("simplify_delta", 0.0, low=0, high=1)
MIN_COMPARISONS = Number("min_comparisons", 1, low=1, whole=True)
STEADY_DELTA = Number("steady_delta", 0.05, low=0, high=1)
