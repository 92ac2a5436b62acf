"""Cassette exons by how they change, the sequence around each from 5' to 3', and where motifs or peaks lie in it."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from lrsplice.io.genome import Genome
from lrsplice.model.coordinates import zero_based
from lrsplice.model.transcript import Interval
from lrsplice.runtime.errors import InputError
from lrsplice.store.study import Study

PROXIMAL, DISTAL_GAP, EXONIC = 300, 500, 50
REGIONS = ("upstream_distal", "upstream_proximal", "downstream_proximal", "downstream_distal")
SITES = ("upstream_donor", "acceptor", "donor", "downstream_acceptor")
IUPAC = dict(zip("ACGUTRYSWKMBDHVN", "A C G T T AG CT CG AT GT AC CGT AGT ACT ACG ACGT".split(), strict=True))
UNKNOWN = 4
PLACE = ["contig", "start", "end", "strand"]
QUIET = 0.05  # a background exon changes by no more than this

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


def exon_sets(cassettes: pd.DataFrame, labels: Sequence[str]) -> pd.DataFrame:
    """From the cassette table of `modules`: a row per exon, with its set in each comparison, or NA."""
    included = cassettes[cassettes["way"] == "included"]
    upstream, downstream = (included[included["view"] == view].set_index("event_id") for view in ("source", "target"))
    minus, event = upstream["strand"] == "-", cassettes["event_id"]
    left, right = upstream.where(~minus, downstream, axis=0), downstream.where(~minus, upstream, axis=0)
    exons = upstream[["gene_id", "gene_name", "contig", "strand"]].assign(
        start=left["end"] + 1,
        end=right["start"] - 1,
        left_exon_start=left["exon_start"],
        left_exon_end=left["start"] - 1,
        right_exon_start=right["end"] + 1,
        right_exon_end=right["exon_end"],
        isoforms_including=upstream["isoforms"],
        isoforms_skipping=cassettes[cassettes["way"] == "skipped"].groupby("event_id")["isoforms"].first(),
    )
    small = (cassettes[[f"{label}_delta_psi" for label in labels]].abs() <= QUIET).all(axis=1)
    quiet = (small & ~cassettes["event_changing"]).groupby(event).all()[exons.index]
    same = [exons[name] for name in PLACE]
    quiet = quiet.groupby(same).transform("any") & ~upstream["event_changing"].groupby(same).transform("any")
    regulated = pd.Series(0, exons.index)
    for label in labels:
        strict = np.array([label in own.split(",") for own in upstream["strictly_changing_in"].fillna("")], bool)
        delta = (upstream[f"{label}_delta_psi"] + downstream[f"{label}_delta_psi"]) / 2
        up, down = ((strict & (sign * delta > 0)).groupby(same).transform("any") for sign in (1, -1))
        exons[f"{label}_delta_psi"] = delta.round(4)
        names = np.select([up & ~down, down & ~up, quiet], ["included", "skipped", "background"], "")
        exons[f"{label}_set"] = pd.Series(names, exons.index).mask(names == "")
        regulated += strict
    # An exon may be a cassette between several pairs of neighbours. The one that changes stands for it.
    exons = exons.loc[regulated.sort_values(ascending=False, kind="stable").index].drop_duplicates(PLACE)
    return exons.sort_values(PLACE).reset_index()


def cassette_records(study: Study, exons: pd.DataFrame, contigs: dict[str, str]) -> list[Cassette]:
    edges = study.reader("edges").table().select(["gene_id", "start", "end", "kind"]).to_pandas()
    edges = edges[(edges["kind"] == "junction") & edges["gene_id"].isin(exons["gene_id"])]
    sites, rows = np.column_stack([zero_based(edges["start"]), edges["end"]]), edges.groupby("gene_id").indices
    records = []
    for exon in exons.itertuples():
        starts = exon.left_exon_start, exon.start, exon.right_exon_start
        ends = exon.left_exon_end, exon.end, exon.right_exon_end
        sign = -1 if exon.strand == "-" else 1
        bounds = tuple(sorted(sign * int(at) for at in (*map(zero_based, starts), *ends)))
        records.append(Cassette(contigs[exon.contig], exon.strand, bounds, sign * np.unique(sites[rows[exon.gene_id]])))
    return records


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
