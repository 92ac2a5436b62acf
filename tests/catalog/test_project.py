import gzip
from dataclasses import replace

import pandas as pd
import pysam
import pytest
from benchmark_events import tangled_gene

from lrsplice.api import project
from lrsplice.io.annotation import read_transcripts, write_bed12, write_gtf
from lrsplice.model.transcript import Transcript

A, B, C = (1000, 1100), (2000, 2100), (3000, 3100)
CASSETTE = [Transcript("in", "g", "chr1", "+", (A, B, C), "NAME"), Transcript("out", "g", "chr1", "+", (A, C), "NAME")]


def saved(path, transcripts, write=write_gtf):
    with path.open("w") as stream:
        write(stream, transcripts)
    return path


def test_a_cassette_in_every_view(cli, tmp_path):
    result = cli("project", saved(tmp_path / "in.gtf", CASSETTE), "-o", tmp_path / "out", "-t", 1)
    assert "1 cassette_exon" in result.output
    events = pd.read_table(tmp_path / "out/events.tsv").set_index("event_type")
    assert sorted(events.index) == "SE cassette_exon shared_acceptor shared_donor source_lsv target_lsv".split()
    assert events.loc["cassette_exon", "reference"] == "E:1001-1100,E:3001-3100"
    assert set(events["gene_name"]) == {"NAME"}
    rows = pd.read_table(tmp_path / "out/alternatives.tsv").query("kind == 'path'")
    assert rows[["alternative", "start", "end", "isoforms", "edges"]].to_numpy().tolist() == [
        ["path1", 1101, 3000, "in", "J:1101-2000,E:2001-2100,J:2101-3000"],
        ["path2", 1101, 3000, "out", "J:1101-3000"],
    ]
    name, track = events.loc["cassette_exon", "event_id"], tmp_path / "out/paths.gtf.gz"
    assert {t.id.removeprefix(name): t.exons for t in read_transcripts(track)} == {
        "_path1": ((1099, 1100), B, (3000, 3001)),
        "_path2": ((1099, 1100), (3000, 3001)),
        "_reference_1": (A,),
        "_reference_2": (C,),
    }
    assert len(list(pysam.TabixFile(str(track)).fetch("chr1", *B))) == 3


def test_bed12_gives_the_same_events(tmp_path):
    gtf, bed = saved(tmp_path / "in.gtf", CASSETTE), saved(tmp_path / "in.bed", CASSETTE, write_bed12)
    assert list(project(gtf, tmp_path / "a").events["event_id"]) == list(
        project(bed, tmp_path / "b").events["event_id"]
    )


def test_batches_and_threads_change_nothing_and_identifiers_stay_unique(tmp_path, monkeypatch):
    genes = [
        replace(t, id=f"{t.id}{n}", gene_id=f"g{n}", contig=f"c{n // 2}")  # each locus has two genes
        for n in range(6)
        for t in CASSETTE
    ]
    gtf = saved(tmp_path / "in.gtf", genes)
    events = project(gtf, tmp_path / "one").events
    assert events["event_id"].is_unique and events["event_id"].str.endswith("_2").sum() == len(events) / 2
    monkeypatch.setattr("lrsplice.catalog.project.BATCH_ISOFORMS", 1)
    project(saved(gtf, genes[::-1]), tmp_path / "two", threads=2)
    for file in (tmp_path / "one").glob("[!l]*"):  # but for the record, whose input differs
        assert file.read_bytes() == (tmp_path / "two" / file.name).read_bytes()


def test_a_catalog_without_events_says_why(cli, tmp_path):
    result = cli("project", saved(tmp_path / "in.gtf", CASSETTE[:1]), "-o", tmp_path / "out", "-t", 1)
    assert result.exit_code == 0 and "needs two isoforms" in result.output
    assert pd.read_table(tmp_path / "out/events.tsv").empty


def test_positions_beyond_a_tabix_index_get_a_csi(tmp_path):
    far = [replace(t, exons=tuple((a + 600_000_000, b + 600_000_000) for a, b in t.exons)) for t in CASSETTE]
    project(saved(tmp_path / "in.gtf", far), tmp_path / "out")
    assert (tmp_path / "out/paths.gtf.gz.csi").exists()
    assert b"600002001" in gzip.decompress((tmp_path / "out/paths.gtf.gz").read_bytes())


@pytest.mark.parametrize("isoforms", [100, 400])
def test_events_grow_with_the_graph_and_not_with_its_walks(tmp_path, isoforms):
    events, _, edges = project(saved(tmp_path / "in.gtf", tangled_gene(isoforms, exons=40)), tmp_path / "out")
    assert len(edges) < len(events) < 10 * len(edges)
