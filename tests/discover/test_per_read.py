"""What is noted of each read, against sums over single bases."""

from types import SimpleNamespace as Fields

import numpy as np
from hypothesis import given, strategies as st

from lrsplice.discover.output._gene_reads import gene_of_reads
from lrsplice.discover.output.read_stats import LENGTHS, POINTS, ReadStats
from lrsplice.model.transcript import introns_of

EDGES = st.integers(1, 3).flatmap(lambda n: st.sets(st.integers(0, 200), min_size=2 * n, max_size=2 * n)).map(sorted)
EXONS = EDGES.map(lambda edges: tuple(zip(edges[::2], edges[1::2], strict=True)))
ISOFORMS = st.lists(st.builds(Fields, exons=EXONS, strand=st.sampled_from([1, -1]), gene_id=st.sampled_from("AB")))
READS = st.lists(st.tuples(EXONS, st.integers(-1, 1)), min_size=1, max_size=8)


def bases(exons):
    return {at for start, end in exons for at in range(start, end)}


def discovery(isoforms, reads, assigned=-1):
    n, span = len(reads), np.array([(exons[0][0], exons[-1][1]) for exons, _ in reads], np.int32)
    held = Fields(
        span=span,
        intron=np.array([intron for exons, _ in reads for intron in introns_of(exons)], np.int32).reshape(-1, 2),
        offsets=np.cumsum([0, *[len(exons) - 1 for exons, _ in reads]]),
        sample=np.zeros(n, np.int32),
        error=np.zeros(n, np.float32),
        tail=np.zeros((n, 2), np.uint8),
        tagged_tail=np.zeros(n, np.int8),
    )
    strands, isoform = np.array([strand for _, strand in reads], np.int8), np.full(n, assigned, np.int32)
    return Fields(reads=held, kept=isoforms, isoform=isoform, read_strands=strands, splicing=Fields(span=span))


@given(ISOFORMS, READS)
def test_a_read_without_an_isoform_has_the_gene_that_it_overlaps_most(isoforms, reads):
    for (exons, strand), found in zip(reads, gene_of_reads(discovery(isoforms, reads)), strict=True):
        overlaps = {
            number: shared
            for number, own in enumerate(isoforms)
            if 2 * (shared := len(bases(exons) & bases(own.exons))) >= min(len(bases(exons)), len(bases(own.exons)))
            and strand != -own.strand
        }
        best = [number for number, shared in overlaps.items() if shared == max(overlaps.values())]
        assert found == (best[0] if len({isoforms[number].gene_id for number in best}) == 1 else -1)


@given(EXONS, st.sampled_from([1, -1]), READS)
def test_coverage_is_counted_along_the_isoform_from_its_start(exons, strand, reads):
    (stats := ReadStats(1)).add(discovery([Fields(exons=exons, strand=strand)], reads, assigned=0))
    along, expected = sorted(bases(exons))[::strand], np.zeros(len(POINTS))
    for own, _ in reads:
        covered = [offset for offset, at in enumerate(along) if own[0][0] <= at < own[-1][1]]
        expected += [point * len(along) // 100 in covered for point in POINTS]
    assert stats.coverage_steps.cumsum()[:-1].tolist() == expected.tolist()
    bins = np.searchsorted(LENGTHS, [len(bases(own)) for own, _ in reads], "right") - 1
    assert stats.lengths[0].tolist() == np.bincount(bins, minlength=len(LENGTHS)).tolist()
