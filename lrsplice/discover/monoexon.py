"""Single-exon genes, among the unspliced reads that no spliced isoform explains."""

from math import log

import numpy as np

from lrsplice.discover.candidates import END_TOLERANCE, Candidate
from lrsplice.discover.ends import FRESH_ENDS, RAGGED, SHARP, End, count_within, find_peak
from lrsplice.discover.locus import Ends
from lrsplice.discover.odds import Artefact, log_artefact, log_ratio, log_real, log_sum, probability
from lrsplice.discover.variants import PRIOR_ODDS as VARIANT_ODDS

MIN_READS = 3
MIN_LENGTH = 100
MAX_PER_PILE = 20
HOTSPOT = 10.0
PRIOR_ODDS = 0.3
IN_HOST = 0.1  # how much rarer real ones are where the same strand has a spliced gene


def piles(span: np.ndarray, members: np.ndarray, least: int = MIN_READS) -> list[np.ndarray]:
    """Groups of at least this many overlapping reads."""
    members = members[span[members, 0].argsort(kind="stable")]
    (breaks,) = (span[members[1:], 0] >= np.maximum.accumulate(span[members[:-1], 1])).nonzero()
    bounds = np.concatenate([[0], breaks + 1, [len(members)]])
    return [members[bounds[i] : bounds[i + 1]] for i in (np.diff(bounds) >= least).nonzero()[0]]


def find_monoexons(
    ends: Ends, stranded: np.ndarray, hosts: list[Candidate], unspliced: Artefact, threshold: float
) -> list[Candidate]:
    """Pre-mRNA and genomic DNA end anywhere; a gene's reads share both ends, and some show its strand.

    `hosts` are the isoforms already kept on this strand.
    """
    found: list[Candidate] = []
    free = np.ones(len(ends.five), bool)
    while len(found) < MAX_PER_PILE and np.count_nonzero(usable := free & ~ends.primed) >= MIN_READS:
        threes = np.sort(-ends.three[usable]).tolist()
        three = -find_peak(threes, threes)
        own = free & (np.abs(ends.three - three) <= RAGGED)
        free &= ~own
        fives = np.sort(ends.five[own]).tolist()
        if len(fives) < 2:
            break
        five = find_peak(fives, fives)
        overlapping = (ends.five < three - RAGGED) & (ends.three > five + RAGGED)
        if three - five < MIN_LENGTH or not stranded[own].any():
            continue
        prior = PRIOR_ODDS * (
            IN_HOST if any(h.start.position < three and five < h.end.position for h in hosts) else 1.0
        )
        length = float((ends.three - ends.five)[overlapping].mean())
        end = _test(three, np.sort(ends.three[overlapping]).tolist(), length, prior, True)
        start = _test(five, np.sort(ends.five[overlapping]).tolist(), length, 1.0, False)
        candidate = Candidate((), start, end, len(fives), confidence=start.confidence * end.confidence)
        inside = (ends.five >= five - END_TOLERANCE) & (ends.three <= three + END_TOLERANCE)
        spliced = sum(h.full_reads for h in hosts if any(five < a and b < three for a, b in h.chain))
        odds = log(VARIANT_ODDS["retention"]) + log_ratio(len(fives), len(fives) + spliced, *unspliced)
        if candidate.confidence < threshold or start.reads < 2:
            candidate.rejection = "no_end_peaks"
        elif spliced and candidate.confidence * probability(odds) < threshold:
            candidate.confidence, candidate.rejection = candidate.confidence * probability(odds), "unspliced"
        elif np.count_nonzero(inside) < MIN_READS:
            candidate.rejection = "too_few_reads"
        else:
            free &= ~inside
        found.append(candidate)
    return found


def _test(peak: int, positions: list[int], length: float, prior: float, three_prime: bool) -> End:
    odds, n, total, rate = -1e9, 0, 0, 0.0
    for reach in (RAGGED, SHARP):
        n, rate = count_within(positions, peak - reach, peak + reach), 2 * reach / max(length, 4.0 * reach)
        total = len(positions) if three_prime else count_within(positions, -(2**31), peak + reach)
        real = log(prior * FRESH_ENDS * 2 * reach) + (log_real(n, total) if n < total else 0.0)
        odds = log_sum(odds, real - log_artefact(n, total, rate, HOTSPOT))
    return End(peak, n, total - n, rate * total, probability(odds), "unspliced")
