"""Pseudobulk samples, alleles and embeddings, on the example's cells."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import fisher_exact
from simulator import HIFI, random_reference, write_long_bam
from simulator.cells import Molecule, sequenced

from lrsplice import api
from lrsplice.cells.cell_table import read_cell_table
from lrsplice.cells.grouping import cells_of, group_counts
from lrsplice.model.sequence import reverse_complement
from lrsplice.pipeline.example import example_folder

EXAMPLE = example_folder()
DONORS = ["donor1", "donor2", "donor3"]


@pytest.fixture(scope="module")
def found(tmp_path_factory):
    files, out = sorted(EXAMPLE.glob("cells/*.bam")), tmp_path_factory.mktemp("cells") / "found"
    return api.discover(files, EXAMPLE / "genome.fa", out, annotation=EXAMPLE / "truth.gtf", report=False)


@pytest.fixture
def labels():
    return pd.read_csv(EXAMPLE / "cells/cells.csv", index_col=0)


def test_cell_types_are_paired_within_donors_and_the_switch_is_drawn_on_the_embedding(found, labels, tmp_path):
    study = api.pseudobulk(found, labels, tmp_path / "study")
    assert study.libraries()["library_size"].sum() == pytest.approx(found.counts.sum().sum(), abs=3)
    result = api.test(study, "cell_type", reference="progenitor")
    assert result.info["formula"] == "~ cell_type + donor"
    assert result.switches[["isoform_down", "isoform_up"]].to_numpy().tolist() == [["G1-main", "G1-cassette"]]
    drawn = api.plot_cells(result, labels).table.groupby("label")[["G1-main", "G1-cassette"]].sum()
    assert drawn.idxmax(axis=1).to_dict() == {"neuron": "G1-cassette", "progenitor": "G1-main"}


def test_one_donor_is_ranked_and_not_tested(found, labels, tmp_path, caplog):
    result = api.test(api.pseudobulk(found, labels.assign(Patient="Ada"), tmp_path / "study"), "cell_type")
    table = result.table
    assert set(table["event_id"][:2]) == {"G1-main", "G1-cassette"} and table["least_change"].is_monotonic_decreasing
    assert table["p_value"].isna().all() and not table["changing"].any()
    assert "describe that donor alone" in caplog.text and "one donor" in table["status"][0]


def test_cell_types_of_one_donor_are_no_replicates_of_its_condition(found, labels, tmp_path):
    labels["disease"] = np.where(labels.index.str.startswith("donor1"), "ill", "well")
    with pytest.raises(api.InputError, match="no replicates"):
        api.test(api.pseudobulk(found, labels, tmp_path / "all"), "disease")
    study = api.pseudobulk(found, labels, tmp_path / "neurons", only="Neuron")
    assert api.test(study, "disease").info["formula"] == "~ disease"


SPELLINGS = {
    "scanpy": lambda t: t.to_csv(),
    "R's write.table": lambda t: t.to_csv(sep="\t", index_label=False, quoting=2),
    "no header": lambda t: t.to_csv(sep="\t", header=False),
    "a title, semicolons": lambda t: "My cells\n\n" + t.to_csv(sep=";"),
    "10x suffixes": lambda t: t.set_axis(t.index + "-1").to_csv(),
    "sample last": lambda t: t.set_axis(t.index.str[7:] + "-1-" + t.index.str[:6]).to_csv(),
    "a sample column": lambda t: t.assign(lib=t.index.str[:6].str.upper()).set_axis(t.index.str[7:] + "-1").to_csv(),
    "Iso-Seq's strand": lambda t: t.rename(lambda n: n[:7] + reverse_complement(n[7:].encode()).decode()).to_csv(),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_tables_as_users_save_them(found, labels, tmp_path, spelling):
    (path := tmp_path / "cells.txt").write_text(SPELLINGS[spelling](labels[["cell_type"]]))
    cells = cells_of(found)
    table, rows = read_cell_table(path, cells, DONORS)
    names = (cells["sample"] + "_" + cells["cell"])[rows]
    assert len(rows) == 120 and table.iloc[:, 0].tolist() == labels["cell_type"][names].tolist()


def test_barcodes_that_do_not_match_or_may_be_of_any_library_are_refused(found, labels, tmp_path):
    with pytest.raises(api.InputError, match=r"only 0 of the 120 cells.*donor1_\w+.*reads have donor1_"):
        api.pseudobulk(found, labels.rename(lambda name: name[:7] + name[:6:-1]), tmp_path / "study")
    with pytest.raises(api.InputError, match="no column of cell barcodes"):
        api.pseudobulk(found, labels.set_axis([f"细胞{i}" for i in range(len(labels))]), tmp_path / "study")
    api.pseudobulk(found, labels.rename({labels.index[0]: "细胞"}), tmp_path / "one_stray_row")
    with pytest.raises(api.InputError, match="column that names each cell's sample"):
        api.pseudobulk(found, labels.set_axis(labels.index.str[7:]), tmp_path / "study")
    with pytest.raises(api.InputError, match="differing rows"):
        api.pseudobulk(found, pd.concat([labels, labels[:1].assign(cell_type="glia")]), tmp_path / "study")


def test_each_group_shares_out_its_own_ambiguous_molecules():
    fits = [["a"]] * 9 + [["b"]] + [["a", "b"]] * 10 + [["a"]] + [["b"]] * 9 + [["a", "b"]] * 10
    rows = pd.DataFrame(
        [(n, name, 1.0) for n, own in enumerate(fits) for name in own],
        columns=["molecule", "transcript_id", "likelihood"],
    )
    counts = group_counts(rows, rows["molecule"].to_numpy() // 20, 2)
    assert counts.molecules == pytest.approx(np.array([[18, 2], [2, 18]]), abs=0.02)
    assert counts.unique.tolist() == [[9, 1], [1, 9]]


def test_only_the_planted_allele_is_called(found):
    table = api.alleles(found).table
    assert set(table[table["changing"]][["sample", "gene_id"]].itertuples(False, None)) == {("donor1", "G2")}


def test_haplotypes_are_not_pooled_across_phase_sets(tmp_path):
    reference = random_reference(1)
    counts = {(1, 100): (30, 5), (2, 100): (8, 22), (1, 900): (8, 22), (2, 900): (30, 5)}
    molecules = [
        Molecule(name, {"HP": haplotype, "PS": phase_set})
        for (haplotype, phase_set), own in counts.items()
        for name, count in zip(("G1-main", "G1-cassette"), own, strict=True)
        for _ in range(count)
    ]
    reads = sequenced(reference, molecules, replace(HIFI, truncated=0))
    bam = write_long_bam(tmp_path / "reads.bam", reference, [replace(read, tags=read.tags[1:]) for read in reads])
    reference.write_genome(genome := tmp_path / "genome.fa")
    reference.write_gtf(gtf := tmp_path / "genes.gtf")
    found = api.discover(bam, genome, tmp_path / "found", annotation=gtf, report=False)
    api.alleles(found, tmp_path / "alleles.tsv")
    table = api.read_result(tmp_path / "alleles.tsv").table.query("event_id == 'G1-main'").sort_values("phase_set")
    assert table[["reads_hap1", "reads_hap2"]].to_numpy().tolist() == [[30, 8], [8, 30]]
    assert table["p_value"].tolist() == pytest.approx(
        [2 * fisher_exact([[30, 5], [8, 22]], "greater")[1]] * 2, rel=1e-4
    )
    assert not (found.path / "cells").exists()
    with pytest.raises(api.InputError, match="no cell barcodes"):
        cells_of(found)
