"""The loops of segmentation. `boundaries` are sorted intron ends, and `signal` holds the reads at each."""

cimport cython
from libc.math cimport exp, sqrt
from libc.stdint cimport int8_t, int64_t
from libc.stdlib cimport free, malloc

import numpy as np

cdef enum:
    SHORTEST = 5
    MAX_CANDIDATES = 50  # in one run of the dynamic programme, whose cost is cubic in them
    MAX_WORK = 10000000  # candidates cubed, times rows
    RESCUE_READS = 20
    ABSENT = 1
    PRESENT = 2

cdef double PRESENT_SHARE = 0.9
cdef int64_t IMPOSSIBLE = -(1LL << 60)

MIN_SEGMENT = SHORTEST


def smoothed_peaks(const int[::1] boundaries, const int[::1] signal, int sigma):
    """Positions and heights of the smoothed signal's maxima, then the mean and deviation of its positive values."""
    cdef int radius = 4 * sigma, count, first = 0, last = 0, i, position, found = 0
    cdef double[::1] bell = np.empty(radius + 1)
    cdef double value, previous = 0, total = 0, squares = 0, positive = 0, mean
    cdef bint rising = False
    sites_array, reads_array = pile_up(boundaries, signal)
    cdef int[::1] sites = sites_array
    cdef int64_t[::1] reads = reads_array
    count = sites.shape[0]
    # The bell's cut-off edges can add a maximum each.
    peaks_array, heights_array = np.empty(3 * count, np.int32), np.empty(3 * count)
    cdef int[::1] peaks = peaks_array
    cdef double[::1] heights = heights_array
    for i in range(radius + 1):
        bell[i] = exp(-0.5 * i * i / (sigma * sigma))
    position = sites[0] - radius if count else 0
    while first < count:
        while last < count and sites[last] <= position + radius:
            last += 1
        if sites[first] < position - radius:
            first += 1
        value = 0
        for i in range(first, last):
            value += reads[i] * bell[abs(sites[i] - position)]
        if value < previous and rising and found < 3 * count:
            peaks[found] = position - 1
            heights[found] = previous
            found += 1
        if value != previous:
            rising = value > previous
        previous = value
        if first < last:
            total += value
            squares += value * value
            positive += 1
            position += 1
        elif first < count:
            position = sites[first] - radius
    positive = max(positive, 1)
    mean = total / positive
    return peaks_array[:found], heights_array[:found], mean, sqrt(max(squares / positive - mean * mean, 0))


cdef tuple pile_up(const int[::1] boundaries, const int[::1] signal):
    """The distinct positions, and the reads at each."""
    sites_array, reads_array = np.empty(boundaries.shape[0], np.int32), np.zeros(boundaries.shape[0], np.int64)
    cdef int[::1] sites = sites_array
    cdef int64_t[::1] reads = reads_array
    cdef int i, count = 0
    for i in range(boundaries.shape[0]):
        if i == 0 or boundaries[i] != boundaries[i - 1]:
            sites[count] = boundaries[i]
            count += 1
        reads[count - 1] += signal[i]
    return sites_array[:count], reads_array[:count]


cdef int first_from(const int[::1] positions, int position) noexcept:
    cdef int low = 0, high = positions.shape[0], middle
    while low < high:
        middle = (low + high) // 2
        if positions[middle] < position:
            low = middle + 1
        else:
            high = middle
    return low


def choose_cuts(
    candidates, const double[::1] heights, double fixed_above, boundaries, owners, starts, ends, offsets, weights,
    min_support,
):
    """The candidates higher than `fixed_above`, and between them those that best tell the reads apart."""
    cdef Cutter cutter = Cutter()
    cdef int i, previous = 0
    chosen = np.zeros(len(candidates), np.int8)
    cutter.candidates, cutter.heights, cutter.chosen = candidates, heights, chosen
    cutter.boundaries, cutter.owners = boundaries, owners
    cutter.starts, cutter.ends, cutter.offsets, cutter.weights = starts, ends, offsets, weights
    cutter.min_support = min_support
    cutter.rows = np.empty(len(weights), np.int32)
    cutter.row_weights = np.empty(len(weights), np.int32)
    cutter.listed = np.zeros(len(weights), np.int8)
    for i in range(heights.shape[0]):
        if heights[i] > fixed_above:
            cutter.chosen[i] = True
            cutter.cut(previous, i)
            previous = i
    return candidates[chosen.view(bool)]


@cython.final
cdef class Cutter:
    cdef const int[::1] candidates, boundaries, owners, starts, ends, offsets, weights
    cdef const double[::1] heights
    cdef int[::1] rows, row_weights
    cdef int8_t[::1] chosen, listed
    cdef int min_support

    cdef int cut(self, int first, int last) except -1:
        """Choose among the candidates between two fixed ones."""
        cdef int64_t size = last - first + 1
        cdef int rows = 0, i, middle
        if size < 3:
            return 0
        if size <= MAX_CANDIDATES:
            rows = self.list_rows(self.candidates[first], self.candidates[last])
            if size == 3 or size * size * size * rows <= MAX_WORK:
                return self.optimise(first, size, rows)
        middle = (first + last) // 2
        for i in range(max(first + 1, middle - 5), min(last, middle + 6)):
            if self.heights[i] > self.heights[middle]:
                middle = i
        self.chosen[middle] = True
        self.cut(first, middle)
        return self.cut(middle, last)

    cdef int list_rows(self, int start, int end) noexcept:
        """Only structures with a boundary in the interval matter: the others are alike all along it."""
        cdef int i, row, count = 0
        for i in range(first_from(self.boundaries, start + 1), first_from(self.boundaries, end)):
            row = self.owners[i]
            if not self.listed[row]:
                self.listed[row] = True
                self.rows[count] = row
                self.row_weights[count] = self.weights[row]
                count += 1
        for i in range(count):
            self.listed[self.rows[i]] = False
        return count

    cdef void describe(self, const int* points, int size, int rows, int8_t* states, int64_t* ambiguous) noexcept:
        """Set each row's state on every segment i..j, and the ambiguous reads there.

        A read is judged on the part of the segment that it spans, so that truncation neither makes nor stops a cut.
        """
        cdef int covered[MAX_CANDIDATES]
        cdef int spanned[MAX_CANDIDATES]
        cdef double needed[MAX_CANDIDATES * MAX_CANDIDATES]
        cdef int i, j, r, block, first, stop, passed, bases, span, pair
        for i in range(size):
            for j in range(i + 1, size):
                ambiguous[i * size + j] = 0
                needed[i * size + j] = PRESENT_SHARE if points[j] - points[i] >= 100 else (
                    PRESENT_SHARE / (1 + (2 * PRESENT_SHARE - 1) * exp(-0.05 * (points[j] - points[i])))
                )
        for r in range(rows):
            block = first = self.offsets[self.rows[r]]
            stop = self.offsets[self.rows[r] + 1]
            passed = 0
            for i in range(size):
                while block < stop and self.ends[block] <= points[i]:
                    passed += self.ends[block] - self.starts[block]
                    block += 1
                covered[i] = passed + (max(points[i] - self.starts[block], 0) if block < stop else 0)
                spanned[i] = min(max(points[i], self.starts[first]), self.ends[stop - 1])
            for i in range(size):
                for j in range(i + 1, size):
                    pair = i * size + j
                    bases, span = covered[j] - covered[i], spanned[j] - spanned[i]
                    states[pair * rows + r] = 0
                    if bases > needed[pair] * span:
                        states[pair * rows + r] = PRESENT
                    elif span - bases > needed[pair] * span:
                        states[pair * rows + r] = ABSENT
                    elif span:
                        ambiguous[pair] += self.row_weights[r]

    cdef int optimise(self, int first, int size, int rows) except -1:
        """Maximise the reads that change state at the cuts, less the reads that are ambiguous between them."""
        cdef int64_t score[MAX_CANDIDATES * MAX_CANDIDATES]  # of the best suffix that begins with segment i..j
        cdef int64_t ambiguous[MAX_CANDIDATES * MAX_CANDIDATES]
        cdef int following[MAX_CANDIDATES * MAX_CANDIDATES]
        cdef const int* points = &self.candidates[first]
        cdef const int* weights = &self.row_weights[0]
        cdef int i, j, k, r, contrast, last = size - 1
        cdef int64_t best
        cdef int8_t* left
        cdef int8_t* right
        cdef int8_t* states = <int8_t*>malloc(size * size * rows + 1)
        if states == NULL:
            raise MemoryError
        self.describe(points, size, rows, states, ambiguous)
        for i in range(last - 1, -1, -1):
            for j in range(i + 1, size):
                score[i * size + j] = IMPOSSIBLE
                if points[j] - points[i] < SHORTEST:
                    continue
                best = 0 if j == last else IMPOSSIBLE
                left = states + (i * size + j) * rows
                for k in range(last, j, -1):
                    if score[j * size + k] == IMPOSSIBLE:
                        continue
                    right = states + (j * size + k) * rows
                    contrast = 0
                    for r in range(rows):
                        contrast += weights[r] * ((left[r] | right[r]) == (PRESENT | ABSENT))
                    if contrast >= self.min_support and contrast + score[j * size + k] > best:
                        best = contrast + score[j * size + k]
                        following[i * size + j] = k
                if best != IMPOSSIBLE:
                    score[i * size + j] = best - ambiguous[i * size + j]
        free(states)
        i, j = 0, last
        for k in range(last - 1, 0, -1):
            if score[k] > score[j]:
                j = k
        while j != last:
            self.chosen[first + j] = True
            i, j = j, following[i * size + j]
        return 0


def rescue_sites(cuts_array, const int[::1] boundaries, const int[::1] signal, int sigma, int min_support):
    """Add, heaviest first, sites over 2 sigma from any cut that are well supported or stand clear of scatter.

    These are the sites that smoothing hides on the flank of a stronger one, or that others' noise outvoted.
    """
    cdef const int[::1] cuts = cuts_array
    sites_array, reads_array = pile_up(boundaries, signal)
    cdef int[::1] sites = sites_array
    cdef int64_t[::1] reads = reads_array
    cdef int reach = 2 * sigma, i, k, site
    cdef int64_t near, around
    for k in range(cuts.shape[0]):
        for i in range(first_from(sites, cuts[k] - reach), first_from(sites, cuts[k] + reach + 1)):
            reads[i] = 0
    cdef Py_ssize_t[::1] order = (-reads_array).argsort(kind="stable")
    cdef list rescued = []
    for k in range(order.shape[0]):
        if reads[order[k]] == 0:
            continue
        near = around = 0
        site = sites[order[k]]
        for i in range(first_from(sites, site - reach), first_from(sites, site + reach + 1)):
            around += reads[i]
            if abs(sites[i] - site) <= sigma:
                near += reads[i]
        if near >= min_support and (near >= RESCUE_READS or 2 * reads[order[k]] >= around):
            rescued.append(site)
            for i in range(first_from(sites, site - reach), first_from(sites, site + reach + 1)):
                reads[i] = 0
    return np.sort(np.concatenate((cuts_array, np.array(rescued, np.int32)))) if rescued else cuts_array
