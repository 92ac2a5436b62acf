"""Spliced alignment to a few windows of the genome. minimap2's time grows with the introns, which these cut short."""

import re
from bisect import bisect_right
from collections.abc import Callable, Sequence
from itertools import accumulate

import mappy

from lrsplice.io.bam import Hit
from lrsplice.longreads.align._matches import WORD, exact_matches
from lrsplice.longreads.align.minimap import PRESET, exons_of_hit, hits_of
from lrsplice.model.transcript import Interval, introns_of, merge_intervals

FLANK = 60  # bases of intron that are kept beside an exon
WORD_FLANK = 30  # and beside a short match, which may be part of an exon that has no seed
JOINT = "NN"  # between two windows, so that their edges form no splice motif


def with_hidden_exons(exons: Sequence[Interval], genome: memoryview, piece: bytes) -> list[Interval]:
    """Windows around these exons, and around the places between them where bases of `piece` may form another."""
    exons = merge_intervals(exons)
    windows = [(start - FLANK, end + FLANK) for start, end in exons]
    for intron in introns_of(exons):
        matches = exact_matches(genome, *intron, piece, WORD)
        windows += [(start - WORD_FLANK, end + WORD_FLANK) for start, end, _ in matches]
    return merge_intervals(windows)


def aligned_within(bases: str, windows: Sequence[Interval], fetch: Callable[[int, int], str]) -> Hit | None:
    """Align to the windows laid end to end, and give the introns their true lengths. The hit names no contig."""
    pieces = [fetch(start, end) for start, end in windows]
    offsets = list(accumulate((len(piece) + len(JOINT) for piece in pieces), initial=0))
    # The place is known, so the limits that guard against chance alignments can be low.
    aligner = mappy.Aligner(
        seq=JOINT.join(pieces), preset=PRESET, best_n=0, min_cnt=2, min_chain_score=20, min_dp_score=20
    )
    hit = next(iter(hits_of(aligner, bases)), None)
    if hit is None:
        return None
    exons = []
    for start, end in exons_of_hit(hit):
        number = bisect_right(offsets, start) - 1
        if end > offsets[number + 1] - len(JOINT):
            return None
        shift = windows[number][0] - offsets[number]
        exons.append((start + shift, end + shift))
    lengths = (end - start for start, end in introns_of(exons))
    return hit._replace(start=exons[0][0], cigar=re.sub(r"\d+N", lambda _: f"{next(lengths)}N", hit.cigar))
