import numpy as np

def evaluate(
    counts: np.ndarray, shares: np.ndarray, concentration: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]: ...
