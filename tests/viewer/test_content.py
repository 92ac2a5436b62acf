"""What the viewer shows, held against the tables on disk."""

import io
import os
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from lrsplice import api
from lrsplice.io.annotation import write_gtf
from lrsplice.runtime.errors import InputError
from lrsplice.store.results import Result, read_result, write_result
from lrsplice.viewer import content as answers, values
from lrsplice.viewer.folder import Folder


def opened(path, results=(), annotation=None):
    return answers.FolderContent(Folder(path, results, annotation, path))


@pytest.fixture(scope="module")
def content(run_folder):
    return opened(run_folder)


def exported(content, **query):
    return pd.read_table(io.StringIO(content.export(query)))


def test_a_run_folder_lists_its_results_without_their_parts(content):
    assert list(dict(content.index({})["tables"]).values()) == "isoform,dsa,dsr,Genes,Isoforms,All events".split(",")


def test_filters_agree_with_the_result_table(content, run_folder):
    table = read_result(run_folder / "results/dsr.tsv").table
    middle = table.mean_reads.median()
    cases = [
        ({"effect": "0,2"}, table.delta_psi.abs() >= 0.2),
        ({"q": "0.01"}, table.q_value <= 0.01),
        ({"changing": "1"}, table.changing),
        ({"reads": str(middle)}, table.mean_reads >= middle),
        ({"type": "shared_donor"}, table.event_type == "shared_donor"),
        ({"novelty": "novel", "complexity": "2"}, table.changing),  # the switch is to the unannotated isoform
    ]
    for query, wanted in cases:
        assert 0 < wanted.sum() < len(table), query
        assert list(exported(content, table="dsr", **query).event_id) == list(table.event_id[wanted]), query
    assert exported(content, table="dsr", complexity="5+").empty


def test_search_finds_names_isoforms_places_and_lists(content, run_folder):
    isoforms = pd.read_table(run_folder / "discovery/isoforms.tsv")
    own = isoforms[isoforms.gene_name == "ALPHA"].iloc[0]
    places = f"chr1:{own.start:,}-{own.start + 9:,}", f"1:{own.start}", f"chr1:{own.start:,}–{own.end:,} (−)"
    for text in ("alp", own.gene_id, own.transcript_id, "G1-main", *places):
        assert list(exported(content, table="/genes", search=text).gene_name) == ["ALPHA"], text
    assert list(exported(content, table="/isoforms", search=own.transcript_id).transcript_id) == [own.transcript_id]
    assert set(exported(content, table="/genes", search="alpha, g4; none").gene_name) == {"ALPHA", "G4"}
    assert set(exported(content, table="/genes", search="CHR1").gene_id) == set(
        isoforms.gene_id[isoforms.contig == "chr1"]
    )
    assert content.index({"search": "(.*["})["found"] == 0


def test_pages_sorting_and_reads_of_all_events(content, monkeypatch):
    monkeypatch.setattr(answers, "PAGE_ROWS", 7)
    last = content.index({"table": "/events", "page": "999"})
    assert last["page"] == last["pages"] > 2 and len(last["rows"]) == last["found"] - 7 * (last["pages"] - 1)
    block, table = content.folder.study.whole(), exported(content, table="/events", sort="-reads")
    wanted = np.add.reduceat(np.nan_to_num(block.matrix("counts")), block.offsets[:-1]).mean(axis=1)
    assert table.reads_per_sample.is_monotonic_decreasing
    assert table.set_index("event_id").reads_per_sample[block.events.event_id].to_numpy() == pytest.approx(
        wanted, abs=0.01
    )


def test_an_isoforms_reads_are_its_own_and_the_export_keeps_the_results_columns(content, run_folder):
    table, counts = (
        exported(content, table="isoform"),
        pd.read_table(run_folder / "study/isoform_counts.tsv", index_col=0),
    )
    assert list(table.reads_per_sample) == pytest.approx(
        list(counts.iloc[:, -6:].mean(axis=1)[table.event_id]), abs=0.02
    )
    stored = pd.read_table(run_folder / "results/isoform.tsv").rename(columns={"mean_reads": "test_depth"})
    pd.testing.assert_frame_equal(table[stored.columns], stored)


def test_an_export_runs_no_formula_and_is_a_result_table(content, tmp_path):
    assert "\t'=cmd()\t" in content.export({"table": "/genes"})
    (tmp_path / "kept.tsv").write_text(content.export({"table": "isoform", "changing": "1"}))
    assert list(read_result(tmp_path / "kept.tsv").table.gene_name) == ["ALPHA", "ALPHA"]


def test_a_gene_has_group_medians_and_each_kind_of_support(content):
    gene = content.gene({"id": "alpha"}, ["<script>"])
    counts = content.folder.study.gene(gene["id"]).matrix("edge_counts")
    assert [(track["name"], track["size"]) for track in gene["tracks"]] == [("wt", 3), ("<b>ko", 3), ("<script>", 1)]
    for track, columns in zip(gene["tracks"], (counts[:, :3], counts[:, 3:], counts[:, :1]), strict=True):
        np.testing.assert_allclose(np.array(track["reads"], float), np.median(columns, axis=1), atol=0.051)
    junctions = [edge for edge in gene["edges"] if edge["kind"] == "junction"]
    assert all(edge["long"] > 0 and edge["short"] > 0 and edge["verdict"] == "supported" for edge in junctions)
    (novel,) = (edge for edge in junctions if edge["novel"])
    assert [i for i, isoform in enumerate(gene["isoforms"]) if isoform["novel"]] == list(novel["holders"])
    assert gene["isoforms"][novel["holders"][0]]["call"]["effect"] > 0.3
    assert [track["name"] for track in content.gene({"id": "alpha", "by": "batch"}, [])["tracks"]] == list("xyz")


def test_violins_show_the_values_of_psi_tsv(content, run_folder):
    psi = pd.read_table(run_folder / "study/psi.tsv")
    for row in psi.groupby("kind").tail(2).itertuples():
        number = list(psi.alternative[psi.event_id == row.event_id]).index(row.alternative)
        groups = content.values({"id": row.gene_id, "event": row.event_id, "alternative": str(number)})["groups"]
        assert sum((group["values"] for group in groups), []) == pytest.approx(
            list(psi.iloc[row.Index, -6:].dropna()), abs=2e-4
        )


@pytest.mark.parametrize("size", [3, 8])
def test_the_heatmap_tests_every_pair(size):
    rows, names = np.random.RandomState(size).rand(1, 3 * size), [f"s{i}" for i in range(3 * size)]
    found = values.described(values.Values(rows, names, "PSI"), pd.Series(list("abc") * size, names, "category"), 0)
    a, c = rows[0, ::3], rows[0, 2::3]
    wanted = stats.mannwhitneyu(a, c, method="exact") if size == 8 else stats.ttest_ind(a, c, equal_var=False)
    assert found["p"][2][0] == pytest.approx(wanted.pvalue, rel=0.01)
    assert found["medians"][0][2] == pytest.approx(np.median(c), abs=1e-4)


def test_an_intron_of_dsa_is_an_event_with_normalised_reads(content):
    row = content.index({"table": "dsa"})["rows"][0]
    query = {"id": row["page"], "result": "dsa", "event": row["event_id"]}
    gene = content.gene(query, [])
    (event,) = (event for event in gene["events"] if event["id"] == row["event_id"])
    edge = gene["edges"][event["alternatives"][0]["edges"][0]]
    assert (edge["start"] + 1, edge["end"]) == (row["start"], row["end"]) and edge["holders"]
    first, second = content.values(query)["medians"][0]
    assert np.log2(second / first) == pytest.approx(row["effect"], abs=0.6)


def test_a_bare_discovery_folder_shows_what_its_study_does(content, run_folder):
    bare = opened(run_folder / "discovery")
    assert exported(bare).reads_per_sample.sum() == pytest.approx(
        bare.folder.measured.folder.counts.sum().mean(), abs=0.1
    )
    gene = bare.gene({"id": "ALPHA"}, [])
    assert len(gene["tracks"]) == 6 and gene["basis"] == "an annotated isoform"
    for event in gene["events"]:
        query = {"id": "ALPHA", "event": event["id"], "by": "sample", "platform": "long"}
        ours, theirs = ({g["name"]: g["values"] for g in own.values(query)["groups"]} for own in (bare, content))
        assert ours["b1"] == pytest.approx(theirs["b1"], abs=1e-3) and ours.keys() == theirs.keys()


@pytest.mark.parametrize("folder", ["study", "discovery"])
def test_an_annotation_decides_what_is_novel(run_folder, folder, tmp_path):
    lines = (run_folder / "discovery/isoforms.gtf").read_text().splitlines(keepends=True)
    (tmp_path / "a.gtf").write_text("".join(line.removeprefix("chr") for line in lines if "ALPHA" in line))
    genes = exported(opened(run_folder / folder, annotation=tmp_path / "a.gtf"), table="/genes", novelty="novel")
    assert {"'=cmd()", "G4", "G5"} <= set(genes.gene_name)


@pytest.mark.parametrize("folder", ["study", "discovery"])
def test_a_new_chain_of_annotated_junctions_is_novel(content, run_folder, folder, tmp_path):
    transcripts = content.folder.evidence.discovery.transcripts
    chain = max(transcripts, key=lambda t: len(t.exons))
    halves = [
        replace(chain, id=f"half{i}", exons=exons, cds=None)
        for i, exons in enumerate([chain.exons[:3], chain.exons[2:]])
    ]
    with (tmp_path / "a.gtf").open("w") as stream:
        write_gtf(stream, [t for t in transcripts if t.introns != chain.introns] + halves)
    viewed = opened(run_folder / folder, annotation=tmp_path / "a.gtf")
    assert list(exported(viewed, table="/isoforms", novelty="novel").transcript_id) == [chain.id]
    gene = viewed.gene({"id": chain.gene_id}, [])
    assert [own["id"] for own in gene["isoforms"] if own["novel"]] == [chain.id]
    assert not any(edge["novel"] for edge in gene["edges"] if edge["kind"] == "junction")


def test_a_junctions_long_reads_are_those_aligned_across_it(content, run_folder):
    introns = pd.read_table(run_folder / "discovery/introns.tsv.gz", index_col=["contig", "start", "end"])
    gene = content.gene({"id": "ALPHA"}, [])
    junctions = [edge for edge in gene["edges"] if edge["kind"] == "junction"]
    wanted = [introns.aligned_reads[gene["contig"], edge["start"] + 1, edge["end"]] for edge in junctions]
    assert [edge["long"] for edge in junctions] == wanted != [edge["estimated"] for edge in junctions]


def test_an_isoform_assembled_from_short_reads_is_shown_as_such(content, run_folder, tmp_path):
    gene = content.gene({"id": "ALPHA"}, [])
    (lacking,) = (own["id"] for own in gene["isoforms"] if own["novel"])
    with (tmp_path / "a.gtf").open("w") as stream:
        write_gtf(stream, [t for t in content.folder.evidence.discovery.transcripts if t.id != lacking])
    sheet = run_folder / "inputs/sheet.tsv"
    pd.read_table(sheet).drop(columns="long_reads").to_csv(tmp_path / "s.tsv", sep="\t", index=False)
    api.quantify(tmp_path / "s.tsv", tmp_path / "study", isoforms=tmp_path / "a.gtf", scans=sheet.parent / "scans")
    viewed = opened(tmp_path / "study")
    gene = viewed.gene({"id": "ALPHA"}, [])
    (assembled,) = (own for own in gene["isoforms"] if own["assembled"])
    assert assembled["novel"] and any(edge["novel"] and edge["holders"] for edge in gene["edges"])
    assert viewed.index({"table": "/isoforms", "novelty": "novel"})["assembled"] == [assembled["id"]]
    card = viewed.values({"id": "ALPHA", "isoform": assembled["id"]})
    assert "assembled from short reads" in card["evidence"][0]
    assert [text.split()[0] for text in card["versus"]["differences"]] == ["skips"]


def test_an_imported_event_is_placed_by_coordinates_and_shows_its_own_values(content, run_folder, tmp_path):
    ours = read_result(run_folder / "results/dsr.tsv")
    table = ours.table.head(1).assign(gene_id="Theirs", event_id="clu_1", contig="1").drop(columns="mean_reads")
    ways = ours.alternatives[ours.alternatives.event_id == ours.table.event_id[0]].assign(event_id="clu_1")
    ways = ways.assign(junctions=ways.alternative.str[2:], isoforms=None)
    samples = ways[["event_id", "alternative"]].assign(u=[0.1, 0.9], v=[0.7, 0.3])
    info = {"imported_from": "LeafCutter", "kind": "bunch", "compare": "group", "levels": ["x", "y"]}
    info |= {"samples": ["u", "v"], "groups": {"u": "x", "v": "y"}, "sheet": {"group": ["x", "y"]}}
    write_result(Result(table, info, ways, samples=samples), tmp_path / "lc.tsv")
    bare = opened(run_folder / "study", [tmp_path / "lc.tsv"])
    (row,) = bare.index({})["rows"]
    assert row["page"] == ours.table.gene_id[0] and row["complexity"] == 2
    event = bare.gene({"id": row["page"]}, [])["events"][0]
    assert event["id"] == "clu_1" and all(way["edges"] and way["isoforms"] for way in event["alternatives"])
    assert bare.values({"id": row["page"], "event": "clu_1"})["medians"] == [[0.1, 0.7], [0.9, 0.3]]


def test_wrong_folders_and_results_are_refused(run_folder, tmp_path):
    with pytest.raises(InputError, match="nothing to view"):
        opened(tmp_path)
    with pytest.raises(InputError, match="has none"):
        opened(run_folder / "discovery", [run_folder / "results/dsr.tsv"])
    with pytest.raises(InputError, match="Two result tables"):
        opened(run_folder, [shutil.copy(run_folder / "results/dsr.tsv", tmp_path / "dsr.tsv")])
    other = read_result(run_folder / "results/dsr.tsv")
    other.info["samples"][0] = "stranger"
    write_result(other, tmp_path / "other.tsv")
    with pytest.raises(InputError, match="lacks stranger"):
        opened(run_folder / "study", [tmp_path / "other.tsv"])


def test_files_of_a_later_run_are_not_mixed_in(run_folder, tmp_path):
    content = opened(run_folder / "study", [copy := shutil.copy(run_folder / "results/dsr.tsv", tmp_path / "dsr.tsv")])
    assert content.gene({"id": "ALPHA"}, [])["result"]["name"] == "dsr"
    os.utime(copy, (0, 0))
    for ask in (content.index, content.export, content.values):
        with pytest.raises(InputError, match="dsr.tsv has changed"):
            ask({"id": "ALPHA"})
