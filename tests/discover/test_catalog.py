"""The delivered catalog: identifiers, names, gene counts, sites, proteins and tails, and the tests built on them."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pysam
import pytest
from simulator import HIFI, build_reference, draw_reads, transcript, write_long_bam

from lrsplice import api
from lrsplice.discover.output.earlier import EarlierCatalog
from lrsplice.discover.output.entries import describe
from lrsplice.discover.output.identifiers import identified
from lrsplice.discover.output.peptides import epitope_stretches, tryptic_peptides
from lrsplice.discover.peaks import boundaries, read_end_peaks
from lrsplice.graph.classify import Classifier
from lrsplice.io.annotation import read_transcripts, write_gtf
from lrsplice.model.transcript import Transcript

EXONS = [(1000, 1250), (1800, 1950), (2500, 2640), (3200, 3380), (4000, 4600)]
SAMPLES = {f"{group}{i}": group for group in "ab" for i in (1, 2, 3)}


@pytest.fixture(scope="module", params="+-")
def lab(request, tmp_path_factory):
    """In group b, the gene moves to a distal poly(A) site, and the tails of its skipping isoform grow."""
    strand, folder = request.param, tmp_path_factory.mktemp("catalog")
    longer = [*EXONS[:4], (4000, 5200)] if strand == "+" else [(400, 1250), *EXONS[1:]]
    shapes = {"main": EXONS, "distal": longer, "skip": [*EXONS[:2], *EXONS[3:]], "rare": [EXONS[0], *EXONS[3:]]}
    reference = build_reference([transcript(exons, strand, name, "GENE") for name, exons in shapes.items()])
    random, bams = np.random.default_rng(0), {}
    for seed, (sample, group) in enumerate(SAMPLES.items()):
        counts = {"main": 60, "distal": 10, "skip": 30} if group == "a" else {"main": 10, "distal": 60, "skip": 30}
        counts["rare"] = int(sample == "a1")
        reads = [
            r
            for name, n in counts.items()
            for r in draw_reads(reference, reference[name], n, HIFI, seed, truncated=0, tail=20)
        ]
        sources, bams[sample] = {read.name: read.source.id for read in reads}, folder / f"{sample}.bam"
        with (
            pysam.AlignmentFile(write_long_bam(folder / "plain.bam", reference, reads)) as plain,
            pysam.AlignmentFile(bams[sample], "wb", template=plain) as tagged,
        ):
            for number, record in enumerate(plain):
                usual = 160 if (group, sources[record.query_name]) == ("b", "skip") else 80
                record.set_tag("pt", int(usual * random.lognormal(0, 0.3)) if number % 10 else -(number % 20 > 0))
                tagged.write(record)
    main = replace(reference["main"], gene_name="Abc1", name="Abc1-201")
    with (folder / "known.gtf").open("w") as stream:
        write_gtf(stream, [main, Transcript("far", "FAR", "unplaced", "+", ((0, 500),))])
    genome = reference.write_genome(folder / "genome.fa").path
    found = api.discover(bams, genome, folder / "found", annotation=folder / "known.gtf", report=False)
    sheet = pd.DataFrame({"sample": list(SAMPLES), "group": SAMPLES.values(), "long_reads": bams.values()})
    return found, api.quantify(sheet, folder / "study", isoforms=found, long_counts=found)


def test_every_file_has_the_references_identifiers(lab):
    found, _ = lab
    isoforms = found.isoforms.set_index("name")
    assert set(isoforms.index) == {"Abc1-201", "Abc1-201-end2", "Abc1-novel1"} and set(isoforms.gene_id) == {"GENE"}
    assert isoforms.transcript_id["Abc1-201"] == "main" and isoforms.chain_id.nunique() == 2
    ids = set(isoforms.transcript_id)
    assert {read.transcript_id for read in found.assignments()} - {""} == ids
    assert {line[1:] for line in (found.path / "isoforms.fa").read_text().split() if line[0] == ">"} == ids
    assert {t.id for t in read_transcripts(found.path / "extended.gtf")} == ids | {"far"}


def test_gene_counts_hold_the_reads_of_no_isoform_and_sites_add_up(lab):
    found, study = lab
    assert found.gene_counts.loc["GENE"].tolist() == [101, *[100] * 5]
    assert found.counts["a1"].sum() == pytest.approx(100, abs=0.05) and np.allclose(found.tpm.sum(), 1e6)
    assert pd.read_table(study.path / "gene_counts.tsv", index_col=0).equals(found.gene_counts)
    assert found.sites.kind.tolist() == ["tss", "polya", "polya"]
    assert found.sites["b1"].tolist() == pytest.approx([100, 40, 60], abs=1)


def test_a_switch_of_polya_sites_is_tested_and_told(lab):
    _, study = lab
    (event,) = api.test(study, "group", method="dsr", events="end").table.itertuples()
    assert (
        event.changing
        and event.event_type == "alternative_polya"
        and abs(event.delta_psi) == pytest.approx(0.5, abs=0.03)
    )
    (switch,) = api.test(study, "group").switches.itertuples()
    assert (switch.name_down, switch.name_up, switch.fragment) == ("Abc1-201", "Abc1-201-end2", "neither")
    assert "alternative_polya" in switch.event_types and switch.share_up_b == pytest.approx(0.6, abs=0.03)
    assert switch.sentence.startswith("In Abc1, Abc1-201 (full-splice match) falls from ")
    assert "ends at a poly(A) site" in switch.sentence and "nt downstream" in switch.sentence


def test_tail_lengths_leave_out_failed_estimates_and_are_compared(lab):
    found, study = lab
    assert found.tails.groupby("sample").reads.sum().between(80, 91).all()
    table = api.test(study, "group", method="tail").table.set_index("name")
    assert table.index[table.changing].tolist() == ["Abc1-novel1"]
    assert table.loc["Abc1-novel1", ["log2_fold_change", "tail_a"]].tolist() == pytest.approx([1, 80], rel=0.2)


def isoform(name, gene, *exons, strand="+"):
    return Transcript(name, gene, "c", strand, exons)


def named(transcripts, annotation=(), earlier=None):
    entries = [describe(t, b"N" * t.length, Classifier(annotation).classify(t), annotation, {}) for t in transcripts]
    return identified(entries, range(len(entries), 0, -1), earlier and EarlierCatalog(earlier))


def test_annotated_genes_are_neither_split_nor_merged():
    a = isoform("a1", "A", (0, 100), (200, 300), (400, 500), (600, 700))
    b, single = isoform("b1", "B", (1000, 1100), (1200, 1300)), isoform("s1", "S", (5000, 9000))
    found = [
        isoform("LRT1", "LRG1", *a.exons[:2]),
        isoform("LRT2", "LRG2", *a.exons[2:]),
        isoform("LRT3", "LRG2", *b.exons),
        isoform("LRT4", "LRG2", *a.exons[2:], *b.exons),
        isoform("LRT5", "LRG5", (5000, 5500)),
        isoform("LRT6", "LRG6", (7000, 9000)),
    ]
    final = named(found, [a, b, single])
    assert [t.id for t in final] == ["LRT1", "LRT2", "b1", "LRT4", "s1_5500", "s1"]
    assert [t.gene_name for t in final] == ["A", "A", "B", "A-B", "S", "S"] and final[3].gene_id.startswith("LRG")
    assert len({t.name for t in final}) == len(final)


def test_survivors_keep_the_identifiers_of_an_earlier_catalog():
    exons = (0, 100), (200, 300), (400, 500)
    old = named(
        [isoform("LRT1", "LRG1", *exons), isoform("LRT2", "LRG2", (900, 1400)), isoform("LRT3", "LRG3", (3000, 3400))]
    )
    new = [
        isoform("LRT7", "LRG7", exons[0], exons[2]),
        isoform("LRT1", "LRG7", *exons[:2], (400, 800)),
        isoform("LRT1_500", "LRG7", *exons),
        isoform("LRT8", "LRG8", (950, 1400)),
    ]
    final = named(new, earlier=old)
    assert [(t.id, t.gene_id) for t in final] == [
        ("LRT7", "LRG1"),
        ("LRT1_800", "LRG1"),
        ("LRT1", "LRG1"),
        ("LRT2", "LRG2"),
    ]
    assert final[2].name == old[0].name and len({t.name for t in final}) == 4
    changes = {row["id"]: row["change"] for row in EarlierCatalog(old).changes(final)}
    assert [
        changes[name] for name in ("LRG1", "LRG3", "LRT1", "LRT2", "LRT3", "LRT7")
    ] == "kept lost kept changed lost new".split()


def test_novel_peptides_are_those_that_a_plain_search_does_not_find():
    random = np.random.default_rng(1)
    known = ["".join(random.choice(list("ACDEFGHIKLMNPQRSTVWY"), 200)) for _ in range(5)]
    proteins = [known[0][:80] + known[1][50:], known[2][20:150], "MSHRT", known[3].replace("I", "L")]
    for protein, stretches in zip(proteins, epitope_stretches(proteins, known), strict=True):
        novel = {at for at in range(len(protein) - 8) if protein[at : at + 9] not in "*".join(known)}
        assert {at for start, end in stretches for at in range(start, end - 8)} == novel
    assert tryptic_peptides(["AAAAAAIKPGGRCCCCCCCKDDDDDDDD"], ["KAAAAAALKPGGRDDDDDDDD"]) == [[(12, 20)]]


def test_peaks_lie_at_their_summits(tmp_path):
    rows = "track name=cage", "c\t100\t140\tp\t9\t+\t110\t111", "c\t200\t240\tp\t9\t-\t1.5\t-1\t-1\t5", "c\t300\t301"
    (tmp_path / "peaks.bed").write_text("\n".join(rows) + "\n")
    peaks = read_end_peaks(tmp_path / "peaks.bed")
    assert boundaries(peaks, "c", 0, 999, five_prime=True) == [(110, 1), (206, -1), (301, -1), (300, 1)]
    assert boundaries(peaks, "c", 0, 250, five_prime=False) == [(111, 1), (205, -1)]
