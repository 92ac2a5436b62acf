"""Discovery with an annotation or short reads, and counting a given catalog."""

from dataclasses import replace

import pytest
from simulator import (
    Reference,
    build_reference,
    draw_reads,
    random_reference,
    transcript,
    write_fastq,
    write_long_bam,
    write_short_bam,
)

from lrsplice.discover.discovery import discover
from lrsplice.store.discovery import DiscoveryFolder

EXONS = [(1000, 1250), (1800, 1950), (2500, 2640), (3200, 3380), (4000, 4600)]


@pytest.fixture(scope="module", params="+-")
def gene(request, tmp_path_factory):
    """A strong isoform, a strong one with a site 6 nt away, one of two reads, and one of none."""
    shapes = {
        "main": EXONS,
        "shifted": [*EXONS[:2], (2506, 2640), *EXONS[3:]],
        "weak": [EXONS[0], (1800, 2050), *EXONS[2:]],
        "silent": [*EXONS[:3], EXONS[4]],
    }
    reference = build_reference([transcript(exons, request.param, name, "GENE") for name, exons in shapes.items()])
    reads = draw_reads(reference, reference["main"], 300) + draw_reads(reference, reference["shifted"], 80)
    reads += draw_reads(reference, reference["weak"], 2, truncated=0)
    folder = tmp_path_factory.mktemp("gene")
    bam = write_long_bam(folder / "long.bam", reference, reads)
    return reference, (bam, "--genome", reference.write_genome(folder / "genome.fa"), "-t", 1)


def annotation(reference, names, path, **changes):
    return Reference({}, [replace(reference[name], **changes) for name in names]).write_gtf(path)


def found(reference, out):
    folder = DiscoveryFolder(out)
    names = {t.introns: t.id for t in reference.transcripts}
    return folder.isoforms.set_axis([names.get(t.introns, t.id) for t in folder.transcripts])


def test_an_annotation_rescues_and_names_but_neither_bends_nor_invents(cli, gene, tmp_path):
    reference, inputs = gene
    cli("discover", "--no-report", *inputs, "-o", tmp_path / "free")
    assert set(found(reference, tmp_path / "free").index) == {"main", "shifted"}
    known = annotation(reference, ["main", "weak", "silent"], tmp_path / "a.gtf", contig="1", gene_name="Abc1")
    cli("discover", "--no-report", *inputs, "--annotation", known, "-o", tmp_path / "guided")
    isoforms = found(reference, tmp_path / "guided")
    assert isoforms.category.to_dict() == {
        "main": "full-splice_match",
        "weak": "full-splice_match",
        "shifted": "novel_not_in_catalog",
    }
    assert set(isoforms.gene_name) == {"Abc1"} and isoforms.reference_transcript["weak"] == "weak"
    assert isoforms.reads["shifted"] == pytest.approx(80, abs=12)


def test_known_only_counts_the_catalog_with_its_zeros(cli, gene, tmp_path):
    reference, inputs = gene
    cli(
        "discover",
        "--no-report",
        *inputs,
        "--annotation",
        reference.write_gtf(tmp_path / "a.gtf"),
        "--known-only",
        "-o",
        tmp_path,
    )
    folder = DiscoveryFolder(tmp_path)
    assert folder.counts["long"].to_dict() == pytest.approx({"main": 300, "shifted": 80, "weak": 2, "silent": 0}, abs=8)
    assert folder.counts["long"]["silent"] < 0.1
    assert {(t.id, t.exons) for t in folder.transcripts} == {(t.id, t.exons) for t in reference.transcripts}


def test_known_only_flags_a_gene_that_has_an_unannotated_copy(tmp_path, caplog):
    reference = build_reference([rna := transcript([(1000, 1200), (1500, 1700), (2000, 2300)], name="t")])
    reference.contigs["chrY"] = reference.contigs["chr1"]
    reads, annotation = write_fastq(tmp_path / "r.fastq", draw_reads(reference, rna, 20)), tmp_path / "a.gtf"
    genome = reference.write_genome(tmp_path / "g.fa").path
    options = {"annotation": reference.write_gtf(annotation), "known_only": True, "report": False}
    assert discover([reads], genome, tmp_path / "out", **options).isoforms["flags"].tolist() == ["multimapped"]
    assert "The reads of t align equally well elsewhere" in caplog.text


def test_short_reads_rescue_a_weak_isoform_and_leave_their_mark(cli, gene, tmp_path):
    reference, inputs = gene
    short = [write_short_bam(tmp_path / f"{i}.bam", reference, {"main": 5, "weak": 1}, 1500, i) for i in (1, 2)]
    cli("discover", "--no-report", *inputs, "--short", *short, "-o", tmp_path / "out")
    # The short reads lack "shifted", which its long reads establish all the same.
    assert set(found(reference, tmp_path / "out").index) == {"main", "shifted", "weak"}
    assert (tmp_path / "out/isoforms.gtf").read_text().count('short_read_guided "') == 3


def test_orfs_and_nonsense_mediated_decay_are_reported(cli, tmp_path):
    reference = random_reference(genes=4, seed=2)
    reads = [read for t in reference.transcripts for read in draw_reads(reference, t, 12)]
    genome = reference.write_genome(tmp_path / "genome.fa")
    cli(
        "discover",
        "--no-report",
        write_long_bam(tmp_path / "a.bam", reference, reads),
        "--genome",
        genome,
        "-o",
        tmp_path / "out",
    )
    folder = DiscoveryFolder(tmp_path / "out")
    assert [t.cds is not None for t in folder.transcripts] == folder.isoforms.protein_length.notna().tolist()
    assert folder.isoforms.protein_length.min() >= 100 and folder.isoforms.category.isna().all()


@pytest.mark.parametrize(
    "shift, contig, message", [(7, "chr1", "splice motif"), (10**6, "chr1", "past the end"), (0, "II", "none of its")]
)
def test_an_annotation_of_another_genome_is_refused(cli, tmp_path, shift, contig, message):
    reference = random_reference(genes=4, seed=2)
    moved = [
        replace(t, contig=contig, cds=None, exons=tuple((a + shift, b + shift) for a, b in t.exons))
        for t in reference.transcripts
        if t.contig == "chr1"
    ]
    bam = write_long_bam(tmp_path / "a.bam", reference, draw_reads(reference, reference.transcripts[0], 5))
    known, genome = Reference({}, moved).write_gtf(tmp_path / "a.gtf"), reference.write_genome(tmp_path / "genome.fa")
    run = cli("discover", "--no-report", bam, "--genome", genome, "--annotation", known, "-o", tmp_path / "out")
    assert run.exit_code == 1 and message in run.stderr and not (tmp_path / "out").exists()
