"""Splitting a bundle into loci, on both strands."""

from types import SimpleNamespace as Fields

import numpy as np
import pytest
from hypothesis import given, strategies as st

from lrsplice.discover._partition import partition, unspliced_piles
from lrsplice.discover.junctions.polish import IntronChain
from lrsplice.model.transcript import introns_of

LENGTH = 3000
FIRST, SECOND = ((100, 200), (300, 400)), ((1000, 1100), (1200, 1300))


def spliced(reads):
    chains = sorted({introns_of(exons) for exons in reads})
    index = np.array([chains.index(introns_of(exons)) for exons in reads], np.int32)
    span = np.array([(exons[0][0], exons[-1][1]) for exons in reads], np.int32)
    return Fields(chains=list(map(IntronChain, chains)), chain_index=index, span=span, core=span)


def loci(reads, strand, known=None):
    """The reads are drawn on the plus strand. `known` gives the strands of some, relative to it."""
    if strand < 0:
        reads = [tuple((LENGTH - end, LENGTH - start) for start, end in exons[::-1]) for exons in reads]
    genome = bytearray(b"N" * LENGTH)
    for start, end in {intron for exons in reads for intron in introns_of(exons)}:
        genome[start : start + 2], genome[end - 2 : end] = (b"GT", b"AG") if strand > 0 else (b"CT", b"AC")
    strands = np.array([strand * (known or {}).get(read, 0) for read in range(len(reads))], np.int8)
    bundle = Fields(reference=bytes(genome), origin=0, tagged_strand=np.zeros(len(reads), np.int8))
    found = partition(bundle, spliced(reads), strands)
    assert {own for own, _ in found} == {strand}
    return sorted(members.tolist() for _, members in found)


@pytest.mark.parametrize("strand", [1, -1])
@pytest.mark.parametrize(("linking", "expected"), [(1, 2), (5, 1)])
def test_only_enough_reads_link_two_genes(strand, linking, expected):
    found = loci([FIRST] * 100 + [SECOND] * 100 + [FIRST + SECOND] * linking, strand)
    assert len(found) == expected and sorted(sum(found, [])) == list(range(200 + linking))


@pytest.mark.parametrize("strand", [1, -1])
def test_unspliced_reads_join_the_gene_that_they_or_their_pile_overlap(strand):
    within, antisense, beside, apart = ((320, 450),), ((310, 390),), ((430, 600),), ((700, 900),)
    assert loci([FIRST, SECOND, within, antisense, beside, apart], strand, {3: -1}) == [[0, 2, 4], [1]]


@given(st.lists(st.tuples(st.integers(0, 100), st.integers(1, 20)), min_size=1), st.integers(1, 3))
def test_piles_are_the_sets_of_overlapping_reads(reads, least):
    n, covered = len(reads), {at + 0.5 for start, size in reads for at in range(start, start + size - 1)}
    pile_of = [next(at for at in range(start, -1, -1) if at - 0.5 not in covered) for start, _ in reads]
    expected = [[read for read in range(n) if pile_of[read] == pile] for pile in sorted(set(pile_of))]
    splicing = spliced([((start, start + size),) for start, size in reads])
    found = unspliced_piles(splicing, np.zeros(n, bool), np.zeros(n, np.int8), np.full(n, -1, np.int32), least)
    assert [sorted(pile.tolist()) for pile in found] == [pile for pile in expected if len(pile) >= least]
