from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from lrsplice.discover._locus import Locus
from lrsplice.discover.candidates import Candidate
from lrsplice.discover.profile import Profile
from lrsplice.discover.reads import Reads
from lrsplice.model.transcript import Chain

class Assignment(NamedTuple):
    counts: np.ndarray  # samples by isoforms
    isoform: np.ndarray  # per read: the likeliest, or -1
    probability: np.ndarray
    # A read fits the isoforms fitting[offsets[read]:offsets[read + 1]], each with its posterior probability.
    posterior: np.ndarray
    offsets: np.ndarray
    fitting: np.ndarray
    totals: list[float]  # per isoform, over all samples

def assign(isoforms: list[Candidate], locus: Locus, profile: Profile, misread: Mapping[int, Chain]) -> Assignment: ...
def note_reads(
    assignment: Assignment, members: np.ndarray, reads: Reads, first: int, isoform: np.ndarray, probability: np.ndarray
) -> list[list[int]]: ...
