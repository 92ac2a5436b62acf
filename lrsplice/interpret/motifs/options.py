"""The numbers of `motifs`."""

from lrsplice.runtime.options import Number

DISTAL_REACH = Number("distal_reach", 2500, low=600, high=20_000, whole=True)
