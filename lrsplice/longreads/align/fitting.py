"""Fitting reads to saved templates in a worker."""

from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from lrsplice.io.bam import Hit, sam_lines
from lrsplice.longreads.align._fit import Fitter
from lrsplice.longreads.align._seeds import SeedTable
from lrsplice.longreads.align.flat_genome import FlatGenome
from lrsplice.longreads.align.minimap import exons_of_hit
from lrsplice.longreads.align.patches import Block, Patcher, joined_cigar
from lrsplice.longreads.align.templates import SavedTemplates
from lrsplice.model.long_reads import Read
from lrsplice.model.sequence import reverse_complement

LONGEST_READ = 200_000  # twice the longest transcript known. It bounds the memory for seeds
SHORTEST_PART = 80  # minimap2 reports no alignment of fewer bases
SLACK = 30  # bases by which a clipped end may align beyond the patched read


class DoubtedFit(NamedTuple):
    """A fit that the templates did not wholly explain, so that they can learn from it."""

    record: str
    hit: Hit
    patches: int
    doubted_bases: int
    clips: list[str]  # unexplained ends that are long enough to align elsewhere in the genome
    clips_are_patched: bool

    def holds(self, part: Hit) -> bool:
        """Whether this alignment of a clip is one that the fit already has. Else the read is split or misplaced."""
        if not self.clips_are_patched or part.reverse or part.contig != self.hit.contig:
            return False
        return self.hit.start - SLACK <= part.start and _end(part) <= _end(self.hit) + SLACK


def fit_reads(task: tuple[SavedTemplates, list[Read]]) -> list[str | DoubtedFit | None]:
    """For each read its SAM record, or a fit that had doubts, or None if it fits no template."""
    saved, reads = task
    fitter, genome = open_fitter(saved)
    return [_fit(read, fitter, genome, saved) for read in reads]


def _fit(read: Read, fitter: Fitter, genome: FlatGenome, saved: SavedTemplates) -> str | DoubtedFit | None:
    bases = read.bases.encode()
    if len(bases) > LONGEST_READ or not (found := fitter.fit(bases)):
        return None
    reverse, quality, strand, sure, exons, (doubt_from, doubt_to), clips = found
    contig, offset, contig_end = genome.contig_at(sure[0][0])
    if sure[-1][1] > contig_end:
        return None
    blocks = [Block(start - offset, end - offset, *rest) for start, end, *rest in sure]
    patches = []
    if exons or clips:
        bases = reverse_complement(bases) if reverse else bases
    if exons:
        exons = [(start - offset, end - offset) for start, end in exons]
        patcher = Patcher(genome.bases.data[offset:contig_end], bases, exons, saved.reach, saved.max_intron)
        for left, right in pairwise([None] * (doubt_from is not None) + blocks + [None] * (doubt_to is not None)):
            hole = left.read_end if left else doubt_from, right.read_start if right else doubt_to
            patch, own_strand = patcher.patch(left, right, hole) or (None, 0)
            if not patch or own_strand * strand < 0:  # all junctions of a read must be on one strand
                return None
            patches.append(patch)
            strand = strand or own_strand
        blocks = sorted(blocks + patches, key=lambda block: (block.read_start, block.read_end))
    start, end = blocks[0].read_start, blocks[-1].read_end
    if reverse:
        start, end, strand = len(bases) - end, len(bases) - start, -strand
    cigar, edits = joined_cigar([block.cigar for block in blocks]), sum(block.edits for block in blocks)
    hit = Hit(contig, blocks[0].start, reverse, start, end, cigar, quality, edits, False, strand)
    (record,) = sam_lines(read, [hit])
    if not patches and not clips:
        return record
    doubted = sum(patch.read_end - patch.read_start for patch in patches) + sum(end - start for start, end in clips)
    long_clips = [bases[start:end].decode() for start, end in clips if end - start >= SHORTEST_PART]
    first, last = blocks[0].read_start, blocks[-1].read_end
    patched = all(max(first - start, end - last) < SHORTEST_PART for start, end in clips)
    return DoubtedFit(record, hit, len(patches), doubted, long_clips, patched)


def _end(hit: Hit) -> int:
    return exons_of_hit(hit)[-1][1]


@lru_cache(maxsize=1)
def open_fitter(saved: SavedTemplates) -> tuple[Fitter, FlatGenome]:
    genome = FlatGenome(saved.genome)
    arrays = {path.stem: np.load(path, "r") for path in (*saved.junctions.iterdir(), *saved.exons.iterdir())}
    table = SeedTable(arrays["seeds"], arrays["buckets"], arrays["tiles"], saved.max_intron)
    fitter = Fitter(table, genome.bases, arrays["rightward"], arrays["leftward"], arrays["adapters"], saved.reach)
    return fitter, genome
