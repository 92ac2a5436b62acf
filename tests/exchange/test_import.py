"""`import`: signs, coordinates, samples and isoforms, on made-up files and on the tools' real ones."""

import re

import numpy as np
import pandas as pd
import pytest

from lrsplice import api
from lrsplice.io.annotation import write_gtf
from lrsplice.model.transcript import Transcript
from lrsplice.runtime.errors import InputError
from lrsplice.store.results import read_result

A, B, C, Z = (0, 100), (200, 300), (400, 500), (600, 700)
ISOFORMS = {"withB": (A, B, Z), "withC": (A, C, Z), "skip": (A, Z), "longer": ((0, 130), Z), "keep": ((0, 300), Z)}
RMATS = "IJC_SAMPLE_1 SJC_SAMPLE_1 IJC_SAMPLE_2 SJC_SAMPLE_2 PValue FDR IncLevel1 IncLevel2 IncLevelDifference"
FLANKS = "upstreamES upstreamEE downstreamES downstreamEE"
PLACES = {
    "SE": (f"exonStart_0base exonEnd {FLANKS}", "200 300 0 100 600 700"),
    "MXE": (f"1stExonStart_0base 1stExonEnd 2ndExonStart_0base 2ndExonEnd {FLANKS}", "200 300 400 500 0 100 600 700"),
    "RI": (f"riExonStart_0base riExonEnd {FLANKS}", "0 300 0 100 200 300"),
    "site": ("longExonStart_0base longExonEnd shortES shortEE flankingES flankingEE", "0 130 0 100 600 700"),
}


def write(path, *lines):
    path.parent.mkdir(exist_ok=True)
    path.write_text("".join(line.replace(" ", "\t").replace("~", " ") + "\n" for line in lines))
    return path


def catalog(folder, strand="+"):
    with (folder / "catalog.gtf").open("w") as file:
        write_gtf(file, [Transcript(name, "G", "1", strand, exons, "Gene") for name, exons in ISOFORMS.items()])
    return folder / "catalog.gtf"


def sheet(folder):
    return write(folder / "sheet.tsv", "sample sex state", "w2 F wt", "k1 F ko-1", "w1 M wt", "k2 M ko-1", "k3 F ko-1")


def leafcutter(folder, end=1):
    introns = [f"chr1:100:{site + end}:clu_1_+" for site in (200, 600)]
    clusters = "chr1:clu_1_+ Success 9 1 0.0001 0.001 Old", "chr1:clu_2_+ Not~enough~valid~samples NA NA NA NA NA"
    write(folder / "lc/a.txt", "cluster status loglr df p p.adjust genes", *clusters)
    sizes = f"{introns[0]} -1 0.8 0.2 -0.6", f"{introns[1]} 1 0.2 0.8 0.6"
    write(folder / "lc/b.txt", "intron logef ko.1 wt deltapsi", *sizes)
    counts = f"{introns[1]}~20~80~10~70~1", f"{introns[0]}~80~20~90~30~2"
    write(folder / "lc/x.counts", "k1.bam~w1.bam~k2.bam~w2.bam~k3.bam", *counts)
    return folder / "lc"


def rmats(folder, strand="+"):
    for kind, (titles, places) in PLACES.items():
        row = f'7 "X" "Old" chr1 {strand} {places} 7 90,70,0 10,30,0 10,30 90,70 1e-5 1e-4 0.9,0.7,NA 0.1,0.3 0.6'
        for counting in "JC", "JCEC":
            write(
                folder / f"rm/{kind}.MATS.{counting}.txt", f"ID GeneID geneSymbol chr strand {titles} ID {RMATS}", row
            )
    return folder / "rm"


@pytest.mark.parametrize("end", [1, 0])
def test_leafcutter_takes_the_sheets_reference_and_names(cli, tmp_path, end):
    options = "--samples", sheet(tmp_path), "--isoforms", catalog(tmp_path), "-o", tmp_path / "r.tsv"
    assert "Effects: ko-1 - wt" in cli("import", leafcutter(tmp_path, end), *options).stderr
    result = read_result(tmp_path / "r.tsv")
    best, untested = result.table.itertuples()
    assert (best.gene_id, best.contig, best.start, best.end, best.alternative) == ("G", "1", 101, 600, "J:101-200")
    assert (best.delta_psi, best.changing, best.isoforms_up, best.isoforms_down) == (0.6, True, "withB", "skip")
    assert untested.status == "Not enough valid samples" and not untested.changing
    assert result.samples.iloc[0, 2:].dropna().to_dict() == {"k1": 0.8, "w1": 0.2, "k2": 0.9, "w2": 0.3}
    assert result.info["sheet"]["sex"] == list("FMMFF")
    assert api.import_result(tmp_path / "lc").table.delta_psi[0] == pytest.approx(-0.6)


@pytest.mark.parametrize("strand", "+-")
def test_rmats_events_of_every_type(tmp_path, strand):
    lists = write(tmp_path / "b1", "/a/k2.bam,/a/k1/Aligned.out.bam,k3.bam"), write(tmp_path / "b2", "w1.bam,w2.bam")
    options = {"samples": sheet(tmp_path), "order": lists, "isoforms": catalog(tmp_path, strand)}
    result = api.import_result(rmats(tmp_path, strand), **options)
    assert {
        row.event_type: (row.start, row.end, row.isoforms_up, row.isoforms_down) for row in result.table.itertuples()
    } == {
        "SE": (101, 600, "withB", "skip"),
        "MXE": (101, 600, *("withB", "withC")[:: 1 if strand == "+" else -1]),
        "RI": (101, 200, "keep", "withB"),
        "A5SS" if strand == "+" else "A3SS": (101, 600, "longer", "skip"),
    }
    np.testing.assert_allclose(result.table.delta_psi, 0.6)
    assert result.samples.iloc[0, 2:].dropna().to_dict() == {"k2": 0.9, "k1": 0.7, "w1": 0.1, "w2": 0.3}
    np.testing.assert_allclose(api.import_result(tmp_path / "rm").table.delta_psi, -0.6)


def test_rmats_groups_are_never_guessed(tmp_path):
    folder, samples = rmats(tmp_path), sheet(tmp_path)
    with pytest.raises(InputError, match="does not name its groups"):
        api.import_result(folder, samples=samples)
    with pytest.raises(InputError, match="in the order of SAMPLE_1"):
        api.import_result(folder, samples=samples, groups=["wt", "ko-1"])
    assert api.import_result(folder, samples=samples, groups=["ko-1", "wt"]).info["samples"][2:4] == [
        "ko-1 #3",
        "wt #1",
    ]


@pytest.mark.parametrize(
    "header",
    [
        "gene_name gene_id lsv_id mean_dpsi_per_lsv_junction probability_changing ko-1_mean_psi wt_mean_psi seqid "
        "strand junctions_coords ir_coords",
        "#Gene~Name Gene~ID LSV~ID E(dPSI)~per~LSV~junction P(|dPSI|>=0.20)~per~LSV~junction ko-1~E(PSI) wt~E(PSI) chr "
        "strand Junctions~coords IR~coords",
    ],
)
def test_majiq_deltapsi_with_a_retained_intron(tmp_path, header):
    rows = (
        "Old X X:s:1-100 0.0;0.45;-0.5 0.0;0.96;0.99 0.1;0.2;0.7 0.1;0.7;0.2 1 + 100-201;100-601;101-200 101-200",
        "Old X X:t:601-700 0.1;-0.1 0.2;0.2 0.5;0.5 0.6;0.4 1 + 100-601;300-601 ",
    )
    file = write(tmp_path / "voila.tsv", "#~{", '#~"voila_version":~"2.4"', "#~}", header, *rows)
    result = api.import_result(file, tmp_path / "r.tsv", samples=sheet(tmp_path), isoforms=catalog(tmp_path))
    best = result.table.iloc[0]
    assert (best.alternative, best.delta_psi, best.isoforms_up, best.isoforms_down) == (
        "IR:101-200",
        0.5,
        "keep",
        "skip",
    )
    assert result.table.changing.tolist() == [True, False] and result.table.p_value.isna().all()
    assert api.plot_sashimi(tmp_path / "r.tsv").table.set_index(["end", "kind"]).wt[200, "intron"] == 0.2
    assert api.plot_heatmap(result, values="raw").table.iloc[0, 2:].to_dict() == {"wt": 0.2, "ko-1": 0.7}
    assert api.plot_volcano(result).table.evidence.tolist() == [0.99, 0.2]


def test_majiqs_own_table_takes_its_contigs_from_the_catalog(tmp_path):
    header = "Gene~ID LSV~ID E(dPSI)~per~LSV~junction P(|dPSI|>=0.20)~per~LSV~junction a~E(PSI) b~E(PSI)"
    row = "gene:G gene:G:s:1-100 0;-0.5;0.5 0;1;1 0.1;0.7;0.2 0.1;0.2;0.7 100-601;100-201 100-201"
    file = write(tmp_path / "a_b.deltapsi.tsv", f"{header} Junctions~coords IR~coords", row)
    with pytest.raises(InputError, match="no contigs. Give --isoforms"):
        api.import_result(file)
    found = api.import_result(file, isoforms=catalog(tmp_path)).alternatives.set_index("alternative")
    assert found["delta_psi"].to_dict() == {"J:101-600": 0, "J:101-200": -0.5, "IR:101-200": 0.5}
    assert (found.at["IR:101-200", "isoforms"], set(found["contig"])) == ("keep", {"1"})


def test_a_chr_that_the_tool_added_is_seen_through(tmp_path):
    counts = leafcutter(tmp_path) / "x.counts"
    counts.write_text(counts.read_text().replace("chr1:", "1:"))
    assert api.import_result(tmp_path / "lc").samples["k1"].tolist() == [0.8, 0.2]
    for file in [*rmats(tmp_path).iterdir(), gtf := catalog(tmp_path)]:
        file.write_text(re.sub("(?m)^1\t", "Chr1\t", file.read_text()).replace("\tchr1\t", "\tchrChr1\t"))
    table = api.import_result(tmp_path / "rm", isoforms=gtf, groups=["a", "b"]).table
    assert set(table["contig"]) == {"Chr1"} and set(table["gene_id"]) == {"G"}


@pytest.mark.parametrize("test", ["WILCOXON", "TNOM", "INFOSCORE"])
def test_majiq_heterogen(tmp_path, test):
    header = f"gene_id lsv_id strand seqid a_median_psi b_median_psi {test} changing junctions_coords"
    file = write(tmp_path / "het.tsv", header, "X X:s:1 + 1 0.2;0.8 0.7;0.3 0.001;0.002 True;True 100-201;100-601")
    best = api.import_result(file).table.iloc[0]
    assert (round(best.delta_psi, 9), best.p_value, best.changing) == (0.5, 0.001, True)


def test_mntjulip_with_three_groups_and_adjusted_values(tmp_path):
    place, folder = "group_id chrom start end strand gene_name", tmp_path / "mj"
    write(folder / "1.txt", "group_id chrom loc strand gene_name llr p_value q_value", "g1 1 100 + . 9 1e-4 1e-3")
    write(
        folder / "2.txt",
        f"{place} psi(a) psi(b) psi(c)",
        "g1 1 100 201 + . 0.5 0.1 0.8",
        "g1 1 100 601 + . 0.5 0.9 0.2",
    )
    titles = " ".join(f"{prefix}psi_values({level})" for prefix in ("", "est_") for level in "abc")
    rows = "g1 1 100 601 + . 0.5 1,0 0.2 0.4 0.9,0.9 0.3", "g1 1 100 201 + . 0.5 0,0 0.8 0.6 0.1,0.1 0.7"
    write(folder / "3.txt", f"{place} {titles}", *rows)
    order = write(tmp_path / "list", "sample condition", "z.bam c", "y.bam b", "w.bam a", "x.bam b")
    result = api.import_result(folder, order=[order])
    best = result.table.iloc[0]
    assert (best.contrast, round(best.delta_psi, 9), best.alternative) == ("c - b", 0.7, "J:101-200")
    assert result.samples.iloc[0, 2:].dropna().to_dict() == {"w": 0.5, "y": 0, "z": 0.8}
    assert api.plot_heatmap(result, adjusted=True, values="raw").table.z[0] == 0.7


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("lc/a.txt", "0.0001", "small", "line 2: 'small'"),
        ("lc/b.txt", "clu_1", "clu_9", "lacks chr1:clu_1_+"),
        ("lc/b.txt", "intron", "what", "effect_sizes table is missing"),
        ("lc/x.counts", ":601", ":602", "lacks an intron"),
        ("sheet.tsv", "\nk", "\nother", "no samples called"),
        ("sheet.tsv", "wt", "normal", "No column of the sheet holds"),
        ("rm/SE.MATS.JC.txt", "0.1,0.3", "0.1", "should list 2 number(s)"),
        ("rm/SE.MATS.JC.txt", "\t0.6\n", "\n", "line 2:"),
    ],
)
def test_damaged_input_is_named(cli, tmp_path, file, old, new, message):
    leafcutter(tmp_path), rmats(tmp_path), sheet(tmp_path)
    (tmp_path / file).write_text((tmp_path / file).read_text().replace(old, new))
    folder = tmp_path / ("rm" if file.startswith("rm") else "lc")
    run = cli("import", folder, "--samples", tmp_path / "sheet.tsv", "-o", tmp_path / "r.tsv")
    assert run.exit_code == 1 and message in run.stderr and not (tmp_path / "r.tsv").exists()


def test_a_catalog_of_another_build_is_refused(tmp_path):
    rows = [f"1 {110 + i} 590 + . TEST 1 0.5 0.5 3 6" for i in range(40)]
    header = "chrom start end strand gene_name status llr p_value q_value avg_read_counts(a) avg_read_counts(b)"
    file = write(tmp_path / "diff_introns.txt", header, *rows)
    assert api.import_result(file).table.log2_fold_change.round(9).eq(1).all()
    with pytest.raises(InputError, match="genome build"):
        api.import_result(file, isoforms=catalog(tmp_path))


@pytest.fixture(scope="module")
def mouse(shared, tmp_path_factory):
    """The folder, and our own study and test of LeafCutter's counts."""
    folder, out = shared / "data/sr-mouse-epilepsy", tmp_path_factory.mktemp("mouse")
    counts = pd.read_csv(folder / "leafcutter/results_perind_numers.counts.gz", sep=" ")
    counts[counts.index.str.match("chr[12]:")].to_csv(out / "counts", sep=" ", index_label="chrom")
    samples = pd.read_table(folder / "groups.tsv", names=["sample", "group"]).assign(short_reads="counts")
    samples.to_csv(out / "sheet.tsv", sep="\t", index=False)
    study = api.quantify(out / "sheet.tsv", out / "study")
    return folder, study, api.test(study.path, "group", method="dsr")


@pytest.mark.parametrize("tool", ["leafcutter", "mntjulip", "rmats"])
def test_real_results_agree_with_ours_in_place_and_sign(mouse, tool):
    folder, study, ours = mouse
    theirs = api.import_result(folder / tool, study=study.path, groups=["epileptic", "control"] * (tool == "rmats"))
    called = theirs.table.query("q_value < 0.05 and event_type != 'RI' and contig in ['chr1', 'chr2']")
    leading = theirs.alternatives.merge(called[["event_id", "alternative"]])
    # A junction may lie in two bunches. The one to compare with has most of the other tool's event.
    pairs = theirs.alternatives.merge(ours.alternatives, on=["contig", "start", "end"])
    pairs["common"] = pairs.groupby(["event_id_x", "event_id_y"]).start.transform("size")
    both = pairs.merge(leading[["event_id", "alternative"]].add_suffix("_x")).query("common > 1")
    both = both.sort_values("common").drop_duplicates("event_id_x", keep="last")
    assert len(both) >= max(3, 0.6 * len(leading))
    assert (both.delta_psi_x * both.delta_psi_y > 0).mean() > 0.9


def test_real_samples_get_their_own_values(mouse):
    folder, study, _ = mouse
    theirs = api.import_result(
        folder / "mntjulip-subset", study=study.path, order=[folder / "groups.tsv"], method="dsa"
    )
    block = study.whole()
    names = block.edges.contig + ":" + block.edges.start.astype(str) + "-" + block.edges.end.astype(str) + ":+"
    ours = pd.DataFrame(block.matrix("edge_counts"), names, block.samples).groupby(level=0).first()
    values = theirs.samples.set_index("event_id").iloc[:, 1:]
    assert len(shared := values.index.intersection(ours.index)) > 500
    np.testing.assert_array_equal(values.loc[shared], ours.loc[shared, values.columns])


def test_the_python_port_of_leafcutter(shared):
    folder = shared / "data/sr-geuvadis-sex"
    result = api.import_result(folder, samples=folder / "groups.txt", reference="male")
    given = pd.read_table(folder / "test_effect_sizes.txt")
    np.testing.assert_allclose(sorted(result.alternatives.delta_psi), sorted(given.deltapsi_female), atol=1e-6)
    assert len(api.plot_pca(result, colour="column3").table) == 58
