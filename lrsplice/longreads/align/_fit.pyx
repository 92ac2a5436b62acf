# distutils: language = c++
"""Fitting a read to a template: the path through known junctions that its anchors and bases choose.

A fit is refused whenever spliced alignment might find something else. docs/methods.md gives the rules.
"""

from libc.math cimport log
from libc.stdint cimport int64_t, uint8_t
from libc.stdlib cimport abs, llabs
from libcpp.algorithm cimport lower_bound, reverse
from libcpp.string cimport string
from libcpp.vector cimport vector

from lrsplice.longreads.align._columns cimport Extension, append_alignment, edit_distance, extend, spliced_cigar
from lrsplice.longreads.align._seeds cimport Anchor, SeedTable

from lrsplice.model.sequence import reverse_complement

cpdef enum:
    ADAPTER_K = 9

cpdef enum Misfit:
    NO_CLEAR_LOCUS = 1
    UNKNOWN_JUNCTION
    UNEXPLAINED_CLIP
    ERROR_CLUSTER
    INDEL_AT_JUNCTION
    BETTER_SITE_NEARBY

cdef enum:
    EDIT = 3  # what an edit costs, in minimap2's scores like all costs here
    END_JUNCTION = 10  # what a terminal exon must gain
    SHORTEST_ALIGNMENT = 120  # minimap2 reports none that scores under 80
    OVERSHOOT = 16  # bases by which an anchor may run into an intron by chance
    MOST_PATHS = 48
    MOST_STEPS = 4000
    END_WINDOW = 100  # bases of a read's end that are aligned at first
    CLIP_AT_SITE = 16  # unexplained bases that may be an exon, if they begin at a known splice site
    CLIP_ELSEWHERE = 32
    CLIP_BEYOND_ADAPTER = 80  # those that may be another molecule
    JUNCTION_FLANK = 20
    JUNCTION_INDEL = 7  # minimap2 would open a junction without a motif to avoid a longer one
    SITE_SHIFT = 12

# A cluster of errors is judged by its log odds of being unrelated sequence, which edit distance aligns at this rate.
cdef double UNRELATED_ERROR = 0.45, CLUSTER_AT_JUNCTION = 11, CLUSTER_IN_EXON = 26, WORST_ERROR = 0.25

cdef struct Intron:
    int64_t start
    int64_t end

ctypedef vector[Intron] Path


cdef class Direction:
    """The genome and its known introns as seen going right, or going left with all positions negated."""

    cdef const uint8_t[::1] genome
    cdef const int64_t[::1] starts, ends
    cdef bint leftward

    def __init__(self, genome, introns, leftward):
        self.genome, self.starts, self.ends, self.leftward = genome, introns[0], introns[1], leftward

    cdef Py_ssize_t first_from(self, int64_t position) noexcept:
        cdef int64_t* starts = <int64_t*>&self.starts[0]
        return lower_bound(starts, starts + self.starts.shape[0], position) - starts

    cdef bint starts_by(self, Py_ssize_t index, int64_t position) noexcept:
        return index < self.starts.shape[0] and self.starts[index] <= position

    cdef bint knows(self, int64_t start, int64_t end) noexcept:
        cdef Py_ssize_t index = self.first_from(start)
        while self.starts_by(index, start):
            if self.ends[index] == end:
                return True
            index += 1
        return False

    cdef string bases(self, int64_t start, int64_t end) noexcept:
        cdef int64_t low = max(0, -end if self.leftward else start)
        cdef int64_t high = min(self.genome.shape[0], -start if self.leftward else end)
        cdef string text
        if low < high:
            text.assign(<const char*>&self.genome[low], <size_t>(high - low))
        if self.leftward:
            reverse(text.begin(), text.end())
        return text

    cdef string spliced(self, int64_t start, Path& path, int64_t end) noexcept:
        cdef string text
        for intron in path:
            text.append(self.bases(start, intron.start))
            start = intron.end
        return text.append(self.bases(start, end))

    cdef Intron on_genome(self, Intron intron) noexcept:
        return Intron(-intron.end, -intron.start) if self.leftward else intron


cdef inline int _site_cost(const uint8_t* site, bint opens, bint minus) noexcept:
    """minimap2's cost of a splice site: nothing for GT[AG] and [CT]AG, and most without any motif.

    `site` points just behind the boundary. `opens` is true at the intron's left end.
    """
    cdef uint8_t outer = site[0 if opens else -1], second = site[1 if opens else -2], inner = site[2 if opens else -3]
    if minus:
        outer, second, inner = _paired(outer), _paired(second), _paired(inner)
    if opens != minus:
        if outer == c'G' and second == c'T':
            return 0 if inner == c'A' or inner == c'G' else 3
        return 5 if outer == c'G' and second == c'C' else 7 if outer == c'A' and second == c'T' else 10
    if outer == c'G' and second == c'A':
        return 0 if inner == c'C' or inner == c'T' else 3
    return 7 if outer == c'C' and second == c'A' else 10


cdef inline uint8_t _paired(uint8_t base) noexcept:
    return c'T' if base == c'A' else c'A' if base == c'T' else c'G' if base == c'C' else c'C' if base == c'G' else base


cdef inline Anchor _middle(Anchor anchor) noexcept:
    """The anchor's middle, which is surely aligned. Its length is what the anchor has to either side."""
    anchor.length //= 2
    anchor.read += anchor.length
    anchor.genome += anchor.length
    return anchor


cdef struct End:  # of an alignment, seen from its outermost anchor
    int score
    int read
    int64_t genome


cdef class Fitter:
    cdef SeedTable table
    cdef Direction right, left
    cdef const uint8_t* genome
    cdef const uint8_t[::1] adapters
    cdef int steps
    # The read at hand, on the genome's strand, and its alignment.
    cdef string read, template, columns
    cdef vector[Anchor] chain
    cdef Path path
    cdef vector[int] junctions  # on the template
    cdef vector[int] read_at, edits_before  # for each position of the template

    def __init__(self, SeedTable table, genome, rightward, leftward, adapters):
        self.table, self.adapters = table, adapters
        self.right, self.left = Direction(genome, rightward, False), Direction(genome, leftward, True)
        self.genome = &self.right.genome[0]

    def fit(self, bytes read):
        """A `Misfit`, or else: start, reverse, read start and end, CIGAR, quality, edits and the motifs' strand."""
        cdef int quality = self.table.place(read, len(read), self.chain)
        if not quality:
            return NO_CLEAR_LOCUS
        self.read = reverse_complement(read) if self.chain[0].reverse else read
        cdef Anchor first = _middle(self.chain.front()), last = _middle(self.chain.back())
        cdef string head = self.read.substr(0, first.read)
        cdef End left, right
        cdef size_t index
        reverse(head.begin(), head.end())
        self.path.clear()
        if not self._add_end(self.left, head, -first.genome, &left):
            return UNEXPLAINED_CLIP
        reverse(self.path.begin(), self.path.end())
        for index in range(1, self.chain.size()):
            if not self._add_path(self.chain[index - 1], self.chain[index]):
                return UNKNOWN_JUNCTION
        if not self._add_end(self.right, self.read.substr(last.read), last.genome, &right):
            return UNEXPLAINED_CLIP
        cdef int read_start = first.read - left.read, read_end = last.read + right.read
        if read_end - read_start < SHORTEST_ALIGNMENT:
            return NO_CLEAR_LOCUS
        self._align(read_start, read_end, -left.genome, right.genome)
        if misfit := self._misfit():
            return Misfit(misfit)

        cdef vector[int64_t] lengths
        cdef int minus_cost = 0
        for intron in self.path:
            lengths.push_back(intron.end - intron.start)
            minus_cost += self._cost_on(intron, True) - self._cost_on(intron, False)
        cigar = spliced_cigar(self.columns, self.read.c_str() + read_start, self.template, self.junctions, lengths)
        if first.reverse:
            read_start, read_end = len(read) - read_end, len(read) - read_start
        strand = (minus_cost > 0) - (minus_cost < 0)
        edits = self.edits_before.back()
        return -left.genome, first.reverse, read_start, read_end, cigar, quality, edits, strand

    cdef int _cost_on(self, Intron intron, bint minus) noexcept:
        return _site_cost(self.genome + intron.start, True, minus) + _site_cost(self.genome + intron.end, False, minus)

    cdef int _cost(self, Intron intron) noexcept:
        return min(self._cost_on(intron, False), self._cost_on(intron, True))

    cdef bint _add_path(self, Anchor before, Anchor after) except -1:
        """Add the known introns that best explain the read between two anchors. False if none can."""
        if after.genome - before.genome - (after.read - before.read) <= OVERSHOOT:
            return True
        cdef int inner_start = min(before.read + before.length, after.read)
        cdef int inner_end = max(before.read + before.length, after.read)
        cdef int read_start = max(_middle(before).read, inner_start - OVERSHOOT)
        cdef int read_end = min(_middle(after).read, inner_end + OVERSHOOT)
        cdef int64_t start = before.genome + read_start - before.read, end = after.genome + read_end - after.read
        cdef int length = read_end - read_start, cost, least = 1 << 30
        cdef vector[Path] paths
        cdef Path walked
        cdef size_t index, best = 0
        self.steps = 0
        self._walk(start, end, length, 10 + length // 8, walked, paths)
        if paths.empty() or paths.size() > MOST_PATHS or self.steps > MOST_STEPS:
            return False
        for index in range(paths.size() if paths.size() > 1 else 0):
            cost = 0
            for intron in paths[index]:
                cost += self._cost(intron)
            if cost < least:
                cost += EDIT * edit_distance(
                    self.read.substr(read_start, length), self.right.spliced(start, paths[index], end)
                )
            if cost < least:
                least, best = cost, index
        self.path.insert(self.path.end(), paths[best].begin(), paths[best].end())
        return True

    cdef void _walk(self, int64_t start, int64_t end, int length, int slack, Path& walked, vector[Path]& paths):
        """Collect the paths from start to end whose exons have `length` bases, give or take `slack`."""
        if llabs(end - start - length) <= slack:
            paths.push_back(walked)
        cdef Py_ssize_t index = self.right.first_from(start + 1)
        while self.right.starts_by(index, start + length + slack) and self.steps <= MOST_STEPS:
            self.steps += 1
            if self.right.ends[index] < end:
                walked.push_back(Intron(self.right.starts[index], self.right.ends[index]))
                self._walk(walked.back().end, end, length - (walked.back().start - start), slack, walked, paths)
                walked.pop_back()
            index += 1

    cdef bint _add_end(self, Direction way, const string& rest, int64_t start, End* end) except -1:
        """Extend the alignment over the `rest` of the read. False if what stays clipped may be of the genome."""
        cdef string adapter = self._adapter_bases(rest)
        cdef Path walked, best
        end[0] = End(0, 0, start)
        self.steps = 0
        self._extend(way, rest, adapter, start, 0, 0, walked, best, end)
        for intron in best:
            self.path.push_back(way.on_genome(intron))
        cdef bint at_site = way.starts_by(way.first_from(end.genome - JUNCTION_FLANK), end.genome + JUNCTION_FLANK)
        cdef int position, run = 0, longest = CLIP_AT_SITE if at_site else CLIP_ELSEWHERE
        for position in range(end.read, rest.size()):
            run += 1
            if adapter[position]:
                run, longest = 0, CLIP_BEYOND_ADAPTER
            elif run >= longest:
                return False
        return self.steps <= MOST_PATHS

    cdef int _extend(
        self, Direction way, const string& rest, const string& adapter, int64_t start, int passed, int cost,
        Path& walked, Path& best, End* end
    ) except -1:
        """Align along the introns `walked`, which `passed` bases lead up to, then try those near where that ends."""
        cdef int64_t exon = start if walked.empty() else walked.back().end
        cdef int window = passed + END_WINDOW, strict_from = rest.size() * 2 if walked.empty() else passed
        cdef Extension found
        cdef Intron intron
        while True:
            window = min(window, <int>rest.size())
            template = way.spliced(start, walked, exon + max(0, window - passed) + 10 + window // 8)
            found = extend(rest.substr(0, window), template, adapter, strict_from)
            if window == <int>rest.size() or found.read < window - CLIP_ELSEWHERE:
                break
            window *= 3
        self.steps += 1
        cdef int64_t reached = exon + max(0, found.target - passed)
        if found.target > passed and found.score - cost > end.score:
            end[0] = End(found.score - cost, found.read, reached)
            best.assign(walked.begin(), walked.end())
        if found.target < passed - JUNCTION_FLANK:
            return 0
        cdef Py_ssize_t index = way.first_from(max(exon + 1, reached - 2 * JUNCTION_FLANK))
        cdef int64_t last = min(reached + JUNCTION_FLANK, exon + <int>rest.size() - passed - END_JUNCTION)
        while way.starts_by(index, last) and self.steps <= MOST_PATHS:
            intron = Intron(way.starts[index], way.ends[index])
            walked.push_back(intron)
            self._extend(
                way, rest, adapter, start, passed + intron.start - exon,
                max(cost, <int>END_JUNCTION) + self._cost(way.on_genome(intron)), walked, best, end
            )
            walked.pop_back()
            index += 1
        return 0

    cdef string _adapter_bases(self, const string& bases) noexcept:
        """Which bases belong to a tail, a primer or an adapter. The table holds those in every orientation."""
        cdef string marks = string(bases.size(), <char>0)
        cdef int position, covered, kmer = 0
        for position in range(bases.size()):
            kmer = (kmer << 2 | bases[position] >> 1 & 3) & (1 << 2 * ADAPTER_K) - 1
            if position >= ADAPTER_K - 1 and self.adapters[kmer]:
                for covered in range(position - ADAPTER_K + 1, position + 1):
                    marks[covered] = 1
        return marks

    cdef int _align(self, int read_start, int read_end, int64_t start, int64_t end) except -1:
        """Align the read to its template, in pieces between anchors, which is faster than all at once."""
        self.template = self.right.spliced(start, self.path, end)
        self.columns.clear()
        self.junctions.clear()
        cdef int64_t offset = start
        for intron in self.path:
            self.junctions.push_back(intron.start - offset)
            offset += intron.end - intron.start
        cdef const char* read = self.read.c_str()
        cdef const char* template = self.template.c_str()
        cdef int at_read = read_start, at_template = 0, following
        cdef size_t junction = 0
        cdef Anchor pin
        offset = start
        for anchor in self.chain:
            pin = _middle(anchor)
            while junction < self.path.size() and self.path[junction].end <= pin.genome:
                offset += self.path[junction].end - self.path[junction].start
                junction += 1
            if anchor.length >= JUNCTION_FLANK or pin.read - at_read > 300:
                following = pin.genome - offset
                append_alignment(
                    self.columns, read + at_read, pin.read - at_read, template + at_template, following - at_template
                )
                at_read, at_template = pin.read, following
        following = self.template.size()
        append_alignment(
            self.columns, read + at_read, read_end - at_read, template + at_template, following - at_template
        )
        self.read_at.resize(following + 1)
        self.edits_before.resize(following + 1)
        self.read_at[0], self.edits_before[0] = read_start, 0
        cdef int edits = 0
        cdef char column
        at_read, at_template = read_start, 0
        for column in self.columns:
            edits += column != c'='
            at_read += column != c'D'
            at_template += column != c'I'
            self.read_at[at_template], self.edits_before[at_template] = at_read, edits
        return 0

    cdef int _misfit(self) except -1:
        cdef int size = self.template.size(), start, end, position
        cdef double error = self.edits_before.back() / <double>size
        cdef size_t index
        if error > WORST_ERROR or self._has_cluster(max(error, 0.05)):
            return ERROR_CLUSTER
        for index in range(self.junctions.size() + 1):  # an exon may have a near twin that the read shows instead
            start = self.junctions[index - 1] if index else 0
            end = self.junctions[index] if index < self.junctions.size() else size
            if self.edits_before[end] - self.edits_before[start] > 5 + 2.5 * error * (end - start):
                return ERROR_CLUSTER
        for index in range(self.junctions.size()):
            position = self.junctions[index]
            start, end = max(0, position - JUNCTION_FLANK), min(size, position + JUNCTION_FLANK)
            if abs(self.read_at[end] - self.read_at[start] - (end - start)) >= JUNCTION_INDEL + 10 * error:
                return INDEL_AT_JUNCTION
            if self._has_better_site(self.path[index], start, position, end):
                return BETTER_SITE_NEARBY
        return 0

    cdef bint _has_cluster(self, double error) noexcept:
        """Whether a stretch looks unrelated to the template. Inside an exon, only a long one can hide an intron."""
        cdef double edit = log(UNRELATED_ERROR / error), match = log((1 - UNRELATED_ERROR) / (1 - error))
        cdef double odds = 0, in_exon = 0
        cdef int position, start = 0, edits
        cdef size_t junction = 0
        for position in range(self.template.size()):
            edits = self.edits_before[position + 1] - self.edits_before[position]
            in_exon = max(0.0, in_exon + (1.5 * edits if edits else -0.5))  # the same odds, as for 10% of errors
            odds += edit * edits if edits else match
            if in_exon > CLUSTER_IN_EXON:
                return True
            if odds <= 0:
                odds, start = 0, position
            elif odds > CLUSTER_AT_JUNCTION:
                while junction < self.junctions.size() and self.junctions[junction] < start - SITE_SHIFT:
                    junction += 1
                if junction < self.junctions.size() and self.junctions[junction] <= position + SITE_SHIFT:
                    return True
        return False

    cdef bint _has_better_site(self, Intron intron, int start, int junction, int end) except -1:
        """Whether an unknown junction with a motif, close to this one, explains the read's bases better."""
        cdef bint minus = self._cost_on(intron, True) < self._cost_on(intron, False)
        cdef int to_beat = EDIT * (self.edits_before[end] - self.edits_before[start] - 1) + self._cost(intron)
        cdef int length = self.read_at[end] - self.read_at[start], left, right, left_cost, right_cost, cost
        cdef string other
        if to_beat < 0:
            return False
        for left in range(max(-SITE_SHIFT, start - junction + 1), SITE_SHIFT + 1):
            left_cost = _site_cost(self.genome + intron.start + left, True, minus)
            if left and left_cost > 5:
                continue
            for right in range(-SITE_SHIFT, min(SITE_SHIFT + 1, end - junction)):
                right_cost = _site_cost(self.genome + intron.end + right, False, minus)
                cost = left_cost + right_cost
                if (right and right_cost > 5) or cost + EDIT * abs(end - start + left - right - length) > to_beat:
                    continue
                if self.right.knows(intron.start + left, intron.end + right):
                    continue
                other = self.template.substr(start, junction - start + min(0, left))
                other.append(self.right.bases(intron.start, intron.start + left))
                other.append(self.right.bases(intron.end + right, intron.end))
                other.append(self.template, junction + max(0, right), end - junction - max(0, right))
                if cost + EDIT * edit_distance(self.read.substr(self.read_at[start], length), other) <= to_beat:
                    return True
        return False
