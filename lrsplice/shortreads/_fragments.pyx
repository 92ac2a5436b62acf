"""Turns sorted BAM records into the blocks and junctions of their fragments."""

import numpy as np

from cpython.bytes cimport PyBytes_AS_STRING, PyBytes_FromStringAndSize
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t
from libc.string cimport memcpy

from lrsplice.io._bam cimport DELETION, IN_GENOME, IN_READ, SKIP, SOFT_CLIP
from lrsplice.io._bam cimport FAILED, MATE_UNMAPPED, PAIRED, REVERSE, SECOND_MATE, SECONDARY, SUPPLEMENTARY, UNMAPPED
from lrsplice.io._bam cimport Fixed, Layout, number_at, record_layout, tag_bytes, value_bytes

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
    STRONG_BASES = 1 << 2 | 1 << 4  # BAM's codes for C and G, as bits

cdef int longest_gap = LONGEST_GAP, overhang = OVERHANG
cdef int64_t POSITIONS = 2**31

cdef struct Read:
    int32_t blocks, reverse, multi, tag, mate_start
    int32_t aligned, bases, clipped  # of the genome, of the read, and those that the read has before them
    int32_t edge[2 * MAX_BLOCKS]  # the start and end of each block


class Unsorted(Exception):
    """The records are not in coordinate order."""


cdef inline bytes pair_name(const uint8_t* name, Py_ssize_t size):
    """Without the .1 or /2 that fastq-dump and old pipelines add to each mate."""
    if size > 2 and name[size - 1] in b"12" and name[size - 2] in b"./":
        size -= 2
    return name[:size]


cdef int read_tags(const uint8_t* tag, int64_t room, Read *read) except -1:
    """NH overrules the mapping quality on whether the read is multimapped, and XS gives a spliced read's strand."""
    cdef int64_t size
    while room > 0:
        size = tag_bytes(tag, room)
        if tag[0] == b"N" and tag[1] == b"H" and tag[2] in b"cCsSiI":
            read.multi = number_at(tag + 3, value_bytes(tag[2])).unsigned > 1
        elif tag[0] == b"X" and tag[1] == b"S" and tag[2] in b"AZ" and read.blocks > 1:  # a score, for some aligners
            read.tag = 1 if tag[3] == b"+" else 2 if tag[3] == b"-" else 0
        tag, room = tag + size, room - size
    return 0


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

    `blocks` are the decompressed records, cut anywhere. A ValueError says what is wrong with a damaged one.

    A mark is (2 * kind + reverse) << 48 | position << 16 | length of a gap or pair. An intron is start << 32 | end, and
    its split is offset << 16 | anchor << 4 | tag << 2 | multimapped << 1 | reverse; the XS tag is 0, 1 (+) or 2 (-).
    """

    cdef object blocks
    cdef bytes data  # what has come of the records, of which the next one begins `at`
    cdef Py_ssize_t at
    cdef dict waiting  # mates whose partner is about to come, by name
    cdef set finished
    cdef int contigs, contig, next_contig, position
    cdef Py_ssize_t batch, marked, split
    cdef int64_t[::1] marks, introns, splits, read_counts, fragment_counts
    cdef readonly dict skipped
    cdef readonly int64_t singles, first_mates, second_mates

    def __init__(self, blocks, int contigs, Py_ssize_t batch):
        self.blocks, self.data, self.waiting, self.finished, self.skipped = iter(blocks), b"", {}, set(), {}
        self.contigs, self.contig, self.batch = contigs, -1, batch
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
                if self.next_contig < 0:
                    return
                self.finished.add(self.contig)
                self.contig, self.position = self.next_contig, 0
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
        cdef Fixed fixed
        cdef Layout layout
        cdef const uint8_t* record
        cdef int64_t size
        while (size := self.next_size()) >= 0:
            record = <const uint8_t*>PyBytes_AS_STRING(self.data) + self.at + 4
            layout = record_layout(record, size, &fixed)
            if not -1 <= fixed.contig < self.contigs:
                raise ValueError("a record names a contig that the header lacks")
            if fixed.flag & UNMAPPED or fixed.contig < 0:
                self.skip("unmapped", 1)
            elif fixed.flag & (SECONDARY | SUPPLEMENTARY | FAILED):
                self.skip("secondary" if fixed.flag & SECONDARY else
                          "supplementary" if fixed.flag & SUPPLEMENTARY else "failed_quality_control", 1)
            elif fixed.contig != self.contig:
                self.next_contig = fixed.contig
                return True
            else:
                self.add(record, size, &fixed, layout)
            self.at += 4 + size
            if self.marked >= self.batch or self.split >= self.batch:
                return False
        self.next_contig = -1
        return True

    cdef int64_t next_size(self) except -2:
        """The size of the next record, once `data` holds all of it. -1 at the end."""
        cdef int64_t size = 0, held = len(self.data) - self.at
        while True:
            if held >= 4:
                size = number_at(<const uint8_t*>PyBytes_AS_STRING(self.data) + self.at, 4).unsigned
            if held >= 4 + size:
                return size
            pieces = [self.data[self.at :]]
            while held < 4 + size:
                if (block := next(self.blocks, None)) is None:
                    if held:
                        raise ValueError("the file ends within a record")
                    return -1
                pieces.append(block)
                held += len(block)
            self.data, self.at = b"".join(pieces), 0

    cdef skip(self, str reason, int records):
        self.skipped[reason] = self.skipped.get(reason, 0) + records

    cdef add(self, const uint8_t* record, int64_t size, Fixed* fixed, Layout layout):
        cdef Read read, mate
        cdef int start = fixed.start, flag = fixed.flag
        if start < self.position:
            raise Unsorted
        self.position = start
        if flaw := self.parse(record + layout.cigar, fixed, &read):
            return self.skip(flaw, 1)
        read.reverse = (flag & REVERSE != 0) != (flag & PAIRED != 0 and flag & SECOND_MATE != 0)
        read.multi, read.tag = fixed.quality < LOWEST_UNIQUE_QUALITY, 0
        read_tags(record + layout.tags, size - layout.tags, &read)
        if start % BASE_SAMPLING == 0 and not read.multi and read.aligned <= LONGEST_SAMPLED:
            if fixed.bases and read.bases == read.aligned:  # it has its sequence, and no indel
                self.mark_bases(&read, record + layout.sequence)
        if flag & (PAIRED | MATE_UNMAPPED) != PAIRED:
            self.singles += 1
            return self.count(&read, NULL)
        if flag & SECOND_MATE:
            self.second_mates += 1
        else:
            self.first_mates += 1
        read.mate_start = fixed.mate_start
        if fixed.mate_contig != self.contig or read.mate_start - end_of(&read) > longest_gap:
            return self.count(&read, NULL)
        name = pair_name(record + sizeof(Fixed), fixed.name_bytes - 1)
        if (packed := self.waiting.pop(name, None)) is not None:
            unpack(packed, &mate)
            if mate.mate_start == start and mate.edge[0] == read.mate_start:
                return self.count(&mate, &read)
            self.count(&mate, NULL)
        if read.mate_start < start:
            return self.count(&read, NULL)
        self.waiting[name] = pack(&read)

    cdef void mark_bases(self, Read *read, const uint8_t* sequence) noexcept:
        """Each piece is marked at its middle, with its length << 8 | its G and C bases."""
        cdef int k, i, start, end, strong, passed = read.clipped
        for k in range(read.blocks):
            start = read.edge[2 * k]
            while start < read.edge[2 * k + 1]:
                end, strong = min(start + PIECE, read.edge[2 * k + 1]), 0
                for i in range(passed, passed + end - start):
                    strong += STRONG_BASES >> (sequence[i // 2] >> (0 if i % 2 else 4) & 15) & 1
                self.mark(BASES, 0, start + (end - start) // 2, (end - start) << 8 | strong)
                passed, start = passed + end - start, end

    cdef str parse(self, const uint8_t* cigar, Fixed* fixed, Read *read):
        """Fill in the blocks, or say why the record is of no use."""
        cdef int k, operation, length, previous = SKIP
        cdef int64_t position = fixed.start, in_read = 0
        cdef uint32_t packed
        read.blocks = read.aligned = read.bases = read.clipped = 0
        for k in range(fixed.operations):
            packed = number_at(cigar + 4 * k, 4).unsigned
            operation, length = packed & 15, packed >> 4
            in_read += length * (IN_READ >> operation & 1)
            if position + length >= POSITIONS or in_read >= POSITIONS:
                raise ValueError("a CIGAR runs beyond the largest position")
            if length == 0:
                continue
            if operation == SOFT_CLIP:
                read.clipped += length * (read.bases == 0)
                continue
            read.bases += length * (IN_READ >> operation & 1)
            if operation == SKIP:
                if previous == DELETION:
                    return "deletion_at_junction"
            elif IN_GENOME >> operation & 1:
                if previous == SKIP:
                    if operation == DELETION and read.blocks:
                        return "deletion_at_junction"
                    if read.blocks == MAX_BLOCKS:
                        return "too_many_introns"
                    read.edge[2 * read.blocks] = position
                    read.blocks += 1
                read.edge[2 * read.blocks - 1] = position + length
                read.aligned += length
            else:
                continue
            position, previous = position + length, operation
        if not read.blocks:
            return "unmapped"
        if fixed.bases and fixed.bases != in_read:
            raise ValueError("the CIGAR and the sequence of a read differ in length")
        self.read_counts[min(read.bases, <int>MAX_LENGTH)] += 1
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
