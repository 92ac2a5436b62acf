"""Translation by the standard code."""

from cpython.bytes cimport PyBytes_FromStringAndSize
from libc.stdint cimport uint8_t

cdef bytes STANDARD_CODE = b"FFLLSSSSYY**CC*WLLLLPPPPHHQQRRRRIIIMTTTTNNKKSSRRVVVVAAAADDEEGGGG"  # NCBI's table 1
cdef uint8_t[256] DIGIT = [b"TCAG".index(base) if base in b"TCAG" else 64 for base in range(256)]


cdef bytes amino_acids(const uint8_t[::1] bases, int step):
    cdef Py_ssize_t i, codons = max(0, len(bases) - 3 + step) // step
    cdef bytes result = PyBytes_FromStringAndSize(NULL, codons)
    cdef uint8_t* residues = result
    cdef const uint8_t* code = STANDARD_CODE
    cdef int number
    for i in range(codons):
        number = 16 * DIGIT[bases[step * i]] + 4 * DIGIT[bases[step * i + 1]] + DIGIT[bases[step * i + 2]]
        residues[i] = code[number] if number < 64 else c'X'
    return result


def translate(bases):
    """The amino acids of whole codons, with * for a stop and X for a codon that holds an N."""
    return amino_acids(bases, 3).decode()


def translate_everywhere(bases):
    """The amino acid of the codon that begins at each base. Every third one gives a reading frame."""
    return amino_acids(bases, 1)
