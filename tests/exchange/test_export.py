import gzip
import shutil
import subprocess
from dataclasses import replace

import pandas as pd
import pytest
from simulator import CDNA, build_reference, draw_reads, transcript, write_long_bam, write_short_bam

from lrsplice.api import discover, export, project, quantify
from lrsplice.exchange.exports.source import feature_names, sample_names
from lrsplice.io.annotation import read_transcripts, write_gtf
from lrsplice.longreads.unaligned import read_fastx
from lrsplice.runtime.errors import InputError

EXONS = [(1000, 1300), (1700, 1850), (2300, 2700)]
ISOFORMS = [
    replace(transcript([(a + shift, b + shift) for a, b in exons], strand), id=f"{gene}{name}", gene_id=gene)
    for gene, shift, strand in (("plus", 0, "+"), ("minus", 5000, "-"))
    for name, exons in (("_in", EXONS), ("_out", EXONS[::2]))
]


def run(*command):
    if not shutil.which(command[0]):
        pytest.skip(f"needs {command[0]}")
    return subprocess.run(list(map(str, command)), check=True, capture_output=True, text=True).stdout


def saved(path, transcripts):
    with path.open("w") as stream:
        write_gtf(stream, transcripts)
    return path


def sequences(path):
    return {read.name: read.bases for read in read_fastx(path)}


@pytest.fixture(scope="module")
def reference():
    return build_reference(ISOFORMS)


@pytest.fixture(scope="module")
def inputs(reference, tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    reference.write_genome(folder / "genome.fa")
    saved(folder / "in.gtf", ISOFORMS)
    return folder


@pytest.fixture(scope="module")
def exported(inputs, tmp_path_factory):
    out = tmp_path_factory.mktemp("exported")
    export(inputs / "in.gtf", out, genome=inputs / "genome.fa")
    return out


@pytest.mark.parametrize("name", ["majiq.gff3", "transcripts.gtf", "igv.gtf.gz"])
def test_every_annotation_holds_the_catalog(inputs, exported, name):
    ours, given = (read_transcripts(path) for path in (exported / name, inputs / "in.gtf"))
    assert [(t.id, t.gene_id, t.exons) for t in ours] == [(t.id, t.gene_id, t.exons) for t in given]


def test_gffread_extracts_the_same_sequences(inputs, exported, tmp_path):
    shutil.copy(inputs / "genome.fa", tmp_path)
    run("gffread", exported / "majiq.gff3", "-g", tmp_path / "genome.fa", "-w", tmp_path / "theirs.fa")
    assert sequences(tmp_path / "theirs.fa") == sequences(exported / "transcripts.fa")


def test_tabix_finds_an_exon(exported):
    rows = run("tabix", exported / "igv.gtf.gz", f"{ISOFORMS[0].contig}:1750-1760").splitlines()
    assert sorted(row.split("\t")[2] for row in rows) == ["exon", "transcript", "transcript"]


def test_junctions_are_in_each_tools_coordinates(exported):
    def first(name):
        return next(row for row in (exported / name).read_text().splitlines() if "\t" in row).split("\t")[1:]

    assert first("star_junctions.tsv") == ["1301", "1700", "+"]
    assert first("minimap2_junctions.bed") == ["1300", "1700", ".", "0", "+"]
    track = first("igv_junctions.bed")
    assert track[:2] + track[-2:] == ["1299", "1701", "1,1", "0,401"]
    assert (exported / "suppa.ioe").read_text().splitlines()[1].split("\t")[2:] == [
        f"plus;SE:{ISOFORMS[0].contig}:1300-1701:1850-2301:+",
        "plus_in",
        "plus_in,plus_out",
    ]


def test_minimap2_takes_up_the_junctions(inputs, exported):
    def scores(*options):
        rows = run("minimap2", "-c", "-x", "splice", *options, inputs / "genome.fa", exported / "transcripts.fa")
        return [int(row.split("AS:i:")[1].split()[0]) for row in rows.splitlines()]

    guided = scores("--junc-bed", exported / "minimap2_junctions.bed")
    assert len(guided) == 4 and all(a > b for a, b in zip(guided, scores(), strict=True))


def test_identical_sequences_are_reported(cli, inputs, tmp_path):
    gtf = saved(tmp_path / "in.gtf", [*ISOFORMS, replace(ISOFORMS[0], id="twin")])
    result = cli("export", gtf, "--to", "Salmon,kallisto", "--genome", inputs / "genome.fa", "-o", tmp_path / "out")
    assert "twin = plus_in" in result.output
    assert (tmp_path / "out/identical.tsv").read_text() == "transcript_id\tsame_as\ntwin\tplus_in\n"
    assert "twin" in sequences(tmp_path / "out/transcripts.fa")


def test_awkward_names_are_the_same_in_every_file(inputs, tmp_path):
    names = ["a b", "a_b", "=c|d,e", "plus"]
    gtf = saved(tmp_path / "in.gtf", [replace(t, id=name) for t, name in zip(ISOFORMS, names, strict=True)])
    export(gtf, tmp_path / "out", genome=inputs / "genome.fa")
    expected = {"a_b_2", "a_b", "_c_d_e", "plus"}
    assert set(sequences(tmp_path / "out/transcripts.fa")) == expected
    assert set(pd.read_table(tmp_path / "out/tx2gene.tsv", header=None)[0]) == expected
    assert {t.id for t in read_transcripts(tmp_path / "out/majiq.gff3")} == expected
    assert set(pd.read_table(tmp_path / "out/renamed.tsv")["exported"]) == {"a_b_2", "_c_d_e"}
    assert "ID=gene:plus;" in (tmp_path / "out/majiq.gff3").read_text()


def test_names_are_safe_and_distinct():
    given = ["1", "a-b", "a b", "a_b", "NA", "gene_id", "../x"]
    assert list(sample_names(given).values()) == ["X1", "a_b_2", "a_b_3", "a_b", "XNA", "Xgene_id", "X.._x"]
    assert feature_names(["ENST1.2"]) == {"ENST1.2": "ENST1.2"}


def test_contigs_get_the_genomes_names(inputs, exported, tmp_path):
    gtf = saved(tmp_path / "in.gtf", [replace(t, contig=t.contig.removeprefix("chr")) for t in ISOFORMS])
    export(gtf, tmp_path / "out", to=["star"], genome=inputs / "genome.fa")
    assert (tmp_path / "out/star_junctions.tsv").read_text() == (exported / "star_junctions.tsv").read_text()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"to": ["salmon"]}, "no sequences for salmon.*--genome"),
        ({"to": ["drimseq"]}, "no counts"),
        ({"to": ["leafcutter"]}, "no junction counts"),
        ({"to": ["rsem"]}, "Choose from: salmon"),
        ({"platform": "long"}, "not a study"),
        ({"compare": "sex"}, "no column sex"),
    ],
)
def test_what_cannot_be_exported_is_refused(inputs, tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        export(inputs / "in.gtf", tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()


def test_an_input_is_never_overwritten(tmp_path):
    before = saved(tmp_path / "transcripts.gtf", ISOFORMS[::-1]).read_text()
    with pytest.raises(InputError, match="would overwrite the input"):
        export(tmp_path / "transcripts.gtf", tmp_path)
    assert [file.read_text() for file in tmp_path.iterdir()] == [before]


def test_a_discovery_gives_matching_count_tables(reference, inputs, tmp_path):
    reads = [read for t in ISOFORMS for read in draw_reads(reference, t, 30, CDNA, error=0, truncated=0)]
    write_long_bam(tmp_path / "1-a.bam", reference, reads)
    discover([tmp_path / "1-a.bam"], inputs / "genome.fa", tmp_path / "found", report=False)
    export(tmp_path / "found", out := tmp_path / "out")
    counts = pd.read_table(tmp_path / "found/counts.tsv", index_col=0)["1-a"]
    assert len(counts) == 4 and sequences(out / "transcripts.fa") == sequences(tmp_path / "found/isoforms.fa")
    assert pd.read_table(out / "samples.tsv").to_numpy().tolist() == [["X1_a", "1-a"]]
    assert pd.read_table(out / "drimseq_counts.tsv", index_col="feature_id")["X1_a"].to_dict() == counts.to_dict()
    assert pd.read_table(out / "switch_counts.tsv", index_col="isoform_id")["X1_a"].to_dict() == counts.to_dict()
    assert pd.read_table(out / "sqanti3_counts.csv", index_col="pbid")["count_fl"].to_dict() == counts.round().to_dict()
    assert (out / "suppa_tpm.tsv").read_text().startswith("X1_a\n")
    table = pd.read_table(out / "tximport/X1_a.tsv", index_col="transcript_id")
    assert table["abundance"].to_dict() == pytest.approx((1e6 * counts / counts.sum()).to_dict())
    assert table["length"].nunique() == 1


@pytest.fixture(scope="module")
def study(reference, inputs, tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    for name, included in (("a", 1), ("b", 4)):
        mix = {t.id: included if t.id.endswith("_in") else 1 for t in ISOFORMS}
        write_short_bam(folder / f"{name}.bam", reference, mix, pairs=2000, seed=included)
    (folder / "sheet.csv").write_text("sample,short_reads,Condition\n1 a,a.bam,low\nb,b.bam,high\n")
    return quantify(folder / "sheet.csv", folder / "study", isoforms=inputs / "in.gtf")


def test_a_study_names_its_events_as_project_does(study, inputs, tmp_path):
    assert set(study.whole().events["event_id"]) == set(project(inputs / "in.gtf", tmp_path).events["event_id"])


def test_a_study_gives_counts_and_groups(study, inputs, tmp_path):
    export(study.path, tmp_path, genome=inputs / "genome.fa")
    block = study.whole()
    counts = pd.read_table(tmp_path / "drimseq_counts.tsv", index_col="feature_id")[["X1_a", "b"]]
    assert counts.loc[block.isoforms["transcript_id"]].to_numpy() == pytest.approx(block.matrix("isoform_counts"))
    assert (tmp_path / "switch_design.tsv").read_text() == "sampleID\tcondition\nX1_a\tlow\nb\thigh\n"
    assert (tmp_path / "leafcutter_groups.tsv").read_text() == "X1_a\tlow\nb\thigh\n"
    assert (tmp_path / "sqanti3_counts.csv").read_text().startswith("id,X1_a,b\n")
    reads = block.matrix("edge_counts")[block.edges["kind"] == "junction"].astype(int)
    header, *rows = (
        gzip.decompress((tmp_path / "leafcutter_perind_numers.counts.gz").read_bytes()).decode().splitlines()
    )
    assert header == "X1_a b" and rows[0].startswith("chr1:1300:1701:clu_1_+ ") and ":clu_2_- " in rows[3]
    assert [list(map(int, row.split()[1:])) for row in rows] == reads.tolist()
    star = (tmp_path / "sqanti3_junctions/b.SJ.out.tab").read_text().splitlines()
    assert star[0].split() == f"chr1 1301 1700 1 1 1 {reads[0, 1]} 0 0".split()


def test_leafcutter_gets_two_groups_in_each_file(study, tmp_path):
    folder = study.path.parent
    for name in "cd":
        (tmp_path / f"{name}.bam").write_bytes((folder / "a.bam").read_bytes())
    files = [folder / "a.bam", folder / "b.bam", tmp_path / "c.bam", tmp_path / "d.bam"]
    sheet = pd.DataFrame({"sample": list("abcd"), "short_reads": files, "group": ["wt", "low dose", "high", None]})
    export(quantify(sheet, tmp_path / "study"), tmp_path / "out", to=["leafcutter"])
    assert {path.name: path.read_text() for path in (tmp_path / "out").glob("leafcutter_groups*")} == {
        "leafcutter_groups.low_dose_vs_wt.tsv": "a\twt\nb\tlow_dose\n",
        "leafcutter_groups.high_vs_wt.tsv": "a\twt\nc\thigh\n",
        "leafcutter_groups.high_vs_low_dose.tsv": "b\tlow_dose\nc\thigh\n",
    }


def test_leafcutter_tables_are_read_back_without_a_catalog(study, tmp_path):
    export(study.path, tmp_path / "first", to=["leafcutter"])
    table = "first/leafcutter_perind.counts.gz"
    (tmp_path / "sheet.csv").write_text(f"sample,short_reads\nX1_a,{table}\nb,{table}\n")
    written = export(quantify(tmp_path / "sheet.csv", tmp_path / "again").path, tmp_path / "second")
    assert set(written["tool"]) == {"star", "minimap2", "igv", "leafcutter"}
    assert (tmp_path / table).read_bytes() == (tmp_path / "second/leafcutter_perind.counts.gz").read_bytes()
