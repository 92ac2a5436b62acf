# distutils: language = c++
"""The reads of a bundle that are clipped at a splice site, and their bases there."""

from lrsplice.discover.fusions import parameters

from libc.stdint cimport int8_t, int32_t, uint8_t, uint64_t

from lrsplice.discover._positions cimport Positions

cdef int CLIP_PROBE = parameters.CLIP_PROBE, CLIP_WOBBLE = parameters.CLIP_WOBBLE
cdef const char* BASES = b"ACTG"  # as Reads packs them, with each base's two bits in two words


cdef class ClippedEnds:
    """`end` is 0 for a read's left end, and 1 for its right end."""

    cdef const int32_t[:, ::1] span
    cdef const uint64_t[:, :, ::1] window
    cdef const uint8_t[:, :, ::1] filled
    cdef const int8_t[::1] chimeric

    def __init__(self, reads):
        self.span, self.window, self.filled = reads.span, reads.end_window, reads.end_filled
        self.chimeric = reads.chimeric

    def by_site(self, int end, list sites):
        """The reads that are clipped near each of these sites, unless they are split or the clip is a tail."""
        cdef Positions ordered = Positions(sites)
        cdef dict found = {}
        cdef int r, nearest
        for r in range(len(self.span)):
            if self.filled[r, end, end] < CLIP_PROBE or self.chimeric[r]:
                continue
            nearest = ordered.below(self.span[r, end] - CLIP_WOBBLE)
            if nearest < <int>ordered.values.size() and ordered.values[nearest] <= self.span[r, end] + CLIP_WOBBLE:
                if not is_repetitive(self.bases(r, end)[1][:CLIP_PROBE]):
                    found.setdefault(ordered.values[nearest], []).append(r)
        return found

    cpdef tuple bases(self, int read, int end):
        """The aligned and the clipped bases, both read towards the clip."""
        cdef char[64] letters
        cdef int i, at, code, size = self.filled[read, end, 0] + self.filled[read, end, 1]
        cdef int aligned = self.filled[read, end, 1 - end]
        for i in range(size):
            at = i if end else size - 1 - i
            code = (self.window[read, end, 0] >> at & 1) | (self.window[read, end, 1] >> at & 1) << 1
            letters[i] = BASES[code if end else code ^ 2]  # the complement differs in the higher bit
        return letters[:aligned], letters[aligned:size]


cpdef bint is_repetitive(bytes bases) except -1:
    return max([bases.count(base) for base in (b"A", b"C", b"G", b"T", b"N")]) >= 0.6 * len(bases)
