"""Studies of short reads from one known gene, on either strand."""

import os
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from simulator import build_reference, transcript, write_short_bam
from study_checks import contents, frame, write_catalog, write_sheet

from lrsplice import api
from lrsplice.quantify.quantification import quantify
from lrsplice.runtime.errors import InputError
from lrsplice.shortreads import sources
from lrsplice.store.study import Study
from lrsplice.store.study_writer import StudyWriter

A, B, C, D = (1000, 1600), (2000, 2120), (2600, 2900), (3400, 4200)
HIDDEN = 3100, 3200
EXONS = {
    "full": [A, B, C, D],
    "skip": [A, C, D],
    "cryptic": [A, B, C, HIDDEN, D],
    "retained": [A, B, (C[0], D[1])],
    "rare": [A, D],
}
MIXES = {
    "control": {"full": 0.8, "skip": 0.2},
    "case": {"full": 0.1, "skip": 0.5, "cryptic": 0.17, "retained": 0.18, "rare": 0.05},
}
NAMES = ["control1", "control2", "case1", "case2"]


def isoforms(strand, exons=EXONS):
    return {name: replace(transcript(own, strand), id=name, gene_id="G") for name, own in exons.items()}


@pytest.fixture(scope="module", params="+-")
def cohort(request, tmp_path_factory):
    folder, models = tmp_path_factory.mktemp("cohort"), isoforms(request.param)
    reference = build_reference(list(models.values()))
    library = "reverse" if request.param == "+" else "unstranded"
    bams = [
        write_short_bam(folder / f"{name}.bam", reference, MIXES[name[:-1]], 4000, seed, library=library, error=0)
        for seed, name in enumerate(NAMES)
    ]
    sheet = write_sheet(folder / "sheet.tsv", sample=NAMES, condition=[n[:-1] for n in NAMES], short_reads=bams)
    whole = write_catalog(folder / "whole.gtf", models.values())
    partial = write_catalog(folder / "partial.gtf", [models["full"], models["skip"]])

    def run(catalog=partial, **options):
        return quantify(sheet, tmp_path_factory.mktemp("study"), isoforms=catalog, scans=folder / "scans", **options)

    return SimpleNamespace(run=run, sheet=sheet, bams=bams, whole=whole, partial=partial, models=models, study=run())


def novel(study, column="novel"):
    edges = study.whole().edges
    return {(edge.kind, edge.start - 1, edge.end) for edge in edges[edges[column]].itertuples()}


def test_psi_of_every_kind_is_the_share_of_molecules(cohort):
    table = pd.read_table(cohort.study.path / "psi.tsv")
    assert list(table) == "gene_id event_id kind alternative contig start end strand isoforms".split() + NAMES
    skipping = table[(table.start == A[1] + 1) & (table.end == C[0]) & (table.isoforms == "skip")]
    assert set(skipping.kind) == {"lsv", "path", "bunch", "classic"}
    np.testing.assert_allclose(skipping[NAMES], np.tile([0.2, 0.2, 0.51, 0.51], (len(skipping), 1)), atol=0.1)
    np.testing.assert_allclose(skipping[NAMES].mean(axis=1), 0.36, atol=0.04)
    np.testing.assert_allclose(table[NAMES], cohort.study.whole().matrix("psi"), atol=1e-4)
    assert pd.read_table(cohort.study.path / "psi_sd.tsv").loc[skipping.index, NAMES].stack().between(0.01, 0.05).all()


def test_short_reads_add_junctions_exons_and_introns(cohort):
    junctions = {("junction", *span) for span in [(C[1], HIDDEN[0]), (HIDDEN[1], D[0]), (A[1], D[0])]}
    introns = {("intron", C[1], HIDDEN[0]), ("intron", HIDDEN[1], D[0])}
    assert novel(cohort.study) == {*junctions, ("segment", *HIDDEN), *introns}
    reads = frame(cohort.study.whole(), "edge_counts")
    assert (reads.loc[sorted(junctions), ["control1", "control2"]] == 0).all(axis=None)
    scale = reads.loc[sorted(introns), "case1"].mean() / reads.loc[("junction", A[1], C[0]), "case1"]
    assert scale == pytest.approx(0.18 / 0.5, rel=0.25)


def test_build_groups_decide_what_is_added(cohort):
    assert not novel(cohort.run(min_samples=3))
    assert not novel(cohort.run(de_novo=False))
    assert novel(cohort.run(min_samples=3, build_groups="Condition")) == novel(cohort.study)


def test_the_simplifier_hides_the_rare_junction_from_events(cohort):
    simple = cohort.run(simplify=0.1)
    assert novel(simple, "hidden") == {("junction", A[1], D[0])}
    name = f"J:{A[1] + 1}-{D[0]}"
    assert name in set(cohort.study.whole().alternatives.alternative) - set(simple.whole().alternatives.alternative)


def test_isoform_shares_are_right_within_their_errors(cohort):
    block = cohort.run(cohort.whole).whole()
    share, sd = frame(block, "isoform_share"), frame(block, "isoform_share_sd")
    truth = pd.DataFrame({name: MIXES[name[:-1]] for name in NAMES}).fillna(0).sort_index()
    assert ((share - truth).abs() < 3 * sd + 0.005).all(axis=None) and (sd < 0.05).all(axis=None)
    np.testing.assert_allclose(frame(block, "isoform_counts").sum(), 4000, rtol=0.05)
    np.testing.assert_allclose(frame(block, "isoform_tpm").sum(), 1e6, rtol=1e-5)


def test_a_wrong_end_does_not_argue_an_isoform_away(cohort, tmp_path):
    models = cohort.models | {"skip": replace(cohort.models["skip"], exons=(A, C, (D[0], D[1] + 1500)))}
    share = frame(cohort.run(write_catalog(tmp_path / "long.gtf", models.values())).whole(), "isoform_share")
    np.testing.assert_allclose(share.loc["skip"], [0.2, 0.2, 0.5, 0.5], atol=0.07)


def test_reads_of_isoforms_that_the_catalog_lacks_are_set_aside(cohort, tmp_path):
    catalog = write_catalog(tmp_path / "few.gtf", [cohort.models[name] for name in ("full", "retained")])
    block = cohort.run(catalog).whole()
    shares = frame(block, "isoform_share").loc[["full", "retained"]]
    np.testing.assert_allclose(shares, [[0.8, 0.8, 0.1, 0.1], [0, 0, 0.18, 0.18]], atol=0.1)
    np.testing.assert_allclose(frame(block, "isoform_depth"), 4000, rtol=0.1)
    assert frame(cohort.run(catalog, de_novo=False).whole(), "isoform_share").loc["full", "case1"] > 0.4


def test_a_major_isoform_that_the_catalog_lacks_is_assembled_and_named(cohort, tmp_path):
    counts = tmp_path / "counts.tsv"
    counts.write_text("transcript_id\t" + "\t".join(NAMES) + "\nfull\t90\t80\t20\t10\nretained\t1\t2\t30\t40\n")
    sheet = pd.read_table(cohort.sheet).assign(short_reads=cohort.bams, abundance=counts, abundance_reads="long")
    catalog = write_catalog(tmp_path / "few.gtf", [cohort.models[name] for name in ("full", "retained")])
    study = quantify(sheet, tmp_path / "study", isoforms=catalog, scans=cohort.sheet.parent / "scans")
    block = study.whole(platform="short")
    *listed, assembled = block.graphs()[0].isoforms
    assert len(listed) == 2 and assembled.is_assembled and assembled.introns == cohort.models["skip"].introns
    assert block.matrix("isoform_share")[2] == pytest.approx([0.2, 0.2, 0.5, 0.5], abs=0.1)
    assert ("junction", A[1], C[0]) in novel(study)
    assert np.isnan(block.on("abundance").matrix("isoform_counts")[:, 0]).tolist() == [False, False, True]
    switch = api.test(study, "condition", platform="short", fdr=0.5).switches.iloc[0]
    assert switch["isoform_up"] == assembled.id and "assembled from short reads" in switch["sentence"]


def test_a_junction_that_is_too_thin_in_every_sample_still_sets_reads_aside(cohort, tmp_path):
    reads = frame(cohort.study.whole(), "edge_counts").loc["junction", A[1], C[0]]
    catalog = write_catalog(tmp_path / "one.gtf", [cohort.models["full"]])
    block = cohort.run(catalog, min_novel_reads=int(1.5 * reads.max()), min_samples=1).whole()
    assert not block.edges["novel"].any()
    assert frame(block, "isoform_share").loc["full", "control1"] == pytest.approx(0.8, abs=0.1)


def test_reads_of_a_retained_intron_that_the_catalog_lacks_are_set_aside(cohort, tmp_path):
    reference, spliced = build_reference(list(cohort.models.values())), [0.95, 0.95, 0.4, 0.4]
    bams = [
        write_short_bam(tmp_path / f"{name}.bam", reference, {"full": share, "retained": 1 - share}, 4000, error=0)
        for name, share in zip(NAMES, spliced, strict=True)
    ]
    sheet = write_sheet(tmp_path / "sheet.tsv", sample=NAMES, short_reads=bams)
    study = quantify(sheet, tmp_path / "study", isoforms=write_catalog(tmp_path / "one.gtf", [cohort.models["full"]]))
    np.testing.assert_allclose(frame(study.whole(), "isoform_share"), [spliced], atol=0.07)


def test_isoforms_that_short_reads_cannot_resolve_are_flagged(cohort, tmp_path):
    exons = EXONS | {"both": [A, C, HIDDEN, D], "twin": [(A[0] + 6, A[1]), D]}
    catalog = write_catalog(tmp_path / "tangled.gtf", isoforms(cohort.models["full"].strand, exons).values())
    table = cohort.run(catalog).whole().isoforms.set_index("transcript_id")
    assert table.twins[table.twins != ""].to_dict() == {"rare": "twin", "twin": "rare"}
    assert list(table.index[table.identifiable]) == ["retained"]


def test_without_a_catalog_there_are_the_same_bunches(cohort):
    alone, guided = cohort.run(None).whole(), cohort.study.whole("bunch")
    counts = [
        pd.DataFrame(block.matrix("counts"), pd.MultiIndex.from_frame(block.alternatives[["event_id", "alternative"]]))
        for block in (alone, guided)
    ]
    pd.testing.assert_frame_equal(counts[0].sort_index(), counts[1].sort_index())


def test_junction_tables_leave_coverage_unmeasured(cohort, tmp_path, caplog):
    reads = frame(cohort.study.whole(), "edge_counts").loc["junction", "case1"]
    contig = cohort.models["full"].contig
    rows = (f"{contig}\t{start + 1}\t{end}\t0\t0\t0\t{n:.0f}\t0\t30\n" for (start, end), n in reads.items())
    (tmp_path / "SJ.out.tab").write_text("".join(rows))
    sheet = write_sheet(tmp_path / "s.tsv", sample=["table", "bam"], short_reads=["SJ.out.tab", cohort.bams[2]])
    block = quantify(sheet, tmp_path / "study", isoforms=cohort.whole).whole()
    found = frame(block, "edge_counts")
    assert found.loc[["segment", "intron"], "table"].isna().all() and found["bam"].notna().all()
    assert list(found.loc["junction", "table"]) == list(reads)
    assert frame(block, "isoform_share").loc["skip", "table"] == pytest.approx(0.5, abs=0.1)
    assert "table came as junction tables" in caplog.text


def test_subsampling_is_seeded_and_keeps_the_share_asked_for(cohort):
    whole, thin = cohort.study.whole().matrix("edge_counts"), cohort.run(subsample=1000, min_novel_reads=1)
    assert list(thin.libraries().library_size) == [1000] * 4
    assert thin.whole().matrix("edge_counts").sum() / whole.sum() == pytest.approx(0.25, abs=0.01)
    same, other = (cohort.run(subsample=0.25, min_novel_reads=1, seed=seed) for seed in (0, 1))
    assert contents(thin.path)["psi.tsv"] == contents(same.path)["psi.tsv"] != contents(other.path)["psi.tsv"]


def test_more_samples_and_another_catalog_reread_nothing_and_equal_a_fresh_run(cohort, tmp_path, monkeypatch):
    three = write_sheet(tmp_path / "three.tsv", sample=NAMES[:3], short_reads=cohort.bams[:3])
    quantify(three, tmp_path / "study", isoforms=cohort.whole)
    read, scan = [], sources.scan_alignments
    monkeypatch.setattr(sources, "scan_alignments", lambda path, *rest: (read.append(path), scan(path, *rest)))
    quantify(cohort.sheet, tmp_path / "study", isoforms=cohort.partial)
    assert read == cohort.bams[3:]
    assert contents(tmp_path / "study") == contents(cohort.study.path)
    quantify(cohort.sheet, tmp_path / "study")
    assert set(contents(tmp_path / "study")) == set(contents(cohort.run(None).path))


def test_threads_change_nothing(cohort):
    assert contents(cohort.run(threads=2).path) == contents(cohort.study.path)


def test_an_interrupted_run_leaves_a_whole_study(cohort, tmp_path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    def rerun_until(owner, name, replacement):
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(owner, name, replacement)
            quantify(cohort.sheet, study.path, isoforms=cohort.whole, scans=cohort.sheet.parent / "scans")

    study = cohort.run()
    rerun_until(StudyWriter, "finish", interrupt)
    assert contents(study.path) == contents(cohort.study.path)
    move = os.replace
    rerun_until(os, "replace", lambda a, b: interrupt() if str(b).endswith("psi.parquet") else move(a, b))
    assert Study(study.path).whole().matrix("isoform_share").shape == (5, 4)


def test_the_stored_graph_and_covariates_come_back(cohort):
    block = cohort.study.gene("G")
    (graph,) = block.graphs()
    assert {t.id: t.exons for t in graph.isoforms} == {name: tuple(EXONS[name]) for name in ("full", "skip")}
    assert [event.id for event in block.event_records()] == list(block.events.event_id)
    assert list(cohort.study.samples.condition) == ["control", "control", "case", "case"]
    stored = pd.read_parquet(cohort.study.path / "tables" / "short" / "psi.parquet")
    np.testing.assert_array_equal(np.stack(stored["values"]), block.matrix("psi"))


def test_total_rna_among_polya_libraries_is_noticed(tmp_path, caplog):
    exons = [(1000 + 500 * i, 1150 + 500 * i) for i in range(30)]
    models = isoforms("+", {"mature": exons, "nascent": [(exons[0][0], exons[-1][1])]})
    reference, mixes = build_reference([models["mature"]]), [{"mature": 1}, {"mature": 1, models["nascent"]: 0.3}]
    bams = [write_short_bam(tmp_path / f"{i}.bam", reference, mix, 4000, error=0) for i, mix in enumerate(mixes)]
    sheet = write_sheet(tmp_path / "s.tsv", sample=["polya", "total"], short_reads=bams)
    quantify(sheet, tmp_path / "study", isoforms=write_catalog(tmp_path / "g.gtf", [models["mature"]]))
    assert "poly(A)" in caplog.text


def test_the_command_sums_up_and_refuses_what_it_cannot_do(cli, cohort, tmp_path):
    common = cohort.sheet, "--scans", cohort.sheet.parent / "scans", "-t", 1, "-o"
    result = cli("quantify", *common, tmp_path / "study", "--isoforms", cohort.partial)
    assert result.exit_code == 0 and "3 junctions, 2 retained introns" in result.stderr
    (tmp_path / "isoforms.gtf").write_text("mine")
    assert "isoforms.gtf is not from lrsplice quantify" in cli("quantify", *common, tmp_path).stderr
    assert "no column 'batch'" in cli("quantify", *common, tmp_path / "x", "--build-groups", "batch").stderr
    assert "nothing to quantify" in cli("quantify", *common, tmp_path / "x", "--min-novel-reads", 9999).stderr
    with pytest.raises(InputError, match="is not a study"):
        Study(tmp_path / "x")


def test_strands_stay_apart_unknown_ones_join_and_leakage_is_dropped(tmp_path):
    tables = {
        "a": [(200, 1, 50), (200, 2, 3), (300, 1, 50), (300, 2, 6), (400, 1, 20), (400, 2, 20), (500, 2, 9)],
        "b": [(200, 0, 7), (300, 0, 8), (600, 0, 1)],
    }
    for name, rows in tables.items():
        (tmp_path / name).write_text("".join(f"c\t100\t{end}\t{code}\t0\t0\t{n}\t0\t30\n" for end, code, n in rows))
    sheet = write_sheet(tmp_path / "s.tsv", sample=list(tables), short_reads=list(tables))
    block = quantify(sheet, tmp_path / "study").whole()
    found = zip(block.alternatives.strand, block.alternatives.end, block.matrix("counts").tolist(), strict=True)
    assert sorted(found) == [
        ("+", 200, [50, 7]),
        ("+", 300, [50, 8]),
        ("+", 400, [20, 0]),
        ("-", 400, [20, 0]),
        ("-", 500, [9, 0]),
    ]
