# distutils: language = c++
"""Unspliced alignment by edlib, and its way to a spliced CIGAR. An alignment is a string of =, X, I and D columns."""

from libc.stdlib cimport abs
from libcpp.algorithm cimport reverse

from edlib import align

cdef enum:  # minimap2's scores for spliced reads, so that alignments end where its own would
    MISMATCH = 2
    GAP_OPEN = 2
    GAP_EXTEND = 1

cdef struct Gap:
    int read
    int target
    int length
    bint insertion


cdef inline (int, int) _shared_ends(const char* read, int length, const char* template, int size) noexcept:
    """How many bases the two share at their starts, and of the rest at their ends. edlib need not see those."""
    cdef int head = 0, tail = 0
    while head < min(length, size) and read[head] == template[head]:
        head += 1
    while head + tail < min(length, size) and read[length - 1 - tail] == template[size - 1 - tail]:
        tail += 1
    return head, tail


cdef int edit_distance(const string& read, const string& template) except -1:
    cdef int head, tail, length = read.size(), size = template.size()
    head, tail = _shared_ends(read.c_str(), length, template.c_str(), size)
    if min(length, size) == head + tail:
        return abs(length - size)
    return align(read.c_str()[head : length - tail], template.c_str()[head : size - tail])["editDistance"]


cdef int _append_path(string& columns, bytes read, bytes template, str mode) except -1:
    cdef bytes cigar = align(read, template, mode, "path")["cigar"].encode()
    cdef int count = 0
    cdef char letter
    for letter in cigar:
        if c'0' <= letter <= c'9':
            count = 10 * count + letter - c'0'
        else:
            columns.append(<size_t>count, letter)
            count = 0
    return 0


cdef int append_alignment(string& columns, const char* read, int length, const char* template, int size) except -1:
    """Align the two from end to end. Most stretches of an accurate read are too plain to need edlib."""
    cdef int head, tail
    head, tail = _shared_ends(read, length, template, size)
    length -= head + tail
    size -= head + tail
    columns.append(<size_t>head, c'=')
    if length == 0 or size == 0:
        columns.append(<size_t>(length + size), c'I' if length else c'D')
    elif length == size == 1:
        columns.push_back(c'X')
    else:
        _append_path(columns, read[head : head + length], template[head : head + size], "NW")
    columns.append(<size_t>tail, c'=')
    return 0


cdef Extension extend(const string& read, const string& template, char tail, int junction) except *:
    """The prefixes that align best. Beyond the template's last `junction`, a run of the base `tail` gains nothing."""
    cdef string columns
    cdef Extension best = Extension(0, 0, 0, 0, 0), here = best
    cdef int odds = 0, best_odds = 0, before_junction = 0
    cdef size_t head = 0
    cdef char column, last = c'='
    while head < min(read.size(), template.size()) and read[head] == template[head]:
        head += 1
    columns.append(head, c'=')
    if head < min(read.size(), template.size()):
        _append_path(columns, read.substr(head), template.substr(head), "SHW")
    for column in columns:
        if column == c'=':
            here.score += here.target < junction or not (here.read and read[here.read - 1] == read[here.read] == tail)
        elif column == c'X':
            here.score -= MISMATCH
        else:
            here.score -= GAP_EXTEND + GAP_OPEN * (column != last)
        here.read += column != c'D'
        here.target += column != c'I'
        last = column
        if here.target <= junction and column != c'I':
            before_junction = here.score
        here.gain = here.score - before_junction
        odds += 1 if column == c'=' else -2  # grows while under a third of the columns are edits; chance gives half
        if odds > best_odds:
            best_odds, here.related = odds, here.read
        if here.score > best.score:
            best = here
    best.related = max(best.read, here.related)
    return best


cdef inline int _end(const Gap& gap) noexcept:
    return gap.target + (0 if gap.insertion else gap.length)


cdef int _slack(const Gap& gap, const char* read, const char* template, int step, int room) noexcept:
    """How far a gap can move to the right (step 1) or left (-1) at no cost."""
    cdef const char* bases = read + gap.read if gap.insertion else template + gap.target
    cdef int moved = 0
    if step < 0:
        bases -= 1
    while moved < room and bases[step * moved] == bases[step * moved + gap.length]:
        moved += 1
    return moved


cdef vector[Gap] _tidy_gaps(string& columns, const char* read, const char* template) noexcept:
    """Edit distance scatters a gap over chance matches. Join the pieces, and move gaps left as variant callers ask."""
    cdef vector[Gap] gaps
    cdef Gap gap
    cdef int at_read = 0, at_template = 0, room, left
    cdef char column
    for column in columns:
        if column == c'I' or column == c'D':
            gap = Gap(at_read, at_template, 1, column == c'I')
            while True:
                room = gap.target - (1 if gaps.empty() else _end(gaps.back()))
                left = _slack(gap, read, template, -1, room)
                gap.read -= left
                gap.target -= left
                room -= left
                if gaps.empty() or gaps.back().insertion != gap.insertion:
                    break
                if _slack(gaps.back(), read, template, 1, room) < room:
                    break
                gap.read, gap.target = gaps.back().read + room, gaps.back().target + room
                gap.length += gaps.back().length
                gaps.pop_back()
            gaps.push_back(gap)
        at_read += column != c'D'
        at_template += column != c'I'
    return gaps


cdef int alignment_cost(const string& read, const string& template) except -1:
    """How much less the two score from end to end than the read would against itself."""
    cdef string columns
    cdef int cost = 0
    cdef char column
    append_alignment(columns, read.c_str(), read.size(), template.c_str(), template.size())
    for column in columns:
        cost += (1 + MISMATCH) * (column == c'X')
    for gap in _tidy_gaps(columns, read.c_str(), template.c_str()):
        cost += GAP_OPEN + (GAP_EXTEND + gap.insertion) * gap.length
    return cost


cdef void _write(string& cigar, int64_t length, char operation) noexcept:
    cdef size_t first = cigar.size()
    if length > 0:
        while length:  # several times as fast as printf
            cigar.push_back(c'0' + length % 10)
            length //= 10
        reverse(cigar.begin() + first, cigar.end())
        cigar.push_back(operation)


cdef str spliced_cigar(
    string& columns, const char* read, const string& template, vector[int]& junctions, vector[int64_t]& introns
):
    """`junctions` are positions on the template, and `introns` their lengths."""
    cdef vector[Gap] gaps = _tidy_gaps(columns, read, template.c_str())
    cdef string cigar
    cdef int done = 0, end, part
    cdef size_t junction = 0
    cdef char operation
    gaps.push_back(Gap(0, template.size(), 0, True))
    for gap in gaps:
        for part in range(2):  # the matches before the gap, then the gap
            end, operation = (_end(gap), c'D') if part else (gap.target, c'M')
            while junction < junctions.size() and junctions[junction] < end:
                _write(cigar, junctions[junction] - done, operation)
                _write(cigar, introns[junction], c'N')
                done = junctions[junction]
                junction += 1
            _write(cigar, end - done, operation)
            done = end
        if gap.insertion:
            _write(cigar, gap.length, c'I')
    return cigar.decode("ascii")
