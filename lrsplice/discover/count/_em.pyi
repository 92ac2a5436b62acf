import numpy as np

from lrsplice.discover.locus import ReadEnds
from lrsplice.discover.profile import Profile

def likelihoods(
    ends: ReadEnds,
    kind: np.ndarray,
    option_bounds: np.ndarray,
    options: np.ndarray,
    spans: np.ndarray,
    peaks: np.ndarray,
    peak_bounds: np.ndarray,
    profile: Profile,
    ragged: float,
    ragged_share: float,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]: ...
def estimate(
    offsets: np.ndarray, which: np.ndarray, value: np.ndarray, sample: np.ndarray, n_samples: int, n_isoforms: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]: ...
