"""Why a row has no p-value."""

import numpy as np

from lrsplice.stats.design import Design

FEW_READS = "too few reads"
ONE_ALTERNATIVE = "only one alternative is used"
ONE_ISOFORM = "the gene's only expressed isoform"
UNMEASURED = "a path is not measured"
UNEXPRESSED = "a path is not expressed"
UNCOVERED = "too few samples with coverage"
UNREPLICATED = "no replicates"
CONSTANT = "no variation between samples"
POSTERIOR = "probabilities, not a p-value"

TESTED = "tested"  # the status of a row that has a p-value


def of_rows(design: Design, enough: np.ndarray, tested: np.ndarray, residual: np.ndarray) -> np.ndarray:
    """From whether each row has enough reads, and its degrees of freedom."""
    statuses = np.full(len(enough), TESTED, object)
    statuses[residual < 1] = UNCOVERED if design.replicated else UNREPLICATED
    statuses[tested < 1] = UNCOVERED
    statuses[~enough] = FEW_READS
    return statuses
