"""The numbers and choices of `network`."""

from typing import Literal, get_args

from lrsplice.runtime.options import Choice, Number

EventKind = Literal["classic", "lsv", "bunch", "path", "isoform"]
Direction = Literal["both", "up", "down"]

EVENTS = Choice("events", None, get_args(EventKind))
FEATURES = Number("features", 100, low=1, whole=True)
MIN_CORRELATION = Number("min_correlation", None, low=0, high=1)
RESTART = Number("restart", 0.7, low=0.2, high=1, high_open=True)
FOLDS = Number("folds", 5, low=2, high=100, whole=True)
PERMUTATIONS = Number("permutations", 1000, low=0, high=1_000_000, whole=True)
SEED = Number("seed", 0, low=0, whole=True)
MIN_EXPRESSION = Number("min_expression", 1.0, low=0)
MAX_MISSING = Number("max_missing", 0.05, low=0, high=1)
MAX_EXTREME = Number("max_extreme", 1.0, low=0, high=1)
MAX_EVENTS = Number("max_events", 10_000, low=1, whole=True)
MIN_PATHWAY_GENES = Number("min_pathway_genes", 11, low=1, whole=True)
MIN_SCORE = Number("min_score", 700, low=0, high=1000, whole=True)
QUERY_FDR = Number("query_fdr", 0.05, low=0, high=1)
QUERY_P = Number("query_p", None, low=0, high=1)
QUERY_FOLD = Number("query_fold", 1.5, low=1)
QUERY_DIRECTION: Choice[Direction] = Choice("query_direction", "both", get_args(Direction))

ALL = [value for value in list(vars().values()) if isinstance(value, Number | Choice)]
