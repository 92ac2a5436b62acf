import subprocess
import sys

import pysam
import pytest
from tiny_reads import (
    CIGAR,
    GENOME,
    contig,
    fasta_text,
    fastq_text,
    mrna,
    qualities,
    random_bases,
    record,
    reverse,
    write,
    write_bam,
    write_fastq,
)

from lrsplice.io.bam import build_index, open_aligned
from lrsplice.io.files import BGZF_END
from lrsplice.io.genome import open_genome
from lrsplice.longreads.align import minimap as align
from lrsplice.longreads.samples import check_samples, prepare_samples
from lrsplice.runtime.errors import InputError
from lrsplice.runtime.executor import Executor


@pytest.fixture
def genome(tmp_path):
    return open_genome(write(tmp_path / "genome.fa", fasta_text()), tmp_path / "scratch")


@pytest.fixture
def prepare(tmp_path, genome):
    def run(*paths, inputs=None, threads=1, out="out", genome=genome, **options):
        scratch = tmp_path / "scratch"
        return prepare_samples(inputs or paths, genome, tmp_path / out, scratch, Executor(threads), **options)

    return run


@pytest.fixture
def refused(tmp_path, prepare, capfd):
    def check(path, message, **options):
        capfd.readouterr()
        with pytest.raises(InputError, match=message) as error:
            prepare(path, **options)
        assert path.name in str(error.value)
        assert not list((tmp_path / "out").rglob("*"))
        assert capfd.readouterr().err == ""

    return check


def records_of(sample):
    with open_aligned(sample.files[0]) as file:
        return [*file.fetch(), *([] if file.is_cram else file.fetch("*"))]


def unaligned(name, bases, *tags):
    return "\t".join((name, "4\t*\t0\t0\t*\t*\t0\t0", bases, qualities(len(bases)), *tags))


def cut(path, size):
    path.write_bytes(path.read_bytes()[:-size])
    return path


def test_reads_of_both_strands_keep_clips_bases_and_tags(tmp_path, prepare):
    tailed = mrna() + "N" * 30
    reads = {
        "sense runid=1\tpt:i:30\tts:i:12\tCB:Z:ACGT": tailed.replace("T", "U"),
        "antisense": reverse(tailed).lower(),
        "junk": random_bases(500, 9),
        "blank": "",
    }
    (sample,) = prepare(write(tmp_path / "s.fastq.gz", fastq_text(reads)))
    assert sample.files[0].path == tmp_path / "out/alignments/s.bam"
    sense, antisense, junk, blank = records_of(sample)
    for read in sense, antisense:
        assert (read.reference_start, read.cigarstring, read.query_sequence) == (1000, CIGAR + "30S", tailed)
    assert (sense.flag, dict(sense.tags)) == (0, {"NM": 0, "pt": 30, "CB": "ACGT", "ts": "+"})
    assert (antisense.flag, antisense.get_tag("ts"), antisense.qual) == (16, "-", qualities(830)[::-1])
    assert (junk.flag, junk.query_sequence, blank.flag) == (4, reads["junk"], 4)


def test_a_chimera_has_one_primary_record(tmp_path, prepare):
    (sample,) = prepare(write(tmp_path / "s.fa", f">r\n{mrna()}\n{mrna('chrM')[:600]}\n"))
    first, second = records_of(sample)
    assert (first.flag, second.flag) == (0, 2048)
    assert first.get_tag("SA").startswith(f"chrM,{second.reference_start + 1},+,{second.cigarstring},")


@pytest.mark.parametrize("suffix", ["bam", "sam", "cram"])
def test_unaligned_records_are_aligned_with_their_tags(tmp_path, prepare, suffix):
    line = unaligned("r", mrna(), "pt:i:-1", "dx:i:1", "ts:i:10", "BC:Z:barcode01", "RX:Z:ACGT", "mv:B:c,5,1")
    (read,) = records_of(*prepare(write_bam(tmp_path / f"s.{suffix}", [line], {})))
    assert (read.cigarstring, read.qual) == (CIGAR, qualities(800))
    assert dict(read.tags) == {"NM": 0, "pt": -1, "dx": 1, "ts": "+", "BC": "barcode01", "RX": "ACGT"}


def test_a_name_that_kept_the_mark_of_fastq_is_no_header_line(tmp_path, prepare):
    (tmp_path / "s.fa").write_text(f">@r\n{mrna()}\n")
    assert [read.query_name for read in records_of(*prepare(tmp_path / "s.fa"))] == ["r"]


def test_a_sequencers_own_alignments_are_redone(tmp_path, prepare):
    line = record("r", "other", "300M500S", reverse(mrna()), flag=16)
    write_bam(tmp_path / "run/bam_pass/barcode01/x_0.bam", [line], {"other": 9000})
    (read,) = records_of(*prepare(tmp_path / "run"))
    assert (read.flag, read.cigarstring) == (0, CIGAR)


def test_threads_and_file_order_change_no_byte(tmp_path, prepare, monkeypatch):
    monkeypatch.setattr("lrsplice.longreads.align.spliced.THREAD_BASES", 2000)
    a, b, c = (write_fastq(tmp_path / f"{name}.fq", 10) for name in "abc")
    one = prepare(inputs={"x/y": [a, b], "X/y": [c]})
    two = prepare(inputs={"X/y": [c], "x/y": [b, a]}, threads=2, out="again")
    assert [(sample.name, len(records_of(sample))) for sample in one] == [("X/y", 10), ("x/y", 20)]
    assert [s.files[0].path.read_bytes() for s in one] == [s.files[0].path.read_bytes() for s in two]


def test_a_saved_index_is_reused_and_checked(tmp_path, prepare):
    reads, index = write_fastq(tmp_path / "s.fq"), tmp_path / "genome.mmi"
    built = prepare(reads, index=index)[0].files[0].path.read_bytes()
    saved = index.stat().st_mtime_ns
    assert prepare(reads, index=index)[0].files[0].path.read_bytes() == built
    assert index.stat().st_mtime_ns == saved
    for contigs in GENOME | {"chrM": contig(3)}, GENOME | {"chrM": GENOME["chrM"][:-1]}, {"chr1": GENOME["chr1"]}:
        other = open_genome(write(tmp_path / "other.fa", fasta_text(contigs)), tmp_path / "scratch")
        with pytest.raises(InputError, match="differ in chrM"):
            prepare(reads, index=index, genome=other)
    with pytest.raises(InputError, match="not a minimap2 index"):
        prepare(reads, index=reads)
    with pytest.raises(InputError, match="split into parts"):
        (tmp_path / "split.mmi").write_bytes(index.read_bytes() * 2)
        prepare(reads, index=tmp_path / "split.mmi")
    for size in 10, 5000, 60_000:
        with pytest.raises(InputError, match="truncated"):
            prepare(reads, index=cut(index, size))


@pytest.mark.parametrize("unmapped", [0, 1])
@pytest.mark.parametrize("empty_blocks", [0, 2])
def test_an_indexed_bam_is_used_as_it_is(tmp_path, prepare, unmapped, empty_blocks):
    path = write_bam(tmp_path / "s.bam", [record("a")] + [unaligned("b", mrna())] * unmapped)
    path.write_bytes(path.read_bytes() + BGZF_END * empty_blocks)
    pysam.index(str(path))
    (file,) = prepare(path)[0].files
    assert (file.path, file.index) == (path, tmp_path / "s.bam.bai")


@pytest.mark.parametrize("suffix", ["bam", "sam", "cram"])
@pytest.mark.parametrize("order", [1, -1], ids=["sorted", "unsorted"])
def test_other_alignments_are_prepared_in_scratch_under_their_own_contig_names(tmp_path, prepare, suffix, order):
    reference = write(tmp_path / "ensembl.fa", fasta_text({"1": GENOME["chr1"], "MT": GENOME["chrM"]}))
    lines = [record("a", "1"), record("b", "MT", bases=mrna("chrM"))][::order]
    path = write_bam(tmp_path / f"in/s.{suffix}", lines, {"1": 4000, "MT": 4000}, reference=reference)
    reference.unlink()
    (sample,) = prepare(path)
    assert sample.files[0].contigs == {"chr1": "1", "chrM": "MT"}
    assert [read.query_sequence for read in records_of(sample)] == [mrna(), mrna("chrM")]
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize("count", [5, 500])
def test_the_index_of_an_earlier_file_is_not_trusted(tmp_path, prepare, count):
    write_bam(tmp_path / "s.bam", index=True)
    path = write_bam(tmp_path / "s.bam", [record(f"r{number}") for number in range(count)])
    assert len(records_of(*prepare(path))) == count


def test_a_huge_chromosome_gets_a_csi_index(tmp_path):
    path = write_bam(tmp_path / "s.bam", [record("r", start=600_000_000)], {"chr1": 700_000_000})
    with pysam.AlignmentFile(path, index_filename=str(build_index(path, tmp_path))) as file:
        assert file.count("chr1", 600_000_000, 600_000_100) == 1


def test_reads_on_contigs_that_the_genome_lacks(tmp_path, prepare, refused, caplog):
    lengths = {"chr1": 4000, "decoy": 4000, "unused": 99}
    prepare(write_bam(tmp_path / "few.bam", [record("a"), record("b"), record("c", "decoy")], lengths))
    assert "1 of 3 alignments are on contigs" in caplog.text
    refused(write_bam(tmp_path / "all.bam", [record("c", "decoy")], lengths), r"lacks \(decoy\)")


def test_empty_chunks_are_noted(tmp_path, prepare, caplog):
    write_fastq(tmp_path / "barcode01/x_0.fastq.gz")
    write(tmp_path / "barcode01/x_1.fastq.gz", "")
    assert len(records_of(*prepare(tmp_path / "barcode01"))) == 3
    assert "1 empty file" in caplog.text


def test_stray_barcodes_do_not_stop_a_run(tmp_path, prepare, refused, caplog):
    folder = tmp_path / "fastq_pass"
    write(folder / "barcode02/x_0.fq", "")
    refused(folder, "There are no reads")
    write(folder / "barcode03/x_0.fq", fastq_text({f"r{n}": random_bases(90, n + 10) for n in range(30)}))
    refused(folder, "No read in")
    write_fastq(folder / "barcode01/x_0.fq")
    assert [sample.name for sample in prepare(folder)] == ["barcode01", "barcode03"]
    assert "Left out barcode02" in caplog.text
    assert "barcode03: 0 of 30 reads aligned" in caplog.text


def test_copies_are_not_pooled(tmp_path, genome):
    copies = [write_fastq(tmp_path / "a.fq", prefix="r"), write_bam(tmp_path / "b.bam", [record("r.0")])]
    with pytest.raises(InputError, match="would count twice"):
        check_samples({"s": copies}, genome, tmp_path / "scratch")


def test_consensus_reads_get_a_warning(tmp_path, prepare, caplog):
    prepare(write(tmp_path / "hq.fa", f">transcript/0 full_length_coverage=9\n{mrna()}\n"))
    assert "clustered consensus" in caplog.text


def test_missing_empty_and_foreign_files(tmp_path, refused):
    refused(tmp_path / "none.fq", "does not exist")
    refused(write(tmp_path / "a.fq", ""), "is empty")
    refused(write(tmp_path / "a.fq.gz", "\n"), "is empty")
    refused(write_bam(tmp_path / "a.bam", []), "is empty")
    refused(write(tmp_path / "a.txt", "sample,reads\n"), "not FASTQ")
    refused(write(tmp_path / "a.fa", ">p\nMEEPQSDPSV\n"), "read 1, p, holds 'E'")
    refused(tmp_path / "genome.fa", "is the genome")
    refused(write(tmp_path / "junk.fa", f">r\n{random_bases(900, 7)}\n"), "No read in")


@pytest.mark.parametrize(
    ("name", "size"), [("s.fq.gz", 4), ("s.fq.gz", 200), ("s.fq", 100), ("s.fq", 1000), ("s.fq", 1608)]
)
@pytest.mark.parametrize("count", [3, 600])
def test_truncated_fastq_is_refused_before_alignment(tmp_path, refused, monkeypatch, name, size, count):
    monkeypatch.delattr(align, "loaded_index")
    refused(cut(write_fastq(tmp_path / name, count), size), "truncated")


@pytest.mark.parametrize(("suffix", "size"), [("bam", 28), ("bam", 100), ("cram", 38), ("sam", 100)])
def test_truncated_alignments(tmp_path, refused, genome, suffix, size):
    lines = [record(f"r{number}") for number in range(300)]
    refused(cut(write_bam(tmp_path / f"s.{suffix}", lines, reference=genome.path), size), "truncated")


@pytest.mark.parametrize("index", [False, True])
@pytest.mark.parametrize(
    ("fields", "lengths", "message"),
    [
        ({"contig": "2L"}, {"2L": 4000}, "another genome"),
        ({}, {"chr1": 4001}, "chr1 has 4,001 bases against 4,000"),
        ({"bases": random_bases(800, 5)}, None, "do not match the bases"),
        ({"contig": "ENST00000335137.4", "cigar": "800M"}, {"ENST00000335137.4": 4000}, "aligned to transcripts"),
        ({"cigar": "300M500D200M600D300M"}, None, "without splicing"),
        ({"cigar": "300M500S"}, None, "without splicing"),
        ({"cigar": "100M", "bases": mrna()[:100]}, None, "short reads"),
        ({"flag": 1}, None, "short reads"),
        ({"bases": mrna().replace("T", "N")}, None, "N in place of every U"),
    ],
)
def test_unusable_alignments(tmp_path, refused, fields, lengths, message, index):
    lines = [record(f"r{number}", **fields) for number in range(30)]
    refused(write_bam(tmp_path / "s.bam", lines, lengths, index), message)


@pytest.mark.parametrize("suffix", ["bam", "sam", "cram"])
def test_single_exon_reads_pass_unless_the_aligner_could_not_splice(tmp_path, prepare, refused, genome, suffix):
    lines = [record(f"r{number}", cigar="800M", bases=GENOME["chr1"][1000:1800]) for number in range(1200)]
    path, options = tmp_path / f"s.{suffix}", {"reference": genome.path}
    for usable in lines[:30], [*lines, record("spliced")]:
        assert len(records_of(*prepare(write_bam(path, usable, **options)))) == len(usable)
    refused(write_bam(path, lines, **options), "without splicing")
    refused(write_bam(path, lines[:30], program="minimap2 -ax map-ont g.fa r.fq", **options), "without splicing")


def test_unusable_fastq(tmp_path, refused):
    refused(write(tmp_path / "a.fq", fastq_text({f"r{n}": mrna()[:150] for n in range(30)})), "short reads")
    refused(write(tmp_path / "b.fq", fastq_text({"r": mrna().replace("T", "N")})), "N in place of every U")


def test_cram_is_decoded_with_the_given_genome_only(tmp_path, refused):
    # The header names this file, which htslib would gladly use in place of the genome.
    reference = write(tmp_path / "theirs.fa", fasta_text({"chr1": contig(3), "extra": contig(4)}))
    lengths = {"chr1": 4000, "extra": 4000}
    refused(write_bam(tmp_path / "a.cram", [record("r")], lengths, reference=reference), "bases of chr1 differ")
    refused(write_bam(tmp_path / "b.cram", [record("r", "extra")], lengths, reference=reference), "lacks extra")


def test_preparing_needs_no_heavy_import():
    code = "import sys, lrsplice.longreads.samples; print({'pandas', 'scipy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


@pytest.mark.parametrize(
    ("folder", "fasta", "reads"),
    [
        ("direct-rna-chr9", "genome.fa", "reads.bam"),
        ("pacbio-two-samples", "genome.fa", "VPA.bam"),
        ("ont-rps24", "genome.fa.gz", "reads.fastq.gz"),
    ],
)
def test_real_reads(shared, tmp_path, prepare, folder, fasta, reads):
    data = shared / "data/long-real" / folder
    found = records_of(*prepare(data / reads, genome=open_genome(data / fasta, tmp_path / "scratch")))
    assert sum("N" in (read.cigarstring or "") for read in found) > len(found) / 3
