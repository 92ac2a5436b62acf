import numpy as np

from lrsplice.discover.segment import Coverage

def cut_sites(
    ends: np.ndarray, coverage: Coverage, sign: int, hazard: float, sigma: int, penalty: float, widest: int
) -> list[tuple[int, int, int, int, float]]: ...
