import numpy as np

MIN_SEGMENT: int

def smoothed_peaks(
    boundaries: np.ndarray, signal: np.ndarray, sigma: int
) -> tuple[np.ndarray, np.ndarray, float, float]: ...
def choose_cuts(
    candidates: np.ndarray,
    heights: np.ndarray,
    fixed_above: float,
    boundaries: np.ndarray,
    owners: np.ndarray,
    starts: np.ndarray,
    ends: np.ndarray,
    offsets: np.ndarray,
    weights: np.ndarray,
    min_support: int,
) -> np.ndarray: ...
def rescue_sites(
    cuts: np.ndarray, boundaries: np.ndarray, signal: np.ndarray, sigma: int, min_support: int
) -> np.ndarray: ...
