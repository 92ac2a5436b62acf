"""The numbers and choices of `test` and `reproducibility`."""

from typing import Literal, get_args

from lrsplice.runtime.options import Choice, Number

MethodName = Literal["isoform", "dsr", "dsa", "paths", "dpsi", "het", "outlier", "tail"]
EventKind = Literal["bunch", "lsv", "path", "classic", "end", "isoform"]
Names = str | list[str] | tuple[str, ...] | None  # a list, or text with commas between
Statistic = Literal["paired", "logfc", "dif-logfc", "drs"]

METHOD: Choice[MethodName] = Choice("method", "isoform", get_args(MethodName))
STATISTIC: Choice[Statistic] = Choice("statistic", "paired", get_args(Statistic))
MIN_READS = Number("min_reads", 10, low=1, whole=True)
FDR = Number("fdr", 0.05, low=0, high=1, low_open=True)
MIN_DELTA = Number("min_delta", 0.05, low=0, high=1)
FALSE_GENES = Number("false_genes", 0.5, low=0, high=100)
HET_TESTS = "welch,mann_whitney"  # the default of `tests`
OF_TESTS = METHOD, STATISTIC, MIN_READS, FDR, MIN_DELTA

SPLITS = Number("splits", 3, low=1, high=1000, whole=True)
SEED = Number("seed", 0, low=0, whole=True)
