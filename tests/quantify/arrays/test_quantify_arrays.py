"""Arrays through `quantify` and `test`."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from simulator import build_reference, random_reference
from simulator.arrays import design_chip, write_cel
from simulator.cohort import write_cohort

from lrsplice.quantify.quantification import quantify
from lrsplice.runtime.errors import InputError
from lrsplice.store.results import read_result
from lrsplice.store.study import Study

COLUMNS = 90


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    """A cohort on arrays and as junction counts. The last gene that has events is switched off."""
    folder, reference = tmp_path_factory.mktemp("arrays"), random_reference(genes=30, seed=4)
    cohort, chip = write_cohort(folder, reference, 4, switched=5, seed=1), design_chip(reference, COLUMNS)
    genes = pd.Series([t.gene_id for t in reference.transcripts], cohort.molecules.index)
    silent, random = genes[genes.duplicated()].iloc[-1], np.random.RandomState(0)
    cohort.molecules[genes == silent] = 0
    values = pd.DataFrame({sample: chip.hybridise(own, random) for sample, own in cohort.molecules.items()})
    for i, (sample, own) in enumerate(values.items()):
        write_cel(folder / f"{sample}.CEL.gz", own.to_numpy(), COLUMNS, ("text", "binary", "calvin")[i % 3])
    both = pd.read_csv(cohort.sheet, sep="\t").assign(array=[str(folder / f"{s}.CEL.gz") for s in values])
    both["short_reads"] = str(folder / "perind_numers.counts")
    lab = SimpleNamespace(cohort=cohort, chip=chip, values=values, silent=silent, both=both, folder=folder)
    lab.sheet, lab.probes = both.drop(columns="short_reads"), chip.write_probes(folder)
    lab.genome = reference.write_genome(folder / "genome.fa").path
    lab.study = run(lab, folder)
    return lab


def run(lab, folder, sheet=None, **options):
    (lab.sheet if sheet is None else sheet).to_csv(folder / "arrays.tsv", sep="\t", index=False)
    options = {"isoforms": lab.cohort.catalog, "probes": lab.probes} | options
    return quantify(folder / "arrays.tsv", folder / "study", **options)


def psi(study):
    return study.whole("path", "array").matrix("psi")


def events(study):
    return pd.read_csv(study.file("array_events.tsv"), sep="\t")


def saved(table, path):
    table.to_csv(path, sep="\t", index=False, na_rep="---")
    return [path]


def test_psi_follows_the_molecules(lab):
    block, molecules = lab.study.whole("path"), lab.cohort.molecules
    true = np.array([molecules.loc[names.split(",")].sum() for names in block.alternatives["isoforms"]])
    total = np.add.reduceat(true, block.offsets[:-1]).repeat(np.diff(block.offsets), axis=0)
    known = np.isfinite(psi(lab.study))
    assert known.mean() > 0.7
    assert np.corrcoef(true[known] / total[known], psi(lab.study)[known])[0, 1] > 0.93
    assert (np.abs(psi(lab.study)[known] - 0.5) < 0.5).all()
    assert np.nanmedian(block.matrix("residual")) < 0.15
    assert 0 < np.median(block.matrix("psi_sd")[known]) < 0.03


def test_the_command_and_the_test_find_the_switches(lab, cli, tmp_path):
    study, out = tmp_path / "study", tmp_path / "result.tsv"
    inputs = lab.folder / "arrays.tsv", "--isoforms", lab.cohort.catalog, "--probes", *lab.probes[::-1]
    assert "Path events on the arrays: measured" in cli("quantify", *inputs, "-o", study, "-t", 2).stderr
    assert (study / "psi.tsv").read_bytes() == lab.study.file("psi.tsv").read_bytes()
    assert cli("test", study, "--method", "paths", "--compare", "condition", "-o", out, "-t", 1).exit_code == 0
    table = read_result(out).table
    called = set(table["gene_id"][table["changing"]])
    assert len(called & set(lab.cohort.switches)) >= 4
    assert len(called - set(lab.cohort.switches)) <= 1
    assert set(table["status"][table["gene_id"] == lab.silent]) == {"a path is not expressed"}


def test_unmeasured_events_are_listed_with_reasons(lab, tmp_path):
    listed = events(lab.study)
    assert set(listed["status"][listed["gene_id"] == lab.silent]) == {"not expressed"}
    measured = np.isfinite(psi(lab.study)[lab.study.whole("path").offsets[:-1], 0])
    assert ((listed["status"] == "measured") == measured).all()
    exonic = events(run(lab, tmp_path, probes=lab.probes[:1])).query("event_type == 'cassette_exon'")
    assert set(zip(exonic["status"], exonic["paths"], strict=True)) == {("no probes", "path2")}


def test_the_filter_can_be_a_quantile_of_the_references(lab, tmp_path):
    assert "not expressed" not in set(events(run(lab, tmp_path, expression_filter=0))["status"])
    study = run(lab, tmp_path, expression_filter=0.25)
    block, listed = study.whole("path"), events(study)
    probed = listed["status"].isin(["measured", "not expressed"])
    peaks = block.matrix("reference_signal").max(axis=1)
    weakest = np.minimum(np.minimum.reduceat(block.matrix("signal").max(axis=1), block.offsets[:-1]), peaks)
    assert ((listed["status"] == "measured") == (weakest > np.quantile(peaks[probed], 0.25))).all()


def test_an_intensity_table_gives_what_the_cel_files_give(lab, tmp_path):
    table = lab.values.set_axis(lab.values.index + 1).sample(frac=1, random_state=0).reset_index(names="probe_id")
    sheet = lab.sheet.assign(array=saved(table, tmp_path / "raw.tsv")[0])
    np.testing.assert_array_equal(psi(run(lab, tmp_path, sheet)), psi(lab.study))
    saved(table.assign(probe_id="A_" + table["probe_id"].astype(str)), tmp_path / "raw.tsv")
    with pytest.raises(InputError, match="raw.tsv seems to be of another chip"):
        run(lab, tmp_path, sheet)
    saved(pd.concat([table, table[:1]]), tmp_path / "raw.tsv")
    with pytest.raises(InputError, match="has a second row"):
        run(lab, tmp_path, sheet)


def test_sequences_and_antisense_bed_place_probes_as_the_tables_do(lab, tmp_path):
    table = lab.chip.table()
    sequences = saved(table[["probe_x", "probe_y", "probe_sequence"]], tmp_path / "sequences.tsv")
    with pytest.raises(InputError, match="needs --genome"):
        run(lab, tmp_path, probes=sequences)
    np.testing.assert_allclose(psi(run(lab, tmp_path, probes=sequences, genome=lab.genome)), psi(lab.study), atol=0.02)
    with (tmp_path / "probes.bed").open("w") as file:
        for cell, p in zip(lab.chip.cells, lab.chip.probes, strict=True):
            start, strand = p.blocks[0][0], "+-"[p.strand == "+"]
            sizes, offsets = (
                ",".join(map(str, own)) for own in zip(*((b - a, a - start) for a, b in p.blocks), strict=True)
            )
            print(
                p.contig, start, p.blocks[-1][1], cell + 1, 0, strand, 0, 0, 0, len(p.blocks), sizes, offsets, file=file
            )
    controls = saved(table[table["seqname"].isna()], tmp_path / "controls.tsv")
    np.testing.assert_array_equal(psi(run(lab, tmp_path, probes=[tmp_path / "probes.bed", *controls])), psi(lab.study))


def test_an_old_chip_measures_a_new_catalog_on_another_build(lab, tmp_path):
    def moved(t):
        return replace(t, exons=tuple((start + 777, end + 777) for start, end in t.exons))

    old = lab.chip.reference
    new = build_reference(map(moved, old.transcripts))
    new.contigs = {name: bytearray(b"A" * 777) + bases for name, bases in old.contigs.items()}
    catalog, genome = new.write_gtf(tmp_path / "new.gtf"), new.write_genome(tmp_path / "new.fa").path
    for probes, given in ((lab.probes[1:], None), (lab.probes[:1], genome)):
        with pytest.raises(InputError, match="another genome build.*--match-probes"):
            run(lab, tmp_path, isoforms=catalog, probes=probes, genome=given)
    study = run(lab, tmp_path, isoforms=catalog, genome=genome, match_probes=True)
    assert events(study)["status"].value_counts().equals(events(lab.study)["status"].value_counts())


def test_other_chips_are_refused(lab, tmp_path):
    values = lab.values["c1"].to_numpy()

    def refused(message, values, columns, name="Sim-1", alone=False):
        sheet = lab.sheet.copy()
        sheet.loc[0, "array"] = str(write_cel(tmp_path / "other.CEL", values, columns, name=name))
        with pytest.raises(InputError, match=message):
            run(lab, tmp_path, sheet[:1] if alone else sheet)
        assert not (tmp_path / "study/study.json").exists()

    refused("different chips.*Sim-2", values, COLUMNS, "Sim-2")
    refused("different chips", values, lab.chip.rows)
    refused("identifiers are those of 90 columns", values, lab.chip.rows, alone=True)
    refused("probes reach", values[: 10 * COLUMNS], COLUMNS, alone=True)
    refused("other.CEL is of another chip than the probes", np.random.RandomState(0).permutation(values), COLUMNS)
    refused("show no background", np.full(len(values), 50.0), COLUMNS)
    pgf = "#%chip_type=HTA-2_0\n#%pgf_format_version=1.0\n#%header2=\t\tprobe_id\tprobe_sequence\n\t\t7\tACGT\n"
    (tmp_path / "other.pgf").write_text(pgf)
    with pytest.raises(InputError, match="another chip.*it names HTA-2_0"):
        run(lab, tmp_path, probes=[tmp_path / "other.pgf"])


def test_what_arrays_need(lab, tmp_path):
    for message, options in {
        "need --probes": {"probes": ()},
        "need a catalog": {"isoforms": None},
        "names no arrays": {"sheet": lab.both.drop(columns="array")},
        "share .*c1.CEL.gz": {"sheet": lab.sheet.assign(array=lab.sheet["array"][0])},
    }.items():
        with pytest.raises(InputError, match=message):
            run(lab, tmp_path, **options)


def test_a_samples_arrays_are_averaged(lab, tmp_path):
    study = run(
        lab, tmp_path, lab.sheet.assign(sample=["c", "c", "c3", "c4", "t1", "t2", "t3", "t4"])[["sample", "array"]]
    )
    assert study.libraries()["arrays"].tolist() == [2, 1, 1, 1, 1, 1, 1]
    apart, together = (np.log2(own.whole("path").matrix("signal")) for own in (lab.study, study))
    assert np.nanmedian(np.abs(together[:, 0] - apart[:, :2].mean(axis=1))) < 0.05


def test_arrays_and_reads_share_events_but_are_never_pooled(lab, cli, tmp_path):
    study = run(lab, tmp_path, lab.both)
    assert study.platforms == ("short", "array")
    assert study.whole("path").events["event_id"].tolist() == lab.study.whole("path").events["event_id"].tolist()
    np.testing.assert_array_equal(psi(study), psi(lab.study))
    split = lab.both.copy()
    split.loc[:3, "array"] = split.loc[4:, "short_reads"] = None
    assert len(Study(run(lab, tmp_path, split).path).libraries("array")) == 4
    outcome = cli("test", study.path, "--method", "paths", "--compare", "condition", "-o", tmp_path / "r.tsv")
    assert outcome.exit_code == 1
    assert not (tmp_path / "r.tsv").exists()
