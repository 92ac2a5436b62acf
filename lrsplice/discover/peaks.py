"""Peaks of CAGE or 3' end sequencing, as evidence for TSSs and poly(A) sites."""

from collections import defaultdict
from pathlib import Path

import numpy as np

from lrsplice.io.annotation.bed import bed_interval, bed_rows
from lrsplice.io.contigs import match_contigs
from lrsplice.io.genome import Genome
from lrsplice.runtime.errors import InputError

Peaks = dict[str, np.ndarray]  # by contig: sorted rows of the summit's position and the strand, 1 or -1


def read_end_peaks(path: Path) -> Peaks:
    """A peak lies at its thick part (FANTOM) or summit (narrowPeak) if it has one, and else at its middle."""
    found: dict[str, set[tuple[int, int]]] = defaultdict(set)
    for contig, position, strands in bed_rows(path, "peaks", _peak):
        found[contig].update((position, strand) for strand in strands)
    return {contig: np.array(sorted(peaks)) for contig, peaks in found.items()}


def peaks_on_genome(path: Path | str | None, genome: Genome) -> Peaks:
    if not path:
        return {}
    peaks, lengths = read_end_peaks(Path(path)), genome.lengths
    names = match_contigs(peaks.keys(), lengths.keys(), path, genome)
    for contig, name in names.items():
        if peaks[contig][-1, 0] >= lengths[name]:
            raise InputError(
                f"{path} has peaks past the end of {name} in {genome}. Use the peaks of this genome build."
            )
    return {name: peaks[contig] for contig, name in names.items()}


def boundaries(peaks: Peaks, contig: str, start: int, end: int, five_prime: bool) -> list[tuple[int, int]]:
    """The peaks of a span with their strands, each as the start or the end of a half-open interval."""
    if contig not in peaks:
        return []
    own = peaks[contig][slice(*peaks[contig][:, 0].searchsorted((start, end)))]
    return [(position + ((strand > 0) != five_prime), strand) for position, strand in own.tolist()]


def _peak(cells: list[str]) -> tuple[str, int, list[int]]:
    contig, (start, end), strands = bed_interval(cells)
    if cells[6].isdecimal() and cells[7].isdecimal() and start <= int(cells[6]) < int(cells[7]) <= end:
        start, end = int(cells[6]), int(cells[7])
    elif cells[9].isdecimal() and not cells[10] and int(cells[9]) < end - start:
        start, end = start + int(cells[9]), start + int(cells[9]) + 1
    return contig, (start + end - 1) // 2, [1 if strand == "+" else -1 for strand in strands]
