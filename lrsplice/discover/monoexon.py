"""Single-exon candidates. Pre-mRNA and genomic DNA end anywhere, but an isoform's reads share both ends."""

from bisect import bisect_right
from collections.abc import Iterator
from math import log

import numpy as np

from lrsplice.discover import parameters
from lrsplice.discover._ends import AT_SPLICE_SITE, End, Side, window
from lrsplice.discover._locus import Group, Locus
from lrsplice.discover._positions import Positions
from lrsplice.discover._segment import Site
from lrsplice.discover.candidates import Candidate
from lrsplice.discover.junctions.parameters import OVERHANG
from lrsplice.discover.odds import log_ratio, log_real, log_sum, probability
from lrsplice.discover.variants import Contrast, SplicingTests
from lrsplice.discover.verdicts import Rejection
from lrsplice.model.transcript import introns_within

STARTS_PER_END = 3
NEGLIGIBLE = 0.02  # a lower confidence is not worth a row among the rejected candidates


def single_exon_candidates(
    locus: Locus, starts: Side, ends: Side, tests: SplicingTests, strands: np.ndarray
) -> Iterator[Candidate]:
    """Each with the confidence that its own reads give, and with the `rejection` that it gets if it is not chosen.

    `strands` has each read's strand, or 0 if that is unknown.
    """
    if locus.unspliced < 0 or locus.reads_with(locus.unspliced) < parameters.SINGLE_EXON_READS:
        return
    unspliced = ends.reads_of(locus.unspliced)
    # An end before genomic A is believed only if spliced reads end there too.
    end_sites = [
        site
        for n, site in ends.sites_among(unspliced)
        if n > 1 and (site.reads - n >= parameters.SINGLE_EXON_READS or not unspliced.are_primed_at(site))
    ]
    if not end_sites:
        return
    five, three = locus.ends["five"], locus.ends["three"]
    (rows,) = (locus.ends["chain"] == locus.unspliced).nonzero()
    rows = rows[(-three[rows]).argsort(kind="stable")]  # in the order of `unspliced`
    length = int((three[rows] - five[rows]).sum()) / len(rows)
    found: list[Candidate] = []
    acceptors = sorted([end for _, end in tests.major])
    for end_site in end_sites:
        low, high = window(end_site, end_site.summit, parameters.RAGGED)
        own = rows[unspliced.below(low) : unspliced.up_to(high)]
        if len(own) < parameters.SINGLE_EXON_READS - 1 or not np.count_nonzero(strands[own]):
            continue
        fives = Positions(five[own].tolist())
        for reads, start_site in starts.sites_among(fives)[:STARTS_PER_END]:
            first, last = starts.place(start_site, fives), -ends.place(end_site, unspliced)
            if reads < 2 or last - first < parameters.SHORTEST_ISOFORM or not _stands_apart(first, last, reads, found):
                continue
            # However many they are, 3' fragments of a spliced isoform are taken for its truncated reads.
            before = bisect_right(acceptors, first + OVERHANG)
            if before and ends.pooled(-acceptors[before - 1]).up_to(parameters.END_TOLERANCE - last) >= 2:
                continue
            in_gene = bool(locus.groups)
            prior = parameters.SINGLE_EXON_ODDS * (parameters.IN_SPLICED_GENE if in_gene else 1.0)
            clipped = before > 0 and acceptors[before - 1] >= first - AT_SPLICE_SITE
            start = _test(starts, start_site, first, fives, length, prior if in_gene else 1.0, clipped)
            end = _test(ends, end_site, -last, unspliced, length, 1.0 if in_gene else prior, False)
            # Genomic DNA has no tails. Primed pre-mRNA does, so tails are no evidence in favour.
            end = end.reweighed(min(0.0, ends.tail_evidence(unspliced.tailed.within(low, high), len(own))))
            candidate = Candidate(Group((), len(own), locus.unspliced, (first, last)), start, end, len(own))
            candidate.confidence, candidate.rejection = start.confidence * end.confidence, Rejection.NO_END_PEAKS
            _test_retention(candidate, tests)
            if candidate.confidence > 0.5:
                found.append(candidate)
            if candidate.confidence > NEGLIGIBLE:
                yield candidate


def _stands_apart(first: int, last: int, reads: int, stronger: list[Candidate]) -> bool:
    """A further start or end of a single-exon isoform must meet the conditions that hold for spliced ones."""
    for other in stronger:
        distances = abs(first - other.start.position), abs(last - other.end.position)
        if min(distances) <= parameters.TSS_DISTANCE:
            least = max(parameters.ALTERNATIVE_READS, parameters.ALTERNATIVE_SHARE * other.start.reads)
            if max(distances) <= parameters.TSS_DISTANCE or reads < least:
                return False
    return True


def _test(side: Side, site: Site, peak: int, positions: Positions, length: float, prior: float, clipped: bool) -> End:
    """Against fragments of this mean length, which end anywhere."""
    odds, n, total, rate = -np.inf, 0, 0, 0.0
    for reach in (parameters.RAGGED, parameters.SHARP):
        low, high = window(site, peak, reach)
        n = positions.within(low, high)
        outside, inside = (side.locus.coverage.at(side.sign * round(at)) for at in (low - 1, high + 1))
        total = max(n + outside, inside)  # the reads that come this far
        rate = min((high - low) / length, 0.5) + clipped * side.profile.artefacts["clipping"].rate
        hotspot = max(side.hotspot, 1 + clipped * parameters.HOTSPOT_CLIPS / rate)
        # Where no read runs on, the reads' share among the others is not in question.
        ratio = log_ratio(n, total, rate, hotspot) - (log_real(n, total) if n == total else 0.0)
        odds = log_sum(odds, log(prior * parameters.FREE_SITES * (high - low)) + ratio)
    return End(side.sign * peak, n, total - n, rate * total, odds + side.outside(site), "unspliced")


def _test_retention(candidate: Candidate, tests: SplicingTests) -> None:
    if not (retained := introns_within(tests.major, candidate.exons)):
        return
    reads, spliced = candidate.start.reads, max([tests.locus.support[intron] for intron in retained])
    artefact = tests.artefacts["retention"]
    odds = log(parameters.VARIANT_ODDS["retention"]) + log_ratio(reads, reads + spliced, *artefact)
    candidate.contrast = Contrast(("retention",), reads, spliced, artefact.rate * (reads + spliced), odds)
    if probability(odds) < candidate.confidence:
        candidate.rejection = Rejection.UNSPLICED
    candidate.confidence *= probability(odds)
