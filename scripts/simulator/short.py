"""Paired-end short reads, written as their true alignments."""

from collections.abc import Callable, Mapping
from itertools import pairwise
from pathlib import Path

import numpy as np
import pysam

from lrsplice.model.transcript import Transcript
from simulator.bam import MATCH, SKIP, aligned, header_of, write_sorted
from simulator.reference import BASES, Reference, cut

# The share of pairs whose first read has the RNA's own sequence. dUTP libraries are "reverse".
FIRST_READ_SENSE = {"reverse": 0.0, "forward": 1.0, "unstranded": 0.5}


def write_short_bam(
    path: Path,
    reference: Reference,
    abundances: Mapping[str | Transcript, float],
    pairs: int,
    seed: int = 0,
    *,
    library: str = "reverse",
    read_length: int = 75,
    fragment_length: int = 220,
    error: float = 0.002,
    xs_tag: bool = True,
    capture: Callable[[int], float] | None = None,
) -> Path:
    """Write a sorted, indexed BAM of `pairs` fragments.

    `abundances` are relative numbers of molecules, by transcript or its id, so a longer one yields more fragments.
    `capture` gives the chance that a fragment is kept, by its distance from the 3' end.
    """
    random, header, records = np.random.RandomState(seed), header_of(reference), []
    sources = [reference[key] if isinstance(key, str) else key for key in abundances]
    weights = np.array([max(1, s.length - fragment_length + 1) for s in sources]) * list(abundances.values())
    for index in random.choice(len(sources), pairs, p=weights / weights.sum()):
        source, name = sources[index], f"p{len(records) // 2}"
        size = min(source.length, max(read_length, round(random.normal(fragment_length, fragment_length / 7))))
        start, span = random.randint(source.length - size + 1), min(read_length, size)
        if capture and random.rand() > capture(start if source.strand == "-" else source.length - size - start):
            continue
        left, right = (
            _mate(reference, header, source, name, offset, span, error, random)
            for offset in (start, start + size - span)
        )
        left_is_first = (random.rand() < FIRST_READ_SENSE[library]) == (source.strand == "+")
        left.flag, right.flag = (99, 147) if left_is_first else (163, 83)
        extent = right.reference_end - left.reference_start
        for mate, other, sign in ((left, right, 1), (right, left, -1)):
            mate.next_reference_id, mate.next_reference_start = other.reference_id, other.reference_start
            mate.template_length = sign * extent
            mate.set_tag("NH", 1)
            if xs_tag and len(mate.cigartuples) > 1:
                mate.set_tag("XS", source.strand, "A")
            records.append(mate)
    return write_sorted(path, header, records)


def _mate(
    reference: Reference,
    header: pysam.AlignmentHeader,
    source: Transcript,
    name: str,
    offset: int,
    span: int,
    error: float,
    random: np.random.RandomState,
) -> pysam.AlignedSegment:
    blocks = cut(source.exons, offset, offset + span)
    bases = bytearray(reference.fetch(blocks, "+", source.contig))
    for _ in range(random.binomial(span, error)):
        position = random.randint(span)
        bases[position] = random.choice(BASES[bases[position] != BASES])
    cigar = [(MATCH, blocks[0][1] - blocks[0][0])]
    for (_, previous_end), (start, end) in pairwise(blocks):
        cigar += [(SKIP, start - previous_end), (MATCH, end - start)]
    return aligned(header, name, source.contig, blocks[0][0], cigar, bytes(bases))
