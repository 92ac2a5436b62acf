# A BAM record as the SAM specification lays it out, for the kernels that read long and short reads.

from libc.stdint cimport int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t
from libc.string cimport memchr, memcpy

cdef enum:  # flags
    PAIRED = 0x1
    UNMAPPED = 0x4
    MATE_UNMAPPED = 0x8
    REVERSE = 0x10
    SECOND_MATE = 0x80
    SECONDARY = 0x100
    FAILED = 0x200
    SUPPLEMENTARY = 0x800
    FURTHER_ALIGNMENT = SECONDARY | SUPPLEMENTARY

cdef enum:  # CIGAR operations, and sets of them as bits
    DELETION = 2
    SKIP = 3
    SOFT_CLIP = 4
    IN_READ = 0b110010011
    IN_GENOME = 0b110001101


cdef packed struct Fixed:  # the first fields of a BAM record
    int32_t contig
    int32_t start
    uint8_t name_bytes
    uint8_t quality
    uint16_t bin
    uint16_t operations
    uint16_t flag
    uint32_t bases
    int32_t mate_contig
    int32_t mate_start
    int32_t template_length


cdef struct Layout:  # where the further fields begin; the name lies before them
    int64_t cigar, sequence, tags


cdef union Number:
    int8_t c
    int16_t s
    int32_t i
    uint32_t unsigned
    float f
    double d


cdef inline Number number_at(const uint8_t* data, int size) noexcept:
    cdef Number number
    number.unsigned = 0
    memcpy(&number, data, size)
    return number


cdef inline Layout record_layout(const uint8_t* data, int64_t size, Fixed* fixed) except *:
    """Also fills in `fixed`. `data` begins after the record's size."""
    cdef Layout layout
    if size < <int64_t>sizeof(Fixed):
        raise ValueError("a record is too short")
    memcpy(fixed, data, sizeof(Fixed))
    layout.cigar = sizeof(Fixed) + fixed.name_bytes
    layout.sequence = layout.cigar + 4 * fixed.operations
    layout.tags = layout.sequence + (<int64_t>fixed.bases + 1) // 2 + fixed.bases
    if layout.tags > size or not fixed.name_bytes:
        raise ValueError("a record is shorter than its fields")
    return layout


cdef inline int value_bytes(uint8_t kind) noexcept:
    """For a tag's type. 0 if its size is not fixed."""
    return 1 if kind in b"AcC" else 2 if kind in b"sS" else 4 if kind in b"iIf" else 8 if kind == b"d" else 0


cdef inline int64_t tag_bytes(const uint8_t* tag, int64_t room) except -1:
    cdef int64_t size = room + 1
    cdef const uint8_t* end
    if room > 3 and value_bytes(tag[2]):
        size = 3 + value_bytes(tag[2])
    elif room > 3 and tag[2] in b"ZH":
        end = <const uint8_t*>memchr(tag + 3, 0, room - 3)
        size = end + 1 - tag if end else size
    elif room >= 8 and tag[2] == b"B" and value_bytes(tag[3]):
        size = 8 + value_bytes(tag[3]) * <int64_t>number_at(tag + 4, 4).unsigned
    if size > room:
        raise ValueError("a tag runs past the end of its record")
    return size
