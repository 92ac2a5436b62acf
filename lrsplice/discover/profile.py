"""What a run's reads are like: how they are oriented, where they break off, and which artefacts they hold."""

from dataclasses import dataclass, field

import numpy as np

from lrsplice.discover.odds import Artefact

# Where estimation starts, and what stands if there are too few reads to say better.
START_HAZARD = 1 / 2500
END_HAZARD = 1 / 10_000
ARTEFACTS = {
    "start": Artefact(1.0, 6.0),  # the two ends' rates are relative to their hazards
    "end": Artefact(1.0, 6.0),
    "priming": Artefact(0.01, 8.0),
    "retention": Artefact(0.005),
    "site": Artefact(0.0005),
    "skipping": Artefact(0.001),
    "terminal": Artefact(0.0001),
    "other": Artefact(0.0001),
    "recombination": Artefact(0.002),
}


@dataclass(frozen=True)
class Profile:
    # Per sample
    library_strand: np.ndarray  # 1 if reads are the transcript's sequence, -1 if its reverse, 0 if either
    start_hazard: np.ndarray  # chance per base that a molecule breaks off towards its 5' end
    end_hazard: np.ndarray
    tail_rate: np.ndarray  # share of reads at a true 3' end that show a tail
    false_tail_rate: np.ndarray  # the same, for reads that end inside their isoform
    error_rate: np.ndarray
    artefacts: dict[str, Artefact] = field(default_factory=lambda: ARTEFACTS)

    @classmethod
    def initial(cls, n_samples: int) -> "Profile":
        guesses = np.array([START_HAZARD, END_HAZARD, 0.5, 0.3, 0.05])[:, None].repeat(n_samples, axis=1)
        return cls(np.zeros(n_samples, np.int8), *guesses)
