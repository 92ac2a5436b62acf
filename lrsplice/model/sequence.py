"""Nucleotide sequences, as upper-case bytes."""

from lrsplice.model._codons import translate as translate, translate_everywhere as translate_everywhere

_COMPLEMENT = bytes.maketrans(b"ACGTRYKMBDHV", b"TGCAYRMKVHDB")

# The first and last two bases of an intron, on the transcript's strand, commonest first.
SPLICE_MOTIFS = (b"GTAG", b"GCAG", b"ATAC")


def reverse_complement(bases: bytes) -> bytes:
    return bases.translate(_COMPLEMENT)[::-1]


MOTIF_STRAND = dict.fromkeys(SPLICE_MOTIFS, "+") | {reverse_complement(motif): "-" for motif in SPLICE_MOTIFS}
