"""Asking Primer3 for primers and probes, and trying them by PCR in silico on the transcripts' sequences."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from primer3 import calc_hairpin, design_primers

from lrsplice.interpret.primers.options import LONGEST_PRODUCT
from lrsplice.io.genome import Genome
from lrsplice.model.sequence import reverse_complement
from lrsplice.model.transcript import Interval, Transcript, merge_intervals

SEED = 15  # bases at a primer's 3' end that must match for it to prime

SHORTEST_PRODUCT, SHORTEST_OLIGO, CHOICES = 75, 18, 4
HOTTEST_HAIRPIN = 52  # °C, of a probe: well below the 60 at which it must bind
# No weight on the product's size: it makes Primer3's search for pairs a hundred times slower.
_PAIRS = {
    "PRIMER_MIN_TM": 57.0,
    "PRIMER_OPT_TM": 59.0,
    "PRIMER_MAX_TM": 62.0,
    "PRIMER_PAIR_MAX_DIFF_TM": 5.0,
    "PRIMER_MIN_SIZE": SHORTEST_OLIGO,
    "PRIMER_OPT_SIZE": 20,
    "PRIMER_MAX_SIZE": 27,
    "PRIMER_MAX_POLY_X": 4,
    "PRIMER_MIN_3_PRIME_OVERLAP_OF_JUNCTION": 5,
    "PRIMER_MIN_5_PRIME_OVERLAP_OF_JUNCTION": 7,
    "PRIMER_PICK_INTERNAL_OLIGO": 0,
    "PRIMER_NUM_RETURN": CHOICES,
}
_APART = {"PRIMER_MIN_THREE_PRIME_DISTANCE": 3}  # or the choices would differ by one base
_PROBES = {
    "PRIMER_PICK_LEFT_PRIMER": 0,
    "PRIMER_PICK_RIGHT_PRIMER": 0,
    "PRIMER_PICK_INTERNAL_OLIGO": 1,
    "PRIMER_INTERNAL_MIN_TM": 64.0,
    "PRIMER_INTERNAL_OPT_TM": 68.0,
    "PRIMER_INTERNAL_MAX_TM": 72.0,
    "PRIMER_INTERNAL_MIN_SIZE": SHORTEST_OLIGO,
    "PRIMER_INTERNAL_OPT_SIZE": 24,
    "PRIMER_INTERNAL_MAX_SIZE": 32,
    # The buffer of the primers, so that the temperatures compare.
    "PRIMER_INTERNAL_SALT_DIVALENT": 1.5,
    "PRIMER_INTERNAL_DNTP_CONC": 0.6,
    "PRIMER_INTERNAL_MAX_POLY_X": 4,
    "PRIMER_INTERNAL_MUST_MATCH_FIVE_PRIME": "hnnnn",  # a G beside the dye quenches it
    "PRIMER_PRODUCT_SIZE_RANGE": [[SHORTEST_OLIGO + 15, 10_000]],
    "PRIMER_THERMODYNAMIC_OLIGO_ALIGNMENT": 0,  # folding every candidate is slow, so only the chosen ones are folded
    "PRIMER_NUM_RETURN": 50,
}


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


class Oligo(NamedTuple):
    bases: str  # 5' to 3', as ordered
    tm: float
    blocks: tuple[Interval, ...] = ()  # in the genome


class Pair(NamedTuple):
    forward: Oligo
    reverse: Oligo


def pick_pairs(
    template: Template,
    left: Interval,
    right: Interval,
    longest: int,
    across: int | None = None,
    fixed: tuple[str, str] = ("", ""),
) -> list[Pair]:
    """Pairs with a primer in each stretch. One of them spans the junction before the base `across`.

    `fixed` gives a forward or a reverse primer that is already chosen.
    """
    first, last = left[0], right[1]
    if min(left[1] - first, last - right[0]) < SHORTEST_OLIGO or min(last - first, longest) <= SHORTEST_PRODUCT:
        return []
    if right[0] - left[1] + 2 * SHORTEST_OLIGO > longest:
        return []
    sequence: dict = {
        "SEQUENCE_TEMPLATE": template.bases[first:last],
        "SEQUENCE_PRIMER_PAIR_OK_REGION_LIST": [[0, left[1] - first, right[0] - first, last - right[0]]],
    }
    sequence |= {
        tag: bases for tag, bases in zip(("SEQUENCE_PRIMER", "SEQUENCE_PRIMER_REVCOMP"), fixed, strict=True) if bases
    }
    if across is not None:
        sequence["SEQUENCE_OVERLAP_JUNCTION_LIST"] = [across - first - 1]
    sizes = {"PRIMER_PRODUCT_SIZE_RANGE": [[SHORTEST_PRODUCT, longest]]}
    found, pairs = design_primers(sequence, _PAIRS | sizes | ({} if any(fixed) else _APART)), []
    for forward, reverse in zip(found.get("PRIMER_LEFT", ()), found.get("PRIMER_RIGHT", ()), strict=True):
        starts = forward["COORDS"][0], reverse["COORDS"][0] + 1 - reverse["COORDS"][1]
        oligos = [
            Oligo(own["SEQUENCE"], own["TM"], tuple(template.blocks(first + at, first + at + own["COORDS"][1])))
            for own, at in zip((forward, reverse), starts, strict=True)
        ]
        pairs.append(Pair(*oligos))
    return pairs


def pick_probes(bases: str) -> Iterator[Oligo]:
    """Hydrolysis probes within a sequence, best first."""
    if len(bases) < SHORTEST_OLIGO:
        return
    found = design_primers({"SEQUENCE_TEMPLATE": bases.ljust(SHORTEST_OLIGO + 15, "N")}, _PROBES)
    for own in found.get("PRIMER_INTERNAL", ()):
        if calc_hairpin(own["SEQUENCE"]).tm <= HOTTEST_HAIRPIN:
            yield Oligo(own["SEQUENCE"], own["TM"])
