# distutils: language = c++
"""Reduces alignments to what discovery keeps of them: introns, tails, and the bases around each boundary."""

import numpy as np

from lrsplice.discover.junctions import parameters

from cpython.unicode cimport PyUnicode_AsUTF8AndSize
from libc.stdint cimport int8_t, int16_t, int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memchr, memcpy
from libcpp.vector cimport vector

from lrsplice.discover.junctions._motifs cimport AT_AC, GT_AG, motif_class, motif_strand

cdef int SHORTEST_INTRON = parameters.SHORTEST_INTRON, TINY_INTRON = parameters.TINY_INTRON
cdef int FLANK = parameters.FLANK, MISMATCHED_SCORE = parameters.MISMATCHED_SCORE
cdef int SHORTEST_TAIL = parameters.SHORTEST_TAIL, TAIL_REACH = parameters.TAIL_REACH
cdef int LONGEST_FALSE_EXON = parameters.LONGEST_FALSE_EXON
cdef uint64_t LOWEST_BITS = 0x0101010101010101  # of eight bases

# For CIGAR operations. Tables are quicker than comparisons, whose outcome is random in noisy reads.
cdef uint8_t[16] KIND = list(b"MIDNS\0\0MM".ljust(16, b"\0"))  # by its number in a BAM file
cdef uint8_t[256] IN_READ = [letter in b"MIS" for letter in range(256)]
cdef uint8_t[256] IN_GENOME = [letter in b"MDN" for letter in range(256)]
cdef uint8_t[256] IS_INDEL = [letter in b"ID" for letter in range(256)]

cdef enum:
    HALF_WINDOW = 32
    LONGEST_SLIDE = 30


cdef struct Operation:
    uint8_t kind  # as in a CIGAR, with M for = and X
    int size
    int read  # where it begins
    int genome
    int errors_before


cdef struct Block:  # an exon as aligned
    int start
    int end
    int read_start
    int read_end
    int first_operation
    int last_operation


cdef struct Stretch:  # of genome, scoring two for each of a read's errors and minus one for each match
    int read
    int score
    int best
    int start
    int end  # where the score was best


cdef inline uint64_t eight(const uint8_t* bases) noexcept:
    cdef uint64_t word
    memcpy(&word, bases, 8)
    return word


cdef inline int mismatches(const uint8_t* read, const uint8_t* genome, int size) noexcept:
    cdef int i, n = 0
    for i in range(size):
        n += read[i] != genome[i]
    return n


cdef inline int mismatches_in_word(const uint8_t* read, const uint8_t* genome, int size) noexcept:
    """The same for one to eight bases, where eight can be read."""
    cdef uint64_t differing = (eight(read) ^ eight(genome)) << (64 - 8 * size)
    differing |= differing >> 4
    differing |= differing >> 2
    return ((differing | differing >> 1) & LOWEST_BITS) * LOWEST_BITS >> 56


cdef inline void advance(Stretch* stretch, int gain, int position, vector[Stretch]& mismatched) noexcept:
    """Extend the stretch to `position`. Once its score is used up, list it if it was bad enough, and start anew."""
    stretch.score += gain
    stretch.end = position if stretch.score > stretch.best else stretch.end
    stretch.best = max(stretch.best, stretch.score)
    cdef bint goes_on = stretch.score > 0
    if stretch.best >= MISMATCHED_SCORE and not goes_on:
        mismatched.push_back(Stretch(stretch.read, 0, stretch.best, stretch.start, stretch.end))
    stretch.start = stretch.start if goes_on else position
    stretch.score *= goes_on
    stretch.best *= goes_on


cdef inline int pack(const uint8_t* bases, int size, int at, uint64_t* window) noexcept:
    """Store up to 32 bases on each side of `at`, and return how many. Each of the two words has one bit per base."""
    cdef int i = 0, first = max(0, at - HALF_WINDOW), length = min(size, at + HALF_WINDOW) - first
    cdef uint64_t word, gather = 0x0102040810204080  # moves the lowest bit of each byte into the top byte
    window[0] = window[1] = 0
    while i + 8 <= length:
        word = eight(bases + first + i)
        window[0] |= (((word >> 1) & LOWEST_BITS) * gather >> 56) << i
        window[1] |= (((word >> 2) & LOWEST_BITS) * gather >> 56) << i
        i += 8
    while i < length:
        window[0] |= <uint64_t>((bases[first + i] >> 1) & 1) << i
        window[1] |= <uint64_t>((bases[first + i] >> 2) & 1) << i
        i += 1
    return length


cdef inline int count(const uint8_t* bases, int size, int step, uint8_t base) noexcept:
    cdef int i, n = 0
    for i in range(size):
        n += bases[i * step] == base
    return n


cdef inline int run_length(const uint8_t* bases, int size, int step, uint8_t base) noexcept:
    """Length of the best-scoring run of `base` that begins at the first position; 0 if it scores under 6."""
    cdef int i, score = 0, best = 5, length = 0
    for i in range(size):
        score += 1 if bases[i * step] == base else -2
        if score > best:
            best, length = score, i + 1
        if score < -4:
            break
    return length


cdef inline bint has_tail(const uint8_t* clip, int size, int step, uint8_t base) noexcept:
    cdef int i, score = 0
    for i in range(size):
        score = max(0, score + (1 if clip[i * step] == base else -2))
        if score >= SHORTEST_TAIL:
            return True
        if score == 0 and i >= TAIL_REACH:
            break
    return size >= 4 and score == size  # a basecaller leaves only a few bases of a direct RNA tail


cdef inline bint can_prime(const uint8_t* beyond, int step, uint8_t base) noexcept:
    """Whether oligo(dT) could bind the genome just past a read's end."""
    return count(beyond, 10, step, base) >= 8 or count(beyond, 20, step, base) >= 13


cdef int best_slide(const uint8_t* genome, int start, int end, int room_left, int room_right) noexcept:
    """How far to move a gap to its best motif, among the places where it spells the same RNA. Ties go left."""
    cdef int shift, kind, low = 0, high = 0, best = 0, best_kind = 99
    while -low < min(room_left, LONGEST_SLIDE) and genome[start + low - 1] == genome[end + low - 1] != b"N":
        low -= 1
    while high < min(room_right, LONGEST_SLIDE) and genome[start + high] == genome[end + high] != b"N":
        high += 1
    for shift in range(low, high + 1):
        kind = motif_class(genome, start + shift, end + shift, 0)
        if kind < best_kind:
            best, best_kind = shift, kind
    return best


cdef str implied_bases(const uint32_t* packed, Py_ssize_t count):
    """Stands in for a sequence that the file left out: the genome, wherever the CIGAR says that it matches."""
    letters = "=", "N", "", "", "N", "", "", "=", "N"
    return "".join([letters[packed[i] & 15] * (packed[i] >> 4) for i in range(count) if KIND[packed[i] & 15]])


cdef class _Read:
    """One alignment at a time, parsed into buffers that the next one uses again."""

    cdef const uint8_t* genome
    cdef const uint8_t* bases
    cdef vector[Operation] operation
    cdef vector[Block] block
    cdef int size, operations, blocks
    cdef bytearray spelled_out

    cdef int parse(self, int start, str name, bytes operations, str sequence) except -1:
        cdef const uint32_t* packed = <const uint32_t*><const char*>operations
        cdef Py_ssize_t size, i, count = len(operations) // 4
        cdef int length, read = 0, genome = start, n = 0
        cdef uint8_t kind
        self.bases = <const uint8_t*>PyUnicode_AsUTF8AndSize(sequence, &size)
        if count >= <Py_ssize_t>self.operation.size():
            self.operation.resize(2 * count + 2)
            self.block.resize(2 * count + 2)
        for i in range(count):
            kind, length = KIND[packed[i] & 15], packed[i] >> 4
            if length >= TINY_INTRON and kind == b"D":
                kind = b"N"
            elif kind == b"N" and length < TINY_INTRON:
                kind = b"D"
            if kind == b"M" and n and self.operation[n - 1].kind == b"M":
                self.operation[n - 1].size += length
            elif length and kind:
                self.operation[n] = Operation(kind, length, read, genome, 0)
                n += 1
            read += length * IN_READ[kind]
            genome += length * IN_GENOME[kind]
        if 0 < size < read:
            raise ValueError(f"the CIGAR of read {name} is longer than its sequence")
        self.operation[n] = Operation(0, 0, read, genome, 0)
        self.size, self.operations = read, n
        if not size or memchr(self.bases, b"=", size):
            self.spell_out(sequence or implied_bases(packed, count))
        self.find_blocks()
        if not self.blocks:
            raise ValueError(f"read {name} has no aligned base")
        return 0

    cdef int spell_out(self, str sequence) except -1:
        """A sequence may have = for each base that matches the genome."""
        cdef int i, k
        self.spelled_out = bytearray(sequence.encode())
        cdef uint8_t* bases = self.spelled_out
        for k in range(self.operations):
            for i in range(self.operation[k].size if self.operation[k].kind == b"M" else 0):
                if bases[self.operation[k].read + i] == b"=":
                    bases[self.operation[k].read + i] = self.genome[self.operation[k].genome + i]
        self.bases = bases
        return 0

    cdef bint is_tiny_intron(self, int k) noexcept:
        """Whether a deletion between two matches is an intron that the aligner was not allowed to open."""
        cdef Operation* gap = &self.operation[k]
        if not k or self.operation[k - 1].kind != b"M" or gap[1].kind != b"M":
            return False
        cdef int before = self.operation[k - 1].size
        cdef int shift = best_slide(self.genome, gap.genome, gap[1].genome, before - 1, gap[1].size - 1)
        return motif_class(self.genome, gap.genome + shift, gap[1].genome + shift, 0) == GT_AG

    cdef void find_blocks(self) noexcept:
        cdef int k, start = -1  # of the next block, once an intron has been passed
        cdef bint in_block = False
        cdef Operation* own
        cdef Block* block = self.block.data()
        self.blocks = 0
        for k in range(self.operations):
            own = &self.operation[k]
            if own.size >= SHORTEST_INTRON and own.kind == b"D" and self.is_tiny_intron(k):
                own.kind = b"N"
            if own.kind == b"M":
                if not in_block:
                    block = &self.block[self.blocks]
                    block.start = start if self.blocks else own.genome
                    block.read_start, block.first_operation = own.read, k
                    self.blocks += 1
                    in_block = True
                block.end, block.read_end, block.last_operation = own[1].genome, own[1].read, k
            elif own.kind == b"N":
                if in_block:
                    block.end = own.genome
                start, in_block = own[1].genome, False

    cdef void count_errors(self, int number, vector[Stretch]& mismatched) noexcept:
        """Give each operation the errors before it, and list the stretches of genome that the read fits badly."""
        cdef int k, i, step, wrong, size, position, errors = 0
        cdef Stretch stretch = Stretch(number, 0, 0, self.operation[0].genome, 0)
        cdef const uint8_t* genome = self.genome
        cdef const uint8_t* bases
        cdef bint can_overread
        cdef Operation* own = self.operation.data()
        for k in range(self.operations + 1):
            own.errors_before, size, position = errors, own.size, own.genome
            if own.kind == b"M":
                bases, can_overread = self.bases + own.read, own.read + size + 8 <= self.size
                for i in range(0, size, 8):
                    step = min(8, size - i)
                    if can_overread:
                        wrong = mismatches_in_word(bases + i, genome + position + i, step)
                    else:
                        wrong = mismatches(bases + i, genome + position + i, step)
                    errors += wrong
                    advance(&stretch, 3 * wrong - step, position + i + step, mismatched)
            elif IS_INDEL[own.kind]:
                errors += size
                advance(&stretch, 2 * size, own[1].genome, mismatched)
            else:  # no stretch crosses an intron, a clip or the read's end
                advance(&stretch, -stretch.score, position + size * IN_GENOME[own.kind], mismatched)
            own += 1

    cdef int flank_errors(self, int k, int step) noexcept:
        """Errors in FLANK read bases from operation `k` on, in the direction `step`."""
        cdef int size, offset, errors = 0, left = FLANK
        cdef Operation* own
        while left > 0 and 0 <= k < self.operations:
            own, k = &self.operation[k], k + step
            size = min(own.size, left)
            if own.kind == b"M":
                offset = 0 if step > 0 else own.size - size
                errors += mismatches(self.bases + own.read + offset, self.genome + own.genome + offset, size)
                left -= size
            elif own.kind == b"I":
                errors += size
                left -= size
            elif own.kind == b"D":
                errors += own.size
        return errors

    cdef int net_insertion(self, int k, int step) noexcept:
        """Inserted less deleted bases from operation `k` on, until twice FLANK bases have matched."""
        cdef int net = 0, matched = 0
        cdef Operation* own
        while matched < 2 * FLANK and 0 <= k < self.operations:
            own, k = &self.operation[k], k + step
            matched += own.size * (own.kind == b"M")
            net += own.size * ((own.kind == b"I") - (own.kind == b"D"))
        return net

    cdef bint is_tail(self, Block* block, uint8_t base) noexcept:
        """Whether a terminal block is a tail that the aligner spliced onto a run of A in the genome."""
        cdef int length = block.read_end - block.read_start
        return length <= LONGEST_FALSE_EXON and 10 * count(self.bases + block.read_start, length, 1, base) >= 7 * length


def describe(list alignments, bytes reference, int origin, int first_read):
    """The arrays of `Reads`, the names, and the split reads. Reads are numbered from `first_read`.

    `reference` begins at `origin`, with margins of 100 bases.
    """
    cdef int n = len(alignments), room = 16 * n
    per_read = {
        "sample": np.empty(n, np.int32),
        "orientation": np.empty(n, np.int8),
        "tagged_strand": np.empty(n, np.int8),
        "tagged_tail": np.empty(n, np.int8),
        "tail_length": np.empty(n, np.int16),
        "multimapped": np.empty(n, np.int8),
        "chimeric": np.empty(n, np.int8),
        "labels": np.empty(n, object),
        "span": np.empty((n, 2), np.int32),
        "error": np.empty(n, np.float32),
        "tail": np.empty((n, 2), np.uint8),
        "primed": np.empty((n, 2), np.uint8),
        "end_window": np.empty((n, 2, 2), np.uint64),
        "end_filled": np.empty((n, 2, 2), np.uint8),
        "intron_count": np.empty(n, np.int32),
        "motif_votes": np.empty(n, np.int8),
    }
    per_intron = {
        "intron": np.empty((room, 2), np.int32),
        "flank_errors": np.empty(room, np.uint8),
        "inserted": np.empty(room, np.int16),
        "window": np.empty((room, 2), np.uint64),
        "filled": np.empty(room, np.uint8),
    }
    cdef int32_t[::1] sample = per_read["sample"]
    cdef int8_t[::1] orientation = per_read["orientation"], strand = per_read["tagged_strand"]
    cdef int8_t[::1] tagged_tail = per_read["tagged_tail"], multimapped = per_read["multimapped"]
    cdef int8_t[::1] chimeric = per_read["chimeric"]
    cdef int16_t[::1] tail_length = per_read["tail_length"]
    cdef object[::1] labels = per_read["labels"]
    cdef int32_t[:, ::1] span = per_read["span"], intron = per_intron["intron"]
    cdef float[::1] error = per_read["error"]
    cdef uint8_t[:, ::1] tail = per_read["tail"], primed = per_read["primed"]
    cdef uint64_t[:, :, ::1] end_window = per_read["end_window"]
    cdef uint8_t[:, :, ::1] end_filled = per_read["end_filled"]
    cdef int32_t[::1] intron_count = per_read["intron_count"]
    cdef int8_t[::1] motif_votes = per_read["motif_votes"]
    cdef uint8_t[::1] flank_errors = per_intron["flank_errors"], filled = per_intron["filled"]
    cdef int16_t[::1] inserted = per_intron["inserted"]
    cdef uint64_t[:, ::1] window = per_intron["window"]

    cdef const uint8_t* genome = <const uint8_t*>reference - origin
    cdef _Read read = _Read()
    cdef Block* first
    cdef Block* last
    cdef Block* left
    cdef int r, k, side, at, shift, errors, rarest, votes, total = 0
    cdef vector[Stretch] mismatched
    cdef list names = [], split = []
    read.genome = genome

    for r in range(n):
        start, _, sample[r], name, operations, _, bases, orientation[r], strand[r], tail_length[r], multimapped[r], \
            other_parts, _, labels[r] = <tuple>alignments[r]
        tagged_tail[r], chimeric[r] = tail_length[r] > 0, bool(other_parts)
        names.append(name)
        if other_parts:
            split.append(alignments[r])
        read.parse(start, name, operations, bases)
        read.count_errors(first_read + r, mismatched)
        first, last = &read.block[0], &read.block[read.blocks - 1]
        while last > first and read.is_tail(last, b"A"):
            last -= 1
        while last > first and read.is_tail(first, b"T"):
            first += 1

        errors = read.operation[last.last_operation + 1].errors_before
        errors -= read.operation[first.first_operation].errors_before
        error[r] = (errors + 0.5) / (last.read_end - first.read_start + 1.0)
        for side in range(2):
            at = last.read_end if side else first.read_start
            end_filled[r, side, 0] = min(at, HALF_WINDOW)
            end_filled[r, side, 1] = pack(read.bases, read.size, at, &end_window[r, side, 0]) - end_filled[r, side, 0]
        tail[r, 0] = has_tail(read.bases + first.read_start - 1, first.read_start, -1, b"T")
        tail[r, 1] = has_tail(read.bases + last.read_end, read.size - last.read_end, 1, b"A")

        if total + last - first > room:
            room = 2 * (total + last - first)
            per_intron = {name: np.resize(array, (room, *array.shape[1:])) for name, array in per_intron.items()}
            intron, flank_errors, inserted, window, filled = per_intron.values()
        intron_count[r], votes, left = last - first, 0, first
        while left < last:
            shift = 0
            # A deletion's place was chosen without regard to motifs, so a tiny intron may have to slide too.
            rarest = AT_AC if left[1].start - left.end >= TINY_INTRON else GT_AG
            if motif_class(genome, left.end, left[1].start, 0) > rarest:
                shift = best_slide(
                    genome, left.end, left[1].start, left.end - left.start - 1, left[1].end - left[1].start - 1
                )
                left.end += shift
                left[1].start += shift
            intron[total, 0], intron[total, 1] = left.end, left[1].start
            votes += motif_strand(genome, left.end, left[1].start)
            k = left.last_operation
            at = left[1].first_operation
            errors = read.operation[at].errors_before - read.operation[k + 1].errors_before
            flank_errors[total] = min(errors + read.flank_errors(k, -1) + read.flank_errors(at, 1), 255)
            inserted[total] = max(-30000, min(read.net_insertion(at - 1, -1) + read.net_insertion(at, 1), 30000))
            at = min(max(0, (left.read_end + left[1].read_start) // 2 + shift), read.size)
            filled[total] = pack(read.bases, read.size, at, &window[total, 0])
            total += 1
            left += 1
        motif_votes[r] = max(-100, min(votes, 100))

        # A read that was primed on A in the genome runs on into it, so its true end is where that run begins.
        at = first.start + run_length(genome + first.start, first.end - first.start - 1, 1, b"T")
        span[r, 0], primed[r, 0] = at, can_prime(genome + at - 1, -1, b"T")
        at = last.end - run_length(genome + last.end - 1, last.end - max(last.start, at) - 1, -1, b"A")
        span[r, 1], primed[r, 1] = at, can_prime(genome + at, 1, b"A")
    arrays = per_read | {name: array[:total].copy() for name, array in per_intron.items()}
    arrays["mismatched"] = np.empty((mismatched.size(), 3), np.int32)
    cdef int32_t[:, ::1] stretches = arrays["mismatched"]
    for k in range(mismatched.size()):
        stretches[k, 0], stretches[k, 1], stretches[k, 2] = mismatched[k].read, mismatched[k].start, mismatched[k].end
    return arrays, "\n".join(names), split


def intron_rows(const int32_t[::1] intron_count):
    """Where each read's introns begin among those of all reads, and the read of each intron."""
    starts = np.empty(len(intron_count) + 1, np.int64)
    cdef int64_t[::1] offsets = starts
    cdef Py_ssize_t r, k
    offsets[0] = 0
    for r in range(len(intron_count)):
        offsets[r + 1] = offsets[r] + intron_count[r]
    reads = np.empty(offsets[len(intron_count)], np.int32)
    cdef int32_t[::1] owner = reads
    for r in range(len(intron_count)):
        for k in range(offsets[r], offsets[r + 1]):
            owner[k] = r
    return starts, reads
