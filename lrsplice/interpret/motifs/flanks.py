"""The sequence around a cassette exon, from 5' to 3', and where motifs or peaks lie in it."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from lrsplice.io.genome import Genome
from lrsplice.model.transcript import Interval
from lrsplice.runtime.errors import InputError

PROXIMAL, DISTAL_GAP, EXONIC = 300, 500, 50
REGIONS = ("upstream_distal", "upstream_proximal", "downstream_proximal", "downstream_distal")
SITES = ("upstream_donor", "acceptor", "donor", "downstream_acceptor")
IUPAC = dict(zip("ACGUTRYSWKMBDHVN", "A C G T T AG CT CG AT GT AC CGT AGT ACT ACG ACGT".split(), strict=True))
UNKNOWN = 4

_CODES = np.full(256, UNKNOWN, np.uint8)
_CODES[list(b"ACGT")] = range(4)


class Cassette(NamedTuple):
    """Coordinates rise from 5' to 3': on the minus strand they are negated."""

    contig: str
    strand: str
    bounds: tuple[int, ...]  # the upstream exon's start, the four SITES, and the downstream exon's end
    gene_sites: np.ndarray  # every splice site of the gene


class Stretch(NamedTuple):
    contig: str
    strand: str
    start: int  # as in Cassette
    bases: np.ndarray  # 0 to 3 for ACGU; UNKNOWN outside the region


Finder = Callable[[Stretch], np.ndarray]  # which positions hold a hit


def region(genome: Genome, exon: Cassette, name: str, reach: int) -> Stretch:
    """One of REGIONS. Distal ones end `reach` bases from the exon."""
    _, donor, start, end, acceptor, _ = exon.bounds
    near, far = (DISTAL_GAP, reach) if name.endswith("distal") else (0, PROXIMAL)
    low, high = (max(donor, start - far), start - near) if name[0] == "u" else (end + near, min(acceptor, end + far))
    stretch = _fetch(genome, exon, low, max(low, high))
    for site in exon.gene_sites[(exon.gene_sites > low - near) & (exon.gene_sites < high + near)] if near else ():
        stretch.bases[max(0, site - near - low) : site + near - low] = UNKNOWN
    return stretch


def around_site(genome: Genome, exon: Cassette, site: int, margin: int) -> Stretch:
    """EXONIC and PROXIMAL bases at one of SITES, and a margin; unknown past the ends of the exon and the intron."""
    before, at, after = exon.bounds[site : site + 3]
    left, right = (PROXIMAL, EXONIC) if site % 2 else (EXONIC, PROXIMAL)
    stretch = _fetch(genome, exon, at - left - margin, at + right + margin)
    positions = stretch.start + np.arange(len(stretch.bases))
    stretch.bases[(positions < before) | (positions >= after)] = UNKNOWN
    return stretch


def motif_finder(pattern: str) -> Finder:
    """Marks the middle base of each match of an IUPAC pattern."""
    if not 0 < len(pattern) <= EXONIC or set(pattern.upper()) - set(IUPAC):
        raise InputError(f"'{pattern}' is not a motif. Give up to {EXONIC} IUPAC letters, as in UGCAUG or QKI=ACUAAY.")
    allowed = np.array([[base in IUPAC[letter] for base in "ACGT?"] for letter in pattern.upper()])

    def find(stretch: Stretch) -> np.ndarray:
        places, hits = max(0, len(stretch.bases) - len(allowed) + 1), np.zeros(len(stretch.bases), bool)
        matches = np.all([own[stretch.bases[i : i + places]] for i, own in enumerate(allowed)], axis=0)
        hits[np.flatnonzero(matches) + len(allowed) // 2] = True
        return hits

    return find


def peak_finder(peaks: Mapping[tuple[str, str], Sequence[Interval]]) -> Finder:
    """Marks the bases under sorted, disjoint peaks of the exon's strand."""
    bounds = {place: np.sort(np.ravel(own) * (-1 if place[1] == "-" else 1)) for place, own in peaks.items()}

    def find(stretch: Stretch) -> np.ndarray:
        positions = stretch.start + np.arange(len(stretch.bases))
        inside = np.searchsorted(bounds.get((stretch.contig, stretch.strand), []), positions, "right") % 2 == 1
        return inside & (stretch.bases != UNKNOWN)

    return find


def _fetch(genome: Genome, exon: Cassette, start: int, end: int) -> Stretch:
    minus = exon.strand == "-"
    bases = _CODES[np.frombuffer(genome.fetch(exon.contig, *((-end, -start) if minus else (start, end))), np.uint8)]
    if minus:
        bases = np.where(bases == UNKNOWN, bases, 3 - bases)[::-1].astype(np.uint8)
    return Stretch(exon.contig, exon.strand, start, bases)
