"""The sequence around each event from 5' to 3', and where motifs or peaks lie in it."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from lrsplice.interpret.motifs.layouts import Region, Site
from lrsplice.io.genome import Genome
from lrsplice.model.coordinates import zero_based
from lrsplice.model.transcript import Interval
from lrsplice.runtime.errors import InputError
from lrsplice.store.study import Study

PROXIMAL, DISTAL_GAP, EXONIC = 300, 500, 50
MAPPED = {"donor": (EXONIC, PROXIMAL), "acceptor": (PROXIMAL, EXONIC)}  # bases before and after a site
IUPAC = dict(zip("ACGUTRYSWKMBDHVN", "A C G T T AG CT CG AT GT AC CGT AGT ACT ACG ACGT".split(), strict=True))
UNKNOWN = 4

_CODES = np.full(256, UNKNOWN, np.uint8)
_CODES[list(b"ACGT")] = range(4)


class Locus(NamedTuple):
    """Coordinates rise from 5' to 3': on the minus strand they are negated."""

    contig: str
    strand: str
    bounds: tuple[int, ...]  # the six that layouts.py names
    gene_sites: np.ndarray  # every splice site of the gene


class Stretch(NamedTuple):
    contig: str
    strand: str
    start: int  # as in Locus
    bases: np.ndarray  # 0 to 3 for ACGU; UNKNOWN outside the region


Finder = Callable[[Stretch], np.ndarray]  # which positions hold a hit


def study_junctions(study: Study, contigs: Mapping[str, str]) -> pd.DataFrame:
    """Those on the contigs that the genome has, under the genome's names."""
    edges = study.reader("edges").table().select(["gene_id", "contig", "start", "end", "strand", "kind"]).to_pandas()
    edges = edges[(edges["kind"] == "junction") & edges["contig"].isin(contigs)]
    return edges.assign(contig=edges["contig"].map(contigs))


def event_loci(events: pd.DataFrame, junctions: pd.DataFrame, contigs: Mapping[str, str]) -> list[Locus]:
    sites = np.column_stack([zero_based(junctions["start"]), junctions["end"]])
    rows, loci = junctions.groupby("gene_id").indices, []
    for event in events.itertuples():
        starts = event.left_exon_start, event.start, event.right_exon_start
        ends = event.left_exon_end, event.end, event.right_exon_end
        sign = -1 if event.strand == "-" else 1
        bounds = tuple(sorted(sign * int(at) for at in (*map(zero_based, starts), *ends)))
        loci.append(Locus(contigs[event.contig], event.strand, bounds, sign * np.unique(sites[rows[event.gene_id]])))
    return loci


def region(genome: Genome, locus: Locus, which: Region, reach: int) -> Stretch:
    """Distal regions end `reach` bases from their origin, and others PROXIMAL bases from it."""
    origin, limit = locus.bounds[which.origin], locus.bounds[which.limit]
    near, far = (DISTAL_GAP, reach) if which.distal else (0, PROXIMAL)
    if which.limit < which.origin:
        low, high = max(limit, origin - far), origin - near
    else:
        low, high = origin + near, min(limit, origin + far)
    stretch = fetch(genome, locus.contig, locus.strand, low, max(low, high))
    for site in locus.gene_sites[(locus.gene_sites > low - near) & (locus.gene_sites < high + near)] if near else ():
        stretch.bases[max(0, site - near - low) : site + near - low] = UNKNOWN
    return stretch


def around_site(genome: Genome, locus: Locus, site: Site, margin: int) -> Stretch:
    """The bases that a map shows of a site, and a margin; unknown past the ends of the exon and the intron."""
    at, (left, right) = locus.bounds[site.bound], MAPPED[site.kind]
    before, after = (locus.bounds[limit] for limit in site.limits)
    stretch = fetch(genome, locus.contig, locus.strand, at - left - margin, at + right + margin)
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


def fetch(genome: Genome, contig: str, strand: str, start: int, end: int) -> Stretch:
    """Between two positions as in Locus."""
    minus = strand == "-"
    bases = _CODES[np.frombuffer(genome.fetch(contig, *((-end, -start) if minus else (start, end))), np.uint8)]
    if minus:
        bases = np.where(bases == UNKNOWN, bases, 3 - bases)[::-1].astype(np.uint8)
    return Stretch(contig, strand, start, bases)
