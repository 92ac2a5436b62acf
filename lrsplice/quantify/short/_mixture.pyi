import numpy as np

def fit(
    feature_bounds: np.ndarray,
    entry_bounds: np.ndarray,
    isoform: np.ndarray,
    isoform_bounds: np.ndarray,
    gene: np.ndarray,
    chances: np.ndarray,
    observed: np.ndarray,
    background: np.ndarray,
    prior: np.ndarray,
    start: np.ndarray,
) -> np.ndarray: ...
