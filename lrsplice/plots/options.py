"""The options of the plots."""

from typing import Literal, get_args

from lrsplice.runtime.options import Choice, Number

Scaling = Literal["centred", "raw", "z"]
Linkage = Literal["weighted", "average", "complete", "single", "ward"]
Metric = Literal["cityblock", "euclidean", "correlation"]
OverlapStyle = Literal["auto", "venn", "upset"]

HEATMAP_TOP = Number("top", 50, low=1, whole=True)
VALUES = Choice[Scaling]("values", "centred", get_args(Scaling))
LINKAGE = Choice[Linkage]("linkage", "weighted", get_args(Linkage))
METRIC = Choice[Metric]("metric", "cityblock", get_args(Metric))
PCA_TOP = Number("top", 2000, low=2, high=20_000, whole=True)
VOLCANO_TOP = Number("top", 10, low=0, high=100, whole=True)
SWITCH_ISOFORMS = Number("max_isoforms", 6, low=1, high=200, whole=True)
SASHIMI_ISOFORMS = Number("max_isoforms", 40, low=0, high=200, whole=True)
MIN_READS = Number[float]("min_reads", 1, low=0)
MIN_SHARE = Number("min_share", 0.02, low=0, high=1)
STYLE = Choice[OverlapStyle]("style", "auto", get_args(OverlapStyle))
