# distutils: language = c++
"""Turns the records of one sorted file into alignments, one for each read.

BAM records are decoded here, as the SAM specification lays them out, since asking pysam for their fields took a third
of discovery's time. Records that only pysam can give, such as those of a CRAM file, pass through the same rules.
"""

from array import array

from lrsplice.longreads.labels import read_labels
from lrsplice.model.long_reads import Alignment

from cpython.unicode cimport PyUnicode_1BYTE_DATA, PyUnicode_New
from libc.stdint cimport int64_t, uint8_t, uint32_t
from libc.string cimport memcpy
from libcpp.vector cimport vector

from lrsplice.io._bam cimport FAILED, FURTHER_ALIGNMENT, IN_GENOME, IN_READ, REVERSE, SKIP, SOFT_CLIP, UNMAPPED
from lrsplice.io._bam cimport Fixed, Layout, Number, number_at, record_layout, tag_bytes, value_bytes

cdef extern from "string.h":
    size_t strnlen(const char* text, size_t most)

cdef int LONGEST_TAIL = 2**15 - 1  # lengths are held in 16 bits
cdef bytes BASES = b"=ACMGRSVTWYHKDBN"
cdef uint8_t[512] BASE_PAIRS = [BASES[code] for byte in range(256) for code in (byte >> 4, byte & 15)]


cdef class Record:
    """The record that is being read. Its public names are those of pysam's records."""

    cdef int flag, start, quality
    cdef readonly str query_name

    cdef bytes operations(self):
        raise NotImplementedError

    cdef str bases(self):
        raise NotImplementedError

    cdef object tag(self, str name):
        """None if the record lacks it."""
        raise NotImplementedError

    def has_tag(self, str name):
        return self.tag(name) is not None

    def get_tag(self, str name):
        if (value := self.tag(name)) is None:
            raise KeyError(name)
        return value


cdef class PysamRecord(Record):
    cdef object record

    def __init__(self, record):
        self.record, self.query_name = record, record.query_name or ""
        self.flag, self.start, self.quality = record.flag, record.reference_start, record.mapping_quality

    cdef bytes operations(self):
        return array("I", [<uint32_t>size << 4 | <int>kind for kind, size in self.record.cigartuples or ()]).tobytes()

    cdef str bases(self):
        return self.record.query_sequence or ""

    cdef object tag(self, str name):
        return self.record.get_tag(name) if self.record.has_tag(name) else None


cdef class BamRecord(Record):
    """Points into the decompressed data, so it holds only until the next one is loaded."""

    cdef Fixed fixed
    cdef const uint8_t* cigar
    cdef const uint8_t* sequence
    cdef vector[const uint8_t*] tags

    cdef int load(self, const uint8_t* data, int64_t size) except -1:
        cdef Layout layout = record_layout(data, size, &self.fixed)
        cdef int64_t at = layout.tags
        cdef const char* name = <const char*>data + sizeof(Fixed)
        self.flag, self.start, self.quality = self.fixed.flag, self.fixed.start, self.fixed.quality
        self.query_name = name[: strnlen(name, self.fixed.name_bytes - 1)].decode()
        self.cigar, self.sequence = data + layout.cigar, data + layout.sequence
        self.tags.clear()
        while at < size:
            self.tags.push_back(data + at)
            at += tag_bytes(data + at, size - at)
        return 0

    cdef const uint8_t* find(self, str name) except? NULL:
        """A tag's type, which its value follows."""
        cdef Py_UCS4 first = name[0], second = name[1]
        for own in self.tags:
            if own[0] == first and own[1] == second:
                return own + 2
        return NULL

    cdef bytes operations(self):
        cdef const uint8_t* long_cigar
        # A CIGAR of over 65,535 operations stands in a tag, and a clip of the whole read takes its place.
        if self.fixed.operations and number_at(self.cigar, 4).unsigned == self.fixed.bases << 4 | SOFT_CLIP:
            long_cigar = self.find("CG")
            if long_cigar and long_cigar[0] == b"B" and long_cigar[1] in b"Ii":
                return long_cigar[6 : 6 + 4 * <int64_t>number_at(long_cigar + 2, 4).unsigned]
        return self.cigar[: 4 * self.fixed.operations]

    cdef str bases(self):
        cdef str text = PyUnicode_New(self.fixed.bases, 127)
        cdef uint8_t* letters = PyUnicode_1BYTE_DATA(text)
        cdef const uint8_t* sequence = self.sequence
        cdef Py_ssize_t i, pairs = self.fixed.bases // 2
        for i in range(pairs):
            memcpy(letters + 2 * i, &BASE_PAIRS[2 * sequence[i]], 2)
        if self.fixed.bases % 2:
            letters[2 * pairs] = BASE_PAIRS[2 * sequence[pairs]]
        return text

    cdef object tag(self, str name):
        cdef const uint8_t* kind = self.find(name)
        if not kind:
            return None
        if kind[0] in b"ZH":
            return (<const char*>kind + 1).decode()
        if kind[0] == b"B":
            return []  # no array is of use here
        cdef Number number = number_at(kind + 1, value_bytes(kind[0]))
        if kind[0] == b"A":
            return chr(number.unsigned)
        if kind[0] in b"fd":
            return number.f if kind[0] == b"f" else number.d
        if kind[0] in b"CSI":
            return number.unsigned
        return number.c if kind[0] == b"c" else number.s if kind[0] == b"s" else number.i


cdef int tagged_strand(Record record, int orientation) except -2:
    # Character ts is relative to the read, XS and TS to the genome. Integer tags of these names mean other things.
    cdef str name
    for name in ("ts", "XS", "TS"):
        value = record.tag(name)
        if type(value) is str and value in ("+", "-"):
            # dorado, known by its qs, sets TS from the primers before it aligns.
            if name == "ts" or (name == "TS" and record.tag("qs") is not None):
                return orientation if value == "+" else -orientation
            return 1 if value == "+" else -1
    return 0


cdef class RecordReader:
    """Takes the records of one contig in order, and gives the primary ones that end after `reach`."""

    cdef int sample, reach
    cdef object scheme
    cdef set names  # of the reads that start at `position`
    cdef BamRecord record
    cdef readonly int position
    cdef readonly bytearray pending  # the first bytes of a record that the next block goes on with
    cdef readonly bint finished  # a record of another contig has come

    def __init__(self, int sample, scheme, int reach):
        self.sample, self.scheme, self.reach = sample, scheme, reach
        self.position, self.names, self.pending, self.record = -1, set(), bytearray(), BamRecord()

    def from_pysam(self, record):
        """None if the record is not wanted."""
        return self.alignment(PysamRecord(record))

    def from_block(self, bytes block, int contig):
        """The alignments that end in this decompressed block of a BAM file, which numbers the contig so."""
        self.pending += block
        cdef const uint8_t* data = self.pending
        cdef int64_t size, at = 0, held = len(self.pending)
        cdef list found = []
        while at + 4 <= held:
            size = number_at(data + at, 4).unsigned
            if at + 4 + size > held:
                break
            self.record.load(data + at + 4, size)
            if self.record.fixed.contig != contig:
                self.finished = True
                break
            if (alignment := self.alignment(self.record)) is not None:
                found.append(alignment)
            at += 4 + size
        del self.pending[:at]
        return found

    cdef object alignment(self, Record record):
        if record.flag & FURTHER_ALIGNMENT:
            return None
        cdef bytes operations = record.operations()
        cdef const uint32_t* operation = <const uint32_t*><const char*>operations
        cdef bint is_mapped = len(operations) and not record.flag & UNMAPPED, is_spliced = False
        cdef int64_t k, in_read = 0, in_genome = 0
        for k in range(len(operations) // 4):
            in_read += (operation[k] >> 4) * (IN_READ >> (operation[k] & 15) & 1)
            in_genome += (operation[k] >> 4) * (IN_GENOME >> (operation[k] & 15) & 1)
            is_spliced |= operation[k] & 15 == SKIP
        cdef int64_t end = record.start + max(in_genome * is_mapped, 1)
        if end <= self.reach:
            return None
        cdef str bases = record.bases(), name = record.query_name
        if is_mapped and bases and len(bases) != in_read:
            raise ValueError(f"the CIGAR and the sequence of read {name} differ in length")
        if record.start < max(self.position, 0):
            raise ValueError(f"read {name} is out of order")
        if record.start > self.position:
            self.position = record.start
            self.names.clear()

        labels, excluded = None, ""
        if self.scheme is not None or record.tag("HP") is not None:
            labels, excluded = read_labels(record, self.scheme)
        if not is_mapped:
            excluded = "unmapped"
        elif record.flag & FAILED:
            excluded = "failed_quality_check"
        elif name in self.names:
            excluded = "repeated_name"
        elif record.tag("dx") == -1:
            excluded = "duplex_parent"
        self.names.add(name)
        cdef int orientation = -1 if record.flag & REVERSE else 1
        tail, other_parts = record.tag("pt"), record.tag("SA")
        fields = (
            record.start,
            end,
            self.sample,
            name,
            operations,
            is_spliced,
            bases,
            orientation,
            tagged_strand(record, orientation),
            min(tail, LONGEST_TAIL) if type(tail) is int and tail > 0 else 0,  # dorado writes 0 or -1 for no tail
            record.quality == 0,
            "" if other_parts is None else str(other_parts),
            excluded,
            labels,
        )
        return tuple.__new__(Alignment, fields)
