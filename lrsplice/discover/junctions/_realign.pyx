"""Aligns the bases that a read holds around a boundary to alternative splicings of the genome."""

from array import array

import numpy as np

from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t

cdef enum:
    CONTEXT = 72  # reference bases on each side: half a window, plus how far a site may move
    MAX_TEXT = 1024
    BAND = 6
    ANCHOR = 28  # aligned bases from which an end's extension starts
    EXTENSION = ANCHOR + 32


cdef inline int code(uint8_t base) noexcept:
    return (base >> 1) & 3


cdef int edit_distance(const uint64_t* window, const uint8_t* filled, const uint8_t* text, int size) noexcept:
    """Fewest edits that turn the window into some stretch of the text (Myers 1999)."""
    cdef uint64_t[4] places = [0, 0, 0, 0]
    cdef uint64_t plus = ~<uint64_t>0, minus = 0, equal, across, down, gain, loss
    cdef int i, left = filled[0], length = filled[0] + filled[1], score = length, best = length
    if length == 0:
        return 0
    for i in range(left):
        places[(window[0] >> (2 * i)) & 3] |= <uint64_t>1 << (left - 1 - i)
    for i in range(filled[1]):
        places[(window[1] >> (2 * i)) & 3] |= <uint64_t>1 << (left + i)
    for i in range(size):
        equal = places[code(text[i])]
        down = equal | minus
        across = (((equal & plus) + plus) ^ plus) | equal
        gain, loss = minus | ~(across | plus), plus & across
        score += <int>((gain >> (length - 1)) & 1) - <int>((loss >> (length - 1)) & 1)
        gain <<= 1
        plus, minus = (loss << 1) | ~(down | gain), gain & down
        best = min(best, score)
    return best


cdef int extension_score(const uint8_t* read, int size, const uint8_t* text, int* reach) noexcept:
    """Best score of a banded alignment that starts at the read's first base; `reach` gets its length in the text."""
    cdef int[2 * BAND + 3] row
    cdef int i, d, j, score, best = 0
    for d in range(2 * BAND + 3):
        row[d] = 0
    row[0] = row[2 * BAND + 2] = -1000
    reach[0] = 0
    for i in range(size):
        for d in range(1, 2 * BAND + 2):
            j = i + d - 1
            score = max(row[d] + (1 if read[i] == text[j] else -2), max(row[d + 1], row[d - 1]) - 2)
            row[d] = score
            if score > best:
                best, reach[0] = score, j + 1 - BAND
    return best


cdef class Realigner:
    cdef const uint8_t[::1] reference
    cdef const uint8_t* genome
    cdef int origin, limit
    cdef const int32_t[:, ::1] span, intron
    cdef const int32_t[::1] owner
    cdef const int64_t[::1] offsets
    cdef const uint64_t[:, ::1] window
    cdef const uint8_t[:, ::1] filled
    cdef const uint64_t[:, :, ::1] end_window
    cdef const uint8_t[:, :, ::1] end_filled

    def __init__(self, reads):
        self.reference, self.origin = reads.reference, reads.origin
        self.genome, self.limit = &self.reference[0] - self.origin, self.origin + len(reads.reference)
        self.span, self.intron, self.owner, self.offsets = reads.span, reads.intron, reads.owner, reads.offsets
        self.window, self.filled = reads.window, reads.filled
        self.end_window, self.end_filled = reads.end_window, reads.end_filled

    cdef inline uint8_t base(self, int position) noexcept:
        return self.genome[position] if self.origin <= position < self.limit else b"N"

    cdef void walk(self, uint8_t* text, int size, int position, int step, int row, int read) noexcept:
        """Copy bases outward from `position`, leaping the read's own introns from `row` on."""
        cdef int i, near = step < 0
        for i in range(size):
            if self.offsets[read] <= row < self.offsets[read + 1] and position + near == self.intron[row, near]:
                position = self.intron[row, 1 - near] - near
                row += step
            text[i * step] = self.base(position)
            position += step

    cdef int lay_exons(self, uint8_t* text, tuple path) except -1:
        """Put the path's internal exons after the left context, and return where they end."""
        cdef int k, position, size = CONTEXT
        for k in range(len(path) - 1):
            for position in range(<int>path[k][1], <int>path[k + 1][0]):
                if size < MAX_TEXT - CONTEXT:
                    text[size] = self.base(position)
                    size += 1
        return size

    cdef int run_edits(self, uint8_t* text, int size, int left, int right, int head, int count) noexcept:
        cdef int k, edits = 0
        self.walk(&text[CONTEXT - 1], CONTEXT, left - 1, -1, head - 1, self.owner[head])
        self.walk(&text[size], CONTEXT, right, 1, head + count, self.owner[head])
        for k in range(head, head + count):
            edits += edit_distance(&self.window[k, 0], &self.filled[k, 0], text, size + CONTEXT)
        return edits

    def distances(self, const int32_t[::1] heads, int count, tuple path):
        """For each run of `count` introns that begins at one of `heads`: its read's edits when spliced as `path`."""
        cdef uint8_t[MAX_TEXT] text
        cdef int i, size = self.lay_exons(text, path), left = path[0][0], right = path[len(path) - 1][1]
        result = np.empty(len(heads), np.int32)
        cdef int32_t[::1] edits = result
        for i in range(len(heads)):
            edits[i] = self.run_edits(text, size, left, right, heads[i], count)
        return result

    def total_edits(self, const int32_t[::1] rows, list paths, int ceiling):
        """Per path, the edits of these single introns' reads in all; counting stops above `ceiling`."""
        cdef uint8_t[MAX_TEXT] text
        cdef int i, size, total, left, right
        cdef tuple path
        totals = []
        for path in paths:
            size, total, left, right = self.lay_exons(text, path), 0, path[0][0], path[len(path) - 1][1]
            for i in range(len(rows)):
                total += self.run_edits(text, size, left, right, rows[i], 1)
                if total > ceiling:
                    break
            totals.append(total)
        return totals

    def extend(self, const int64_t[::1] reads, int side, const int64_t[::1] first, const int64_t[::1] stop,
               const int32_t[:, ::1] junctions):
        """Try to continue each read's end (0 left, 1 right) across the junctions first..stop.

        Columns: the best junction, its lead over staying unspliced, its lead over the other junctions,
        and the end that it gives the read.
        """
        cdef uint8_t[EXTENSION] bases
        cdef uint8_t[EXTENSION + 2 * BAND + 1] text
        cdef int step = 2 * side - 1
        cdef int i, j, k, r, inside, size, begin, position, score, unspliced, best, second, reach, site
        result = np.empty((len(reads), 4), np.int32)
        cdef int32_t[:, ::1] out = result
        for i in range(len(reads)):
            r = reads[i]
            inside = min(ANCHOR, self.end_filled[r, side, 1 - side])
            size = inside + self.end_filled[r, side, side]
            for k in range(inside):
                bases[inside - 1 - k] = (self.end_window[r, side, 1 - side] >> (2 * k)) & 3
            for k in range(size - inside):
                bases[inside + k] = (self.end_window[r, side, side] >> (2 * k)) & 3
            begin = self.span[r, side] - step * inside  # a boundary, not a base
            best = second = -1000
            unspliced = 0
            for j in range(first[i] - 1, stop[i]):
                site = junctions[j, 1 - side] if j >= first[i] else -1
                position = begin - step * BAND
                for k in range(size + 2 * BAND + 1):
                    if position == site:
                        position = junctions[j, side]
                    text[k] = code(self.base(position - 1 + side))
                    position += step
                score = extension_score(bases, size, text, &reach)
                if j < first[i]:
                    unspliced = score
                elif score > best:
                    second, best = best, score
                    out[i, 0], out[i, 3] = j, begin + step * reach + junctions[j, side] - site
                else:
                    second = max(second, score)
            out[i, 1], out[i, 2] = best - unspliced, best - second
        return result

    def runs(self, int short_exon, int short_end):
        """Runs of introns that short exons join: (introns, short first exon, short last exon) -> first rows."""
        cdef dict found = {}
        cdef int r, head, row, stop
        for r in range(len(self.span)):
            head, stop = self.offsets[r], self.offsets[r + 1]
            while head < stop:
                row = head + 1
                while row < stop and self.intron[row, 0] - self.intron[row - 1, 1] <= short_exon:
                    row += 1
                key = (
                    tuple([(self.intron[k, 0], self.intron[k, 1]) for k in range(head, row)]),
                    head == self.offsets[r] and self.intron[head, 0] - self.span[r, 0] <= short_end,
                    row == stop and self.span[r, 1] - self.intron[row - 1, 1] <= short_end,
                )
                heads = found.get(key)
                if heads is None:
                    heads = found[key] = array("i")
                heads.append(head)
                head = row
        return found
