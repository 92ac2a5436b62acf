"""Placing junctions: reads that minimap2 aligns wrongly, and the intron chain that each must end up with."""

import random
from collections import Counter
from itertools import pairwise

import mappy
import pytest
from hypothesis import given, strategies as st
from simulator import build_reference, transcript
from simulator.records import alignment

from lrsplice.discover import cuts
from lrsplice.discover.guide import Guide
from lrsplice.discover.junctions.polish import splice_reads
from lrsplice.discover.reads import bundles
from lrsplice.model.long_reads import Region
from lrsplice.model.sequence import reverse_complement

MAIN = [(1000, 1200), (1500, 1650), (2000, 2150), (2240, 2500)]
LENGTH = 6000


def introns(exons):
    return tuple((left[1], right[0]) for left, right in pairwise(exons))


class Gene:
    """A gene that is drawn on the plus strand. For the minus strand, the genome and the results are mirrored."""

    def __init__(self, strand, folder):
        self.strand, self.folder, self.random = strand, folder, random.Random(1)
        self.alignments = []

    def genome(self, *isoforms, motifs=None):
        self.reference = build_reference(map(transcript, isoforms), motifs, length=LENGTH)
        self.plant, self.rna = self.reference.plant, self.reference.fetch

    def place(self, intervals):
        return tuple(intervals if self.strand == "+" else sorted((LENGTH - b, LENGTH - a) for a, b in intervals))

    def oriented(self, bases):
        return bytes(bases) if self.strand == "+" else reverse_complement(bytes(bases))

    def noisy(self, bases, error):
        """Half the errors are deletions, and a quarter each are substitutions and insertions."""
        read = bytearray()
        for base in bases:
            other, chance = self.random.choice(b"ACGT"), self.random.random() / error
            read += bytes([base] if chance > 1 else [base, other] if chance > 0.75 else [other] * (chance > 0.5))
        return bytes(read)

    def sequence(self, rna, count, error=0.02, sample=0):
        aligner = mappy.Aligner(seq=self.oriented(self.reference.contigs["chr1"]).decode(), preset="splice")
        for _ in range(count):
            bases = self.oriented(self.noisy(rna, error)).decode()
            for hit in list(aligner.map(bases))[:1]:
                self.add(hit.r_st, f"{hit.q_st}S{hit.cigar_str}{len(bases) - hit.q_en}S", bases, sample)

    def aligned_as(self, exons, count, rna=None):
        """Reads that are given these exons, whatever an aligner would make of them."""
        edges = [edge for exon in self.place(exons) for edge in exon]
        cigar = "".join(f"{b - a}{'MN'[i % 2]}" for i, (a, b) in enumerate(pairwise(edges)))
        for _ in range(count):
            self.add(edges[0], cigar, self.oriented(rna or self.rna(exons)).decode(), 0)

    def add(self, start, cigar, bases, sample):
        name = str(len(self.alignments))
        self.alignments.append(alignment(start, cigar, bases, name, sample))

    def chains(self, known=()):
        """Reads by intron chain. Those with an unresolved junction are under None."""
        self.reference.contigs["chr1"] = bytearray(self.oriented(self.reference.contigs["chr1"]))
        genome = self.reference.write_genome(self.folder / "genome.fa")
        (reads,) = bundles(sorted(self.alignments), Region("chr1", 0, LENGTH), genome, [])
        guide = Guide((0, LENGTH), [transcript(self.place(exons), self.strand) for exons in known])
        splicing = splice_reads(reads, guide)
        self.junctions = {self.place([intron])[0]: junction for intron, junction in splicing.junctions.items()}
        chains = [None if chain.unresolved else self.place(chain.introns) for chain in splicing.chains]
        return Counter(chains[index] for index in splicing.chain_index)


@pytest.fixture(params="+-")
def gene(request, tmp_path):
    return Gene(request.param, tmp_path)


def test_an_error_that_all_noisy_reads_share_makes_no_new_site(gene):
    gene.genome(MAIN)
    gene.plant(1644, b"TCACCG")  # without its last base, the exon would end at GG-AG
    gene.sequence(gene.rna([MAIN[0], (1500, 1649), *MAIN[2:]]), 40, error=0.1)
    assert gene.chains()[introns(MAIN)] >= 36


@pytest.mark.parametrize("shift", [-1, 1])
def test_a_site_that_a_variant_creates_is_found_in_accurate_reads(gene, shift):
    gene.genome(MAIN)
    gene.plant(1644, b"TCACCG")
    gene.plant(1650, b"GTT")
    variant = [MAIN[0], (1500, 1650 + shift), *MAIN[2:]]
    gene.sequence(rna := gene.rna(variant), 40, error=0.01)
    ((chain, reads),) = gene.chains().most_common(1)
    gene.reference.contigs["chr1"] = bytearray(gene.oriented(gene.reference.contigs["chr1"]))
    edges = [1000, *(edge for intron in chain for edge in intron), 2500]
    assert gene.rna(zip(edges[::2], edges[1::2], strict=True)) == rna and reads >= 38
    assert gene.junctions[chain[1]].flag == "unusual_motif"


def test_a_gc_donor_that_the_aligner_pulls_to_gt_is_put_back(gene):
    gene.genome(MAIN, motifs={(1650, 2000): b"GCAG"})
    gene.plant(1650, b"GCAAGT")
    gene.sequence(gene.rna(MAIN), 20, error=0.1)
    assert gene.chains()[introns(MAIN)] >= 18


def test_a_junction_stays_though_no_read_is_clean_near_it(gene):
    gene.genome(MAIN)
    gene.plant(1638, b"CGTTTTTTCTCG")
    gene.sequence(gene.rna([MAIN[0], (1500, 1641), (1645, 1650), *MAIN[2:]]), 75, error=0.16)
    assert gene.chains()[introns(MAIN)] >= 50 and gene.junctions[1650, 2000].confidence > 0.9


def test_a_gap_that_spells_the_same_rna_moves_to_its_splice_motif(gene):
    gene.genome(MAIN)
    gene.plant(1648, b"AG")
    gene.aligned_as([MAIN[0], (1500, 1648), (1998, 2150), MAIN[3]], 15)
    gene.aligned_as(MAIN, 3)
    assert gene.chains() == {introns(MAIN): 18}


def test_a_short_exon_that_is_laid_on_the_end_of_an_intron_is_recovered(gene):
    gene.genome(exons := [MAIN[0], (1400, 1440), *MAIN[1:]])
    gene.plant(1458, b"AG")
    gene.aligned_as(exons, 20)
    gene.aligned_as([MAIN[0], (1460, 1650), *MAIN[2:]], 10, rna=gene.rna(exons))
    assert gene.chains() == {introns(exons): 30}


@pytest.mark.parametrize("length", [16, 21, 28])
def test_tiny_introns_are_not_deletions(gene, length):
    gene.genome(exons := [(1000, 1200), (1200 + length, 1500), (1525, 1800)])
    gene.sequence(gene.rna(exons), 30, error=0.03)
    assert gene.chains()[introns(exons)] >= 28


def test_reads_that_smear_a_tiny_intron_count_for_it(gene):
    spliced, whole = [(1000, 1200), (1224, 1500)], [(1000, 1500)]
    gene.genome(spliced)
    gene.aligned_as(whole, 100)
    gene.aligned_as(spliced, 8)
    other_bases = bytes(gene.rna([(1200, 1224)])).translate(bytes.maketrans(b"ACGT", b"CGTA"))
    gene.aligned_as(whole, 20, rna=gene.rna(spliced[:1]) + other_bases + gene.rna(spliced[1:]))
    found = gene.chains()
    assert found[()] == 100 and found[introns(spliced)] == 28


@pytest.mark.parametrize("annotated", [True, False])
def test_a_short_gap_without_a_motif_is_an_intron_only_if_annotated(gene, annotated):
    spliced = [MAIN[0], (1500, 1560), (1586, 1650), *MAIN[2:]]
    gene.genome(MAIN, spliced, motifs={(1560, 1586): b"CACC"})
    gene.sequence(gene.rna(spliced), 30)
    gene.sequence(gene.rna(MAIN), 10)
    expected = {introns(spliced): 30, introns(MAIN): 10} if annotated else {introns(MAIN): 40}
    assert gene.chains([MAIN, spliced] * annotated) == expected


@pytest.mark.parametrize("reads, verdict", [(4, "unusual_motif"), (100, "")])
def test_a_long_gap_without_a_motif_must_be_common_and_is_flagged(gene, reads, verdict):
    gapped = [*MAIN[:3], (2240, 2320), (2420, 2500)]
    gene.genome(MAIN, gapped, motifs={(2320, 2420): b"CACC"})
    gene.aligned_as(MAIN, 100)
    gene.aligned_as(gapped, reads)
    gene.chains()
    (gap,) = [junction for (start, _), junction in gene.junctions.items() if start > 2300]
    assert (gap.rejection, gap.flag) == (verdict, "" if verdict else "unusual_motif")


def test_a_leader_is_joined_to_each_body_at_a_repeat(gene):
    gene.genome([(1000, 4000)])
    for position in (1070, 2500, 3000, 3500):
        gene.plant(position - 6, b"ACGAAC")
    for position, reads in ((2500, 12), (3000, 20), (3500, 60)):
        gene.sequence(gene.rna([(1000, 1070), (position, 4000)]), reads, error=0.05)
    lengths = [chain[0][1] - chain[0][0] for chain, n in gene.chains().most_common() if chain and n >= 8]
    assert lengths == pytest.approx([2430, 1930, 1430], abs=1)  # one base cannot be proved at this error rate


@pytest.mark.parametrize("length", [54, 78, 105])
def test_a_duplication_that_is_laid_over_an_intron_does_not_retain_it(gene, length):
    gene.genome(MAIN)
    gene.sequence(gene.rna(MAIN), 20)
    gene.sequence(gene.rna([*MAIN[:3], (2150 - length, 2150), MAIN[3]]), 20)
    chains = gene.chains()
    assert chains[introns(MAIN)] >= 20 and chains[introns(MAIN)[:2]] <= 1


def test_true_retention_is_left_alone(gene):
    gene.genome(MAIN)
    gene.sequence(gene.rna(MAIN), 20, error=0.12)
    gene.sequence(gene.rna([*MAIN[:2], (2000, 2500)]), 20, error=0.12)
    assert gene.chains()[introns(MAIN)[:2]] >= 18


@pytest.mark.parametrize("reads, verdict", [(4, "alignment_error"), (60, "")])
def test_a_few_reads_do_not_join_two_copies_of_a_gene(gene, reads, verdict):
    joined = [*MAIN[:3], (4240, 4500)]
    gene.genome(MAIN, joined)
    gene.plant(4240, gene.rna([MAIN[3]]))
    gene.aligned_as(MAIN, 80)
    gene.aligned_as(joined, reads)
    gene.chains()
    assert (gene.junctions[2150, 4240].rejection, gene.junctions[2150, 4240].flag) == (verdict, "paralogous")


def test_a_close_site_of_one_sample_among_many_is_kept(gene):
    cryptic = [*MAIN[:2], (2003, 2150), MAIN[3]]
    gene.genome(MAIN, cryptic)
    for sample in range(20):
        gene.sequence(gene.rna(MAIN), 21, error=0.05, sample=sample)
    gene.sequence(gene.rna(cryptic), 9, error=0.05, sample=7)
    assert 6 <= gene.chains()[introns(cryptic)] <= 12


@given(st.integers(0, 10**6))
def test_workers_agree_on_where_chained_reads_are_cut(tmp_path_factory, seed):
    genome = build_reference([transcript(MAIN)], length=41_000).write_genome(tmp_path_factory.mktemp("cut") / "g.fa")
    draw, alignments = random.Random(seed), []
    for number, start in enumerate(sorted(draw.sample(range(39_000), 400))):
        size = draw.randrange(500, 1500)
        cigar = f"50M{size - 100}N50M" if draw.random() < 0.05 else f"{size}M"
        alignments.append(alignment(start, cigar, name=str(number)))

    def names(start, end):
        reaching = [own for own in alignments if own.end > start]
        return [list(reads.names) for reads in bundles(reaching, Region("chr1", start, end), genome, [])]

    with pytest.MonkeyPatch.context() as patch:
        for name, value in {"GRID": 10_000, "FEWEST_READS": 10, "BASES_PER_COST": 300}.items():
            patch.setattr(cuts, name, value)
        whole = names(0, 40_000)
        assert whole == [own for start in range(0, 40_000, 10_000) for own in names(start, start + 10_000)]
    assert len(whole) > len(names(0, 40_000))


@given(st.integers(0, 10**6))
def test_any_alignments_give_ordered_chains_within_their_reads(tmp_path_factory, seed):
    draw, gene = random.Random(seed), Gene("+", tmp_path_factory.mktemp("any"))
    gene.genome(MAIN)
    sites = sorted(draw.sample(range(1000, 1500), 12))
    for site in sites:
        gene.plant(site - 2, b"AGGT")
    for _ in range(40):
        edges = [
            draw.randrange(940, 1000),
            *sorted(draw.sample(sites, 2 * draw.randrange(4))),
            draw.randrange(1500, 1560),
        ]
        exons = list(zip(edges[::2], edges[1::2], strict=True))
        gene.sequence(gene.rna(exons), 1, error=0.05) if draw.random() < 0.3 else gene.aligned_as(exons, 2)
    genome = gene.reference.write_genome(gene.folder / "genome.fa")
    (reads,) = bundles(sorted(gene.alignments), Region("chr1", 0, LENGTH), genome, [])
    splicing = splice_reads(reads, Guide())
    for (start, end), index in zip(splicing.span.tolist(), splicing.chain_index, strict=True):
        edges = [start, *(edge for intron in splicing.chains[index].introns for edge in intron), end]
        assert all(left < right for left, right in pairwise(edges))


def test_a_sampled_bundle_keeps_reads_from_end_to_end(tmp_path, monkeypatch):
    monkeypatch.setattr("lrsplice.discover.reads.DEEP_BUNDLE", 100)
    monkeypatch.setattr("lrsplice.discover.read_names.PLAIN_NAMES", 50)
    monkeypatch.setattr("lrsplice.discover.reads.BATCH_BASES", 5000)
    gene = Gene("+", tmp_path)
    gene.genome(MAIN)
    for start in range(200, 1000):
        gene.aligned_as([(start, 1200), MAIN[1]], 1)
    genome = gene.reference.write_genome(tmp_path / "genome.fa")
    (whole,), (part,) = (bundles(gene.alignments, Region("chr1", 0, LENGTH), genome, [], own) for own in (False, True))
    kept = [int(name) for batch in part.names for name in batch.split("\n")]
    assert len(whole) == 800 and kept == list(range(0, 800, 8))
    assert [whole.names.of(read) for read in kept] == list(map(str, kept))
    assert (part.window == whole.window[kept]).all() and (part.span == whole.span[kept]).all()
