"""Which isoforms make one gene."""

import pytest

from lrsplice.discover.genes import group_genes
from lrsplice.model.transcript import Transcript


@pytest.fixture(params=[False, True], ids=["plus", "minus"])
def exons(request):
    def at(*starts):
        return tuple(sorted((50_000 - s - 200, 50_000 - s) if request.param else (s, s + 200) for s in starts))

    return at


def annotated(**genes):
    return [Transcript(f"{gene}.1", gene, "chr1", "+", exons) for gene, exons in genes.items()]


def test_isoforms_that_share_an_intron_are_one_gene_unless_the_annotation_parts_them(exons):
    first, second = exons(1000, 2000, 3000, 4000), exons(1000, 2000, 8000, 9000)
    assert group_genes([first, second], [9, 5]).gene == [0, 0]
    assert group_genes([first, second], [9, 5], annotated(A=first, B=second)).gene == [0, 1]


def test_a_novel_isoform_joins_the_annotated_gene_that_it_is_spliced_like(exons):
    first, second = exons(1000, 2000, 3000, 4000), exons(1000, 2000, 7000, 8000, 9000)
    novel = exons(1000, 2000, 8000, 9000)
    assert group_genes([first, second, novel], [9, 5, 1], annotated(A=first, B=second)).gene == [0, 1, 1]


def test_the_two_halves_of_an_annotated_gene_stay_together(exons):
    halves = [exons(1000, 2000, 3000), exons(4000, 5000, 6000)]
    assert group_genes(halves, [9, 5]).gene == [0, 1]
    assert len(set(group_genes(halves, [9, 5], annotated(A=exons(*range(1000, 7000, 1000)))).gene)) == 1


def test_read_through_joins_no_genes_but_a_strong_long_isoform_does(exons):
    isoforms = [exons(1000, 2000, 3000), exons(7000, 8000, 9000), exons(1000, 2000, 8000, 9000)]
    assert group_genes(isoforms, [50, 40, 5]) == ([0, 1, 2], [False, False, True])
    assert group_genes(isoforms, [5, 4, 50]) == ([2, 2, 2], [False, False, False])


def test_genes_that_share_only_a_spliced_leader_stay_apart(exons):
    isoforms = [exons(1000, body) for body in (3000, 5000, 7000)]
    leader = exons(1000)[0]
    short = [tuple((a + 80, b - 80) if (a, b) == leader else (a, b) for a, b in own) for own in isoforms]
    assert group_genes(short, [9, 5, 7]).gene == [0, 1, 2]
