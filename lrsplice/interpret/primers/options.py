"""The numbers of `primers`."""

from lrsplice.runtime.options import Number

LONGEST_PRODUCT = 5000

TOP = Number("top", 10, low=1, whole=True)
ASSAYS = Number("assays", 3, low=1, whole=True)
MAX_PRODUCT = Number("max_product", 1000, low=100, high=LONGEST_PRODUCT, whole=True)
