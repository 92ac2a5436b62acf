"""The places where single reads pass from one locus to another."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from lrsplice.discover.fusions.parameters import FLANK, LONGEST_GAP, SHORTEST_TAIL, WOBBLE
from lrsplice.io.genome import Genome
from lrsplice.model.coordinates import zero_based
from lrsplice.model.long_reads import Alignment, Labels
from lrsplice.model.sequence import reverse_complement

_STEP = re.compile(r"(\d+)(\D)")
_TAIL = re.compile(f"A{{{SHORTEST_TAIL}}}|T{{{SHORTEST_TAIL}}}")

ReadKey = tuple[int, str]  # sample and name


class Side(NamedTuple):
    """Where a part of a read ends at a join. The position lies between two bases."""

    contig: str
    direction: int  # from the part towards the join: 1 is rightwards on the genome, -1 leftwards
    position: int

    def moved(self, bases: int) -> "Side":
        """The side of a part that is this much longer."""
        return Side(self.contig, self.direction, self.position + self.direction * bases)

    def last_bases(self, genome: Genome, count: int) -> bytes:
        """The end of the part, read towards the join."""
        if self.direction > 0:
            return genome.fetch(self.contig, self.position - count, self.position)
        return reverse_complement(genome.fetch(self.contig, self.position, self.position + count))

    def next_bases(self, genome: Genome, count: int) -> bytes:
        """How the genome goes on beyond the join."""
        return self.moved(count).last_bases(genome, count)


class Join(NamedTuple):
    """Two parts that follow each other in a read. `first` is the side that sorts first."""

    first: Side
    second: Side
    read: ReadKey
    molecule: ReadKey  # the read itself, unless it has a UMI
    primary: tuple[str, int]  # where the read's primary alignment starts
    quality: int  # the lower of the two mapping qualities
    ligated: bool = False  # an adapter or a poly(A) tail lies between the parts
    bases: bytes = b""  # of the read around the join, from `first` to `second`; empty if unknown


class _Part(NamedTuple):
    read_start: int  # in the direction of the primary alignment
    read_end: int
    entry: Side
    exit: Side
    quality: int


def molecule_of(read: ReadKey, labels: Labels | None) -> ReadKey:
    return (read[0], f"{labels[0]}\t{labels[1]}") if labels and labels[1] else read


def split_joins(alignment: Alignment, contig: str, contigs: Mapping[str, str]) -> Iterator[Join]:
    """Those of a read with supplementary alignments. `contigs` leads from its file's names to the genome's."""
    cigar = alignment.cigar
    parts = sorted(
        [_part(contig, alignment.start, cigar, True, 0 if alignment.multimapped else 60)]
        + list(_other_parts(alignment, contigs))
    )
    read = alignment.sample, alignment.name
    bases = "" if "H" in cigar else alignment.bases
    for before, after in pairwise(parts):
        # The bases that both parts or neither part align are shared out between them.
        gap = after.read_start - before.read_end
        middle = before.read_end + gap // 2
        ligated = gap > LONGEST_GAP or bool(_TAIL.search(bases, max(0, middle - 2 * WOBBLE), middle + 2 * WOBBLE))
        shift = gap if gap <= LONGEST_GAP else 0
        first, second = before.exit.moved(shift // 2), after.entry.moved(shift - shift // 2)
        around = b"" if ligated else bases[max(0, middle - 2 * FLANK) : middle + 2 * FLANK].encode()
        if second < first:
            first, second, around = second, first, reverse_complement(around)
        molecule, quality = molecule_of(read, alignment.labels), min(before.quality, after.quality)
        yield Join(first, second, read, molecule, (contig, alignment.start), quality, ligated, around)


def _other_parts(alignment: Alignment, contigs: Mapping[str, str]) -> Iterator[_Part]:
    for entry in alignment.other_parts.rstrip(";").split(";"):
        fields: Sequence[str] = entry.rsplit(",", 5)
        if len(fields) == 6 and fields[0] in contigs and fields[1].isdigit() and fields[4].isdigit():
            contig, position, strand, cigar, quality, _ = fields
            as_primary = (strand == "+") == (alignment.orientation > 0)
            yield _part(contigs[contig], zero_based(int(position)), cigar, as_primary, int(quality))


def _part(contig: str, start: int, cigar: str, as_primary: bool, quality: int) -> _Part:
    clips, on_read, end = [0, 0], 0, start
    for digits, operation in _STEP.findall(cigar):
        if operation in "SH":
            clips[bool(on_read)] += int(digits)
            continue
        if operation in "MI=X":
            on_read += int(digits)
        if operation in "MDN=X":
            end += int(digits)
    left, right = Side(contig, -1, start), Side(contig, 1, end)
    if as_primary:
        return _Part(clips[0], clips[0] + on_read, left, right, quality)
    return _Part(clips[1], clips[1] + on_read, right, left, quality)
