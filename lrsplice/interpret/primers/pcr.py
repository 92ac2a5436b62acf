"""PCR in silico, on the sequences of transcripts."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lrsplice.interpret.primers.options import LONGEST_PRODUCT
from lrsplice.io.genome import Genome
from lrsplice.model.sequence import reverse_complement
from lrsplice.model.transcript import Interval, Transcript, merge_intervals

SEED = 15  # bases at a primer's 3' end that must match for it to prime


@dataclass(frozen=True, eq=False)
class Template:
    """A transcript's sequence, 5' to 3'."""

    isoform: Transcript
    bases: str

    @classmethod
    def of(cls, isoform: Transcript, genome: Genome) -> "Template":
        return cls(isoform, genome.spliced(isoform).decode())

    @cached_property
    def positions(self) -> np.ndarray:
        """Of each base, in the genome."""
        positions = np.concatenate([np.arange(*exon) for exon in self.isoform.exons])
        return positions[::-1] if self.isoform.strand == "-" else positions

    def blocks(self, start: int, end: int) -> list[Interval]:
        return merge_intervals((at, at + 1) for at in self.positions[start:end].tolist())

    def products(self, forward: str, reverse: str) -> list[int]:
        """The sizes of the products, with the primers either way round."""
        sizes = {
            right + len(second) - (left + SEED - len(first))
            for first, second in ((forward, reverse), (reverse, forward))
            for left in self._places(first[-SEED:])
            for right in self._places(opposite(second[-SEED:]))
            if right >= left + SEED
        }
        return sorted(size for size in sizes if size <= LONGEST_PRODUCT)

    def _places(self, bases: str) -> list[int]:
        places, at = [], -1
        while (at := self.bases.find(bases, at + 1)) >= 0:
            places.append(at)
        return places


def opposite(bases: str) -> str:
    return reverse_complement(bases.encode()).decode()


STRANDS: tuple[Callable[[str], str], ...] = str, opposite


def fewest_mismatches(oligo: str, bases: str) -> int:
    """Where the oligo fits the sequence best, without gaps."""
    text, places = np.frombuffer(bases.encode(), np.uint8), len(bases) - len(oligo) + 1
    if places < 1:
        return len(oligo)
    wrong = np.zeros(places, np.uint8)
    for i, base in enumerate(oligo.encode()):
        wrong += text[i : i + places] != base
    return int(wrong.min())
