"""What the alignments say of each junction before any read is realigned."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lrsplice.discover._positions import Coverage
from lrsplice.discover.junctions import parameters as p
from lrsplice.discover.junctions._realign import JunctionGroup, Realigner
from lrsplice.discover.reads import Reads
from lrsplice.discover.verdicts import JunctionRejection
from lrsplice.model.transcript import Interval

GT_AG, GC_AG, AT_AC, NEAR_GT_AG, OTHER_MOTIF = range(5)  # classes of motif, as _motifs.pxd numbers them
MOTIF_SIGN = {b"GTAG": 1, b"CTAC": -1}
NEIGHBOURHOOD = 100  # nt around a splice site in which reads count towards its depth
LONGEST_REPEAT = 12


@dataclass(slots=True)
class Junction:
    """An intron and the evidence on it."""

    intron: Interval
    motif: bytes
    motif_class: int = GT_AG
    aligned: int = 0  # reads that the aligner put here
    clean: int = 0  # those with no error near the junction
    shifted: int = 0  # those with an indel of three bases or more near it
    fit: float = 0.0  # per read, the log odds that its errors are those of a junction in its right place
    error: float = 0.0  # the mean error rate of its reads
    strand: int = 0  # by the other introns of its reads, or else by its own motif
    depth: int = 0  # reads that splice at either of its ends, or near them
    misfit: float = 0.0  # edits per read by which realignment shows more errors than a true junction has
    rejection: str = ""
    outside_odds: float = 1.0  # what an annotation or short reads add
    repaired: bool = False  # found by realignment
    preferring: int = 0  # reads that fit it better than any alternative
    opposing: int = 0
    misread: float = 0.0  # the share of a close neighbour's reads that would pass for its own
    slipped: float = 0.0  # the part of that which realignment cannot expose
    confidence: float = 0.0
    flag: str = ""  # why the isoforms that hold it deserve a second look


class GapTest:
    """Tells splicing from other gaps: template switches of the reverse transcriptase, and deletions.

    Those arise in molecules that hold both ends of the gap, and in a small share of them.
    """

    def __init__(self, reads: Reads, groups: Mapping[Interval, list[JunctionGroup]]) -> None:
        self.reads, self.groups = reads, groups

    def flaw(self, junction: Junction, showing: int, lacking: int = 0) -> str:
        """Why a junction without a canonical motif, or a tiny one, is no intron; empty if it may be one.

        `lacking` are the reads that are aligned across it but do not hold its bases.
        """
        start, end = junction.intron
        if junction.motif_class == OTHER_MOTIF and end - start < p.LONGEST_DELETION:
            return JunctionRejection.UNUSUAL_MOTIF
        inward = min(LONGEST_REPEAT, (end - start) // 2)
        share = (showing + lacking) / (
            showing + min(self._coverage.at(start + inward), self._coverage.at(end - inward))
        )
        if junction.motif_class == GT_AG:
            return JunctionRejection.ALIGNMENT_ERROR if showing < 2 or share < p.UNUSUAL_SHARE else ""
        if share < p.SWITCH_SHARE and self._repeat_length(junction.intron) >= p.SWITCH_REPEAT:
            return JunctionRejection.TEMPLATE_SWITCHING
        return JunctionRejection.UNUSUAL_MOTIF if share < p.UNUSUAL_SHARE else ""

    @cached_property
    def _coverage(self) -> Coverage:
        steps = []
        for (start, end), groups in self.groups.items():
            steps += [(start, -(spliced := sum(map(len, groups)))), (end, spliced)]
        for side, step in enumerate((1, -1)):
            ends, reads = np.unique(self.reads.span[:, side], return_counts=True)
            steps += zip(ends.tolist(), (step * reads).tolist(), strict=True)
        return Coverage(steps)

    def _repeat_length(self, intron: Interval) -> int:
        """Bases that are the same around both ends of the intron."""
        left, right = (self.reads.bases(site - LONGEST_REPEAT, site + LONGEST_REPEAT) for site in intron)
        same = [a == b for a, b in zip(left, right, strict=False)]
        return [*same[LONGEST_REPEAT - 1 :: -1], False].index(False) + [*same[LONGEST_REPEAT:], False].index(False)


def tally_junctions(
    reads: Reads, realigner: Realigner, groups: Mapping[Interval, list[JunctionGroup]], gaps: GapTest
) -> dict[Interval, Junction]:
    """Every junction in the alignments. Those that cannot be trusted as they stand have a `rejection`."""
    junctions = {}
    for intron, own in groups.items():
        aligned, clean, shifted, anchor, fit, error, strand = realigner.tally(intron, own)
        motif = reads.motif(intron)
        strand = strand or MOTIF_SIGN.get(motif, 0)
        kind = realigner.motif_class(intron, strand)
        junction = junctions[intron] = Junction(intron, motif, kind, aligned, clean, shifted, fit, error, strand)
        if anchor < (p.ANCHOR if aligned > 1 else p.LONE_ANCHOR):
            junction.rejection = JunctionRejection.SHORT_ANCHOR
        elif kind > AT_AC and clean < p.UNUSUAL_READS:
            junction.rejection = JunctionRejection.UNUSUAL_MOTIF
        elif kind > AT_AC or intron[1] - intron[0] < p.TINY_INTRON:
            junction.rejection = gaps.flaw(junction, aligned)
    # An aligner writes a tiny intron as one gap only in the cleaner reads, and smears it in the others.
    tiny = {i: own for i, own in junctions.items() if own.rejection == JunctionRejection.ALIGNMENT_ERROR}
    tiny = {i: own for i, own in tiny.items() if own.clean >= p.UNUSUAL_READS}
    for intron, lacking in mismatched_reads(reads, tiny).items() if tiny else ():
        tiny[intron].rejection = gaps.flaw(tiny[intron], tiny[intron].aligned, len(lacking))
    for side in (0, 1):
        steps = [(intron[side] - NEIGHBOURHOOD, own.aligned) for intron, own in junctions.items()]
        near = Coverage(steps + [(site + 2 * NEIGHBOURHOOD + 1, -reads) for site, reads in steps]).at
        for intron, junction in junctions.items():
            junction.depth = max(junction.depth, near(intron[side]))
    return junctions


def mismatched_reads(reads: Reads, junctions: Mapping[Interval, Junction]) -> dict[Interval, list[int]]:
    """For these junctions, the reads that are aligned across the intron but do not hold its bases.

    Aligners write a short intron as deletions, or lay an insertion over it, such as a tandem duplication.
    """
    introns, crossing = sorted(junctions), defaultdict(list)
    for read, start, end in reads.mismatched.tolist():
        near = introns[bisect_left(introns, (start - (end - start),)) : bisect_left(introns, (end,))]
        if near and (
            fitting := [(a, b) for a, b in near if min(b, end) - max(a, start) >= p.MISMATCHED_SHARE * (b - a)]
        ):
            crossing[min(fitting, key=lambda intron: abs(intron[0] - start) + abs(intron[1] - end))].append(read)
    # Where few reads show the junction itself, it is more likely one of many ways to align a noisy stretch.
    return {
        intron: own
        for intron, own in crossing.items()
        if junctions[intron].outside_odds > 1 or junctions[intron].clean >= p.MISMATCHED_SUPPORT * len(own)
    }
