"""Single-exon candidates. Pre-mRNA and genomic DNA end anywhere, but an isoform's reads share both ends."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from math import log

import numpy as np

from lrsplice.discover import parameters
from lrsplice.discover.candidates import Candidate
from lrsplice.discover.ends import AT_SPLICE_SITE, End, Side, count_within
from lrsplice.discover.junctions.parameters import OVERHANG
from lrsplice.discover.locus import Group, Locus
from lrsplice.discover.odds import log_ratio, log_real, log_sum, probability
from lrsplice.discover.segment import Site
from lrsplice.discover.variants import Contrast, SplicingTests, introns_within
from lrsplice.discover.verdicts import Rejection

STARTS_PER_END = 3
NEGLIGIBLE = 0.02  # a lower confidence is not worth a row among the rejected candidates


def single_exon_candidates(
    locus: Locus, starts: Side, ends: Side, tests: SplicingTests, stranded: np.ndarray
) -> Iterator[Candidate]:
    """Each with the confidence that its own reads give, and with the `rejection` that it gets if it is not chosen.

    `stranded` marks the reads whose strand is known.
    """
    if locus.unspliced < 0 or locus.chain_reads[locus.unspliced] < parameters.SINGLE_EXON_READS:
        return
    rows, unspliced = locus.rows(locus.unspliced), ends.reads_of(locus.unspliced)
    rows = rows[ends.positions[rows].argsort(kind="stable")]
    length = float((locus.ends.three[rows] - locus.ends.five[rows]).mean())
    found: list[Candidate] = []
    acceptors = sorted([end for _, end in tests.major])
    for n, end_site in ends.sites_among(unspliced.all):
        # An end before genomic A is believed only if spliced reads end there too.
        if n < 2 or (ends.is_primed(end_site, unspliced) and end_site.reads - n < parameters.SINGLE_EXON_READS):
            continue
        low, high = ends.window(end_site, parameters.RAGGED)
        own = rows[bisect_left(unspliced.all, low) : bisect_right(unspliced.all, high)]
        if len(own) < parameters.SINGLE_EXON_READS - 1 or not stranded[own].any():
            continue
        fives = np.sort(locus.ends.five[own]).tolist()
        for reads, start_site in starts.sites_among(fives)[:STARTS_PER_END]:
            first, last = starts.place(start_site, fives), -ends.place(end_site, unspliced.all)
            if reads < 2 or last - first < parameters.SHORTEST_ISOFORM or not _stands_apart(first, last, reads, found):
                continue
            # However many they are, 3' fragments of a spliced isoform are taken for its truncated reads.
            if before := bisect_right(acceptors, first + OVERHANG):
                spliced_ends = ends.pooled(-acceptors[before - 1]).all
                if bisect_right(spliced_ends, parameters.END_TOLERANCE - last) >= 2:
                    continue
            in_gene = bool(locus.groups)
            prior = parameters.SINGLE_EXON_ODDS * (parameters.IN_SPLICED_GENE if in_gene else 1.0)
            clipped = count_within(acceptors, first - AT_SPLICE_SITE, first + OVERHANG) > 0
            start = _test(starts, start_site, first, fives, length, prior if in_gene else 1.0, clipped)
            end = _test(ends, end_site, -last, unspliced.all, length, 1.0 if in_gene else prior, False)
            # Genomic DNA has no tails. Primed pre-mRNA does, so tails are no evidence in favour.
            end = end.reweighed(min(0.0, ends.tail_evidence(int(locus.ends.tail[own].sum()), len(own))))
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


def _test(side: Side, site: Site, peak: int, positions: list[int], length: float, prior: float, clipped: bool) -> End:
    """Against fragments of this mean length, which end anywhere."""
    odds, n, total, rate = -np.inf, 0, 0, 0.0
    for reach in (parameters.RAGGED, parameters.SHARP):
        low, high = side.window(site._replace(summit=peak), reach)
        n = count_within(positions, low, high)
        outside, inside = side.locus.coverage.at(side.sign * np.array([low - 1, high + 1])).tolist()
        total = max(n + outside, inside)  # the reads that come this far
        rate = min((high - low) / length, 0.5) + clipped * side.profile.artefacts["clipping"].rate
        hotspot = max(side.artefact.hotspot, 1 + clipped * parameters.HOTSPOT_CLIPS / rate)
        # Where no read runs on, the reads' share among the others is not in question.
        ratio = log_ratio(n, total, rate, hotspot) - (log_real(n, total) if n == total else 0.0)
        odds = log_sum(odds, log(prior * parameters.FREE_SITES * (high - low)) + ratio)
    return End(side.sign * peak, n, total - n, rate * total, odds + side.outside(site), "unspliced")


def _test_retention(candidate: Candidate, tests: SplicingTests) -> None:
    if not (retained := list(introns_within(tests.major, candidate.exons))):
        return
    reads, spliced = candidate.start.reads, max([tests.locus.support[intron] for intron in retained])
    artefact = tests.artefacts["retention"]
    odds = log(parameters.VARIANT_ODDS["retention"]) + log_ratio(reads, reads + spliced, *artefact)
    candidate.contrast = Contrast(("retention",), reads, spliced, artefact.rate * (reads + spliced), odds)
    if probability(odds) < candidate.confidence:
        candidate.rejection = Rejection.UNSPLICED
    candidate.confidence *= probability(odds)
