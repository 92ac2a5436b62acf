import gzip

import numpy as np
import pysam
import pytest
from make_example import make_example
from simulator import (
    CDNA,
    DIRECT_RNA,
    HIFI,
    build_reference,
    draw_reads,
    long_reads,
    random_reference,
    transcript,
    write_long_bam,
    write_short_bam,
)
from simulator.genes import VARIANTS

from lrsplice.model.sequence import reverse_complement
from lrsplice.pipeline.example import example_folder

EXONS = [(1000, 1200), (1500, 1600), (2000, 2400)]


@pytest.fixture(scope="module")
def reference():
    return random_reference(genes=14, seed=3, contigs=2)


def test_genes_have_every_kind_of_isoform_canonical_introns_and_orfs(reference):
    assert {t.id.split("-")[1] for t in reference.transcripts} == {"main", *VARIANTS}
    assert len({(t.contig, t.exons) for t in reference.transcripts}) == len(reference.transcripts)
    assert len(reference["G4-main"].exons) == 1
    assert sum(t.cds is not None for t in reference.transcripts) > 30
    for t in reference.transcripts:
        for start, end in t.introns:
            assert reference.fetch([(start, start + 2), (end - 2, end)], t.strand, t.contig) == b"GTAG"
        if t.cds:
            parts = [(max(a, t.cds[0]), min(b, t.cds[1])) for a, b in t.exons]
            orf = reference.fetch(parts, t.strand, t.contig)
            stops = [i for i in range(0, len(orf), 3) if orf[i : i + 3] in (b"TAA", b"TAG", b"TGA")]
            assert (orf[:3], stops) == (b"ATG", [len(orf) - 3])


@pytest.mark.parametrize("strand", "+-")
def test_a_chosen_case_has_its_motifs_and_exact_reads(strand):
    gene = transcript(EXONS, strand)
    reference = build_reference([gene], motifs={(1200, 1500): b"ATAC"})
    reference.plant(2100, b"A" * 20, strand)
    assert reference.fetch([(1200, 1202), (1498, 1500)], strand) == b"ATAC"
    rna = reference.spliced(gene)
    assert b"A" * 20 in rna
    exact = {"error": 0, "end_spread": 0}
    reads = draw_reads(reference, gene, 20, truncated=0, tail=0, **exact)
    assert {read.bases for read in reads} == {rna, reverse_complement(rna)}
    for read in draw_reads(reference, gene, 20, truncated=1, antisense=0, **exact):
        assert read.bases.endswith(b"A" * 5)
        assert rna.rstrip(b"A").endswith(read.bases.rstrip(b"A"))


@pytest.mark.parametrize("protocol", [CDNA, DIRECT_RNA, HIFI])
def test_true_alignments_show_the_protocols_error_rate(reference, protocol, tmp_path):
    reads = long_reads(reference, {"G1-main": 100, "G2-main": 100}, protocol)
    truth, errors, bases = {read.name: read for read in reads}, 0, 0
    with pysam.AlignmentFile(write_long_bam(tmp_path / "long.bam", reference, reads)) as bam:
        for record in bam.fetch():
            contig, query = reference.contigs[record.reference_name], record.query_sequence.encode()
            sizes = record.get_cigar_stats()[0]
            errors += sizes[1] + sizes[2] + sum(query[q] != contig[r] for q, r in record.get_aligned_pairs(True))
            bases += sizes[0] + sizes[2]
            assert record.reference_end == truth.pop(record.query_name).exons[-1][1]
    assert not truth
    assert errors / bases == pytest.approx(protocol.error, rel=0.15)


@pytest.mark.parametrize("strand", "+-")
def test_short_reads_are_stranded_and_follow_the_abundances(strand, tmp_path):
    included, skipped = transcript(EXONS, strand), transcript(EXONS[::2], strand)
    reference = build_reference([included, skipped])
    path = write_short_bam(tmp_path / "short.bam", reference, {included.id: 3, skipped: 1}, 4000, error=0)
    with pysam.AlignmentFile(path) as bam:
        records = list(bam.fetch())
        introns = bam.find_introns(records)
    assert len(records) == 8000
    assert all((r.is_read1 == r.is_reverse) == (strand == "+") for r in records)
    assert all(r.query_sequence.encode() == reference.fetch(r.get_blocks()) for r in records)
    inclusion = np.mean([introns[intron] for intron in included.introns])
    assert inclusion / (inclusion + introns[1200, 2000]) == pytest.approx(0.75, abs=0.05)


def test_the_bundled_example_is_what_the_script_makes(tmp_path):
    def content(path):  # compressed bytes depend on the zlib build
        return gzip.decompress(path.read_bytes()) if path.suffix in (".gz", ".bam") else path.read_bytes()

    make_example(tmp_path)
    made = [path for path in tmp_path.rglob("*.*") if path.suffix != ".bai"]
    assert len(made) >= 9
    assert [path.name for path in made if content(path) != content(example_folder() / path.relative_to(tmp_path))] == []
