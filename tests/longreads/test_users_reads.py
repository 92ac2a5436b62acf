"""Long reads and genomes as users bring them, from the command line to the counts."""

import json
import re
import shutil
import subprocess
from dataclasses import replace

import pandas as pd
import pytest
from simulator import CDNA, long_reads, random_reference, write_long_bam
from tiny_reads import (
    CIGAR,
    EXONS,
    GENOME,
    contig,
    fasta_text,
    fastq_text,
    mrna,
    random_bases,
    record,
    reverse,
    write,
    write_bam,
    write_fastq,
)

from lrsplice.io.annotation import read_transcripts, write_gtf
from lrsplice.io.genome import open_genome
from lrsplice.longreads.alignments import open_samples
from lrsplice.longreads.samples import prepare_samples
from lrsplice.model.transcript import Transcript
from lrsplice.runtime.executor import Executor

GENE = Transcript("t", "g", "chr1", "+", EXONS)


@pytest.fixture
def discover(cli, tmp_path):
    """Returns the isoforms, their counts, and how many reads had each status."""

    def run(*arguments, genome=None):
        genome, out = genome or write(tmp_path / "genome.fa", fasta_text()), tmp_path / "out"
        done = cli("discover", *arguments, "--genome", genome, "-o", out, "--threads", 1, "--no-report")
        assert done.exit_code == 0, done.stderr
        statuses = pd.read_table(out / "assignments.tsv.gz")["status"].value_counts().to_dict()
        counts = pd.read_table(out / "counts.tsv", index_col=0)
        return read_transcripts(out / "isoforms.gtf") if len(counts) else [], counts, statuses

    return run


@pytest.fixture
def alignments(tmp_path):
    def read(path):
        genome = open_genome(write(tmp_path / "genome.fa", fasta_text()), tmp_path / "scratch")
        with open_samples(prepare_samples([path], genome, tmp_path / "out", tmp_path / "s", Executor(1))) as source:
            return {alignment.name: alignment for alignment in source.fetch("chr1", 0)}

    return read


def shapes(transcripts):
    return [(t.contig, t.strand, t.exons) for t in transcripts]


def test_a_run_folder_and_a_masked_gzipped_genome_in_read_only_folders(discover, tmp_path):
    run, masked = tmp_path / "run", {name: bases.lower() for name, bases in GENOME.items()}
    for name, count in {"01/x_0": 4, "01/x_1": 5, "02/x_0": 7}.items():
        reads = {f"{name}.{i}": mrna().replace("T", "U") for i in range(count)}
        write(run / f"fastq_pass/barcode{name}.fastq.gz", fastq_text(reads))
    write_fastq(run / "fastq_fail/barcode01/y_0.fastq.gz")
    genome = write(tmp_path / "reference/genome.fa.gz", fasta_text(masked))
    for folder in run, genome.parent:
        folder.chmod(0o555)
    found, counts, _ = discover(run, genome=genome)
    assert shapes(found) == shapes([GENE])
    assert counts.sum().to_dict() == {"barcode01": 9, "barcode02": 7}
    assert list(genome.parent.iterdir()) == [genome]


def test_tail_and_strand_tags(alignments, tmp_path):
    tails = {"pt:i:80": 80, "pt:i:0": 0, "pt:i:-1": 0}
    strands = {"ts:i:12": 0, "ts:A:+": -1, "ts:A:-": 1, "XS:A:+": 1, "XS:i:30": 0, "TS:A:+": 1, "TS:A:+|qs:f:12": -1}
    lines = [record(tags, flag=16, tags=tags.split("|")) for tags in tails | strands]
    found = alignments(write_bam(tmp_path / "s.bam", lines))
    assert {name: found[name].tail_length for name in tails} == tails
    assert {name: found[name].tagged_strand for name in strands} == strands


def test_the_strand_tag_of_an_unaligned_read_turns_with_it(alignments, tmp_path):
    bases = GENOME["chr1"][100:900]
    found = alignments(write(tmp_path / "s.fq", fastq_text({"a\tTS:A:+": bases, "b\tTS:A:-": reverse(bases)})))
    assert [alignment.tagged_strand for alignment in found.values()] == [1, 1]


def test_each_molecule_counts_once_whatever_its_records(discover, tmp_path):
    changed = "ACGT".replace(mrna()[100], "")[0]
    lines = [
        *(record(f"plain{i}") for i in range(5)),
        record("plain0", flag=256, bases="*"),
        record("plain1", flag=2048, cigar="300M500H", bases=mrna()[:300]),
        record("hard", cigar=f"20H{CIGAR}30H"),
        record("bare", bases="*"),
        record("exact", cigar="100=1X199=500N200=600N300=", bases=mrna()[:100] + changed + mrna()[101:]),
        record("dangling", cigar=f"{CIGAR}400N"),
        record("duplex", tags=["dx:i:1"]),
        *(record(f"parent{i}", tags=["dx:i:-1"]) for i in range(2)),
        record("plain2"),
    ]
    found, counts, statuses = discover(write_bam(tmp_path / "s.bam", lines))
    assert shapes(found) == shapes([GENE]) and counts.s.tolist() == [10]
    assert statuses == {"assigned": 10, "duplex_parent": 2, "repeated_name": 1}


def test_a_deep_locus_counts_every_read(discover, tmp_path):
    lines = [record(f"r{i}", "chrM", bases="*") for i in range(20_000)]
    found, counts, _ = discover(write_bam(tmp_path / "s.bam", lines))
    assert shapes(found) == [("chrM", "+", EXONS)] and counts.s.tolist() == [20_000]


def test_no_isoform_is_a_result(cli, discover, tmp_path):
    bam = write_bam(tmp_path / "s.bam", [record("r", cigar="800M", bases=GENOME["chr1"][1000:1800])])
    found, counts, statuses = discover(bam)
    assert (found, list(counts), sum(statuses.values())) == ([], ["s"], 1)
    done = cli("discover", bam, "--genome", tmp_path / "genome.fa", "-o", tmp_path / "reported", "--threads", 1)
    assert done.exit_code == 0 and json.loads((tmp_path / "reported/summary.json").read_text())["total_reads"] == 1


def test_thousands_of_contigs_with_any_names(cli, discover, tmp_path):
    used = {name: contig(seed) for seed, name in enumerate(["001", "NA", "gi|9|ref|NC_1.2|", "HPV:16-1"], 5)}
    contigs = used | {f"scaffold_{i}": random_bases(60, i) for i in range(3000)}
    spliced = {name: "".join(bases[a:b] for a, b in EXONS) for name, bases in used.items()}
    lines = [record(f"r{name}{i}", name, bases=spliced[name]) for name in used for i in range(5)]
    bam = write_bam(tmp_path / "s.bam", lines, {name: len(bases) for name, bases in contigs.items()})
    genome = write(tmp_path / "many.fa", fasta_text(contigs))
    found, counts, _ = discover(bam, genome=genome)
    assert shapes(found) == [(name, "+", EXONS) for name in sorted(used)] and counts.s.tolist() == [5] * 4
    assert all(re.fullmatch(r"\w+", name) for t in found for name in (t.id, t.gene_id))
    sheet, gtf = write(tmp_path / "sheet.csv", "sample,long_reads\n007,s.bam\n"), tmp_path / "out/isoforms.gtf"
    assert cli("quantify", sheet, "--isoforms", gtf, "--genome", genome, "-o", tmp_path / "study").exit_code == 0
    assert cli("export", tmp_path / "study", "--genome", genome, "-o", tmp_path / "tools").exit_code == 0
    assert pd.read_table(tmp_path / "tools/drimseq_counts.tsv")["X007"].tolist() == [5] * 4
    assert shapes(read_transcripts(tmp_path / "tools/igv.gtf.gz")) == shapes(found)


def test_reads_and_annotation_without_chr_take_the_genomes_names(discover, tmp_path):
    with (tmp_path / "genes.gtf").open("w") as file:
        write_gtf(file, [replace(GENE, contig="1", id="ENST1.2")])
    bam = write_bam(tmp_path / "s.bam", [record(f"r{i}", "1") for i in range(5)], {"1": 4000})
    found, counts, _ = discover(bam, "--annotation", tmp_path / "genes.gtf")
    assert shapes(found) == shapes([GENE]) and counts.s.tolist() == [5]
    assert "ENST1.2" in (tmp_path / "out/isoforms.tsv").read_text()


@pytest.mark.skipif(not (shutil.which("gffread") and shutil.which("tabix")), reason="needs gffread and tabix")
def test_a_discovered_catalog_suits_other_tools(cli, tmp_path):
    reference, out = random_reference(genes=6, contigs=2, seed=2), tmp_path / "out"
    reads = long_reads(reference, {t.id: 15 for t in reference.transcripts}, CDNA)
    genome, bam = reference.write_genome(tmp_path / "g.fa"), write_long_bam(tmp_path / "s.bam", reference, reads)
    assert cli("discover", bam, "--genome", genome, "-o", out, "--no-report", "--threads", 1).exit_code == 0
    assert cli("export", out, "--to", "igv", "-o", tmp_path / "igv").exit_code == 0
    found = read_transcripts(out / "isoforms.gtf", keep_unstranded=True)
    assert {t.strand for t in found} == {"+", "-"} and any(t.cds for t in found)
    # -J keeps only whole reading frames, and -E reports whatever gffread had to mend.
    command = ["gffread", "-E", "-J", "-C", "-T", "-g", genome.path, "-o", tmp_path / "t.gtf", out / "isoforms.gtf"]
    assert "warning" not in subprocess.run(command, check=True, capture_output=True, text=True).stderr.lower()
    assert {t.id: t.exons for t in read_transcripts(tmp_path / "t.gtf")} == {t.id: t.exons for t in found if t.cds}
    for t in found[0], found[-1]:
        command = ["tabix", tmp_path / "igv/igv.gtf.gz", f"{t.contig}:{t.end}-{t.end}"]
        assert f'transcript_id "{t.id}"' in subprocess.check_output(command, text=True)
