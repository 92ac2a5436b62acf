"""Nucleotide sequences, as upper-case bytes."""

import numpy as np

_STANDARD_CODE = b"FFLLSSSSYY**CC*WLLLLPPPPHHQQRRRRIIIMTTTTNNKKSSRRVVVVAAAADDEEGGGG"  # NCBI's table 1
# A codon's number has its bases as digits in base 5, where 4 is any other letter.
_DIGITS = bytes(b"TCAG".find(base) % 5 for base in range(256))
_AMINO_ACIDS = np.pad(np.frombuffer(_STANDARD_CODE, np.uint8).reshape(4, 4, 4), (0, 1), constant_values=ord("X"))
_BY_NUMBER = _AMINO_ACIDS.tobytes().ljust(256)
_COMPLEMENT = bytes.maketrans(b"ACGTRYKMBDHV", b"TGCAYRMKVHDB")

# The first and last two bases of an intron, on the transcript's strand, commonest first.
SPLICE_MOTIFS = (b"GTAG", b"GCAG", b"ATAC")


def reverse_complement(bases: bytes) -> bytes:
    return bases.translate(_COMPLEMENT)[::-1]


def translate(bases: bytes) -> str:
    """The amino acids of whole codons in the standard code, with * for a stop and X for a codon that holds an N."""
    return translate_everywhere(bases)[::3].decode()


def translate_everywhere(bases: bytes) -> bytes:
    """The amino acid of the codon that begins at each base. Every third one gives a reading frame."""
    digits = np.frombuffer(bases.translate(_DIGITS), np.uint8)
    return (digits[:-2] * 25 + digits[1:-1] * 5 + digits[2:]).tobytes().translate(_BY_NUMBER)


MOTIF_STRAND = dict.fromkeys(SPLICE_MOTIFS, "+") | {reverse_complement(motif): "-" for motif in SPLICE_MOTIFS}
