import numpy as np

from lrsplice.discover.locus import Ends

def likelihoods(
    ends: Ends,
    pattern: np.ndarray,
    options: np.ndarray,
    isoforms: np.ndarray,
    spliced: np.ndarray,
    exon_offsets: np.ndarray,
    exons: np.ndarray,
    start_hazard: np.ndarray,
    end_hazard: np.ndarray,
    overhang: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]: ...
def estimate(
    offsets: np.ndarray, which: np.ndarray, value: np.ndarray, sample: np.ndarray, n_samples: int, n_isoforms: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]: ...
