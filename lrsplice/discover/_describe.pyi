import numpy as np

from lrsplice.model.alignment import Alignment

def describe(alignments: list[Alignment], reference: bytes, origin: int) -> dict[str, np.ndarray]: ...
