"""Turns sorted alignment records into the blocks and junctions of their fragments."""

import numpy as np

from cpython.bytes cimport PyBytes_AS_STRING, PyBytes_FromStringAndSize
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memcpy

from lrsplice.model.coverage import LONGEST_GAP, OVERHANG

cdef enum:
    MAX_BLOCKS = 64
    MAX_LENGTH = 4095
    LOWEST_UNIQUE_QUALITY = 4  # without NH: STAR and TopHat give up to 3 to multimapped reads, others 0 or 1
    STARTS = 0
    ENDS = 1
    SHORT_STARTS = 2
    SHORT_ENDS = 3
    GAPS = 4
    PAIRS = 5
    PAIR_SAMPLING = 5  # one unspliced pair in five is kept, which is plenty for the fragment lengths
    BASES = 6
    BASE_SAMPLING = 16  # reads that start at every 16th position tell the GC content, in pieces of:
    PIECE = 50
    LONGEST_SAMPLED = 500

cdef int longest_gap = LONGEST_GAP, overhang = OVERHANG

cdef struct Read:
    int32_t blocks, reverse, multi, tag, aligned, mate_start
    int32_t edge[2 * MAX_BLOCKS]  # the start and end of each block


class Unsorted(Exception):
    """The records are not in coordinate order."""


cdef inline str pair_name(str name):
    """Without the .1 or /2 that fastq-dump and old pipelines add to each mate."""
    cdef Py_ssize_t size = len(name)
    if size > 2 and name[size - 1] in "12" and name[size - 2] in "./":
        return name[:size - 2]
    return name


cdef inline int end_of(Read *read) noexcept:
    return read.edge[2 * read.blocks - 1]


cdef int offset_of(Read *read, int start, int end) noexcept:
    """Aligned bases left of this intron, or -1 if the read lacks it."""
    cdef int k, offset = 0
    for k in range(read.blocks - 1):
        offset += read.edge[2 * k + 1] - read.edge[2 * k]
        if read.edge[2 * k + 1] == start and read.edge[2 * k + 2] == end:
            return offset
    return -1


cdef bint covers_intron(Read *read, Read *other) noexcept:
    cdef int i, k
    for k in range(other.blocks - 1):
        for i in range(read.blocks):
            if read.edge[2 * i] < other.edge[2 * k + 2] and read.edge[2 * i + 1] > other.edge[2 * k + 1]:
                return True
    return False


cdef class FragmentReader:
    """Yields (contig number, marks, introns, splits) in batches, each of one contig.

    A mark is (2 * kind + reverse) << 48 | position << 16 | length of a gap or pair. An intron is start << 32 | end, and
    its split is offset << 16 | anchor << 4 | tag << 2 | multimapped << 1 | reverse; the XS tag is 0, 1 (+) or 2 (-).
    """

    cdef object records, held
    cdef dict waiting  # mates whose partner is about to come, by name
    cdef set finished
    cdef int contig, position
    cdef bint has_hits
    cdef Py_ssize_t batch, marked, split
    cdef int64_t[::1] marks, introns, splits, read_counts, fragment_counts
    cdef readonly dict skipped
    cdef readonly int64_t singles, first_mates, second_mates

    def __init__(self, records, Py_ssize_t batch):
        self.records, self.held, self.waiting, self.finished, self.skipped = iter(records), None, {}, set(), {}
        self.contig, self.batch = -1, batch
        self.marks, self.introns, self.splits = np.empty((3, batch + 16 * MAX_BLOCKS), np.int64)
        self.read_counts, self.fragment_counts = np.zeros((2, MAX_LENGTH + 1), np.int64)

    @property
    def read_lengths(self):
        return np.asarray(self.read_counts)

    @property
    def fragment_lengths(self):
        return np.asarray(self.fragment_counts)

    def __iter__(self):
        cdef bint contig_done
        cdef Read read
        while True:
            contig_done = self.fill()
            # A mate that has not come where it was announced was filtered out of the file.
            for name in [name for name, packed in self.waiting.items() if contig_done or self.overdue(packed)]:
                unpack(self.waiting.pop(name), &read)
                self.count(&read, NULL)
                if self.marked >= self.batch or self.split >= self.batch:
                    yield self.take()
            if self.marked or self.split:
                yield self.take()
            if contig_done:
                if self.held is None:
                    return
                self.finished.add(self.contig)
                self.contig, self.position = self.held.reference_id, 0
                if self.contig in self.finished:
                    raise Unsorted

    cdef bint overdue(self, bytes packed):
        return (<Read *>PyBytes_AS_STRING(packed)).mate_start < self.position

    cdef tuple take(self):
        batch = (self.contig, np.array(self.marks[:self.marked]), np.array(self.introns[:self.split]),
                 np.array(self.splits[:self.split]))
        self.marked = self.split = 0
        return batch

    cdef bint fill(self) except -1:
        """Read until the batch is full (False) or the contig ends (True)."""
        cdef int flag
        if self.held is not None:
            record, self.held = self.held, None
            self.add(record, record.flag)
        for record in self.records:
            flag = record.flag
            if flag & 0xB04:
                self.skip("unmapped" if flag & 4 else "secondary" if flag & 0x100 else
                          "supplementary" if flag & 0x800 else "failed_quality_control", 1)
            elif <int>record.reference_id != self.contig:
                self.held = record
                return True
            else:
                self.add(record, flag)
                if self.marked >= self.batch or self.split >= self.batch:
                    return False
        return True

    cdef skip(self, str reason, int records):
        self.skipped[reason] = self.skipped.get(reason, 0) + records

    cdef add(self, record, int flag):
        cdef Read read, mate
        cdef int start = record.reference_start
        if start < self.position:
            raise Unsorted
        self.position = start
        if flaw := self.parse(record.cigartuples, start, &read):
            return self.skip(flaw, 1)
        read.reverse = (flag & 0x10 != 0) != (flag & 0x81 == 0x81)
        read.multi = self.multimapped(record)
        if start % BASE_SAMPLING == 0 and not read.multi and read.aligned <= LONGEST_SAMPLED:
            self.mark_bases(&read, record.query_alignment_sequence)
        read.tag = 0
        if read.blocks > 1 and record.has_tag(b"XS"):
            tag = record.get_tag(b"XS")  # a score, for some aligners
            read.tag = 1 if tag == "+" else 2 if tag == "-" else 0
        if flag & 9 != 1:
            self.singles += 1
            return self.count(&read, NULL)
        if flag & 0x80:
            self.second_mates += 1
        else:
            self.first_mates += 1
        read.mate_start = record.next_reference_start
        if <int>record.next_reference_id != self.contig or read.mate_start - end_of(&read) > longest_gap:
            return self.count(&read, NULL)
        name = pair_name(record.query_name)
        if (packed := self.waiting.pop(name, None)) is not None:
            unpack(packed, &mate)
            if mate.mate_start == start and mate.edge[0] == read.mate_start:
                return self.count(&mate, &read)
            self.count(&mate, NULL)
        if read.mate_start < start:
            return self.count(&read, NULL)
        self.waiting[name] = pack(&read)

    cdef mark_bases(self, Read *read, str sequence):
        """Each piece is marked at its middle, with its length << 8 | its G and C bases."""
        cdef int k, i, start, end, strong, passed = 0
        cdef Py_UCS4 base
        if sequence is None or len(sequence) != read.aligned:  # no sequence, or an indel
            return
        for k in range(read.blocks):
            start = read.edge[2 * k]
            while start < read.edge[2 * k + 1]:
                end, strong = min(start + PIECE, read.edge[2 * k + 1]), 0
                for i in range(passed, passed + end - start):
                    base = sequence[i]
                    strong += base == "G" or base == "C"
                self.mark(BASES, 0, start + (end - start) // 2, (end - start) << 8 | strong)
                passed, start = passed + end - start, end

    cdef bint multimapped(self, record) except -1:
        # A file usually has the tag on all its records or on none, and asking first costs as much as reading it.
        if self.has_hits or record.has_tag(b"NH"):
            try:
                self.has_hits = True
                return record.get_tag(b"NH") > 1
            except KeyError:
                self.has_hits = False
        return record.mapping_quality < LOWEST_UNIQUE_QUALITY

    cdef str parse(self, list cigar, int position, Read *read):
        """Fill in the blocks, or say why the record is of no use."""
        cdef int operation, length, previous = 3, bases = 0
        read.blocks = read.aligned = 0
        for operation, length in cigar or []:
            if length == 0:
                continue
            if operation == 0 or operation == 2 or operation == 7 or operation == 8:
                if previous == 3:
                    if operation == 2 and read.blocks:
                        return "deletion_at_junction"
                    if read.blocks == MAX_BLOCKS:
                        return "too_many_introns"
                    read.edge[2 * read.blocks] = position
                    read.blocks += 1
                position += length
                read.edge[2 * read.blocks - 1] = position
                read.aligned += length
                bases += length if operation != 2 else 0
                previous = operation
            elif operation == 3:
                if previous == 2:
                    return "deletion_at_junction"
                position += length
                previous = operation
            elif operation == 1:
                bases += length
        if not read.blocks:
            return "unmapped"
        self.read_counts[min(bases, <int>MAX_LENGTH)] += 1
        return ""

    cdef count(self, Read *left, Read *right):
        cdef int reverse = left.reverse, multi = left.multi
        if right != NULL:
            if covers_intron(left, right) or covers_intron(right, left):
                return self.skip("mates_disagree", 2)
            multi = left.multi and right.multi
            if left.reverse != right.reverse:  # not a proper pair: take the one that no order of records favours
                reverse = left.reverse if left.edge[0] < right.edge[0] else 0
            self.count_junctions(right, left, 2 * multi + reverse, False)
        self.count_junctions(left, right, 2 * multi + reverse, True)
        if not multi:
            self.count_blocks(left, right, reverse)

    cdef void count_junctions(self, Read *read, Read *mate, int kind, bint shared_too) noexcept:
        """Of a junction that both mates show, the one with the longer anchor speaks."""
        cdef int k, start, end, offset, anchor, other, other_anchor, tag, passed = 0
        for k in range(read.blocks - 1):
            start, end = read.edge[2 * k + 1], read.edge[2 * k + 2]
            passed += start - read.edge[2 * k]
            offset, anchor, tag = passed, min(passed, read.aligned - passed), read.tag
            other = offset_of(mate, start, end) if mate != NULL else -1
            if other >= 0:
                if not shared_too:
                    continue
                other_anchor, tag = min(other, mate.aligned - other), (tag | mate.tag) % 3
                if other_anchor > anchor or (other_anchor == anchor and other < offset):
                    offset, anchor = other, other_anchor
            self.introns[self.split] = <int64_t>start << 32 | end
            self.splits[self.split] = (
                min(offset, <int>MAX_LENGTH) << 16 | min(anchor, <int>MAX_LENGTH) << 4 | tag << 2 | kind
            )
            self.split += 1

    cdef void count_blocks(self, Read *left, Read *right, int reverse) noexcept:
        cdef int i = 0, k = 0, others = right.blocks if right != NULL else 0
        cdef int start = left.edge[0], end = start, size = 0
        cdef int32_t *block
        while i < left.blocks or k < others:
            if k == others or (i < left.blocks and left.edge[2 * i] <= right.edge[2 * k]):
                block, i = &left.edge[2 * i], i + 1
            else:
                block, k = &right.edge[2 * k], k + 1
            if block[0] > end:
                size += self.mark_block(start, end, reverse)
                if block[0] - end <= longest_gap:
                    self.mark(GAPS, reverse, end, block[0] - end)
                start = block[0]
            end = max(end, block[1])
        size += self.mark_block(start, end, reverse)
        if others:
            self.fragment_counts[min(size + max(0, right.edge[0] - end_of(left)), <int>MAX_LENGTH)] += 1
        if left.blocks == others == 1 and (<int64_t>left.edge[0] + end) % PAIR_SAMPLING == 0:
            self.mark(PAIRS, reverse, left.edge[0], min(end - left.edge[0], <int>MAX_LENGTH))

    cdef inline int mark_block(self, int start, int end, int reverse) noexcept:
        cdef bint brief = end - start < 2 * overhang
        self.mark(SHORT_STARTS if brief else STARTS, reverse, start, 0)
        self.mark(SHORT_ENDS if brief else ENDS, reverse, end, 0)
        return end - start

    cdef inline void mark(self, int64_t kind, int reverse, int64_t position, int length) noexcept:
        self.marks[self.marked] = (2 * kind + reverse) << 48 | position << 16 | length
        self.marked += 1


cdef inline bytes pack(Read *read):
    return PyBytes_FromStringAndSize(<char *>read, <char *>&read.edge[2 * read.blocks] - <char *>read)


cdef inline void unpack(bytes packed, Read *read) noexcept:
    memcpy(read, PyBytes_AS_STRING(packed), len(packed))
