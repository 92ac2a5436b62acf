import gzip
import io
import random
import shutil
import subprocess
from dataclasses import replace

import pytest
from hypothesis import given, strategies as st
from simulator import random_reference

from lrsplice.io.annotation import read_transcripts, write_bed12, write_fasta, write_gtf
from lrsplice.model.transcript import Transcript, by_gene
from lrsplice.runtime.errors import InputError


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    """Reads text, and checks that the order of its rows makes no difference."""
    path = tmp_path_factory.mktemp("annotation") / "genes.txt"

    def run(*lines, **options):
        lines = "\n".join(lines).split("\n")
        path.write_text("\n".join(lines), encoding="utf-8")
        transcripts = read_transcripts(path, **options)
        path.write_text("\n".join(random.Random(0).sample(lines, len(lines))), encoding="utf-8")
        assert read_transcripts(path, **options) == transcripts
        return transcripts

    return run


@pytest.fixture(scope="module")
def reference():
    return random_reference(genes=8, contigs=2)


def row(kind, start, end, attributes, strand="+", contig="c", phase="."):
    return f"{contig}\tx\t{kind}\t{start}\t{end}\t.\t{strand}\t{phase}\t{attributes}"


def exon(start, end, name="t", gene="g", more="", **place):
    return row("exon", start, end, f'gene_id "{gene}"; transcript_id "{name}"; {more}', **place)


def written(writer, *arguments):
    stream = io.StringIO()
    writer(stream, *arguments)
    return stream.getvalue()


def test_gtf_and_bed_round_trip(read, reference):
    assert set(read(written(write_gtf, reference.transcripts))) == set(reference.transcripts)
    from_bed = read(written(write_bed12, reference.transcripts))
    assert {replace(t, gene_id=t.id.split("-")[0]) for t in from_bed} == set(reference.transcripts)
    assert sorted(map(len, by_gene(from_bed).values())) == [1] + [3] * 7


NAMES = st.text(' "\\;=,%2Ba_é', min_size=1).filter(lambda text: text == text.strip())


@given(NAMES, NAMES, NAMES, st.text())
def test_users_text_stays_text(read, name, gene, gene_name, note):
    transcript = Transcript(name, gene, "c", "-", ((0, 10), (20, 30)), gene_name)
    extra = {"note": note, "trap": 'x"; Parent=y; ID=z', "other": "see Parent=y ID=z"}
    assert read(written(write_gtf, [transcript], {name: extra})) == [replace(transcript, id=name.replace(",", "_"))]


@pytest.mark.skipif(not shutil.which("gffread"), reason="needs gffread")
def test_gffread_agrees_on_sequences_and_frames(reference, tmp_path):
    genome, gtf = reference.write_genome(tmp_path / "genome.fa"), reference.write_gtf(tmp_path / "genes.gtf")
    command = ["gffread", gtf, "-g", genome.path, "-C", "-J", "-w", "coding.fa", "-o", "coding.gff3"]
    subprocess.run(command, cwd=tmp_path, check=True)
    coding = {t for t in reference.transcripts if t.cds}
    assert set(read_transcripts(tmp_path / "coding.gff3")) == coding

    def records(text):
        return {entry.split()[0]: "".join(entry.splitlines()[1:]) for entry in text.split(">")[1:]}

    ours = written(write_fasta, [(t.id, genome.spliced(t)) for t in coding])
    assert records(ours) == records((tmp_path / "coding.fa").read_text())


def test_gff3_hierarchy_mixed_with_gtf(read, caplog):
    first, second, third = read(
        row("gene", 1, 90, "ID=gene:G;Name=A%3BB;gene_id=G"),
        row("mRNA", 1, 90, "ID=transcript:T.1;Parent=gene:G;transcript_id=T.1"),
        row("lnc_RNA", 51, 90, "ID=U;Parent=gene:G"),
        row("mRNA", 1, 90, "ID=empty;Parent=gene:G"),
        row("exon", 1, 10, "Parent=transcript:T.1"),
        row("exon", 51, 90, "Parent=transcript:T.1,U"),
        exon(201, 300, more='tag "a"; tag "b";'),
    )
    assert first == Transcript("T.1", "G", "c", "+", ((0, 10), (50, 90)), "A;B")
    assert (second.id, second.gene_id, second.exons, third.id) == ("U", "G", ((50, 90),), "t")
    assert "1 transcript(s) skipped for having no exons (empty)" in caplog.text


def test_a_gene_may_share_its_transcripts_id(read):
    rows = row("gene", 1, 9, "ID=X;Name=N"), row("mRNA", 1, 9, "ID=X;Parent=X"), row("exon", 1, 9, "Parent=X")
    assert read(*rows) == [Transcript("X", "X", "c", "+", ((0, 9),), "N")]


def test_version_only_mismatch_is_diagnosed(read, caplog):
    assert [t.id for t in read(row("mRNA", 1, 9, "ID=T.2"), row("exon", 1, 9, "Parent=T.1"))] == ["T.1"]
    assert "T.2 as T.1" in caplog.text


@pytest.mark.parametrize(("strand", "phases", "cds"), [("+", "20", (2, 60)), ("-", "02", (0, 58))])
def test_coding_rows_stand_in_for_exons_and_start_on_a_codon(read, strand, phases, cds):
    rows = (
        row("CDS", 1, 11, "Parent=T", strand, phase=phases[0]),
        row("CDS", 50, 60, "Parent=T", strand, "c", phases[1]),
    )
    assert [(t.exons, t.cds) for t in read(*rows)] == [(((0, 11), (49, 60)), cds)]


def test_closing_an_intron_leaves_no_cds_out_of_frame(read):
    (transcript,) = read(row("CDS", 1, 9, "Parent=T"), row("CDS", 11, 19, "Parent=T"))
    assert (transcript.exons, transcript.cds) == (((0, 19),), None)


def test_the_stop_codon_is_part_of_the_cds(read):
    names = 'transcript_id "t";'
    rows = row("exon", 1, 99, names), row("CDS", 11, 40, names), row("stop_codon", 41, 43, names)
    assert read(*rows)[0].cds == (10, 43)


@pytest.mark.parametrize(
    "marks", ["contig", "gene", "transcript rows", "numbers from the left", "numbers from the right"]
)
def test_an_id_reused_at_another_locus_gives_two_transcripts(read, marks):
    rows = []
    for start, label in ((1, "c"), (1001, "d")):
        place = {"contig": {"contig": label}, "gene": {"gene": label}}.get(marks, {})
        numbers = {"numbers from the left": "12", "numbers from the right": "21"}.get(marks, "00")
        for offset, number in zip((0, 50), numbers, strict=True):
            rows.append(exon(start + offset, start + offset + 9, more=f'exon_number "{number}";', **place))
        if marks == "transcript rows":
            rows.append(row("transcript", start, start + 59, 'gene_id "g"; transcript_id "t";'))
    first, second = read(*rows)
    assert (first.id, second.id) == ("t", f"t_{second.contig}_1001")
    assert (first.exons, second.exons) == (((0, 10), (50, 60)), ((1000, 1010), (1050, 1060)))


def test_a_gene_is_one_strand_of_one_locus(read):
    rows = exon(1, 9, "a"), exon(20, 29, "b"), exon(21, 29, "c", strand="-"), exon(900001, 900009, "d")
    assert [t.gene_id for t in read(*rows)] == ["g", "g", "g_c_21", "g_c_900001"]


def test_odd_transcripts_are_repaired_or_skipped_and_counted(read, caplog):
    caplog.set_level("INFO", "lrsplice")
    rows = [
        *(exon(1, 10), exon(1, 10), exon(11, 20), exon(22, 30), exon(41, 50)),
        *(exon(2, 10, "sibling", strand="."), exon(3, 10, "lost", "h", strand=".")),
        *(exon(1, 10, "overlap"), exon(5, 20, "overlap")),
        row("mRNA", 1, 90, "ID=trans", "?"),
        *(row("exon", 1, 9, "Parent=trans"), row("exon", 81, 90, "Parent=trans", "-")),
    ]
    assert [(t.id, t.strand, t.exons) for t in read(*rows)] == [
        ("t", "+", ((0, 30), (40, 50))),
        ("sibling", "+", ((1, 10),)),
    ]
    for remark in ("one-base intron (t)", "no strand (lost)", "overlapping exons (overlap)", "trans-spliced (trans)"):
        assert remark in caplog.text
    assert [t.id for t in read(*rows, keep_unstranded=True) if t.strand == "."] == ["lost"]


def test_a_transcript_cut_short_is_reported(read, caplog):
    assert read(row("transcript", 1, 90, 'gene_id "g"; transcript_id "t";'), exon(1, 9))[0].exons == ((0, 9),)
    assert "do not match their transcript row" in caplog.text


def test_files_as_people_save_them(tmp_path, reference):
    clean, path = written(write_gtf, reference.transcripts), tmp_path / "genes.bed"
    rows = [line.rsplit("\t", 1) for line in clean.splitlines()]
    spreadsheet = "".join(lead + '\t"' + text.replace('"', '""') + '"\n' for lead, text in rows)
    for text in ("\ufeff" + clean.replace("\n", "\r\n"), "My genes\n\n" + clean, clean.replace("\t", " "), spreadsheet):
        path.write_bytes(gzip.compress(text.encode()))
        assert set(read_transcripts(path)) == set(reference.transcripts)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "no usable transcript"),
        (b">chr1\nACGT\n", "not an annotation"),
        (b"c\t1\t9\tname\t0\t+\n", "line 1: a BED row needs 12 columns"),
        (exon(9, 1).encode(), "line 1: the start"),
        (f"{exon(1, 9)}\nc\tx\texon\t20".encode(), "line 2: it has 4 columns"),
        (f"{exon(1, 9)}\n{exon(20, 29)[:-3]}".encode(), "line 2: .* never closed"),
        (row("exon", 1, 9, 'gene_id "g";').encode(), "line 1: the exon names no transcript"),
        (gzip.compress(exon(1, 9).encode(), mtime=0)[:-10], "truncated"),
    ],
)
def test_bad_files_get_a_message(tmp_path, content, message):
    path = tmp_path / "bad.gtf"
    path.write_bytes(content)
    with pytest.raises(InputError, match=f"bad.gtf.*{message}"):
        read_transcripts(path)


def test_gencode_gff3(shared):
    transcripts = read_transcripts(shared / "data/long-real/pacbio-two-samples/annotation.gff3.gz")
    assert (len(transcripts), len(by_gene(transcripts)), transcripts[0].gene_name) == (384, 65, "BARD1")
