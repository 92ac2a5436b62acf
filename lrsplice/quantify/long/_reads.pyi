import numpy as np

def fit_reads(
    assigned: np.ndarray,
    start: np.ndarray,
    end: np.ndarray,
    exon_offsets: np.ndarray,
    exons: np.ndarray,
    first_rival: np.ndarray,
    stop_rival: np.ndarray,
    trim: int,
    overshoot: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]: ...
def share_reads(
    offsets: np.ndarray,
    cell: np.ndarray,
    value: np.ndarray,
    reads: np.ndarray,
    prior: np.ndarray,
    row_bounds: np.ndarray,
    cell_bounds: np.ndarray,
) -> np.ndarray: ...
def add_information(
    offsets: np.ndarray,
    cell: np.ndarray,
    chance: np.ndarray,
    reads: np.ndarray,
    first: int,
    stop: int,
    slot: np.ndarray,
    origin: int,
    information: np.ndarray,
) -> None: ...
