import shutil

import numpy as np
import pandas as pd
import pytest
from benchmark_modules import simulated_pairs
from simulator import HIFI, build_reference, long_reads, write_long_bam
from simulator.regulation import isoform_chances, two_module_gene

from lrsplice import api
from lrsplice.interpret.modules.event_types import TYPES
from lrsplice.runtime.errors import InputError


def truth(table):
    return table["gene_id"].str[1:].astype(int).mod(4).map({0: 0.3, 1: -0.3}).fillna(0)


def test_calls_over_two_results(regulated, cli, tmp_path):
    run = cli("modules", regulated.study, regulated.isoform, regulated.dpsi, "-o", tmp_path, "-t", 1)
    assert "Changing: 60" in run.output
    assert {path.stem for path in tmp_path.iterdir()} == {
        "lrsplice-modules",
        *TYPES,
        *"summary junctions heatmap ways upset upset_changing".split(),
    }
    summary, rows, ways, heatmap = (
        pd.read_table(tmp_path / f"{n}.tsv") for n in ("summary", "cassette", "ways", "heatmap")
    )
    assert (summary["changing"] == (truth(summary) != 0)).all()
    assert set(summary["changing_in"].dropna()) == {"isoform,dpsi"}
    assert summary["non_changing"].sum() > 50
    assert not (summary["non_changing"] & summary["changing"]).any()
    sign = np.where(rows["way"] == "included", 1, -1)
    assert len(rows) == 4 * len(summary) == 4 * len(heatmap)
    assert np.allclose(rows["isoform_delta_psi"], sign * truth(rows), atol=0.04)
    assert (rows["isoforms"] == rows["gene_id"] + np.where(sign > 0, ".in", ".out")).all()
    assert (rows["strictly_changing_in"].notna() == rows["event_changing"]).all()
    assert rows["lsv_id"].notna().all()
    including = ways[ways["isoforms"].str.endswith(".in")]
    assert np.allclose(including["isoform_delta_share"], truth(including), atol=0.04)


@pytest.mark.parametrize(
    "options",
    [
        {"method": "dsr", "reference": "treated", "covariates": "batch"},
        {"method": "dsa", "contrast": "back=control - treated", "exclude": "control0"},
        {"method": "paths", "groups": "treated,control"},
    ],
)
def test_any_method_and_design_keeps_its_sign(regulated, options):
    found = api.modules(regulated.study, {"r": api.test(regulated.study, "condition", **options)}, only_changing=True)
    rows = found.events("cassette").query("way == 'included'")
    assert len(found.summary) == 60
    assert np.allclose(rows["r_delta_psi"], -truth(rows), atol=0.05)


def test_simplifying(regulated):
    assert len(api.modules(regulated.study, regulated.dpsi, simplify_delta=0.1).summary) == 60
    plain = api.modules(regulated.study, by="Condition")
    assert len(plain.summary) == 120
    assert {"psi_control", "psi_treated"} <= set(plain.heatmap)
    assert set(plain.heatmap["way"]) == {"included"}
    assert len(api.modules(regulated.study, min_psi=0.45).summary) < 90


def test_no_modules_still_gives_tables(regulated, tmp_path, caplog):
    assert api.modules(regulated.study, regulated.dpsi, tmp_path, min_reads=1e9).summary.empty
    assert "No gene has a module" in caplog.text
    assert pd.read_table(tmp_path / "cassette.tsv").empty


def test_bad_results(regulated, tmp_path):
    with pytest.raises(InputError, match="lone.json"):
        api.modules(regulated.study, shutil.copy(regulated.dpsi, tmp_path / "lone.tsv"))
    with pytest.raises(InputError, match="Two result tables"):
        api.modules(regulated.study, [regulated.dpsi] * 2)
    with pytest.raises(InputError, match="overwrite"):
        api.modules(regulated.study, shutil.copy(regulated.dpsi, tmp_path / "summary.tsv"), tmp_path)


def test_coupling_from_the_studys_own_reads(tmp_path):
    """In the last four genes the choices are independent, though both differ between the samples."""
    genes = [two_module_gene(("cassettes", "introns")[i // 2 % 2], "+-"[i % 2], i) for i in range(8)]
    reference = build_reference(t for gene in genes for t in gene)
    for sample, rate in (("a", 0.25), ("b", 0.7)):
        counts = {
            t.id: round(150 * chance)
            for i, gene in enumerate(genes)
            for t, chance in zip(gene, isoform_chances(rate, rate, 1 / 20 if i < 4 else 1), strict=True)
        }
        write_long_bam(
            tmp_path / f"{sample}.bam", reference, long_reads(reference, counts, HIFI, ord(sample), truncated=0.4)
        )
    (tmp_path / "sheet.tsv").write_text("sample\tlong_reads\na\ta.bam\nb\tb.bam\n")
    files = {
        "isoforms": reference.write_gtf(tmp_path / "t.gtf"),
        "genome": reference.write_genome(tmp_path / "g.fa").path,
    }
    study = api.quantify(tmp_path / "sheet.tsv", tmp_path / "study", **files).path
    table = api.modules(study).coupling
    assert table.equals(api.modules(study, long_reads=[tmp_path / "b.bam", tmp_path / "a.bam"], threads=2).coupling)
    table = table.set_index("gene_id").sort_index()
    assert table["coupled"].tolist() == [True] * 4 + [False] * 4
    assert table["isoforms_both"][:4].str[-2:].isin(["01", "10"]).all()
    assert (table["first_module"] == table.index + "_1").all()
    assert table["molecules"].between(150, 285).all()
    (tmp_path / "a.bam").unlink()
    assert api.modules(study).coupling is None


def test_coupling_holds_its_level_where_whole_reads_mislead():
    table = simulated_pairs("introns", "length limit", 100, reads=400)
    assert (table["plain_p"] < 0.05).mean() > 0.5
    assert table["p_value"].notna().all()
    assert (table["p_value"] < 0.05).mean() <= 0.08
    assert not table["coupled"].any()
