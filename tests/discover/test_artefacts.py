"""One planted case for each artefact of long reads, and for the real biology that resembles it, on both strands."""

from dataclasses import replace

import numpy as np
import pysam
import pytest
from simulator import build_reference, draw_reads, transcript, write_fastq, write_long_bam

from lrsplice.discover.discovery import discover
from lrsplice.model.sequence import reverse_complement
from lrsplice.store.discovery import DiscoveryFolder

MAIN = [(1000, 1250), (1800, 1950), (2500, 2640), (3200, 3380), (4000, 4600)]
LENGTH = 12_000


class Case:
    """Exons are given 5' to 3', and mirrored on the minus strand."""

    def __init__(self, strand, folder):
        self.strand, self.folder = strand, folder

    def place(self, start, end):
        return (start, end) if self.strand == "+" else (LENGTH - end, LENGTH - start)

    def rna(self, exons, antisense=False):
        strand = "+" if (self.strand == "+") != antisense else "-"
        return transcript([self.place(*exon) for exon in exons], strand)

    def genome(self, *transcripts, motifs=None):
        motifs = {self.place(*intron): motif for intron, motif in (motifs or {}).items()}
        self.reference = build_reference(transcripts, motifs, length=LENGTH)

    def plant(self, start, bases):
        self.reference.plant(self.place(start, start + len(bases))[0], bases, self.strand)

    def reads(self, source, count, **changes):
        return draw_reads(self.reference, source, count, **changes)

    def run(self, *samples, align=False, **options):
        files = [
            write_fastq(self.folder / f"s{i}.fastq", reads)
            if align
            else write_long_bam(self.folder / f"s{i}.bam", self.reference, reads)
            for i, reads in enumerate(samples)
        ]
        return self.run_files(files, **options)

    def run_files(self, files, **options):
        genome = self.reference.write_genome(self.folder / "genome.fa").path
        discover(files, genome, self.folder / "out", report=False, **options)
        self.found = DiscoveryFolder(self.folder / "out")
        return {(t.strand, t.introns) for t in self.found.transcripts}

    def row(self, wanted):
        (index,) = [i for i, t in enumerate(self.found.transcripts) if t.introns == wanted.introns]
        return self.found.isoforms.iloc[index]


def chains(*transcripts):
    return {(t.strand, t.introns) for t in transcripts}


@pytest.fixture(params="+-")
def case(request, tmp_path):
    return Case(request.param, tmp_path)


def test_truncated_reads_count_for_the_whole_isoform(case):
    case.genome(main := case.rna(MAIN))
    assert case.run(case.reads(main, 600, truncated=0.9)) == chains(main)
    assert case.row(main).reads > 590


def test_a_shorter_isoform_needs_a_start_peak_or_its_own_first_exon(case):
    main, peak, own = case.rna(MAIN), case.rna([(2550, 2640), *MAIN[3:]]), case.rna([(2850, 2950), *MAIN[3:]])
    case.genome(main, own)
    reads = case.reads(main, 150, truncated=0.6) + case.reads(peak, 80) + case.reads(own, 10)
    assert case.run(reads) == chains(main, peak, own)


def test_internal_priming_gives_no_isoform_but_a_real_early_end_does(case):
    main, primed, early = case.rna(MAIN), case.rna([*MAIN[:2], (2500, 2900)]), case.rna([MAIN[0], (1800, 2200)])
    case.genome(main)
    case.plant(2900, b"A" * 18)
    assert case.run(case.reads(main, 200) + case.reads(primed, 8) + case.reads(early, 8)) == chains(main, early)
    assert "end_priming" in set(case.found.rejected.reason)


def test_alternative_polyadenylation_is_counted_apart(case):
    main, short = case.rna(MAIN), case.rna([*MAIN[:4], (4000, 4250)])
    case.genome(main)
    assert case.run(case.reads(main, 90) + case.reads(short, 45)) == chains(main)
    isoforms = case.found.isoforms.sort_values("length")
    assert isoforms.reads.tolist() == pytest.approx([45, 90], abs=3)
    assert isoforms.transcript_id.iloc[0].startswith(isoforms.transcript_id.iloc[1] + "_")


@pytest.mark.parametrize("shift", [3, 6, 12])
def test_close_splice_sites_stay_apart(case, shift):
    main, other = case.rna(MAIN), case.rna([*MAIN[:2], (2500 + shift, 2640), *MAIN[3:]])
    case.genome(main, other)
    assert case.run(case.reads(main, 80) + case.reads(other, 40), align=True) == chains(main, other)
    assert case.row(other).reads == pytest.approx(40, abs=10)


def test_wobble_at_an_unused_site_gives_no_isoform(case):
    main = case.rna(MAIN)
    case.genome(main, case.rna([*MAIN[:2], (2503, 2640), *MAIN[3:]]))
    assert case.run(case.reads(main, 400, error=0.1), align=True) == chains(main)


@pytest.mark.parametrize("length", [9, 21])
def test_a_micro_exon_and_its_skipping_stay_apart(case, length):
    main, micro = case.rna(MAIN), case.rna([*MAIN[:2], (2200, 2200 + length), *MAIN[2:]])
    case.genome(main, micro)
    assert case.run(case.reads(main, 40) + case.reads(micro, 40), align=True) == chains(main, micro)
    assert case.row(micro).reads == pytest.approx(40, abs=8)


def test_a_clipped_first_exon_is_recovered(case):
    case.genome(main := case.rna([(1232, 1250), *MAIN[1:]]))
    assert case.run(case.reads(main, 120, error=0.07, end_spread=1), align=True) == chains(main)


def test_tails_are_not_spliced_onto_a_genomic_run_of_a(case):
    main, stray = case.rna(MAIN), case.rna([*MAIN, (7000, 7120)])
    case.genome(main, stray)
    case.plant(7000, b"A" * 30)
    found = case.run(case.reads(main, 100, end_spread=1) + case.reads(stray, 1, error=0.0, truncated=0))
    assert chains(main) <= found and case.row(main).reads > 95


def test_a_non_canonical_site_of_one_sample_is_kept(case):
    main, odd = case.rna(MAIN), case.rna([MAIN[0], (1800, 1990), *MAIN[2:]])
    case.genome(main, odd, motifs={(1990, 2500): b"GAAG"})
    found = case.run(case.reads(main, 60), case.reads(main, 30, seed=1) + case.reads(odd, 30), align=True)
    assert found == chains(main, odd)


@pytest.mark.parametrize("motif, real", [(b"CCTC", False), (b"GTAG", True)])
def test_a_repeat_alone_does_not_make_an_intron_a_template_switch(case, motif, real):
    main, jumped = case.rna(MAIN), case.rna([*MAIN[:4], (4000, 4150), (4400, 4600)])
    case.genome(main)
    for position in (4150, 4400):
        case.plant(position - 4, b"CA" + motif[2:] + motif[:2] + b"GA")
    found = case.run(case.reads(main, 100) + case.reads(jumped, 15, error=0.01))
    assert found == chains(main, *[jumped] * real)
    assert ("template_switching" in set(case.found.introns.verdict)) != real


def test_read_through_is_flagged_and_the_genes_stay_apart(case):
    following = [(start + 5000, end + 5000) for start, end in MAIN]
    first, second, through = case.rna(MAIN), case.rna(following), case.rna(MAIN[:4] + following[1:])
    case.genome(first, second, through)
    assert case.run(case.reads(first, 60) + case.reads(second, 60) + case.reads(through, 8)) == chains(
        first, second, through
    )
    assert case.row(first).gene_id != case.row(second).gene_id
    assert case.row(through)["flags"] == "read_through"
    assert case.row(through).gene_id not in (case.row(first).gene_id, case.row(second).gene_id)


def test_antisense_overlap_gives_two_genes(case):
    main, anti = case.rna(MAIN), case.rna([(4100, 4900), (5400, 5600), (6200, 6400)], antisense=True)
    case.genome(main, anti)
    assert case.run(case.reads(main, 60) + case.reads(anti, 30), align=True) == chains(main, anti)
    assert [case.row(main).reads, case.row(anti).reads] == pytest.approx([60, 30], abs=3)


def test_fold_backs_and_concatemers_count_once(case):
    case.genome(main := case.rna(MAIN))
    reads = case.reads(main, 50, truncated=0)
    reads[:5] = [replace(read, bases=read.bases + reverse_complement(read.bases)) for read in reads[:5]]
    reads[5:10] = [replace(read, bases=read.bases * 2) for read in reads[5:10]]
    assert case.run(reads, align=True) == chains(main)
    assert case.row(main).reads == 50 and case.found.summary["chimeric_reads"] == 10


def test_a_single_exon_gene_is_kept_and_genomic_dna_is_not(case):
    main, single = case.rna(MAIN), case.rna([(6000, 6900)])
    case.genome(main)
    starts = np.random.RandomState(1).randint(7500, 10_500, 80).tolist()
    dna = [case.rna([(start, start + 300 + start % 700)], antisense=start % 2) for start in starts]
    case.run(case.reads(main, 30) + case.reads(single, 15) + [r for t in set(dna) for r in case.reads(t, 1, tail=0)])
    (found,) = [t for t in case.found.transcripts if not t.introns]
    assert found.strand == case.strand and np.abs(np.subtract(found.exons, single.exons)).max() <= 10


@pytest.mark.parametrize("third, real", [(10, False), (150, True)])
def test_retention_must_exceed_that_of_the_other_introns(case, third, real):
    case.genome(main := case.rna(MAIN))
    kept = [case.rna([*MAIN[:i], (MAIN[i][0], MAIN[i + 1][1]), *MAIN[i + 2 :]]) for i in range(4)]
    reads = [read for t, n in zip(kept, (10, 10, third, 10), strict=True) for read in case.reads(t, n, truncated=0)]
    assert case.run(case.reads(main, 200) + reads) == chains(main, *[kept[2]] * real)


def test_a_chain_that_no_read_spans_is_inferred_from_overlapping_reads(case):
    exons = [(start, start + 200) for start in range(1000, 11_000, 500)]
    case.genome(main := case.rna(exons))
    reads = case.reads(case.rna(exons[:6]), 2, tail=0, truncated=0) + case.reads(case.rna(exons[-6:]), 2, truncated=0)
    for i in range(1, 14):
        (start, donor), *inner, (acceptor, end) = exons[i : i + 6]
        piece = case.rna([(start + 40 + 9 * i, donor), *inner, (acceptor, end - 40 - 7 * i)])
        reads += case.reads(piece, 1, tail=0, truncated=0)
    assert case.run(reads) == chains(main)
    assert case.row(main).full_chain_reads == 0 and case.row(main)["flags"] == "inferred" and case.row(main).reads == 17


def test_a_chain_has_two_starts_where_reads_show_two(case):
    near, far = case.rna([(1400, 1550), *MAIN[1:]]), case.rna([(1100, 1550), *MAIN[1:]])
    case.genome(near)
    case.run(case.reads(near, 120, truncated=0) + case.reads(far, 40, truncated=0))
    isoforms = case.found.isoforms.sort_values("length")
    assert isoforms.reads.tolist() == pytest.approx([120, 40], abs=3)
    assert isoforms["flags"].iloc[1] == "alternative_start"


def test_a_degraded_sample_does_not_hide_an_inner_start(case):
    main, inner = case.rna(MAIN), case.rna([(2550, 2640), *MAIN[3:]])
    case.genome(main)
    intact = case.reads(main, 100, truncated=0.05) + case.reads(inner, 45, truncated=0.05)
    assert case.run(intact, case.reads(main, 900, truncated=0.95, seed=1)) == chains(main, inner)


def test_a_single_exon_isoform_gets_its_share_of_the_reads_that_all_isoforms_fit(case):
    spliced, single = case.rna([(1000, 1400), (1800, 3000)]), case.rna([(1000, 3000)])
    case.genome(spliced)
    case.run(case.reads(spliced, 100, truncated=0.7) + case.reads(single, 400, truncated=0.7))
    assert [case.row(spliced).reads, case.row(single).reads] == pytest.approx([100, 400], abs=30)


def test_deep_degraded_reads_make_no_single_exon_isoform_in_the_last_exon(case):
    case.genome(main := case.rna(MAIN))
    case.run(case.reads(main, 4000, truncated=0.95, error=0.0))
    assert len(case.found.isoforms) == 1


def test_genes_that_share_only_a_first_exon_stay_apart(case):
    first, second = case.rna(MAIN), case.rna([MAIN[0], (6000, 6300), (7000, 7200), (8000, 8500)])
    case.genome(first, second)
    case.run(case.reads(first, 30) + case.reads(second, 30))
    assert case.row(first).gene_id != case.row(second).gene_id


def test_isoforms_with_too_few_reads_are_left_out_and_others_take_their_reads(case):
    main, minor = case.rna(MAIN), case.rna([MAIN[0], *MAIN[2:]])
    case.genome(main, minor)
    reads = case.reads(main, 40) + case.reads(minor, 8, truncated=0)
    assert case.run(reads) == chains(main, minor)
    assert case.run(reads, min_reads=15) == chains(main)
    assert "too_few_reads" in set(case.found.rejected.reason) and case.row(main).reads == pytest.approx(40, abs=1)


def test_rare_recombinants_of_two_isoforms_are_not_isoforms(case):
    last = (5000, 5500)
    first, second = case.rna(MAIN), case.rna([(1400, 1550), *MAIN[1:4], last])
    mixed = case.rna([*MAIN[:4], last])
    case.genome(first, second)
    reads = case.reads(first, 800) + case.reads(second, 800) + case.reads(mixed, 2, truncated=0)
    assert case.run(reads) == chains(first, second)


def test_isoforms_of_ambiguously_mapped_reads_are_flagged(case):
    case.genome(main := case.rna(MAIN))
    sure = write_long_bam(case.folder / "sure.bam", case.reference, case.reads(main, 20))
    with pysam.AlignmentFile(sure) as source, pysam.AlignmentFile(case.folder / "a.bam", "wb", source) as target:
        for record in source:
            record.mapping_quality = 0
            target.write(record)
    assert case.run_files([case.folder / "a.bam"]) == chains(main)
    assert case.row(main)["flags"] == "multimapped"


def test_unequal_degradation_is_reported(case):
    case.genome(main := case.rna(MAIN))
    case.run(case.reads(main, 200, truncated=0.1), case.reads(main, 200, truncated=0.8, seed=1))
    samples = case.found.summary["samples"]
    assert samples["s0"]["mean_reach"] > 3 * samples["s1"]["mean_reach"]
