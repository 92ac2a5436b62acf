"""Spliced alignment to a few windows of the genome. minimap2's time grows with the introns, which these cut short."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate, chain

import mappy

from lrsplice.io.bam import Hit
from lrsplice.longreads.align._matches import WORD, exact_matches
from lrsplice.longreads.align.minimap import PRESET, exons_of_hit, hits_of
from lrsplice.model.transcript import Interval, introns_of, merge_intervals

FLANK = 60  # bases of intron that are kept beside an exon
WORD_FLANK = 30  # and beside a short match, which may be part of an exon that has no seed
LONG_PIECES = 160, 640  # bases, past each of which a match needs one more, or chance would cover the intron
WIDENING, ATTEMPTS = 200, 3  # a window is widened if a noisy exon runs over its edge
JOINT = "NN"  # between two windows, so that their edges form no splice motif


def with_hidden_exons(exons: Sequence[Interval], genome: memoryview, piece: bytes) -> list[Interval]:
    """Windows around these exons, and around the places between them where bases of `piece` may form another."""
    exons = merge_intervals(exons)
    windows = [(start - FLANK, end + FLANK) for start, end in exons]
    shortest = WORD + sum(len(piece) > limit for limit in LONG_PIECES)
    for intron in introns_of(exons):
        matches = exact_matches(genome, *intron, piece, shortest)
        windows += [(start - WORD_FLANK, end + WORD_FLANK) for start, end, _ in matches]
    return merge_intervals(windows)


def aligned_within(bases: str, windows: Sequence[Interval], fetch: Callable[[int, int], str]) -> Hit | None:
    """Align to the windows laid end to end, and give the introns their true lengths. The hit names no contig."""
    for _ in range(ATTEMPTS):
        pieces = [fetch(start, end) for start, end in windows]
        if not (hit := _best_hit(bases, JOINT.join(pieces))):
            break
        offsets = list(accumulate((len(piece) + len(JOINT) for piece in pieces), initial=0))
        exons, crossed = [], list[Interval]()  # the latter are the gaps between windows that exons run into
        for start, end in exons_of_hit(hit):
            first, last = bisect_right(offsets, start) - 1, bisect_right(offsets, end + len(JOINT) - 1) - 1
            crossed += introns_of(windows[first : last + 1])
            shift = windows[first][0] - offsets[first]
            exons.append((start + shift, end + shift))
        if not crossed:
            lengths = (end - start for start, end in introns_of(exons))
            return hit._replace(start=exons[0][0], cigar=_with_introns(hit.cigar, lengths))
        windows = merge_intervals([*windows, *chain.from_iterable(map(_edges, crossed))])
    return None


def _best_hit(bases: str, reference: str) -> Hit | None:
    # The place is known, so the limits that guard against chance alignments can be low.
    aligner = mappy.Aligner(seq=reference, preset=PRESET, best_n=0, min_cnt=2, min_chain_score=20, min_dp_score=20)
    return next(iter(hits_of(aligner, bases)), None)


def _with_introns(cigar: str, lengths: Iterator[int]) -> str:
    return re.sub(r"\d+N", lambda _: f"{next(lengths)}N", cigar)


def _edges(gap: Interval) -> list[Interval]:
    start, end = gap
    return [(start, min(end, start + WIDENING)), (max(start, end - WIDENING), end)]
