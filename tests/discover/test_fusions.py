"""Fusions, and what looks like them, from reads that minimap2 splits."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pysam
import pytest
from scipy.stats import poisson
from simulator import CDNA, Reference, build_reference, draw_reads, transcript, write_fastq

from lrsplice import api
from lrsplice.discover.fusions.calling import poisson_tail
from lrsplice.discover.fusions.output import frame

ADAPTER = b"GAAGATAGAGCGACAGGCAAGTTTTCTGTTGGTGCTGATATTGCTGGG"
EXON = 201  # a whole number of codons
# Name, contig, start and strand. E, F and G follow each other, and P is a copy of Q.
GENES = "A 1 1000 +,B 2 1000 -,C 3 1000 +,D 4 1000 -,E 5 1000 +,F 5 7000 +,G 5 13000 +,P 6 1000 +,Q 7 1000 +"


def gene(name, contig, start, strand):
    exons = [(int(start) + 600 * i, int(start) + 600 * i + EXON) for i in range(4)]
    lead = 31 if name == "C" else 30  # C is in another frame
    cds = (exons[0][0] + lead, exons[-1][1] - 60 + lead) if strand == "+" else (exons[0][0] + 30, exons[-1][1] - 30)
    return replace(transcript(exons, strand, f"{name}1", name, f"chr{contig}"), cds=cds)


class Lab:
    def __init__(self, folder):
        self.genes = {own[0]: gene(*own.split()) for own in GENES.split(",")}
        self.reference = reference = build_reference(self.genes.values())
        copy = bytearray(reference.contigs["chr6"])
        copy[1050:3000:25] = b"A" * len(copy[1050:3000:25])
        for start, end in self.genes["P"].introns:
            copy[start : start + 2], copy[end - 2 : end] = b"GT", b"AG"
        reference.contigs["chr7"] = copy
        self.folder, self.rna = folder, {name: bytes(reference.spliced(t)) for name, t in self.genes.items()}
        self.genome = reference.write_genome(folder / "genome.fa").path
        self.annotation = reference.write_gtf(folder / "genes.gtf")

    def reads(self, name, rna, count, **changes):
        own = transcript([(0, len(rna))], name=name)
        return draw_reads(
            Reference({own.contig: bytearray(rna)}, [own]),
            own,
            count,
            CDNA,
            **{"error": 0.03, "truncated": 0} | changes,
        )

    def fused(self, names, a, b):
        return self.rna[names[0]][:a] + self.rna[names[1]][b:]


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    lab = Lab(tmp_path_factory.mktemp("fusions"))
    first = [read for name, rna in lab.rna.items() for read in lab.reads(name, rna, 12)]
    first += lab.reads("AB", lab.fused("AB", 2 * EXON, EXON), 6)
    first += lab.reads("EG", lab.fused("EG", 2 * EXON, 2 * EXON), 5)
    first += lab.reads("EF", lab.fused("EF", 3 * EXON, EXON), 5)
    first += lab.reads("PQ", lab.fused("PQ", 2 * EXON, 2 * EXON), 5)
    first += lab.reads("adapter", lab.rna["A"] + b"A" * 30 + ADAPTER + lab.rna["C"], 5)
    first += lab.reads("ends", lab.rna["C"] + lab.rna["B"], 6)
    first += lab.reads("copies", lab.fused("BA", 300, 480), 6)
    second = lab.reads("AB", lab.fused("AB", 2 * EXON, EXON), 2, seed=1)
    second += lab.reads("DC", lab.fused("DC", 3 * EXON, 2 * EXON), 4)
    second += lab.reads("BC", lab.fused("BC", EXON, EXON)[EXON - 32 :], 3, error=0, end_spread=0)  # B's part is clipped
    for reads, seed in (first, 0), (second, 1):
        reads += lab.reads("CD", lab.fused("CD", 320, 470), 3, seed=seed)
    lab.samples = [write_fastq(lab.folder / f"{name}.fq", own) for name, own in {"a": first, "b": second}.items()]
    lab.found = api.discover(lab.samples, lab.genome, lab.folder / "out", annotation=lab.annotation, aligner="minimap2")
    return lab


def test_fusions_come_with_partners_breakpoints_frame_and_reads(lab):
    table = lab.found.fusions
    table = table.set_index(table["gene_5p"] + table["gene_3p"])
    assert table[["a", "b"]].to_numpy().tolist() == [[6, 2], [3, 3], [5, 0], [0, 4], [0, 3]]
    assert table["frame"].to_dict() == {
        "AB": "in_frame",
        "CD": "frameshift",
        "EG": "in_frame",
        "DC": "frameshift",
        "BC": "frameshift",
    }
    places = table[["position_5p", "strand_5p", "position_3p", "strand_3p", "breakpoints"]]
    assert places.loc["AB"].tolist() == [1801, "+", 2401, "-", "splice_sites"]
    assert places.loc["DC"].tolist() == [1601, "-", 2201, "+", "splice_sites"]
    assert places.at["CD", "breakpoints"] == "within_exons"
    with pysam.FastxFile(lab.found.path / "fusions.fa") as records:
        sequences = {record.name: record.sequence.encode() for record in records}
    planted = {"AB": (2 * EXON, EXON), "DC": (3 * EXON, 2 * EXON), "EG": (2 * EXON, 2 * EXON), "CD": (320, 470)}
    for names, offsets in planted.items():
        whole, found = lab.fused(names, *offsets), sequences[table.at[names, "fusion_id"]]
        assert found[5:-5] in whole and len(found) > len(whole) - 25


def test_the_report_lists_them(lab):
    assert "5 fusions; the commonest joins A to B" in (lab.found.path / "report.html").read_text()


def test_chimeras_are_rejected_with_their_reasons(lab):
    rejected = pd.read_table(lab.found.path / "rejected_fusions.tsv")
    reasons = {"".join(sorted(row.gene_5p + row.gene_3p)): row.reason for row in rejected.itertuples()}
    assert reasons.pop("PQ", "paralogue") == "paralogue"  # unless the aligner keeps the reads whole
    assert reasons == {"AC": "adapter_or_tail", "BC": "transcript_end", "AB": "pcr_copies"}


def test_a_fusions_reads_count_for_neither_partner(lab):
    fused = [read.read.split("_")[0] for read in lab.found.assignments() if read.status == "fusion"]
    assert pd.Series(fused).value_counts().to_dict() == {"AB": 8, "CD": 6, "EG": 5, "DC": 4, "BC": 3}
    assert lab.found.counts["b"].sum() == 0


def test_no_annotation_is_needed(lab):
    aligned = sorted((lab.found.path / "alignments").glob("*.bam"))
    found = api.discover(aligned, lab.genome, lab.folder / "plain", report=False, threads=2)
    columns = ["fusion_id", "reads", "position_5p", "position_3p"]
    assert found.fusions[columns].equals(lab.found.fusions[columns])
    starts = found.isoforms.groupby("gene_id")["start"].min()
    assert np.abs(starts[found.fusions["gene_3p"]].to_numpy() - [1000, 1000, 13000, 1000, 1000]).max() < 30


@pytest.mark.parametrize(
    ("five", "three", "expected"),
    [
        ((100, 200), (50, 250), "in_frame"),
        ((100, 200), (51, 249), "frameshift"),
        ((0, 300), (300, 0), "promoter_swap"),
        ((0, 300), (200, 100), "no_start_codon"),
        ((300, 0), (200, 100), "after_stop_codon"),
        ((100, 200), None, "truncating"),
        (None, (200, 100), None),
    ],
)
def test_frames(five, three, expected):
    assert frame(five, three) == expected


@pytest.mark.parametrize("mean", [1e-12, 0.01, 4, 20, 900])
@pytest.mark.parametrize("least", [1, 3, 19, 1000])
def test_the_chance_of_recurring_chimeras_is_poisson(least, mean):
    assert poisson_tail(least, mean) == pytest.approx(poisson.sf(least - 1, mean), rel=1e-8, abs=1e-300)
