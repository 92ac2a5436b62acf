"""Naming the isoforms behind an event, and what their switch does."""

import numpy as np
import pandas as pd
import pytest
from simulator import random_reference

from lrsplice.differential.attribution import attribute
from lrsplice.differential.consequences import (
    annotated_product,
    domain_changes,
    long_read_verdict,
    nmd_effect,
    orf_effect,
    read_domains,
)
from lrsplice.differential.sentences import sentence
from lrsplice.differential.switches import _name_isoforms
from lrsplice.graph.build import build_graph
from lrsplice.graph.orf import predict_orf, start_codon
from lrsplice.model.transcript import Transcript
from lrsplice.runtime.errors import InputError

FULL = [(0, 130), (200, 290), (400, 500), (600, 800)]


def placed(name, exons, cds, strand):
    def turn(span):
        return span if strand == "+" else (1000 - span[1], 1000 - span[0])

    return Transcript(name, "g", "chr1", strand, tuple(sorted(map(turn, exons))), cds=cds and turn(cds))


@pytest.mark.parametrize("change", [-0.01, 0.003])
def test_an_isoform_that_falls_or_hardly_moves_is_not_named_as_rising(change):
    event = [["a"], ["d"]], [0.4, -0.4], {"a": change, "d": -0.17}
    assert attribute(*event) == (None, "d", "no isoform rises with the junction that rises")
    assert attribute(*event, measured=False) == ("a", "d", None)


def test_holders_are_ranked_by_their_own_change():
    changes = {"a": 0.1, "b": 0.3, "c": -0.05, "d": -0.35}
    assert attribute([["a", "b", "c"], ["d"]], [0.35, -0.35], changes) == ("b,a", "d", None)
    assert attribute([[], ["d"], ["a"]], [0.4, -0.45, 0.05], changes) == (
        None,
        "d",
        "no isoform holds the rising junction",
    )
    assert attribute([["a"], ["d"]], [np.nan, np.nan], changes) == (None, None, None)


@pytest.mark.parametrize("strand", "+-")
@pytest.mark.parametrize(
    ("exons", "cds", "effect", "nmd", "lost"),
    [
        ([FULL[0], *FULL[2:]], (40, 701), "in-frame change", "neither", ["kinase"]),
        ([*FULL[:2], FULL[3]], (40, 660), "frameshift", "neither", ["tail"]),
        ([(20, 130), *FULL[1:]], (40, 701), "same protein", "neither", []),
        (FULL, (230, 701), "other N-terminus", "neither", ["kinase"]),
        ([FULL[0], (200, 350), *FULL[2:]], (40, 320), "other C-terminus", "gained", ["tail"]),
        (FULL, None, "ORF lost", "neither", ["kinase", "tail"]),
    ],
)
def test_effects_on_the_protein(strand, exons, cds, effect, nmd, lost):
    falling, rising = (annotated_product(placed("t", *own, strand)) for own in ((FULL, (40, 701)), (exons, cds)))
    domains = [placed("kinase", [(100, 130), (200, 260)], None, strand), placed("tail", [(610, 640)], None, strand)]
    assert (orf_effect(falling, rising), nmd_effect(falling, rising)) == (effect, nmd)
    assert domain_changes(falling, rising, domains) == (lost, [])
    assert domain_changes(rising, falling, domains) == ([], lost)


def test_an_annotated_orf_equals_the_one_read_from_the_sequence():
    reference = random_reference(20)
    for isoform in (isoform for isoform in reference.transcripts if isoform.cds):
        assert annotated_product(isoform).orf == predict_orf(
            isoform, reference.spliced(isoform), [start_codon(isoform)]
        )


def test_long_reads_agree_only_if_there_are_enough():
    tables = [[30, 8], [7, 25]], [[8, 30], [25, 7]], [[3, 1], [1, 3]], [[5, 0], [4, 0]]
    assert [long_read_verdict(np.array(reads)) for reads in tables] == ["agree", "disagree", "undecided", "undecided"]


def test_domains_are_read_from_bed(tmp_path):
    path = tmp_path / "domains.bed"
    path.write_text("track name=Pfam\nchr1\t100\t260\tSH3 domain\t0\t-\t100\t260\t0\t2\t30,60,\t0,100,\n")
    (domain,) = read_domains(path)
    assert (domain.id, domain.strand, domain.exons) == ("SH3 domain", "-", ((100, 130), (200, 260)))
    path.write_text("chr1\t5\t50\tA\nchr1\t90\t60\tB\n")
    with pytest.raises(InputError, match="line 2"):
        read_domains(path)


def test_an_isoform_that_falls_is_not_named_as_the_rising_one():
    graph = build_graph([placed("a", FULL, None, "+"), placed("b", [FULL[0], *FULL[2:]], None, "+")])
    row = {"gene_id": "g", "contrast": "y - x", "isoforms_down": "a", "isoforms_up": "b"}
    assert _name_isoforms(row, graph, pd.DataFrame({"y - x": [-0.2, -0.1]}, ["a", "b"])) is None
    assert sentence(row | {"name_down": "a"}, None, None) == (
        "In g, a falls by 20 percentage points; no isoform rises with the junction that rises."
    )
