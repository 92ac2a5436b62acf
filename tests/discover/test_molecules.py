"""UMIs, cell barcodes and haplotypes in `discover`."""

import gzip
from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.io import mmread
from simulator import HIFI, build_reference, draw_reads, transcript, write_long_bam
from simulator.cells import Molecule, barcodes, sequenced
from simulator.records import alignment

from lrsplice import api
from lrsplice.discover.molecules import umis
from lrsplice.discover.molecules.copies import longest_copies

MAIN = transcript([(500, 800), (1200, 1300), (4000, 4150), (4600, 5000)], "+", "main", "G")
SKIP = transcript([(500, 800), (4000, 4150), (4600, 5000)], "+", "skip", "G")
NESTED = transcript([(2000, 2300), (2800, 3200)], "+", "nested", "N")
REFERENCE = build_reference([MAIN, SKIP, NESTED])
CELLS = barcodes(20)


@pytest.fixture
def discover(tmp_path):
    REFERENCE.write_genome(genome := tmp_path / "genome.fa")
    REFERENCE.write_gtf(tmp_path / "genes.gtf")

    def run(reads, **options):
        bam = write_long_bam(tmp_path / "reads.bam", REFERENCE, reads)
        return api.discover(bam, genome, tmp_path / "found", annotation=tmp_path / "genes.gtf", report=False, **options)

    return run


def matrix(found, name):
    folder = found.path / "cells" / name
    features, cells = (pd.read_table(folder / f"{own}.tsv.gz", header=None)[0] for own in ("features", "barcodes"))
    with gzip.open(folder / "matrix.mtx.gz") as stream:
        return pd.DataFrame(mmread(stream).toarray(), features, cells)


def cell_molecules():
    names = "main", "main", "skip", "nested"
    return [Molecule(name, {"CB": cell}) for number, cell in enumerate(CELLS) for name in names[number % 2 :]]


def test_molecules_are_counted_in_their_cells_despite_copies_and_misread_umis(discover):
    molecules = cell_molecules()
    found = discover(sequenced(REFERENCE, molecules, most_copies=8, misread=0.05, seed=1))
    truth = pd.crosstab([own.isoform for own in molecules], [[own.tags["CB"] for own in molecules]])
    isoforms = matrix(found, "isoforms")
    assert np.abs(matrix(found, "genes").loc["G"] - truth.loc[["main", "skip"]].sum()).sum() <= 1.01
    assert np.abs(isoforms - truth).to_numpy().mean() < 0.1
    assert isoforms.sum(axis=1).to_numpy() == pytest.approx(found.counts.loc[isoforms.index, "reads"], abs=0.1)
    assert (matrix(found, "unique") <= isoforms + 1e-3).all(axis=None)
    assert found.summary["cells"] == {"reads": 20}
    assert Counter(read.status for read in found.assignments()) == found.summary["reads"]


def test_an_ambiguous_molecule_is_shared_out_and_is_not_unique(discover):
    reads = sequenced(REFERENCE, cell_molecules(), replace(HIFI, truncated=0))
    (part,) = draw_reads(REFERENCE, replace(MAIN, exons=((4050, 4150), (4600, 5000))), 1, HIFI, truncated=0)
    found = discover([*reads, replace(part, tags=(("CB", "LONE-1"), ("UB", "ACGTACGTACGT")))])
    shares = matrix(found, "isoforms")["LONE-1"]
    assert 0.5 < shares["main"] < 0.7 and shares.sum() == pytest.approx(1, abs=0.01)
    assert matrix(found, "unique")["LONE-1"].sum() == 0


def test_scanpy_loads_the_matrices(discover):
    scanpy = pytest.importorskip("scanpy", reason="scanpy is no dependency")
    found = discover(sequenced(REFERENCE, cell_molecules()))
    loaded = scanpy.read_10x_mtx(found.path / "cells/isoforms", var_names="gene_ids").to_df().T
    assert np.allclose(loaded, matrix(found, "isoforms"))


def test_one_umi_counts_once_in_each_cell_and_gene_unless_umis_are_ignored(discover):
    tags = [{"CB": cell, "UB": "ACGTTGCAACGT"} for cell in CELLS]
    reads = sequenced(REFERENCE, [Molecule(name, own) for name in ("main", "nested") for own in tags], most_copies=3)
    assert discover(reads).counts["reads"].to_dict() == {"main": 20, "nested": 20}
    assert discover(reads, umi_tag="none").counts["reads"].sum() == len(reads)


def test_the_copy_that_agrees_with_the_others_stands_for_the_molecule(discover):
    slipped = replace(MAIN, exons=((500, 800), (1215, 1300), *MAIN.exons[2:]))
    sources = slipped, replace(MAIN, exons=MAIN.exons[1:]), replace(MAIN, exons=((700, 800), *MAIN.exons[1:])), MAIN
    reads = [
        replace(
            draw_reads(REFERENCE, source, 1, HIFI, seed, truncated=0)[0], name=f"{seed}.{copy}", tags=(("RX", umi),)
        )
        for seed, umi in enumerate(CELLS[:5])
        for copy, source in enumerate(sources)
    ]
    assert {read.read for read in discover(reads).assignments() if read.status == "assigned"} == {
        f"{n}.3" for n in range(5)
    }


@pytest.mark.parametrize(
    "name, options",
    [
        ("{CB}_{UB}#{name}_+1of1", {}),
        ("{name}_{CB}_{UB}", {}),
        ("{name}|{UB}|{CB}", {"name_pattern": r"\|(?P<umi>\w+)\|(?P<cell>\w+)"}),
    ],
)
def test_labels_in_read_names(discover, name, options):
    reads = sequenced(REFERENCE, cell_molecules(), most_copies=2)
    found = discover(
        [replace(own, name=name.format(name=own.name, **dict(own.tags)), tags=()) for own in reads], **options
    )
    assert sorted(matrix(found, "genes")) == sorted(CELLS) and found.counts["reads"].sum() == pytest.approx(70, abs=0.1)


def test_missing_and_malformed_tags_are_counted_and_reported(discover, caplog):
    good = {"CB": CELLS[0], "UB": "TTGGCCAATTGG"}
    faulty = {
        "missing_cell_barcode": {"UB": good["UB"]},
        "malformed_cell_barcode": good | {"CB": "=two words"},
        "missing_umi": {"CB": good["CB"]},
        "malformed_umi": good | {"UB": 7},
        "missing_phase_set": good | {"HP": 1},
        "malformed_haplotype": good | {"CB": CELLS[1], "HP": "x", "PS": 1},
    }
    extra = [
        replace(read, tags=tuple(tags.items()))
        for read, tags in zip(draw_reads(REFERENCE, MAIN, 6, HIFI), faulty.values(), strict=True)
    ]
    found = discover(sequenced(REFERENCE, cell_molecules()) + extra)
    assert found.summary["samples"]["reads"]["labels"]["faults"] == dict.fromkeys(faulty, 1)
    assert found.counts["reads"].sum() == pytest.approx(72, abs=0.1) and "malformed UMI: 1" in caplog.text


def test_raw_10x_reads_count_as_bulk_and_say_how_to_call_their_barcodes(discover, caplog):
    adapters = [b"CTACACGACGCTCTTCCGATCT" + (cell + cell[:12]).encode() + b"T" * 20 for cell in CELLS]
    reads = [
        replace(read, bases=adapter + read.bases, cigar=((4, len(adapter)), *(step for step in read.cigar if step[1])))
        for read, adapter in zip(draw_reads(REFERENCE, MAIN, 20, HIFI), adapters, strict=True)
    ]
    assert discover(reads, cell_tag="none").counts["reads"].sum() == 20 and "wf-single-cell" not in caplog.text
    assert discover(reads).counts["reads"].sum() == 20 and "wf-single-cell" in caplog.text


@pytest.mark.parametrize(
    "options, message",
    [({"cell_tag": "ZZ"}, "have no tag ZZ"), ({"umi_tag": "UMI"}, "two characters"), ({"name_pattern": "x"}, "group")],
)
def test_wrong_choices_are_named(discover, options, message):
    with pytest.raises(api.InputError, match=message):
        discover(draw_reads(REFERENCE, MAIN, 5, HIFI), **options)


def test_a_placeholder_is_not_taken_for_umis(discover):
    with pytest.raises(api.InputError, match="cannot tell molecules apart"):
        discover(sequenced(REFERENCE, [Molecule("main", {"UB": "AAAAAAAAAA"})] * 60))


def test_alignments_that_are_read_directly_keep_their_longest_copy():
    labels = [("A", "ACGTACGTACGT"), ("A", "ACGTACGTACGT"), ("A", "ACGTACCTACGT"), ("B", "ACGTACGTACGT")]
    reads = [
        alignment(0, f"{end}M", name=str(end), labels=(*own, 0, "", ""))
        for end, own in zip((500, 900, 700, 600), labels, strict=True)
    ]
    assert [read.name for read in longest_copies([*reads, reads[0]._replace(labels=None)])] == ["900", "600", "500"]


def test_a_deep_gene_keeps_its_chance_neighbours_and_the_index_misses_few(monkeypatch):
    reads = sequenced(REFERENCE, [Molecule("main")] * 1500, most_copies=20, misread=0.05, templates=1)
    counts = Counter(dict(read.tags)["UB"] for read in reads)
    indexed = umis.true_umis(counts, 0.9)
    assert len(counts) > 2000 and len(counts) - len(indexed) == pytest.approx(1500, rel=0.015)
    monkeypatch.setattr(umis, "INDEXED_FROM", 10**9)
    assert len(umis.true_umis(counts, 0.9).items() ^ indexed.items()) <= 10
    singles = Counter(own[:10] for own in barcodes(3000))
    assert len(umis.true_umis(singles, 1 / 3000)) == 0
