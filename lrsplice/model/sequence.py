"""Nucleotide sequences, as upper-case bytes."""

from itertools import product

_STANDARD_CODE = "FFLLSSSSYY**CC*WLLLLPPPPHHQQRRRRIIIMTTTTNNKKSSRRVVVVAAAADDEEGGGG"  # NCBI's table 1
_AMINO_ACIDS = dict(zip(map(bytes, product(b"TCAG", repeat=3)), _STANDARD_CODE, strict=True))
_COMPLEMENT = bytes.maketrans(b"ACGTRYKMBDHV", b"TGCAYRMKVHDB")

# The first and last two bases of an intron, on the transcript's strand, commonest first.
SPLICE_MOTIFS = (b"GTAG", b"GCAG", b"ATAC")


def reverse_complement(bases: bytes) -> bytes:
    return bases.translate(_COMPLEMENT)[::-1]


def translate(bases: bytes) -> str:
    """The amino acids of whole codons in the standard code, with * for a stop and X for a codon that holds an N."""
    return "".join([_AMINO_ACIDS.get(bases[at : at + 3], "X") for at in range(0, len(bases) - 2, 3)])


MOTIF_STRAND = dict.fromkeys(SPLICE_MOTIFS, "+") | {reverse_complement(motif): "-" for motif in SPLICE_MOTIFS}
