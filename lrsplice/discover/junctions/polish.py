"""Re-splices every read with the trusted introns, and recovers its clipped terminal exons."""

from dataclasses import dataclass
from itertools import pairwise
from math import log
from typing import NamedTuple

import numpy as np

from lrsplice.discover.junctions.finder import JunctionFinder, Run
from lrsplice.discover.reads import Reads
from lrsplice.model.transcript import Chain, Interval

UNALIGNED_EXON = 15  # inserted bases at a junction that suggest an exon which the aligner missed
MAX_DELETION = 50
WORSE_FIT = 5  # edits by which a read may fit a trusted intron worse than its own
END_LEAD = 3
OVERHANG = 22  # bases by which an alignment may run past a splice site by chance
UNDERHANG = 14
EXTENSION_GAIN = 7
TAIL_MATCH, TAIL_BASES = 10, 8


class IntronChain(NamedTuple):
    """How a read is spliced."""

    introns: Chain  # trusted introns
    unresolved: tuple[tuple[int, int, int], ...] = ()  # the others: start, end, and read bases left over there


@dataclass
class Splicing:
    chains: list[IntronChain]
    chain_index: np.ndarray  # per read
    span: np.ndarray  # per read: where it ends
    core: np.ndarray  # the span less any overhang past a splice site, which says nothing of structure


def polish(finder: JunctionFinder) -> Splicing:
    reads = finder.reads
    span = reads.span.copy()
    pieces = {IntronChain(()): 0}
    piece = np.zeros(len(reads.intron), np.int32)
    for run in finder.runs:
        for heads, shape in _resplice(finder, run):
            piece[heads] = pieces.setdefault(shape, len(pieces))
            if shape.introns != run.introns and not shape.unresolved:
                _move_ends(span, reads.owner[heads], run, shape.introns)
    core = span.copy()
    extensions = [_extend(finder, side, span, core, pieces) for side in (0, 1)]

    by_index, packed = list(pieces), piece.tobytes()
    shapes: dict[IntronChain, int] = {}
    known: dict[tuple[int, bytes, int], int] = {}
    indices = []
    for left, (first, stop), right in zip(
        extensions[0], pairwise((4 * reads.offsets).tolist()), extensions[1], strict=True
    ):
        key = left, packed[first:stop], right
        if key not in known:
            parts = [by_index[i] for i in (left, *memoryview(key[1]).cast("i"), right) if i]
            whole = IntronChain(
                tuple(i for p in parts for i in p.introns), tuple(gap for p in parts for gap in p.unresolved)
            )
            known[key] = shapes.setdefault(whole, len(shapes))
        indices.append(known[key])
    return Splicing(list(shapes), np.array(indices, np.int32), span, core)


def _resplice(finder: JunctionFinder, run: Run) -> list[tuple[np.ndarray, IntronChain]]:
    """Split the run's reads by the way that each is best spliced."""
    heads, paths, at_end = run.heads, run.paths, run.loose_left or run.loose_right
    inserted = finder.reads.inserted[heads]
    if paths == [run.introns] and inserted.max() < UNALIGNED_EXON:
        return [(heads, IntronChain(run.introns))]
    start, end = run.introns[0][0], run.introns[-1][1]
    if not paths and (at_end or end - start < MAX_DELETION):
        return [(heads, IntronChain(()))]

    dropped, unresolved = -1, -2
    choice = np.full(len(heads), unresolved)
    if paths:
        edits = np.array([finder.edits(run, path) for path in paths])
        edits_per_nat = 0.6 / -log(min(max(finder.error, 0.004), 0.2))
        bonus = [edits_per_nat * log(0.5 + min(finder.accepted[i].preferring for i in path)) for path in paths]
        choice = (edits - np.array(bonus)[:, None]).argmin(axis=0)
        fit, own = edits[choice, np.arange(len(heads))], finder.edits(run, run.introns)
        poor = (fit > own + WORSE_FIT) | ((inserted >= UNALIGNED_EXON) & (fit > own - END_LEAD))
        if at_end:
            outer = np.array([path[0][0] * run.loose_left + path[-1][1] * run.loose_right for path in paths])
            poor |= (
                ((outer[:, None] != outer[choice]) & (edits < fit + END_LEAD)).any(axis=0)
                & (fit >= own)
                & (np.array([path != run.introns for path in paths])[choice])
            )
        choice[poor] = dropped if at_end else unresolved
    groups = [
        (heads[choice == i], IntronChain(paths[i] if i >= 0 else ())) for i in set(choice.tolist()) - {unresolved}
    ]
    between = sum(right[0] - left[1] for left, right in pairwise(run.introns))
    left_over = np.where(choice == unresolved, (inserted + between + 2) // 5 * 5, -9999)
    groups += [(heads[left_over == n], IntronChain((), ((start, end, n),))) for n in set(left_over.tolist()) - {-9999}]
    return groups


def _move_ends(span: np.ndarray, reads: np.ndarray, run: Run, path: Chain) -> None:
    """A short terminal exon moves with its intron, and goes if the intron does."""
    start, end = run.introns[0][0], run.introns[-1][1]
    if run.loose_left:
        span[reads, 0] = np.minimum(span[reads, 0] + path[0][0] - start, path[0][0] - 1) if path else end
    if run.loose_right and (path or not run.loose_left):
        span[reads, 1] = np.maximum(span[reads, 1] + path[-1][1] - end, path[-1][1] + 1) if path else start


def _leads_into_tail(reads: Reads, intron: Interval, side: int) -> bool:
    """Every read's poly(A) tail would match a run of A behind the intron, and so seem to confirm it."""
    if side:
        return reads.bases(intron[1], intron[1] + TAIL_MATCH).count(b"A") >= TAIL_BASES
    return reads.bases(intron[0] - TAIL_MATCH, intron[0]).count(b"T") >= TAIL_BASES


def _extend(
    finder: JunctionFinder, side: int, span: np.ndarray, core: np.ndarray, pieces: dict[IntronChain, int]
) -> list[int]:
    """Per read, the piece that continues it on this side (0 for none). Updates `span` and `core`."""
    reads, extension = finder.reads, np.zeros(len(span), np.int32)
    introns = [intron for intron in finder.accepted if not _leads_into_tail(reads, intron, side)]
    introns.sort(key=lambda intron: intron[1 - side])
    if not introns:
        return extension.tolist()
    junctions = np.array(introns, np.int32)
    sites, ends = junctions[:, 1 - side], span[:, side]
    # The site must lie in the read's terminal exon.
    limit = span[:, 1 - side].copy()
    spliced = reads.intron_count > 0
    limit[spliced] = reads.intron[reads.offsets[side : len(span) + side][spliced] - side, side]
    if side == 0:
        low, high = ends - UNDERHANG, np.minimum(ends + OVERHANG, limit - UNDERHANG)
    else:
        low, high = np.maximum(ends - OVERHANG, limit + UNDERHANG), ends + UNDERHANG
    first, stop = sites.searchsorted(low), sites.searchsorted(high, "right")
    (near,) = ((stop > first) & (ends == reads.span[:, side])).nonzero()
    if len(near):
        first, stop = first[near], stop[near]
        core[near, side] = (
            np.maximum(ends[near], sites[stop - 1]) if side == 0 else np.minimum(ends[near], sites[first])
        )
        best, gain, lead, new_end = finder.realigner.extend(near, side, first, stop, junctions).T
        sure = (gain >= EXTENSION_GAIN) & (lead >= END_LEAD)
        near = near[sure]
        span[near, side] = core[near, side] = new_end[sure]
        extension[near] = [pieces.setdefault(IntronChain((introns[i],)), len(pieces)) for i in best[sure].tolist()]
    return extension.tolist()
