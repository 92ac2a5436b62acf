"""Classes of splice motifs, from the commonest to the rarest. `genome` is indexed by position."""

from libc.stdint cimport uint8_t

cdef enum:
    GT_AG, GC_AG, AT_AC, NEAR_GT_AG, OTHER_MOTIF


cdef inline int differs(uint8_t base, uint8_t usual) noexcept:
    return base != usual and base != b"N"


cdef inline int class_on_strand(const uint8_t* genome, int start, int end, int strand) noexcept:
    cdef uint8_t a = genome[start], b = genome[start + 1], c = genome[end - 2], d = genome[end - 1]
    if strand > 0:
        if a == b"G" and c == b"A" and d == b"G" and (b == b"T" or b == b"C"):
            return GT_AG if b == b"T" else GC_AG
        if a == b"A" and b == b"T" and c == b"A" and d == b"C":
            return AT_AC
        return OTHER_MOTIF - (differs(a, b"G") + differs(b, b"T") + differs(c, b"A") + differs(d, b"G") <= 1)
    if a == b"C" and b == b"T" and d == b"C" and (c == b"A" or c == b"G"):
        return GT_AG if c == b"A" else GC_AG
    if a == b"G" and b == b"T" and c == b"A" and d == b"T":
        return AT_AC
    return OTHER_MOTIF - (differs(a, b"C") + differs(b, b"T") + differs(c, b"A") + differs(d, b"C") <= 1)


cdef inline int motif_class(const uint8_t* genome, int start, int end, int strand) noexcept:
    """On the given strand or, if that is 0, on the better one."""
    if strand:
        return class_on_strand(genome, start, end, strand)
    return min(class_on_strand(genome, start, end, 1), class_on_strand(genome, start, end, -1))


cdef inline int motif_strand(const uint8_t* genome, int start, int end) noexcept:
    """1 or -1 for the strand on which the intron is GT-AG, and 0 if on neither."""
    return (class_on_strand(genome, start, end, 1) == GT_AG) - (class_on_strand(genome, start, end, -1) == GT_AG)
