# distutils: language = c++
"""Exact matches of a short piece of a read near its locus, found without an index."""

from libc.math cimport log2
from libc.stdint cimport int64_t, uint8_t, uint64_t
from libc.string cimport memcpy, memset
from libcpp.vector cimport vector

cpdef enum:
    WORD = 8  # bases that are compared at once, and so the shortest match that can be found
    SEED = 15  # the shortest match from which minimap2 makes a terminal exon

cdef enum:
    SLOT_BITS = 12
    MOST_PLACES = 8  # a piece that matches at more is a repeat, and its matches say nothing


cdef inline uint64_t _word(const uint8_t* bases) noexcept:
    cdef uint64_t word
    memcpy(&word, bases, WORD)
    return word


cdef inline int _slot(uint64_t word) noexcept:
    return word * 0x9E3779B97F4A7C15ULL >> 64 - SLOT_BITS


cdef int _telling_length(const uint8_t* bases, int length) noexcept:
    """The length without the bases that repeat a 5-mer, so that tails and simple repeats count for little."""
    cdef uint8_t seen[1024]
    cdef int position, kmer = 0, count = 4
    memset(seen, 0, sizeof(seen))
    for position in range(length):
        kmer = (kmer << 2 | bases[position] >> 1 & 3) & 1023
        if position >= 4:
            count += not seen[kmer]
            seen[kmer] = True
    return count


cpdef list exact_matches(const uint8_t[::1] genome, int64_t start, int64_t end, bytes piece, int shortest):
    """The start, end and telling length of each match within start..end that has `shortest` telling bases."""
    cdef const uint8_t* read = piece
    cdef int length = len(piece), stride = shortest - WORD + 1, place, before, after, telling
    cdef int latest[1 << SLOT_BITS]  # the last place on the read of a word with this slot, counted from 1
    cdef vector[int] earlier = vector[int](length + 1)
    cdef uint64_t word
    start, end = max(0, start), min(genome.shape[0], end)
    cdef int64_t position = start
    matches = []
    memset(latest, 0, sizeof(latest))
    for place in range(length - WORD + 1):
        word = _word(read + place)
        if word >> 16 != word << 16 >> 16:  # no run of one or two bases
            earlier[place + 1] = latest[_slot(word)]
            latest[_slot(word)] = place + 1
    while position + WORD <= end:
        word = _word(&genome[position])
        place = latest[_slot(word)] - 1
        while place >= 0:
            if _word(read + place) == word:
                before, after = 0, WORD
                while before < min(stride, place, position - start) and (
                    read[place - before - 1] == genome[position - before - 1]
                ):
                    before += 1
                if before < stride:  # or the previous word has found this match
                    while after < min(length - place, end - position) and read[place + after] == genome[position + after]:
                        after += 1
                    if before + after >= shortest:
                        telling = _telling_length(read + place - before, before + after)
                        if telling >= shortest:
                            matches.append((position - before, position + after, telling))
            place = earlier[place + 1] - 1
        position += stride
    return matches


cpdef list terminal_seeds(const uint8_t[::1] genome, int64_t origin, int64_t reach, bytes piece):
    """Where the clipped end of a read may lie, up to `reach` bases right of `origin`, or left if that is negative.

    As in minimap2's chains, a place needs one matching base more for each doubling of its distance.
    """
    cdef int64_t start, end, group_start = 0, group_end = 0
    cdef int telling, total = 0
    places = {}
    for start, end, telling in exact_matches(genome, min(origin, origin + reach), max(origin, origin + reach), piece, SEED):
        if not total or start > group_end + len(piece):
            group_start, total = start, 0
        if end > group_end or not total:
            total += min(telling, end - group_end) if total else telling
            group_end = end
        if total >= log2(1 + abs(start - origin)):
            places[group_start] = group_end
    return list(places.items()) if len(places) <= MOST_PLACES else []
