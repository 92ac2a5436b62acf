import gzip
import json
import shutil
import subprocess

import pandas as pd
import pytest
from simulator import CDNA, DIRECT_RNA, HIFI, long_reads, random_reference, write_fastq, write_long_bam

from lrsplice.discover import discovery as workflow
from lrsplice.io.annotation import read_transcripts


def chains(transcripts):
    return {(t.contig, t.strand, t.introns) for t in transcripts if t.introns}


@pytest.fixture(scope="module")
def reference():
    return random_reference(genes=8, seed=5)


@pytest.fixture(scope="module")
def inputs(reference, tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    for name, depth in (("a", 20), ("b", 40)):
        reads = long_reads(reference, {t.id: depth for t in reference.transcripts}, CDNA, seed=depth)
        write_long_bam(folder / f"{name}.bam", reference, reads)
    return folder / "a.bam", folder / "b.bam", "--genome", reference.write_genome(folder / "genome.fa")


@pytest.fixture(scope="module")
def result(cli, inputs, tmp_path_factory):
    out = tmp_path_factory.mktemp("out")
    assert cli("discover", "--no-report", *inputs, "-o", out, "--threads", 1).exit_code == 0
    return out


@pytest.mark.parametrize("protocol", [CDNA, DIRECT_RNA, HIFI], ids=["cdna", "direct-rna", "hifi"])
def test_fastq_of_any_protocol_gives_the_true_chains(cli, reference, protocol, tmp_path):
    reads = long_reads(reference, {t.id: 20 for t in reference.transcripts}, protocol)
    genome, out = reference.write_genome(tmp_path / "genome.fa"), tmp_path / "out"
    run = cli("discover", "--no-report", write_fastq(tmp_path / "reads.fastq.gz", reads), "--genome", genome, "-o", out)
    assert run.exit_code == 0
    assert chains(read_transcripts(out / "isoforms.gtf")) == chains(reference.transcripts)
    assert (out / "alignments" / "reads.bam").exists()


def test_outputs_hold_the_same_identifiers(result):
    ids = sorted(t.id for t in read_transcripts(result / "isoforms.gtf"))
    assert sorted(t.id for t in read_transcripts(result / "isoforms.bed")) == ids
    assert sorted(line[1:] for line in (result / "isoforms.fa").read_text().split() if line[0] == ">") == ids
    for table in ("isoforms.tsv", "counts.tsv"):
        assert sorted(pd.read_table(result / table).transcript_id) == ids


def test_every_read_is_listed_and_counts_follow_each_sample(reference, result):
    reads, counts = pd.read_table(result / "assignments.tsv.gz"), pd.read_table(result / "counts.tsv", index_col=0)
    summary = json.loads((result / "summary.json").read_text())
    assert reads.read.nunique() == len(reads) == summary["total_reads"] == 60 * len(reference.transcripts)
    assert counts.to_numpy().sum() == pytest.approx((reads.status == "assigned").sum(), abs=0.5)
    assert counts.a.between(12, 28).all() and counts.b.between(28, 52).all()
    assert summary["merci"]["proved_optimal"] == summary["merci"]["rounds"] > 0


def test_genes_match_the_truth(reference, result):
    def genes(transcripts):
        return {frozenset(t.introns for t in transcripts if t.gene_id == g.gene_id) for g in transcripts}

    assert genes(read_transcripts(result / "isoforms.gtf")) == genes(reference.transcripts)


def test_threads_file_order_and_batches_change_nothing(cli, inputs, result, tmp_path, monkeypatch):
    def same(out, names):
        return all((out / name).read_bytes() == (result / name).read_bytes() for name in names)

    cli("discover", "--no-report", inputs[1], inputs[0], *inputs[2:], "-o", tmp_path / "two", "--threads", 2)
    assert same(tmp_path / "two", ["isoforms.gtf", "counts.tsv", "isoforms.tsv", "assignments.tsv.gz"])

    # Regions far smaller than a gene: each bundle must still be found once, and whole.
    monkeypatch.setattr("lrsplice.longreads.alignments.READS_PER_BATCH", 40)
    for module in ("longreads.alignments", "discover.cuts"):
        monkeypatch.setattr(f"lrsplice.{module}.GRID", 100)
    monkeypatch.setattr(workflow, "PILOT_BATCHES", 1000)
    monkeypatch.setattr(workflow, "PILOT_READS", 10**8)
    cli("discover", "--no-report", *inputs, "-o", tmp_path / "cut", "--threads", 2)
    assert same(tmp_path / "cut", ["isoforms.bed", "counts.tsv"])
    with gzip.open(tmp_path / "cut/assignments.tsv.gz") as cut, gzip.open(result / "assignments.tsv.gz") as whole:
        assert cut.read() == whole.read()


@pytest.mark.parametrize("solver", ["cpsat", "cbc"])
def test_each_solver_gives_the_same_isoforms(cli, inputs, result, solver, tmp_path):
    assert cli("discover", "--no-report", *inputs, "-o", tmp_path, "--solver", solver, "--threads", 1).exit_code == 0
    assert (tmp_path / "isoforms.bed").read_text() == (result / "isoforms.bed").read_text()


@pytest.mark.skipif(not shutil.which("gffread"), reason="needs gffread")
def test_gffread_accepts_the_gtf_and_agrees_on_the_sequences(inputs, result, tmp_path):
    def sequences(path):
        return {r.split()[0]: "".join(r.splitlines()[1:]) for r in path.read_text().split(">")[1:]}

    command = ["gffread", "-g", str(inputs[-1]), "-w", tmp_path / "t.fa", result / "isoforms.gtf"]
    subprocess.run(command, check=True, capture_output=True)
    assert sequences(tmp_path / "t.fa") == sequences(result / "isoforms.fa")


def test_bad_input_gives_one_message_and_no_folder(cli, inputs, tmp_path):
    run = cli("discover", "--no-report", tmp_path / "missing.fastq", *inputs[2:], "-o", tmp_path / "out")
    assert run.exit_code == 1
    assert "missing.fastq" in run.stderr and len(run.stderr.splitlines()) == 1
    assert not (tmp_path / "out").exists()
