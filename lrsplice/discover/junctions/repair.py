"""Finds the introns that an aligner never reports: unusual splice sites and micro-exons.

Aligners pull such junctions to the nearest GT-AG and absorb the difference as an indel, the same in every read.
"""

import re
from functools import cache

import numpy as np

from lrsplice.discover.junctions._realign import Realigner
from lrsplice.discover.reads import Reads
from lrsplice.model.sequence import MOTIF_STRAND
from lrsplice.model.transcript import Chain, Interval

WITNESSES = 12
REACH = 16
MICRO_EXON = range(3, 46)
MIN_INTRON = 30
WINDOW = 64
LUCKY = 0.5  # of their usual errors: no splicing will leave the witnesses with fewer
# Edits that the witnesses must gain in all, and each. A search finds some gain by chance.
MIN_GAIN, GAIN_PER_READ = 5, 0.6
ODD_GAIN, ODD_GAIN_PER_READ = 9, 1.2  # for an unusual motif or a micro-exon


def repair(
    reads: Reads, realigner: Realigner, intron: Interval, rows: np.ndarray, inserted: int, hosts: list[Interval]
) -> Chain:
    """A splicing that fits these reads clearly better than `intron` and as well as their errors allow, or none.

    `hosts` are the trusted introns near it: the aligner may have stretched an exon into one, to house a micro-exon.
    """
    errors = reads.error[reads.owner[rows]]
    best_reads = errors.argsort(kind="stable")[:WITNESSES]
    rows, error_sum = rows[best_reads].astype(np.int32), float(errors[best_reads].sum())
    own, usual = int(realigner.distances(rows, 1, (intron,)).sum()), WINDOW * error_sum
    ceiling = min(own - max(MIN_GAIN, GAIN_PER_READ * len(rows)), 1.5 * usual + 2 * usual**0.5 + 0.5 * len(rows))
    if ceiling < LUCKY * usual:
        return ()

    slack = int(error_sum > 0.02 * len(rows))
    start, end = intron
    paths: list[Chain] = []
    for extra in range(inserted - slack, inserted + slack + 1):
        shifts = range(min(0, extra) - REACH, max(0, extra) + REACH + 1)
        paths += [((start + shift, end + shift - extra),) for shift in shifts if end - start - extra >= MIN_INTRON]
    for host in dict.fromkeys([*hosts, intron]):
        left_over = inserted + (host[1] - host[0]) - (end - start)
        for length in range(left_over - 2 * slack, left_over + 2 * slack + 1):
            if length in MICRO_EXON:
                paths += _micro_exons(reads, host, length)

    best: Chain = ()
    odd = reads.motif(intron) not in MOTIF_STRAND
    lowest = np.inf, 0.0
    for path, edits in zip(paths, realigner.total_edits(rows, paths, int(ceiling)), strict=True):
        if edits <= ceiling:
            oddness = _oddness(reads.motif(path[0]))
            novelty = len(path) - 1 - 0.5 * ((path[0][0], path[-1][1]) in hosts)
            cost = edits + (oddness + novelty) * (1 + 0.15 * len(rows))
            plausible = (
                (oddness < 1 or odd) and len(path) == 1 or own - edits >= max(ODD_GAIN, ODD_GAIN_PER_READ * len(rows))
            )
            if plausible and (cost, oddness) < lowest:
                best, lowest = path, (cost, oddness)
    return best


@cache
def _oddness(motif: bytes) -> float:
    """0 for GT-AG, less than 1 for the rarer canonical motifs, and more with each base that departs from them."""
    if motif in MOTIF_STRAND:
        return 0.0 if motif in (b"GTAG", b"CTAC") else 0.5
    return 1 + 0.25 * min(sum(a != b for a, b in zip(motif, usual, strict=False)) for usual in (b"GTAG", b"CTAC"))


def _micro_exons(reads: Reads, intron: Interval, length: int) -> list[Chain]:
    start, end = intron
    flanks = {"+": (b"AG", b"GT"), "-": (b"AC", b"CT")}.get(MOTIF_STRAND.get(reads.motif(intron), ""))
    if not flanks:
        return []
    first = start + MIN_INTRON
    found = re.finditer(b"%s(?=.{%d}%s)" % (flanks[0], length, flanks[1]), reads.bases(first, end - MIN_INTRON))
    return [((start, first + match.end()), (first + match.end() + length, end)) for match in found]
