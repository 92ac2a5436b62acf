import numpy as np

def estimate(
    offsets: np.ndarray, which: np.ndarray, value: np.ndarray, sample: np.ndarray, n_samples: int, n_isoforms: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]: ...
