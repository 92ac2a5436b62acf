"""Shares reads among the isoforms that they fit."""

from typing import NamedTuple

import numpy as np

from lrsplice.discover.candidates import Candidate
from lrsplice.discover.count._em import estimate, likelihoods
from lrsplice.discover.locus import Ends
from lrsplice.discover.profile import Profile
from lrsplice.model.transcript import exons_of

UNSPLICED_OVERHANG = 100


class Assignment(NamedTuple):
    counts: np.ndarray  # samples by isoforms
    isoform: np.ndarray  # per read: the likeliest, or -1
    probability: np.ndarray
    options: np.ndarray  # per read: how many isoforms it fits


def assign(
    isoforms: list[Candidate], ends: Ends, pattern: np.ndarray, spliced: list[bool], profile: Profile
) -> Assignment:
    """`pattern` gives each read's pattern; `spliced` says of each pattern whether it has an intron."""
    admitted: list[list[int]] = [[] for _ in spliced]
    for index, isoform in enumerate(isoforms):
        for i in isoform.patterns:
            admitted[i].append(index)
    exons = [exons_of(isoform.start.position, isoform.chain, isoform.end.position) for isoform in isoforms]
    offsets, which, value = likelihoods(
        ends,
        pattern,
        np.array([0, *map(len, admitted)]).cumsum(),
        np.array([index for indices in admitted for index in indices], np.int32),
        np.array(spliced, np.uint8),
        np.array([0, *map(len, exons)]).cumsum(),
        np.array([exon for transcript in exons for exon in transcript], np.int32),
        profile.start_hazard,
        profile.end_hazard,
        UNSPLICED_OVERHANG,
    )
    estimates = estimate(offsets, which, value, ends.sample, len(profile.start_hazard), len(isoforms))
    return Assignment(*estimates, offsets[1:] - offsets[:-1])
