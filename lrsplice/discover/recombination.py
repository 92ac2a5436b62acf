"""Chains that join one isoform's 5' part to another's 3' part, as PCR does when it switches between templates."""

from collections.abc import Iterator
from itertools import permutations

from lrsplice.model.transcript import Chain

RECOMBINANT_ODDS = 0.3  # that such a chain is an isoform too


def exposure(first_reads: int, second_reads: int) -> int:
    """The molecules that a switch between two isoforms could hit."""
    return round(first_reads * second_reads / max(first_reads + second_reads, 1))


def shared_lead(a: Chain, b: Chain) -> int:
    """How many introns two chains begin with alike."""
    return next((i for i, (x, y) in enumerate(zip(a, b, strict=False)) if x != y), min(len(a), len(b)))


def recombinants(reads: dict[Chain, int]) -> Iterator[tuple[Chain, int]]:
    """The further chains that switches between these would give, each with its exposure."""
    for first, second in permutations(reads, 2):
        joined = {first[:i] + second[second.index(intron) :] for i, intron in enumerate(first) if intron in second}
        for chain in sorted(joined):
            if not (set(chain) <= set(first) or set(chain) <= set(second)):
                yield chain, exposure(reads[first], reads[second])
