"""Short first and last exons that have no seed in a sparse index. They are sought beside the read's alignment."""

import mappy

from lrsplice.io.bam import Hit
from lrsplice.longreads.align._matches import SEED, terminal_seeds
from lrsplice.longreads.align.minimap import exons_of_hit
from lrsplice.longreads.align.windows import FLANK, aligned_within, with_hidden_exons
from lrsplice.model.sequence import reverse_complement
from lrsplice.model.transcript import Interval, merge_intervals

SHORTEST_CLIP = 10  # the first bases of an exon often align to the intron by chance
CLIPPED, ALIGNED = 250, 20  # bases to either side of a clip that are sought


def with_terminal_exons(aligner: mappy.Aligner, bases: str, hits: list[Hit], reach: int) -> list[Hit]:
    """The read's alignments, with the primary one carried on to any exon that its clipped ends match within `reach`."""
    if sum(not hit.secondary for hit in hits) != 1:
        return hits
    hit, read, exons = hits[0], bases.encode(), exons_of_hit(hits[0])
    start, end = hit.read_start, hit.read_end
    if hit.reverse:
        read, start, end = reverse_complement(read), len(read) - end, len(read) - start
    beyond = []
    if start >= SHORTEST_CLIP:
        beyond += _windows(aligner, hit.contig, hit.start, -reach, read[max(0, start - CLIPPED) : start + ALIGNED])
    if len(read) - end >= SHORTEST_CLIP:
        beyond += _windows(aligner, hit.contig, exons[-1][1], reach, read[max(0, end - ALIGNED) : end + CLIPPED])
    if not beyond:
        return hits
    windows = merge_intervals([*beyond, *((max(0, left - FLANK), right + FLANK) for left, right in exons)])
    longer = aligned_within(bases, windows, lambda left, right: aligner.seq(hit.contig, left, right) or "")
    if not longer or longer.reverse != hit.reverse or _matches(longer) < _matches(hit) + SEED // 2:
        return hits
    return [longer._replace(contig=hit.contig, quality=hit.quality), *hits[1:]]


def _windows(aligner: mappy.Aligner, contig: str, origin: int, reach: int, piece: bytes) -> list[Interval]:
    offset = max(0, min(origin, origin + reach))
    region = memoryview((aligner.seq(contig, offset, max(origin, origin + reach)) or "").encode())
    origin -= offset
    if not (seeds := terminal_seeds(region, origin, reach, piece)):
        return []
    exons = [(origin, origin), *((start - len(piece), end + len(piece)) for start, end in seeds)]
    return [(max(0, offset + start), offset + end) for start, end in with_hidden_exons(exons, region, piece)]


def _matches(hit: Hit) -> int:
    return hit.read_end - hit.read_start - hit.edits
