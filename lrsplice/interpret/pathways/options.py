"""The numbers of `pathways`."""

from lrsplice.runtime.options import Number

MIN_PATHWAY_GENES = Number("min_pathway_genes", 10, low=2, whole=True)
