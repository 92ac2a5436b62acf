"""Which part of a gene a switch is drawn in."""

from dataclasses import replace

import numpy as np
import pytest

from lrsplice.graph.build import build_graph
from lrsplice.model.transcript import ASSEMBLED, Transcript
from lrsplice.plots.focus import notable_stretches, switch_place, zoom_window

EXONS = [(1000 * i, 1000 * i + 100) for i in range(1, 31)]


def isoform(name, strand="+", without=(), exons=EXONS):
    return Transcript(name, "g", "chr1", strand, tuple(exon for i, exon in enumerate(exons) if i not in without))


def window(isoforms, pair, changed=None):
    graph = build_graph(isoforms)
    reads = np.array([[50, 5 if edge[:2] == changed else 50] for edge in graph.edges], float)
    return zoom_window(graph, switch_place(graph, pair, reads))


@pytest.mark.parametrize("strand", "+-")
def test_a_skipped_exon_is_shown_with_its_neighbours(strand):
    pair = [isoform("a", strand), isoform("b", strand, [20], [(990, 1100), *EXONS[1:]])]
    assert window(pair, pair) == (EXONS[19][0], EXONS[21][1])


def test_of_distant_differences_the_one_whose_junctions_change_is_shown():
    pair = [isoform("a"), isoform("b", without=[3, 25])]
    for exon in (3, 25):
        skipping = EXONS[exon - 1][1], EXONS[exon + 1][0]
        assert (
            window(pair, pair, skipping) == window(pair, pair[1:], skipping) == (skipping[0] - 100, skipping[1] + 100)
        )


def test_a_short_gene_stays_whole():
    pair = [isoform("a", exons=EXONS[:5]), isoform("b", without=[2], exons=EXONS[:5])]
    assert window(pair, pair) is None


def test_the_guessed_ends_of_an_assembled_isoform_are_no_difference():
    assembled = replace(isoform("b", without=[0, 9]), attributes=(("category", ASSEMBLED),))
    assert notable_stretches(
        isoform("a", without=[0]), replace(assembled, exons=((1950, 2100), *assembled.exons[1:]))
    ) == [EXONS[9]]
