"""Every reason that discovery gives, in plain words. A test holds this table against discovery's verdicts."""

from typing import NamedTuple


class Reason(NamedTuple):
    step: str
    words: str


REASONS = {
    "candidate": {
        "start_truncation": Reason("ends", "reads that broke off a longer RNA could explain its 5' end"),
        "end_truncation": Reason("ends", "reads that stop short of a longer RNA's end could explain its 3' end"),
        "start_unspliced": Reason("ends", "its 5' end lies in an intron, where unspliced RNA could explain it"),
        "end_unspliced": Reason("ends", "its 3' end lies in an intron, where unspliced RNA could explain it"),
        "end_priming": Reason("ends", "its 3' end lies before genomic A, where oligo(dT) primes inside an RNA"),
        "alignment_error": Reason("splice sites", "the reads do not establish one of its introns"),
        "never_spanned": Reason("support", "no read shows all of its introns; only overlapping reads imply it"),
        "explained_by_others": Reason("support", "stronger isoforms explain all of its reads"),
        "single_read": Reason("support", "it rests on a single read"),
        "unspliced": Reason("variants", "unspliced RNA of a stronger isoform could explain its retained intron"),
        "splicing_noise": Reason("variants", "a stronger isoform's splicing and alignment errors could explain it"),
        "recombination": Reason("variants", "a switch between two stronger isoforms, as in PCR, could explain it"),
        "no_end_peaks": Reason("single exons", "its reads share their ends too little to rule out pre-mRNA or DNA"),
        "too_few_reads": Reason("support", "too few reads count for it"),
    },
    "intron": {
        "alignment_error": Reason("splice sites", "its reads could be misaligned reads of another splicing"),
        "short_anchor": Reason("splice sites", "its reads match too few bases on one side to place it"),
        "unusual_motif": Reason("splice sites", "it has no splice motif, and is too rare or too short to be an intron"),
        "template_switching": Reason("splice sites", "its ends share a repeat that reverse transcriptase can jump"),
    },
    # Why an expected isoform never became a candidate.
    "absent": {
        "not_in_catalog": Reason("catalog", "this run only counted a given catalog, which lacks it"),
        "no_spliced_reads": Reason("alignment", "no read is spliced within it"),
        "intron_unseen": Reason("alignment", "it needs an intron that no alignment shows"),
        "intron_moved": Reason("splice sites", "it needs an intron that lost its reads to a close neighbour"),
        "intron_distrusted": Reason("splice sites", "it needs an intron that was not trusted"),
        "opposite_strand": Reason("strand", "its introns were placed on the other strand"),
        "part_of_longer": Reason(
            "clustering", "it is part of a longer candidate, and too few reads show just this part"
        ),
        "introns_not_joined": Reason("clustering", "its introns are trusted, but too few reads, if any, join them so"),
        "no_unspliced_pile": Reason(
            "single exons", "no pile of spare unspliced reads shares ends that resemble its own"
        ),
    },
    "read": {
        "unspliced": Reason("counting", "it is unspliced, and fits no reported isoform"),
        "no_isoform": Reason("counting", "it is spliced, but fits no reported isoform"),
        "unresolved_junction": Reason("splice sites", "one of its junctions fits no trusted intron"),
        "unmapped": Reason("alignment", "it does not align to the genome"),
        "contig_not_in_genome": Reason("alignment", "it aligns to a contig that the genome lacks"),
        "failed_quality_check": Reason("input", "it is marked as having failed quality checks"),
        "repeated_name": Reason("input", "it repeats a read of the same name and position"),
        "duplex_parent": Reason("input", "it is one strand of a duplex read, which is counted instead"),
    },
    "flag": {
        "read_through": Reason("", "it links two genes, and may be read-through"),
        "inferred": Reason("", "no read shows all of its introns"),
        "alternative_start": Reason("", "it is a further start of a reported chain"),
        "alternative_end": Reason("", "it is a further end of a reported chain"),
        "a_rich_end": Reason("", "genomic A follows its 3' end, which may come from internal priming"),
        "multimapped": Reason("", "most of its reads align equally well elsewhere"),
        "unusual_motif": Reason("", "one of its introns has no splice motif, and may be a deletion in the genome"),
        "paralogous": Reason("", "one of its junctions leads to a copy of another exon, and may be misaligned"),
        "split_reads": Reason("", "most of its reads continue elsewhere, as over a very long intron or in a fusion"),
    },
}


def reason(kind: str, name: str) -> Reason:
    """A name that is not in the table, as from a later version, stands for itself."""
    return REASONS[kind].get(name, Reason("", name.replace("_", " ")))
