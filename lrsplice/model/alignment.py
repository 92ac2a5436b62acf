"""A long read's alignment, as discovery needs it."""

from typing import NamedTuple


class Alignment(NamedTuple):
    start: int
    end: int
    sample: int
    name: str
    cigar: str
    bases: str  # on the genome's forward strand; empty if the file does not hold them
    orientation: int  # 1 if the read runs along the genome, -1 if against it
    tagged_strand: int  # the transcript's strand according to the aligner: 1, -1 or 0
    tagged_tail: bool  # the basecaller found a poly(A) tail
    multimapped: bool
    chimeric: bool  # another part of the read aligns elsewhere
    excluded: str  # why the read must not be counted, if it must not


class Region(NamedTuple):
    contig: str
    start: int
    end: int

    def __str__(self) -> str:
        return f"{self.contig}:{self.start + 1}-{self.end}"
