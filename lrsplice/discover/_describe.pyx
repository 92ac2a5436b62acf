"""Reduces alignments to what discovery keeps of them: introns, tails, and the bases around each boundary."""

import numpy as np

from libc.stdint cimport int16_t, int32_t, uint8_t, uint64_t

cdef enum:
    MIN_INTRON = 20  # a shorter N is a deletion
    MAX_DELETION = 30  # a longer D may be an intron
    CLEAN_FLANK = 10
    INSERT_FLANK = 20
    TAIL_REACH = 40  # how far into the clip a tail may begin
    MIN_TAIL = 9
    MAX_FALSE_EXON = 80


cdef inline void pack(const uint8_t* bases, int size, int at, uint64_t* window, uint8_t* filled) noexcept:
    """Up to 32 bases on each side of `at`, two bits each, the nearest in the lowest bits."""
    cdef int i, left = min(32, at), right = min(32, size - at)
    window[0] = window[1] = 0
    for i in range(left):
        window[0] |= <uint64_t>((bases[at - 1 - i] >> 1) & 3) << (2 * i)
    for i in range(right):
        window[1] |= <uint64_t>((bases[at + i] >> 1) & 3) << (2 * i)
    filled[0], filled[1] = left, right


cdef inline int count(const uint8_t* bases, int size, int step, uint8_t base) noexcept:
    cdef int i, n = 0
    for i in range(size):
        n += bases[i * step] == base
    return n


cdef inline int run_length(const uint8_t* bases, int size, int step, uint8_t base, int least) noexcept:
    """Length of the best-scoring run of `base` that begins at the first position; 0 if it scores under `least`."""
    cdef int i, score = 0, best = least - 1, length = 0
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
        if score >= MIN_TAIL:
            return True
        if score == 0 and i >= TAIL_REACH:
            break
    return size >= 4 and score == size  # what a basecaller leaves of a direct RNA tail


cdef inline bint can_prime(const uint8_t* beyond, int step, uint8_t base) noexcept:
    """Whether oligo(dT) could bind the genome just past a read's end."""
    return count(beyond, 10, step, base) >= 8 or count(beyond, 20, step, base) >= 13


def describe(list alignments, const uint8_t[::1] reference, int origin):
    """Arrays per read and per intron; see `Reads`. `reference` begins at `origin`, with margins of 100 bases."""
    cdef int n = len(alignments), room = 8, longest = 0, most_ops = 0
    cdef bytes text, sequence
    for alignment in alignments:
        room += (<str>alignment[4]).count("N")
        longest = max(longest, len(alignment[5]))
        most_ops = max(most_ops, len(alignment[4]))
    per_read = {
        "span": np.empty((n, 2), np.int32),
        "error": np.empty(n, np.float32),
        "tail": np.zeros((n, 2), np.uint8),
        "primed": np.zeros((n, 2), np.uint8),
        "end_window": np.empty((n, 2, 2), np.uint64),
        "end_filled": np.empty((n, 2, 2), np.uint8),
        "intron_count": np.empty(n, np.int32),
    }
    per_intron = {
        "intron": np.empty((room, 2), np.int32),
        "flank_errors": np.empty(room, np.uint8),
        "inserted": np.empty(room, np.int16),
        "window": np.empty((room, 2), np.uint64),
        "filled": np.empty((room, 2), np.uint8),
    }
    cdef int32_t[:, ::1] span = per_read["span"], intron = per_intron["intron"]
    cdef float[::1] error = per_read["error"]
    cdef uint8_t[:, ::1] tail = per_read["tail"], primed = per_read["primed"], filled = per_intron["filled"]
    cdef uint64_t[:, :, ::1] end_window = per_read["end_window"]
    cdef uint8_t[:, :, ::1] end_filled = per_read["end_filled"]
    cdef int32_t[::1] intron_count = per_read["intron_count"]
    cdef uint8_t[::1] flank_errors = per_intron["flank_errors"]
    cdef int16_t[::1] inserted = per_intron["inserted"]
    cdef uint64_t[:, ::1] window = per_intron["window"]

    cdef int32_t[::1] errors_before = np.empty(longest + 2, np.int32)
    # Per aligned block: genome start and end, read start and end, first operation.
    cdef int32_t[:, ::1] block = np.empty((most_ops + 1, 5), np.int32)
    cdef int32_t[::1] op_size = np.empty(most_ops + 1, np.int32)
    cdef uint8_t[::1] op_kind = np.empty(most_ops + 1, np.uint8)
    cdef const uint8_t* genome = &reference[0] - origin
    cdef const uint8_t* bases
    cdef uint8_t kind
    cdef int r, i, k, b, size, length, ops, blocks, first, last, q, g, errors, net, matched, at, total = 0
    cdef bint in_block

    for r in range(n):
        alignment = alignments[r]
        text, sequence = (<str>alignment[4]).encode(), (<str>alignment[5]).encode()
        bases, size, g = sequence, len(sequence), alignment[0]
        ops = length = 0
        for kind in text:
            if kind <= b"9":
                length = length * 10 + kind - 48
                continue
            if kind == b"N" or kind == b"D":
                kind = b"N" if length >= (MIN_INTRON if kind == b"N" else MAX_DELETION) else b"D"
            elif kind == b"=" or kind == b"X":
                kind = b"M"
            op_kind[ops], op_size[ops], length = kind, length, 0
            ops += 1

        q = errors = blocks = 0
        in_block = False
        at = -1  # where the next block begins, while between blocks
        for k in range(ops):
            kind, length = op_kind[k], op_size[k]
            if kind != b"N" and kind != b"D" and kind != b"H" and kind != b"P" and q + length > size:
                raise ValueError(f"the CIGAR of read {alignment[3]} is longer than its sequence")
            if kind == b"M":
                if not in_block:
                    block[blocks, 0], block[blocks, 2], block[blocks, 4] = g if blocks == 0 else at, q, k
                    blocks += 1
                    in_block = True
                for i in range(length):
                    errors_before[q + i] = errors
                    errors += bases[q + i] != genome[g + i] and bases[q + i] != b"="
                q += length
                g += length
                block[blocks - 1, 1], block[blocks - 1, 3] = g, q
            elif kind == b"I" or kind == b"S":
                for i in range(length):
                    errors_before[q + i] = errors
                    errors += kind == b"I"
                q += length
            elif kind == b"D":
                g += length
                errors += length
            elif kind == b"N":
                if in_block:
                    block[blocks - 1, 1] = g
                g += length
                at, in_block = g, False
        errors_before[q] = errors
        size = q
        if blocks == 0:
            raise ValueError(f"read {alignment[3]} has no aligned base")

        # A tail that the aligner spliced onto a genomic run of A is no exon.
        first, last = 0, blocks - 1
        while last > first:
            length = block[last, 3] - block[last, 2]
            if length > MAX_FALSE_EXON or 10 * count(bases + block[last, 2], length, 1, b"A") < 7 * length:
                break
            last -= 1
        while last > first:
            length = block[first, 3] - block[first, 2]
            if length > MAX_FALSE_EXON or 10 * count(bases + block[first, 2], length, 1, b"T") < 7 * length:
                break
            first += 1

        q, at = block[first, 2], block[last, 3]
        error[r] = (errors_before[at] - errors_before[q] + 0.5) / (at - q + 1.0)
        pack(bases, size, q, &end_window[r, 0, 0], &end_filled[r, 0, 0])
        pack(bases, size, at, &end_window[r, 1, 0], &end_filled[r, 1, 0])
        tail[r, 0] = has_tail(bases + q - 1, q, -1, b"T")
        tail[r, 1] = has_tail(bases + at, size - at, 1, b"A")
        # A read that was primed on genomic A runs on into it, and ends where that run begins.
        g = block[first, 0]
        g += run_length(genome + g, block[first, 1] - g - 1, 1, b"T", 6)
        span[r, 0], primed[r, 0] = g, can_prime(genome + g - 1, -1, b"T")
        g = block[last, 1]
        g -= run_length(genome + g - 1, g - max(block[last, 0], span[r, 0]) - 1, -1, b"A", 6)
        span[r, 1], primed[r, 1] = g, can_prime(genome + g, 1, b"A")

        if total + last - first > room:
            room = 2 * (total + last - first)
            per_intron = {name: np.resize(array, (room, *array.shape[1:])) for name, array in per_intron.items()}
            intron, flank_errors, inserted, window, filled = per_intron.values()
        intron_count[r] = last - first
        for b in range(first, last):
            q, at = block[b, 3], block[b + 1, 2]
            intron[total, 0], intron[total, 1] = block[b, 1], block[b + 1, 0]
            errors = errors_before[min(size, at + CLEAN_FLANK)] - errors_before[max(0, q - CLEAN_FLANK)]
            flank_errors[total] = min(errors, 255)
            net = 0
            for i in range(-1, 2, 2):
                k, matched = block[b + 1, 4] - (i < 0), 0
                while 0 <= k < ops and matched < INSERT_FLANK:
                    if op_kind[k] == b"M":
                        matched += op_size[k]
                    net += op_size[k] * ((op_kind[k] == b"I") - (op_kind[k] == b"D"))
                    k += i
            inserted[total] = max(-30000, min(net, 30000))
            pack(bases, size, (q + at) // 2, &window[total, 0], &filled[total, 0])
            total += 1
    return per_read | {name: array[:total] for name, array in per_intron.items()}
