"""The loops over reads with which polishing gives each read its intron chain."""

import numpy as np

from lrsplice.discover.junctions import parameters

from cpython cimport array as arrays
from cpython.bytes cimport PyBytes_FromStringAndSize
from libc.stdint cimport int16_t, int32_t, int64_t, uint8_t, uint64_t

cdef int UNALIGNED_EXON = parameters.UNALIGNED_EXON, WORSE_FIT = parameters.WORSE_FIT, END_LEAD = parameters.END_LEAD
cdef int OVERHANG = parameters.OVERHANG, UNDERHANG = parameters.UNDERHANG, EXTENSION_GAIN = parameters.EXTENSION_GAIN

cdef enum:
    BAND = 6
    ANCHOR = 28  # aligned bases from which an end's extension starts
    EXTENSION = ANCHOR + 32
    MOST_PATHS = 256


cdef int extension_score(const uint8_t* read, int size, const uint8_t* text, int* reach) noexcept:
    """Best score of a banded alignment that starts at the read's first base. `reach` gets its length in the text."""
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


cdef inline int count_below(const int* ordered, int size, int value) noexcept:
    cdef int middle, low = 0
    while low < size:
        middle = (low + size) // 2
        if ordered[middle] < value:
            low = middle + 1
        else:
            size = middle
    return low


cdef class Polisher:
    """Builds each read's chain from pieces. A piece is a pair: trusted introns, and unresolved gaps.

    Call `keep` or `choose` for every group, then `extend` for both sides, and last `chains`.
    """

    cdef const uint8_t[::1] reference
    cdef int origin
    cdef const int32_t[:, ::1] aligned_span, intron
    cdef const int32_t[::1] owner
    cdef const int64_t[::1] offsets
    cdef const int16_t[::1] inserted
    cdef const uint64_t[:, :, ::1] end_window
    cdef const uint8_t[:, :, ::1] end_filled
    cdef int32_t[:, ::1] span, core, end_piece
    cdef int32_t[::1] piece  # per row of a read's introns
    cdef dict pieces

    def __init__(self, reads, span, core):
        """`span` and `core` start as copies of the reads' span, and are updated."""
        self.reference, self.origin, self.span, self.core = reads.reference, reads.origin, span, core
        self.aligned_span, self.intron, self.owner, self.offsets = reads.span, reads.intron, reads.owner, reads.offsets
        self.inserted, self.end_window, self.end_filled = reads.inserted, reads.end_window, reads.end_filled
        self.piece, self.end_piece = np.zeros(len(reads.intron), np.int32), np.zeros((len(span), 2), np.int32)
        self.pieces = {((), ()): 0}

    cdef int number(self, tuple introns, tuple unresolved) except -1:
        return self.pieces.setdefault((introns, unresolved), len(self.pieces))

    def keep(self, group):
        """Leave the group's reads as they are aligned."""
        cdef arrays.array rows = group.rows
        cdef int i, number = self.number(group.introns, ())
        for i in range(len(rows)):
            self.piece[rows.data.as_ints[i]] = number

    def choose(self, group, list edits, list bonuses, bytes own_edits, bint is_deletion):
        """Give each read the path with the fewest edits less its bonus, if it fits about as well as its alignment.

        Any other read loses its short terminal exon, is unspliced if the gap `is_deletion`, or stays unresolved.
        """
        cdef arrays.array rows = group.rows
        cdef list paths = group.paths
        cdef tuple introns = group.introns
        cdef const uint8_t* path_edits[MOST_PATHS]
        cdef double[MOST_PATHS] bonus
        cdef int[MOST_PATHS] number, left, right
        cdef int i, k, row, best, fit, own, n = len(paths), aligned = paths.index(introns) if introns in paths else -1
        cdef int start = introns[0][0], end = introns[len(introns) - 1][1], exons = 0
        cdef bint poor, first = group.short_first, last = group.short_last
        for k in range(len(introns) - 1):
            exons += introns[k + 1][0] - introns[k][1]
        for k in range(n):
            path_edits[k], bonus[k], number[k] = <bytes>edits[k], bonuses[k], self.number(paths[k], ())
            left[k], right[k] = paths[k][0][0], paths[k][len(paths[k]) - 1][1]
        for i in range(len(rows)):
            row, best, poor = rows.data.as_ints[i], 0, n == 0
            if n:
                for k in range(1, n):
                    if path_edits[k][i] - bonus[k] < path_edits[best][i] - bonus[best]:
                        best = k
                fit, own = path_edits[best][i], <uint8_t>own_edits[i]
                poor = fit > own + WORSE_FIT or (self.inserted[row] >= UNALIGNED_EXON and fit > own - END_LEAD)
                if best != aligned:  # the path must leave the read its exons on both sides
                    poor |= not first and left[best] <= self.exon_bound(row - 1, row, 0)
                    poor |= not last and right[best] >= self.exon_bound(row + len(introns), row, 1)
                if fit >= own and best != aligned:  # a terminal exon moves only if one place is clearly the best
                    for k in range(n):
                        if (first and left[k] != left[best]) or (last and right[k] != right[best]):
                            poor |= path_edits[k][i] < fit + END_LEAD
            self.piece[row] = 0 if poor else number[best]
            if not poor:
                if best != aligned and first:
                    self.move_end(row, 0, min(self.span[self.owner[row], 0] + left[best] - start, left[best] - 1))
                if best != aligned and last:
                    self.move_end(row, 1, max(self.span[self.owner[row], 1] + right[best] - end, right[best] + 1))
            elif first or last:
                self.move_end(row, not first, end if first else start)
            elif not is_deletion:
                # The read's spare bases are rounded to five, so that similar reads share a chain.
                self.piece[row] = self.number((), ((start, end, max(0, self.inserted[row] + exons + 2) // 5 * 5),))

    cdef inline int exon_bound(self, int neighbour, int row, int side) noexcept:
        """Where the exon between a row and its neighbour on this side ends: at that intron, or at the read's end."""
        cdef int r = self.owner[row]
        if self.offsets[r] <= neighbour < self.offsets[r + 1]:
            return self.intron[neighbour, 1 - side]
        return self.aligned_span[r, side]

    cdef inline void move_end(self, int row, int side, int position) noexcept:
        self.span[self.owner[row], side] = self.core[self.owner[row], side] = position

    def extend(self, int side, list introns):
        """Continue the reads' ends (0 left, 1 right) across these introns, which are sorted by their near site."""
        cdef arrays.array held = arrays.array("i", [intron[k] for k in (1 - side, side) for intron in introns])
        cdef int r, end, limit, first, stop, best, n = len(introns)
        cdef const int* near = held.data.as_ints
        for r in range(len(self.span) if n else 0):
            end = self.span[r, side]
            if end != self.aligned_span[r, side]:
                continue
            limit = self.span[r, 1 - side]  # the site must lie in the read's terminal exon
            if self.offsets[r + 1] > self.offsets[r]:
                limit = self.intron[self.offsets[r + side] - side, side]
            if side == 0:
                first = count_below(near, n, end - UNDERHANG)
                stop = count_below(near, n, min(end + OVERHANG, limit - UNDERHANG) + 1)
            else:
                first = count_below(near, n, max(end - OVERHANG, limit + UNDERHANG))
                stop = count_below(near, n, end + UNDERHANG + 1)
            if stop > first:
                self.core[r, side] = min(end, near[first]) if side else max(end, near[stop - 1])
                best = self.best_extension(r, side, near, near + n, first, stop)
                if best >= 0:
                    self.end_piece[r, side] = self.number((introns[best],), ())

    cdef int best_extension(self, int r, int side, const int* near, const int* far, int first, int stop) noexcept:
        """The intron across which the read's end clearly continues, or -1. Moves the end if there is one."""
        cdef uint8_t[EXTENSION] bases
        cdef uint8_t[EXTENSION + 2 * BAND + 1] text
        cdef int j, k, at, position, score, reach, end = 0, chosen = -1, best = -1000, second = -1000, unspliced = 0
        cdef int step = 2 * side - 1, clipped = self.end_filled[r, side, side]
        if clipped + step * (self.span[r, side] - near[first if side else stop - 1]) < EXTENSION_GAIN // 2:
            return -1  # too few bases lie beyond the site
        cdef int inside = min(ANCHOR, self.end_filled[r, side, 1 - side]), size = inside + clipped
        cdef int begin = self.span[r, side] - step * inside  # a boundary, not a base
        for k in range(size):
            at = self.end_filled[r, side, 0] + step * (k - inside) - (1 - side)
            bases[k] = (self.end_window[r, side, 0] >> at & 1) | (self.end_window[r, side, 1] >> at & 1) << 1
        for j in range(first - 1, stop):  # the first round is without an intron
            position = begin - step * BAND
            for k in range(size + 2 * BAND + 1):
                if j >= first and position == near[j]:
                    position = far[j]
                at = position - 1 + side - self.origin
                text[k] = (self.reference[at] >> 1) & 3 if 0 <= at < self.reference.shape[0] else 3
                position += step
            score = extension_score(bases, size, text, &reach)
            if j < first:
                unspliced = score
            elif score > best:
                second, best, chosen, end = best, score, j, begin + step * reach + far[j] - near[j]
            else:
                second = max(second, score)
        if best - unspliced < EXTENSION_GAIN or best - second < END_LEAD:
            return -1
        self.span[r, side] = self.core[r, side] = end
        return chosen

    def chains(self):
        """The distinct chains, each as a pair like a piece, and every read's index among them."""
        cdef list pieces = list(self.pieces)
        cdef dict by_pieces = {}, numbers = {}
        cdef int r, k, size
        cdef int32_t* own
        cdef bytes key
        result = np.empty(len(self.span), np.int32)
        cdef int32_t[::1] index = result
        for r in range(len(self.span)):
            size = self.offsets[r + 1] - self.offsets[r] + 2
            key = PyBytes_FromStringAndSize(NULL, 4 * size)
            own = <int32_t*><char*>key
            own[0], own[size - 1] = self.end_piece[r, 0], self.end_piece[r, 1]
            for k in range(1, size - 1):
                own[k] = self.piece[self.offsets[r] + k - 1]
            number = by_pieces.get(key)
            if number is None:
                introns, unresolved = [], []
                for k in range(size):
                    introns += pieces[own[k]][0]
                    unresolved += pieces[own[k]][1]
                number = by_pieces[key] = numbers.setdefault((tuple(introns), tuple(unresolved)), len(numbers))
            index[r] = number
        return list(numbers), result
