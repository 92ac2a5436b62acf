"""The options of `quantify`. docs/quantify.md explains them."""

from lrsplice.runtime.options import Number

MIN_NOVEL_READS = Number("min_novel_reads", 5, low=1, whole=True)
MIN_SAMPLES = Number("min_samples", None, low=0, low_open=True)
SIMPLIFY = Number("simplify", 0.0, low=0, high=1, high_open=True)
MIN_ANCHOR = Number("min_anchor", 8, low=1, high=30, whole=True)
MIN_READS = Number("min_reads", None, low=1, whole=True)
SUBSAMPLE = Number("subsample", None, low=0, low_open=True)
SEED = Number("seed", 0, low=0, whole=True)
EXPRESSION_FILTER = Number("expression_filter", None, low=0, high=1, high_open=True)
NUMBERS = MIN_NOVEL_READS, MIN_SAMPLES, SIMPLIFY, MIN_ANCHOR, MIN_READS, SUBSAMPLE, SEED, EXPRESSION_FILTER
