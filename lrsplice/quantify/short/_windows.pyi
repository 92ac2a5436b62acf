import numpy as np

def count_starts(
    offsets: np.ndarray, lengths: np.ndarray, transcripts: np.ndarray, reads: np.ndarray, fragments: np.ndarray
) -> np.ndarray: ...
