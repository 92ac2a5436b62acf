import numpy as np

def fit(
    chances: np.ndarray,
    observed: np.ndarray,
    background: np.ndarray,
    prior: np.ndarray,
    gene: np.ndarray,
    start: np.ndarray,
) -> np.ndarray: ...
