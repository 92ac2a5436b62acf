"""The numbers of `pseudobulk` and `alleles`."""

from lrsplice.runtime.options import Number

MIN_CELLS = Number("min_cells", 10, low=1, whole=True)
