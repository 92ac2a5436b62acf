"""What a run's reads are like: how they are oriented, where they break off, and which artefacts they hold."""

from dataclasses import dataclass, field

import numpy as np

from lrsplice.discover import parameters
from lrsplice.discover.odds import Artefact


@dataclass(frozen=True)
class Profile:
    # Per sample
    library_strand: np.ndarray  # 1 if reads are the transcript's sequence, -1 if its reverse, 0 if either
    start_hazard: np.ndarray  # chance per base that a molecule breaks off towards its 5' end
    end_hazard: np.ndarray
    tail_rate: np.ndarray  # share of reads at a true 3' end that show a tail
    false_tail_rate: np.ndarray  # the same, for reads that end inside their isoform
    error_rate: np.ndarray
    artefacts: dict[str, Artefact] = field(default_factory=lambda: parameters.ARTEFACTS)

    @classmethod
    def initial(cls, n_samples: int) -> "Profile":
        guesses = np.array([parameters.START_HAZARD, parameters.END_HAZARD, 0.5, 0.3, 0.05])[:, None].repeat(
            n_samples, axis=1
        )
        return cls(np.zeros(n_samples, np.int8), *guesses)
