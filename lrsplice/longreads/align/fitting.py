"""Fitting reads to saved templates in a worker, and completing the fits that leave a stretch in doubt."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache, reduce
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from lrsplice.io.bam import Hit, sam_lines
from lrsplice.longreads.align._fit import Fitter
from lrsplice.longreads.align._seeds import SeedTable
from lrsplice.longreads.align.flat_genome import FlatGenome
from lrsplice.longreads.align.minimap import exons_of_hit
from lrsplice.longreads.align.templates import SavedTemplates
from lrsplice.model.long_reads import Read
from lrsplice.model.sequence import reverse_complement

LONGEST_READ = 200_000  # twice the longest transcript known. It bounds the memory for seeds
PADDING = 100  # bases of the genome, enough for minimap2 to report a patch whatever else it holds
_BETWEEN_MATCHES = re.compile(r"\d+M(.*M)?")


class Block(NamedTuple):
    """A sure part of an alignment. The read's positions count along the genome's strand."""

    start: int
    end: int
    read_start: int
    read_end: int
    cigar: str
    edits: int


@dataclass(frozen=True)
class PartialFit:
    """An alignment with holes. minimap2 aligns a patch for each, which costs far less than the whole read.

    A patch is the read's bases in the hole, padded with the genome's own up to the adjoining blocks.
    """

    contig: str
    reverse: bool
    quality: int
    strand: int  # of the blocks' splice motifs, on the genome
    length: int  # of the read
    blocks: list[Block | None]  # None stands before or behind a hole at an end of the read
    patches: list[str]

    def completed(self, alignments: Sequence[Sequence[Hit]]) -> Hit | None:
        """The whole alignment, given those of each patch. None if a patch does not join its blocks."""
        parts, strand = [self.blocks[0]], self.strand
        for (left, right), patch, hits in zip(pairwise(self.blocks), self.patches, alignments, strict=True):
            hit = next((hit for hit in hits if self._joins(hit, left, right, len(patch))), None)
            if not hit or sum(not other.secondary for other in hits) > 1:  # a part of the read lies elsewhere
                return None
            parts += [_unpadded(hit, left, right, len(patch)), right]
            strand = strand or hit.transcript_strand
        blocks = list(filter(None, parts))
        cigar = reduce(_joined, (block.cigar for block in blocks))
        start, end = blocks[0].read_start, blocks[-1].read_end
        if self.reverse:
            start, end, strand = self.length - end, self.length - start, -strand
        edits = sum(block.edits for block in blocks)
        return Hit(self.contig, blocks[0].start, self.reverse, start, end, cigar, self.quality, edits, False, strand)

    def _joins(self, hit: Hit, left: Block | None, right: Block | None, length: int) -> bool:
        if hit.contig != self.contig or hit.reverse or not _BETWEEN_MATCHES.fullmatch(hit.cigar):
            return False
        start, end = (hit.read_start, hit.start), (hit.read_end, exons_of_hit(hit)[-1][1])
        if left and (start != (0, left.end - PADDING) or _first_matches(hit.cigar)[0] < PADDING):
            return False
        return not right or (end == (length, right.start + PADDING) and _last_matches(hit.cigar)[1] >= PADDING)


def _first_matches(cigar: str) -> tuple[int, str]:
    """The matches with which a CIGAR begins, and the rest of it."""
    count, _, rest = cigar.partition("M")
    return int(count), rest


def _last_matches(cigar: str) -> tuple[str, int]:
    rest = cigar[:-1].rstrip("-0123456789")
    return rest, int(cigar[len(rest) : -1])


def _joined(left: str, right: str) -> str:
    (before, last), (first, after) = _last_matches(left), _first_matches(right)
    return f"{before}{last + first}M{after}"


def _unpadded(hit: Hit, left: Block | None, right: Block | None, length: int) -> Block:
    """A patch's alignment as a block of the read, without the padding."""
    cigar, start, end = hit.cigar, hit.start, exons_of_hit(hit)[-1][1]
    read_start, read_end = hit.read_start, hit.read_end
    if left:
        cigar = _joined(f"{-PADDING}M", cigar)
        start, read_start, read_end = left.end, left.read_end, left.read_end + read_end - PADDING
    if right:
        cigar = _joined(cigar, f"{-PADDING}M")
        end, read_end = right.start, right.read_start
        read_start = read_end - (length - PADDING - hit.read_start - PADDING * bool(left))
    return Block(start, end, read_start, read_end, cigar, hit.edits)


def fit_reads(task: tuple[SavedTemplates, list[Read]]) -> list[str | PartialFit | None]:
    """For each read its SAM record, or a fit that is yet to be completed, or None if it fits no template."""
    saved, reads = task
    return [_fit(read, *open_fitter(saved)) for read in reads]


def _fit(read: Read, fitter: Fitter, genome: FlatGenome) -> str | PartialFit | None:
    bases = read.bases.encode()
    if len(bases) > LONGEST_READ or not (found := fitter.fit(bases)):
        return None
    reverse, quality, strand, sure, doubt_from, doubt_to = found
    (contig, start), (last_contig, _) = genome.on_contig(sure[0][0]), genome.on_contig(sure[-1][0])
    if contig != last_contig:
        return None
    offset = sure[0][0] - start
    blocks: list[Block | None] = [Block(start - offset, end - offset, *rest) for start, end, *rest in sure]
    blocks = [None] * (doubt_from is not None) + blocks + [None] * (doubt_to is not None)
    patches = []
    for left, right in pairwise(blocks):
        forward = reverse_complement(bases) if reverse else bases
        before = genome.fetch(offset + left.end - PADDING, PADDING) if left else b""
        after = genome.fetch(offset + right.start, PADDING) if right else b""
        hole = forward[left.read_end if left else doubt_from : right.read_start if right else doubt_to]
        patches.append((before + hole + after).decode())
    fit = PartialFit(contig, reverse, quality, strand, len(bases), blocks, patches)
    whole = None if patches else fit.completed(())
    return sam_lines(read, [whole])[0] if whole else fit


@lru_cache(maxsize=1)
def open_fitter(saved: SavedTemplates) -> tuple[Fitter, FlatGenome]:
    genome = FlatGenome(saved.genome)
    arrays = {path.stem: np.load(path, "r") for path in saved.folder.iterdir()}
    table = SeedTable(arrays["seeds"], arrays["buckets"], arrays["tiles"], saved.max_intron)
    return Fitter(table, genome.bases, arrays["rightward"], arrays["leftward"], arrays["adapters"]), genome
