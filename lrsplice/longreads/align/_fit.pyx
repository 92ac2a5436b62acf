# distutils: language = c++
"""Fitting a read to a template: the path through known junctions that its anchors and bases choose.

Wherever spliced alignment might find something else, that stretch of the read is left to it. docs/methods.md gives the rules.
"""

from libc.math cimport log
from libc.stdint cimport int64_t, uint8_t
from libc.stdlib cimport abs, llabs
from libcpp.algorithm cimport lower_bound, reverse, sort
from libcpp.pair cimport pair
from libcpp.string cimport string
from libcpp.vector cimport vector

from lrsplice.longreads.align._columns cimport (
    Extension, alignment_cost, append_alignment, edit_distance, extend, spliced_cigar
)
from lrsplice.longreads.align._seeds cimport Anchor, SeedTable

from lrsplice.longreads.align._matches import terminal_seeds
from lrsplice.model.sequence import reverse_complement

cpdef enum:
    ADAPTER_K = 9
    MARGIN = 25  # bases to either side of a doubt, which spliced alignment gets too

cdef enum:
    EDIT = 3  # what an edit costs, in minimap2's scores like all costs here
    END_JUNCTION = 10  # what a terminal exon must gain
    LOWEST_SCORE = 90  # minimap2 reports no alignment under 80
    GC_DONOR = 5
    NO_MOTIF = 10  # at one site
    CLOSE_COST = 12
    CLEAR_STRAND = 7  # by which the motifs of one strand must cost less than those of the other
    OVERSHOOT = 16  # bases by which an anchor may run into an intron by chance
    REPEAT_BASES = 400  # an unspliced match of fewer may be to another copy of a repeat, such as Alu
    PIN = 25  # bases. A shorter anchor saves edlib less time than another call takes
    MOST_PATHS = 48
    MOST_STEPS = 4000
    END_WINDOW = 100  # bases of a read's end that are aligned at first
    CLIP_AS_EXON = 12  # unexplained bases that may be a terminal exon: minimap2 needs only one seed in it
    CLIP_BEYOND_ADAPTER = 50  # those that may be another molecule
    JUNCTION_FLANK = 20
    JUNCTION_INDEL = 7  # minimap2 would open a junction without a motif to avoid a longer one
    SITE_SHIFT = 12
    CLEAN = 5  # matches to either side of the point where spliced alignment takes over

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
        return GC_DONOR if outer == c'G' and second == c'C' else 7 if outer == c'A' and second == c'T' else NO_MOTIF
    if outer == c'G' and second == c'A':
        return 0 if inner == c'C' or inner == c'T' else 3
    return 7 if outer == c'C' and second == c'A' else NO_MOTIF


cdef inline uint8_t _paired(uint8_t base) noexcept:
    return c'T' if base == c'A' else c'A' if base == c'T' else c'G' if base == c'C' else c'C' if base == c'G' else base


cdef inline Anchor _middle(Anchor anchor) noexcept:
    """The anchor's middle, which is surely aligned. Its length is what the anchor has to either side."""
    anchor.length //= 2
    anchor.read += anchor.length
    anchor.genome += anchor.length
    return anchor


cdef inline bint _spans_intron(Anchor before, Anchor after) noexcept:
    return after.genome - before.genome - (after.read - before.read) > OVERSHOOT


cdef struct Gap:  # between two anchors, with as much of them as may belong to an intron
    int read
    int length
    int64_t start
    int64_t end


cdef inline Gap _gap(Anchor before, Anchor after) noexcept:
    cdef int start = max(_middle(before).read, min(before.read + before.length, after.read) - OVERSHOOT)
    cdef int end = min(_middle(after).read, max(before.read + before.length, after.read) + OVERSHOOT)
    return Gap(start, end - start, before.genome + start - before.read, after.genome + end - after.read)


cdef struct End:  # of an alignment. Bases of the read are counted from its outermost anchor
    int score
    int64_t genome
    int read  # those that are aligned
    int related  # those that resemble the genome
    int insert  # those before the tail or adapter
    bint unexplained  # whether what is clipped may be of the genome
    bint doubtful  # whether spliced alignment may end elsewhere


cdef class Fitter:
    cdef SeedTable table
    cdef Direction right, left
    cdef const uint8_t* genome
    cdef const uint8_t[::1] adapters
    cdef int64_t reach
    cdef int steps
    cdef int tail_start  # where the end that is being extended seems to turn into a tail or adapter
    # The read at hand, on the genome's strand, and its alignment.
    cdef string read, template, columns
    cdef vector[Anchor] chain
    cdef int strand  # of the transcript: 1, -1, or 0 while each junction may be on either
    cdef Path path
    cdef vector[int] junctions  # on the template
    cdef vector[int] read_at, column_at, edits_before  # for each position of the template
    cdef vector[pair[int, int]] doubts  # stretches of the read

    def __init__(self, SeedTable table, genome, rightward, leftward, adapters, reach):
        self.table, self.adapters, self.reach = table, adapters, reach
        self.right, self.left = Direction(genome, rightward, False), Direction(genome, leftward, True)
        self.genome = &self.right.genome[0]

    def fit(self, bytes read):
        """None if the read has no clear locus. Else these, with the read turned to the genome's strand:

        - whether it was turned, its mapping quality, and the strand of its splice motifs;
        - the sure parts of the alignment, from left to right, as `Block`'s fields;
        - if there are other parts, the exons of the whole fit;
        - the positions on the read from which, and up to which, its ends are in doubt, or None for a sure end;
        - the clipped stretches of the read that are no tail or adapter.
        """
        cdef int quality = self.table.place(read, len(read), self.chain)
        if not quality:
            return None
        self.read = reverse_complement(read) if self.chain[0].reverse else read
        if self.table.has_copy and self._has_unknown_junction():
            return None  # the chain may jump from one copy to another, which leaves each rival only a part of the read
        self._drop_loose_ends()
        cdef Anchor first = _middle(self.chain.front()), last = _middle(self.chain.back())
        cdef End left, right
        cdef int plus, minus
        self.strand = 0
        self._choose_path(&left, &right)
        plus, minus = self._strand_leads()
        if plus and minus:
            if abs(plus - minus) < CLEAR_STRAND:
                return None
            self.strand = 1 if plus > minus else -1
            self._choose_path(&left, &right)
        elif plus or minus:
            self.strand = 1 if plus else -1
        self._align(first.read - left.read, last.read + right.read, -left.genome, right.genome)
        cdef int size = self.template.size(), edits = self.edits_before.back()
        cdef double error = edits / <double>size
        if self.doubts.size():  # the path has a hole, whose edits say nothing about the read
            error = self._error_outside_doubts()
        if error > WORST_ERROR or size * (1 - EDIT * error) < LOWEST_SCORE:
            return None
        if left.doubtful:
            self._doubt(-1, first.read - left.read + JUNCTION_FLANK)
        if right.doubtful:
            self._doubt(last.read + right.read - JUNCTION_FLANK, len(read) + 1)
        self._find_doubts(error)
        cdef int insert_start = first.read - left.insert, insert_end = last.read + right.insert
        blocks, strand, open_left, open_right = self._sure_blocks(-left.genome)
        if not blocks:
            return None
        exons = self._exons(-left.genome, right.genome) if self.doubts.size() else []
        ends = insert_start if open_left else None, insert_end if open_right else None
        clips = [(insert_start, first.read - left.read)] * left.unexplained
        clips += [(last.read + right.read, insert_end)] * right.unexplained
        return self.chain[0].reverse, quality, strand, blocks, exons, ends, clips

    cdef bint _has_unknown_junction(self) except -1:
        cdef size_t index
        for index in range(1, self.chain.size()):
            if _spans_intron(self.chain[index - 1], self.chain[index]):
                if self._paths(self.chain[index - 1], self.chain[index]).empty():
                    return True
        return False

    cdef int _drop_loose_ends(self) except -1:
        """Drop the anchors of a short last or first exon that no known junction leads to. They may be of a repeat."""
        cdef size_t first = 1, last = self.chain.size() - 1
        cdef int start = self.chain.front().read, end = self.chain.back().read + self.chain.back().length
        cdef int limit = min(<int>REPEAT_BASES, (end - start) // 2)
        while last and not _spans_intron(self.chain[last - 1], self.chain[last]):
            last -= 1
        if last and end - self.chain[last].read < limit and self._paths(self.chain[last - 1], self.chain[last]).empty():
            self.chain.resize(last)
        while first < self.chain.size() and not _spans_intron(self.chain[first - 1], self.chain[first]):
            first += 1
        if first < self.chain.size() and self.chain[first - 1].read + self.chain[first - 1].length - start < limit:
            if self._paths(self.chain[first - 1], self.chain[first]).empty():
                self.chain.erase(self.chain.begin(), self.chain.begin() + first)
        return 0

    cdef int _choose_path(self, End* left, End* right) except -1:
        cdef Anchor first = _middle(self.chain.front()), last = _middle(self.chain.back())
        cdef string head = self.read.substr(0, first.read)
        cdef size_t index
        reverse(head.begin(), head.end())
        self.path.clear()
        self.doubts.clear()
        self._add_end(self.left, head, -first.genome, left)
        reverse(self.path.begin(), self.path.end())
        for index in range(1, self.chain.size()):
            self._add_path(self.chain[index - 1], self.chain[index])
        return self._add_end(self.right, self.read.substr(last.read), last.genome, right)

    cdef (int, int) _strand_leads(self) noexcept:
        """How much the junctions that are clearly on the plus strand gain there, and those on the minus strand."""
        cdef int plus = 0, minus = 0, lead
        for intron in self.path:
            lead = self._cost_on(intron, True) - self._cost_on(intron, False)
            if abs(lead) >= CLEAR_STRAND and self.right.knows(intron.start, intron.end):
                plus += max(0, lead)
                minus += max(0, -lead)
        return plus, minus

    cdef list _exons(self, int64_t start, int64_t end):
        exons = []
        for intron in self.path:
            exons.append((start, intron.start))
            start = intron.end
        return [*exons, (start, end)]

    cdef double _error_outside_doubts(self) noexcept:
        cdef int size = self.template.size(), edits = self.edits_before.back(), done = 0, start, end
        for doubt in self.doubts:  # which are in order so far
            start = max(done, self._on_template(doubt.first))
            done = end = max(start, self._on_template(doubt.second))
            size -= end - start
            edits -= self.edits_before[end] - self.edits_before[start]
        return edits / <double>size if size >= LOWEST_SCORE else 1

    cdef int _on_template(self, int position) noexcept:
        return lower_bound(self.read_at.begin(), self.read_at.end() - 1, position) - self.read_at.begin()

    cdef void _doubt(self, int start, int end) noexcept:
        self.doubts.push_back(pair[int, int](start, end))

    cdef tuple _sure_blocks(self, int64_t start):
        """The blocks between doubts, their motifs' strand, and whether the left and the right end are in doubt."""
        cdef int size = self.template.size(), sure_from = 0, sure_to, minus_cost = 0
        cdef bint open_left = False
        blocks = []
        sort(self.doubts.begin(), self.doubts.end())
        for doubt in self.doubts:
            sure_to = self._clean_point(doubt.first - MARGIN, -1)
            if sure_to > sure_from + 2 * MARGIN:
                blocks.append(self._block(start, sure_from, sure_to, &minus_cost))
            open_left |= not blocks
            sure_from = max(sure_from, self._clean_point(doubt.second + MARGIN, 1))
        if sure_from < size:
            blocks.append(self._block(start, sure_from, size, &minus_cost))
        return blocks, (minus_cost > 0) - (minus_cost < 0), open_left, sure_from >= size

    cdef int _clean_point(self, int position, int step) noexcept:
        """The nearest template position beyond this one of the read that is amid matches and clear of junctions."""
        cdef int size = self.template.size()
        cdef int point = self._on_template(position)
        cdef vector[int].iterator junction
        while CLEAN < point < size - CLEAN:
            junction = lower_bound(self.junctions.begin(), self.junctions.end(), point - SITE_SHIFT)
            if self.edits_before[point - CLEAN - 1] == self.edits_before[point + CLEAN] and (
                junction == lower_bound(junction, self.junctions.end(), point + SITE_SHIFT)
            ):
                return point
            point += step
        return 0 if step < 0 or position < self.read_at[0] else size

    cdef tuple _block(self, int64_t origin, int start, int end, int* minus_cost):
        """The alignment of a stretch of the template, which begins at `origin` on the genome."""
        cdef vector[int] junctions
        cdef vector[int64_t] lengths
        cdef int64_t length, skipped = 0
        cdef size_t index
        for index in range(self.path.size()):
            length = self.path[index].end - self.path[index].start
            if self.junctions[index] < start:
                origin += length
            elif self.junctions[index] < end:
                junctions.push_back(self.junctions[index] - start)
                lengths.push_back(length)
                skipped += length
                minus_cost[0] += self._cost_on(self.path[index], True) - self._cost_on(self.path[index], False)
        cigar = spliced_cigar(
            self.columns.substr(self.column_at[start], self.column_at[end] - self.column_at[start]),
            self.read.c_str() + self.read_at[start], self.template.substr(start, end - start), junctions, lengths,
        )
        edits = self.edits_before[end] - self.edits_before[start]
        return origin + start, origin + end + skipped, self.read_at[start], self.read_at[end], cigar, edits

    cdef int _cost_on(self, Intron intron, bint minus) noexcept:
        return _site_cost(self.genome + intron.start, True, minus) + _site_cost(self.genome + intron.end, False, minus)

    cdef int _cost(self, Intron intron) noexcept:
        return self._cost_on(intron, self._is_minus(intron))

    cdef bint _is_minus(self, Intron intron) noexcept:
        return self.strand < 0 if self.strand else self._cost_on(intron, True) < self._cost_on(intron, False)

    cdef int _add_path(self, Anchor before, Anchor after) except -1:
        """Add the known introns that best explain the read between two anchors."""
        if not _spans_intron(before, after):
            return 0
        cdef Gap gap = _gap(before, after)
        cdef vector[Path] paths = self._paths(before, after)
        if paths.empty() or paths.size() > MOST_PATHS or self.steps > MOST_STEPS:
            self._doubt(gap.read, gap.read + gap.length)
            # This only holds the place.
            self.path.push_back(Intron(gap.start + gap.length // 2, gap.end - (gap.length - gap.length // 2)))
            return 0
        cdef size_t best = 0 if paths.size() == 1 else self._best_path(gap.read, gap.length, gap.start, gap.end, paths)
        self.path.insert(self.path.end(), paths[best].begin(), paths[best].end())
        return 0

    cdef vector[Path] _paths(self, Anchor before, Anchor after):
        cdef Gap gap = _gap(before, after)
        cdef vector[Path] paths
        cdef Path walked
        self.steps = 0
        self._walk(gap.start, gap.end, gap.length, 10 + gap.length // 8, walked, paths)
        return paths

    cdef int _best_path(self, int read_start, int length, int64_t start, int64_t end, vector[Path]& paths) except -1:
        """By minimap2's scores. Edit distance, which is quicker, first rules out those that are far behind.

        Of two equal paths, the one with more bases wins, because reads lose bases more often than they gain them.
        """
        cdef string read = self.read.substr(read_start, length), template
        cdef size_t most_bases = 0
        cdef vector[pair[int, int]] bounds, ranked
        cdef vector[int] motifs = vector[int](paths.size())
        cdef int index, cost, least = 1 << 30, best = 0
        cdef int64_t surplus
        for index in range(paths.size()):
            surplus = end - start - length
            for intron in paths[index]:
                motifs[index] += self._cost(intron)
                surplus -= intron.end - intron.start
            bounds.push_back(pair[int, int](motifs[index] + EDIT * llabs(surplus), index))
        sort(bounds.begin(), bounds.end())
        for bound in bounds:
            if bound.first <= least + CLOSE_COST:
                template = self.right.spliced(start, paths[bound.second], end)
                cost = motifs[bound.second] + EDIT * edit_distance(read, template)
                ranked.push_back(pair[int, int](cost, bound.second))
                least = min(least, cost)
        sort(ranked.begin(), ranked.end())
        least = 1 << 30
        if ranked.size() == 1 or ranked[1].first > ranked[0].first + CLOSE_COST:
            return ranked[0].second
        for rank in ranked:
            if rank.first <= ranked[0].first + CLOSE_COST:
                template = self.right.spliced(start, paths[rank.second], end)
                cost = motifs[rank.second] + alignment_cost(read, template)
                if cost < least or (cost == least and template.size() > most_bases):
                    least, most_bases, best = cost, template.size(), rank.second
        return best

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

    cdef int _add_end(self, Direction way, const string& rest, int64_t start, End* end) except -1:
        """Extend the alignment over the `rest` of the read, and judge what stays clipped."""
        cdef string adapter = self._adapter_bases(rest, way.leftward)
        cdef Path walked, best
        end[0] = End(0, start, 0, 0, 0, False, False)
        self.steps = 0
        self.tail_start = min(rest.size(), adapter.find(string(2 * ADAPTER_K, <char>1)))
        self._extend(way, rest, start, 0, 0, walked, best, end)
        for intron in best:
            self.path.push_back(way.on_genome(intron))
        cdef int position, unexplained = 0, explained = 0, longest = CLIP_AS_EXON
        for position in range(end.read, rest.size()):
            if adapter[position]:
                if not explained:
                    end.insert = position
                unexplained, longest = max(0, unexplained - 2) if explained else 0, CLIP_BEYOND_ADAPTER
                explained += 1
            else:
                unexplained += position >= end.related
            if unexplained >= longest:
                end.unexplained, explained = True, 0
        if explained < 2 * ADAPTER_K:
            end.insert = rest.size()
        end.doubtful = self.steps > MOST_PATHS or (end.unexplained and self._has_terminal_seed(way, rest, end[0]))
        return 0

    cdef bint _has_terminal_seed(self, Direction way, const string& rest, End end) except -1:
        """Whether the clipped bases, with the last aligned ones, match the genome further on."""
        cdef int start = max(0, end.read - JUNCTION_FLANK), sign = -1 if way.leftward else 1
        cdef bytes piece = rest.substr(start, end.insert - start)
        return bool(terminal_seeds(way.genome, sign * end.genome, sign * self.reach, piece[::sign]))

    cdef int _extend(
        self, Direction way, const string& rest, int64_t start, int passed, int cost,
        Path& walked, Path& best, End* end
    ) except -1:
        """Align along the introns `walked`, which `passed` bases lead up to, then try those near where that ends."""
        cdef int64_t exon = start if walked.empty() else walked.back().end
        cdef int window = min(passed + END_WINDOW, max(passed, self.tail_start) + END_WINDOW // 3)
        cdef int junction = rest.size() * 2 if walked.empty() else passed
        cdef Extension found
        cdef Intron intron
        while True:
            window = min(window, <int>rest.size())
            template = way.spliced(start, walked, exon + max(0, window - passed) + 10 + window // 8)
            found = extend(rest.substr(0, window), template, c'T' if way.leftward else c'A', junction)
            if window == <int>rest.size() or found.read < window - END_WINDOW // 4:
                break
            window *= 3
        self.steps += 1
        cdef int64_t reached = exon + max(0, found.target - passed)
        # The exon itself must earn the gain: two alignments of the same bases before it can differ by as much.
        if found.target > passed and found.score - cost > end.score and (walked.empty() or found.gain > END_JUNCTION):
            end[0] = End(found.score - cost, reached, found.read, found.related, 0, False, False)
            best.assign(walked.begin(), walked.end())
        if found.target < passed - JUNCTION_FLANK:
            return 0
        cdef Py_ssize_t index = way.first_from(max(exon + 1, reached - 2 * JUNCTION_FLANK))
        cdef int64_t last = min(reached + JUNCTION_FLANK, exon + <int>rest.size() - passed - END_JUNCTION)
        while way.starts_by(index, last) and self.steps <= MOST_PATHS:
            intron = Intron(way.starts[index], way.ends[index])
            walked.push_back(intron)
            self._extend(
                way, rest, start, passed + intron.start - exon,
                max(cost, <int>END_JUNCTION) + self._cost(way.on_genome(intron)), walked, best, end
            )
            walked.pop_back()
            index += 1
        return 0

    cdef string _adapter_bases(self, const string& bases, bint complement) noexcept:
        """Which bases belong to a tail, a primer or an adapter. The table has them as read away from the insert."""
        cdef string marks = string(bases.size(), <char>0)
        cdef int position, covered, kmer = 0
        for position in range(bases.size()):
            kmer = (kmer << 2 | (bases[position] >> 1 & 3) ^ 2 * complement) & (1 << 2 * ADAPTER_K) - 1
            if position >= ADAPTER_K - 1 and self.adapters[kmer >> 3] >> (kmer & 7) & 1:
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
            if anchor.length >= PIN or pin.read - at_read > 300:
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
        self.column_at.resize(following + 1)
        self.read_at[0], self.column_at[0], self.edits_before[0] = read_start, 0, 0
        cdef int edits = 0, passed = 0
        cdef char column
        at_read, at_template = read_start, 0
        for column in self.columns:
            edits += column != c'='
            at_read += column != c'D'
            at_template += column != c'I'
            passed += 1
            self.read_at[at_template], self.edits_before[at_template] = at_read, edits
            self.column_at[at_template] = passed
        return 0

    cdef int _find_doubts(self, double error) except -1:
        cdef int size = self.template.size(), start, end, position
        cdef size_t index
        self._doubt_clusters(max(error, 0.05))
        for index in range(self.junctions.size() + 1):  # the read may show a near copy of an exon instead
            start = self.junctions[index - 1] if index else 0
            end = self.junctions[index] if index < self.junctions.size() else size
            if self.edits_before[end] - self.edits_before[start] > 5 + 2.5 * error * (end - start):
                self._doubt(self.read_at[start], self.read_at[end])
        for index in range(self.junctions.size()):
            position = self.junctions[index]
            start, end = max(0, position - JUNCTION_FLANK), min(size, position + JUNCTION_FLANK)
            if (
                abs(self.read_at[end] - self.read_at[start] - (end - start)) >= JUNCTION_INDEL + 10 * error
                or self._has_better_site(self.path[index], start, position, end)
            ):
                self._doubt(self.read_at[start], self.read_at[end])
        return 0

    cdef void _doubt_clusters(self, double error) noexcept:
        """Stretches that look unrelated to the template. Inside an exon, only a long one can hide an intron."""
        cdef double edit = log(UNRELATED_ERROR / error), match = log((1 - UNRELATED_ERROR) / (1 - error))
        cdef double odds = 0, in_exon = 0
        cdef int position, start = 0, exon_start = 0, edits
        cdef size_t junction = 0
        for position in range(self.template.size()):
            edits = self.edits_before[position + 1] - self.edits_before[position]
            in_exon += 1.5 * edits if edits else -0.5  # the same odds, as for 10% of errors
            odds += edit * edits if edits else match
            if in_exon <= 0:
                in_exon, exon_start = 0, position
            elif edits and in_exon > CLUSTER_IN_EXON:
                self._doubt(self.read_at[exon_start], self.read_at[position + 1])
            if odds <= 0:
                odds, start = 0, position
            elif odds > CLUSTER_AT_JUNCTION:
                while junction < self.junctions.size() and self.junctions[junction] < start - SITE_SHIFT:
                    junction += 1
                if junction < self.junctions.size() and self.junctions[junction] <= position + SITE_SHIFT:
                    self._doubt(self.read_at[start], self.read_at[position + 1])

    cdef bint _has_better_site(self, Intron intron, int start, int junction, int end) except -1:
        """Whether an unknown junction close to this one explains the read's bases better. It needs a motif if this has one."""
        cdef bint minus = self._is_minus(intron)
        cdef int to_beat = EDIT * (self.edits_before[end] - self.edits_before[start] - 1) + self._cost(intron)
        cdef int length = self.read_at[end] - self.read_at[start], left, right, left_cost, right_cost, cost
        cdef int worst_site = NO_MOTIF if self._cost(intron) > NO_MOTIF else GC_DONOR
        cdef string other
        if to_beat < 0:
            return False
        for left in range(max(-SITE_SHIFT, start - junction + 1), SITE_SHIFT + 1):
            left_cost = _site_cost(self.genome + intron.start + left, True, minus)
            if left and left_cost > worst_site:
                continue
            for right in range(-SITE_SHIFT, min(SITE_SHIFT + 1, end - junction)):
                right_cost = _site_cost(self.genome + intron.end + right, False, minus)
                cost = left_cost + right_cost
                if (right and right_cost > worst_site) or cost + EDIT * abs(end - start + left - right - length) > to_beat:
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
