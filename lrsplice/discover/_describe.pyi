import numpy as np

from lrsplice.model.long_reads import Alignment

def describe(
    alignments: list[Alignment], reference: bytes, origin: int, first_read: int
) -> tuple[dict[str, np.ndarray], str, list[Alignment]]: ...
def intron_rows(intron_count: np.ndarray) -> tuple[np.ndarray, np.ndarray]: ...
