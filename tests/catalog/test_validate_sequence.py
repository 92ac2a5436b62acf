"""Junctions that an aligner has moved are judged by the RNA that the reads spell."""

import random

import pysam
import pytest
from short_files import write_bam, write_star
from simulator import transcript

from lrsplice.api import validate
from lrsplice.io.annotation import write_gtf
from lrsplice.model.sequence import reverse_complement
from lrsplice.model.transcript import exons_of

SIZE, TRUE = 3000, (1000, 1200)
FORCED = 1004, 1204  # a GT-AG, whose RNA differs from that of the GC-AG at TRUE in two bases
GC_AG = {1000: b"GCAAGT", 1198: b"AGGTAG"}
SLID, AT_AC = (999, 1199), {998: b"GCAT", 1197: b"TAC"}


class Gene:
    def __init__(self, folder, strand, planted):
        self.folder, self.strand = folder, strand
        bases = bytearray(random.Random(1).choices(b"ACGT", k=SIZE))
        for at, word in planted.items():
            bases[at : at + len(word)] = word
        self.bases = bytes(bases) if strand == "+" else reverse_complement(bytes(bases))
        (folder / "genome.fa").write_text(f">chr1\n{self.bases.decode()}\n")

    def placed(self, intron):
        return intron if self.strand == "+" else (SIZE - intron[1], SIZE - intron[0])

    def bam(self, spelt, aligned):
        (a, b), (c, d), lines = self.placed(spelt), self.placed(aligned), []
        for left in range(20, 50):
            bases = (self.bases[c - left : a] + self.bases[b:])[:75].decode()
            cigar = f"{left}M{d - c}N{75 - left}M"
            lines.append(f"r{left}\t{left % 2 * 16}\tchr1\t{c - left + 1}\t60\t{cigar}\t*\t0\t0\t{bases}\t*\tNH:i:1")
        pysam.index(str(path := write_bam(self.folder / "reads.bam", lines, [("chr1", SIZE)])))
        return path

    def table(self, aligned):
        return write_star(self.folder / "sj.tab", {(*self.placed(aligned), 0): 30})

    def judged(self, reads, introns=(TRUE,), genome=True):
        with open(self.folder / "catalog.gtf", "w") as stream:
            chains = [exons_of(500, (self.placed(intron),), 2500) for intron in introns]
            write_gtf(stream, [transcript(exons, self.strand, f"t{i}", "G", "chr1") for i, exons in enumerate(chains)])
        fasta = self.folder / "genome.fa" if genome else None
        result = validate(self.folder / "catalog.gtf", [reads], self.folder / "out", genome=fasta)
        return [*result.junctions.sort_values("isoforms")["reason"]], len(result.short_only)


@pytest.mark.parametrize("strand", "+-")
def test_a_junction_slid_along_a_repeat_is_the_same_junction(tmp_path, strand):
    gene = Gene(tmp_path, strand, AT_AC)
    assert gene.judged(gene.table(SLID)) == (["seen"], 0)
    assert gene.judged(gene.table(SLID), [TRUE, SLID]) == (["seen", "seen"], 0)
    assert gene.judged(gene.table(SLID), genome=False)[0] == ["needs_genome"]


@pytest.mark.parametrize("strand", "+-")
def test_reads_forced_onto_a_gt_ag_are_judged_by_their_bases(tmp_path, strand):
    gene = Gene(tmp_path, strand, GC_AG)
    assert gene.judged(gene.bam(spelt=TRUE, aligned=FORCED)) == (["seen"], 0)
    assert gene.judged(gene.bam(spelt=FORCED, aligned=FORCED)) == (["other_site"], 1)
    assert gene.judged(gene.table(FORCED))[0] == ["needs_reads"]
    assert gene.judged(gene.table(TRUE), [FORCED])[0] == ["other_site"]  # no aligner leaves a GT-AG for a GC-AG
