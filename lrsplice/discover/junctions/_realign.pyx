"""Groups reads by their aligned junctions, and realigns the bases around those to other splicings of the genome."""

from array import array

from lrsplice.discover.junctions import parameters

from cpython cimport array as arrays
from cpython.bytes cimport PyBytes_FromStringAndSize
from libc.math cimport log
from libc.stdint cimport int8_t, int16_t, int32_t, int64_t, uint8_t, uint64_t
from libc.string cimport memcmp, memset

from lrsplice.discover.junctions._motifs cimport motif_class, motif_strand

cdef int SHIFT = min(parameters.SHIFT, 100), FLANK = parameters.FLANK, DECISIVE_LEAD = parameters.DECISIVE_LEAD
cdef int SHORT_EXON = parameters.SHORT_EXON, SHORT_TERMINAL_EXON = parameters.SHORT_TERMINAL_EXON
cdef int UNALIGNED_EXON = parameters.UNALIGNED_EXON
cdef arrays.array NO_ROWS = array("i")

cdef enum:
    CONTEXT = 42  # genome bases on each side of a junction: half a window, and room for the read's deletions
    MAX_TEXT = 1024


cdef struct Text:  # the spliced genome around a path, two bits a base
    uint8_t base[MAX_TEXT]
    int size
    int context
    int left  # the path's outer splice sites
    int right
    int neighbours[4]  # the read's introns within the context, which it leaps


cdef int edit_distance(const uint64_t* window, int length, const Text* text) noexcept:
    """Fewest edits that turn the window into some stretch of the text (Myers 1999)."""
    if length == 0:
        return 0
    cdef uint64_t low = window[0] << (64 - length), high = window[1] << (64 - length)
    cdef uint64_t plus = ~<uint64_t>0 << (64 - length), minus = 0, equal, across, down, gain, loss
    # The window sits in the top bits. Those below it match everything, so that an alignment may start anywhere.
    cdef uint64_t[4] places = [~low & ~high | ~plus, low & ~high | ~plus, ~low & high | ~plus, low & high | ~plus]
    cdef int i, score = length, best = length
    for i in range(text.size):
        equal = places[text.base[i]]
        down = equal | minus
        across = (((equal & plus) + plus) ^ plus) | equal
        gain, loss = minus | ~(across | plus), plus & across
        score += <int>(gain >> 63) - <int>(loss >> 63)
        gain <<= 1
        plus, minus = (loss << 1) | ~(down | gain), gain & down
        best = min(best, score)
    return best


cdef inline double fit_odds(int errors, double usual) noexcept:
    """Log odds of a read's flank errors if its junction is in the right place, against if it is not.

    Both counts are geometric. A misplaced junction adds five errors on average, and rarely shows fewer than two.
    """
    cdef double right = errors * log(usual / (1 + usual)) - log(1 + usual) if errors else -log(1 + usual)
    if errors < 2:
        return right - (log(0.05) if errors else log(0.01))
    return max(right - (errors - 2) * log((usual + 3) / (usual + 4)) + log(usual + 4), -4)


cdef class JunctionGroup:
    """The reads that the aligner gave one junction, or one series of junctions with short exons between them."""

    cdef readonly tuple introns
    cdef readonly bint short_first, short_last  # the exon before, or after, is a read's terminal exon and is short
    cdef readonly arrays.array rows  # of each read's first intron in the group
    cdef public list paths  # the ways to splice these reads with trusted junctions
    cdef dict edits  # by path, a byte for each read

    def __len__(self):
        return len(self.rows)


cdef class Realigner:
    cdef const uint8_t[::1] reference
    cdef const uint8_t* genome
    cdef int origin, limit
    cdef const int32_t[:, ::1] span, intron
    cdef const int32_t[::1] owner, sample
    cdef const int64_t[::1] offsets
    cdef const uint64_t[:, ::1] window
    cdef const uint8_t[::1] filled, flank_errors
    cdef const int16_t[::1] inserted
    cdef const int8_t[::1] motif_votes
    cdef const float[::1] error

    def __init__(self, reads):
        self.reference, self.origin = reads.reference, reads.origin
        self.genome, self.limit = &self.reference[0] - self.origin, self.origin + len(reads.reference)
        self.span, self.intron, self.owner, self.offsets = reads.span, reads.intron, reads.owner, reads.offsets
        self.window, self.filled, self.flank_errors = reads.window, reads.filled, reads.flank_errors
        self.inserted, self.motif_votes, self.error = reads.inserted, reads.motif_votes, reads.error
        self.sample = reads.sample

    def groups(self):
        """Every read's junctions, in groups that are sorted by position."""
        cdef dict found = {}
        cdef JunctionGroup group
        cdef int r, k, head, row, stop, size, ends
        cdef bint short_first, short_last
        for r in range(len(self.span)):
            head, stop = self.offsets[r], self.offsets[r + 1]
            while head < stop:
                row = head + 1
                while row < stop and self.intron[row, 0] - self.intron[row - 1, 1] <= SHORT_EXON:
                    row += 1
                short_first = head == self.offsets[r] and self.intron[head, 0] - self.span[r, 0] <= SHORT_TERMINAL_EXON
                short_last = row == stop and self.span[r, 1] - self.intron[row - 1, 1] <= SHORT_TERMINAL_EXON
                ends = 2 * short_first + short_last
                if row == head + 1:  # the usual case, for which a number is a much quicker key than a tuple
                    key = <uint64_t>self.intron[head, 0] << 33 | <uint64_t>self.intron[head, 1] << 2 | ends
                else:
                    key = tuple([self.intron[head + k // 2, k % 2] for k in range(2 * (row - head))]), ends
                group = found.get(key)
                if group is None:
                    group = found[key] = JunctionGroup.__new__(JunctionGroup)
                    group.introns = tuple([(self.intron[k, 0], self.intron[k, 1]) for k in range(head, row)])
                    group.short_first, group.short_last = short_first, short_last
                    group.rows, group.paths, group.edits = arrays.clone(NO_ROWS, 0, False), [], {}
                size = len(group.rows)
                arrays.resize_smart(group.rows, size + 1)
                group.rows.data.as_ints[size] = head
                head = row
        keyed = sorted([(group.introns, group.short_first, group.short_last, group) for group in found.values()])
        return [entry[3] for entry in keyed]

    def tally(self, tuple intron, list groups):
        """What the alignments say of an intron that these groups hold.

        Returns its reads, the clean ones, those with an indel of three bases or more, the best anchor, the mean log
        odds of the flank errors, the mean error rate, and the strand of the reads' other GT-AG introns.
        """
        cdef JunctionGroup group
        cdef int start = intron[0], end = intron[1], own_vote = motif_strand(self.genome, start, end)
        cdef int i, k, row, r, errors, aligned = 0, clean = 0, shifted = 0, anchor = 0
        cdef int64_t votes = 0
        cdef double fit = 0, error = 0
        for group in groups:
            k = group.introns.index(intron)
            aligned += len(group.rows)
            for i in range(len(group.rows)):
                row = group.rows.data.as_ints[i] + k
                r, errors = self.owner[row], self.flank_errors[row]
                clean += errors == 0
                shifted += abs(self.inserted[row]) >= 3
                anchor = max(anchor, min(start - self.span[r, 0], self.span[r, 1] - end) - 2 * errors)
                fit += fit_odds(errors, 2 * FLANK * self.error[r] + 0.1)
                error += self.error[r]
                votes += self.motif_votes[r] - own_vote
        return aligned, clean, shifted, anchor, fit / aligned, error / aligned, (votes > 0) - (votes < 0)

    def may_hold_exon(self, JunctionGroup group):
        """Whether one of its reads has enough spare bases at the junction for an exon that the aligner missed."""
        cdef int i
        for i in range(len(group.rows)):
            if self.inserted[group.rows.data.as_ints[i]] >= UNALIGNED_EXON:
                return True
        return False

    def motif_class(self, tuple intron, int strand):
        """An index into MOTIF_ODDS, on the given strand or, if that is 0, on the better one."""
        return motif_class(self.genome, intron[0], intron[1], strand)

    cdef inline uint8_t code(self, int position) noexcept:
        return (self.genome[position] >> 1) & 3 if self.origin <= position < self.limit else 3

    cdef int lay_path(self, Text* text, tuple path, int start, int end) except -1:
        """Begin a text with the path's internal exons, for reads that are aligned with a gap from `start` to `end`."""
        cdef int k, position
        text.left, text.right = path[0][0], path[len(path) - 1][1]
        text.context = CONTEXT + min(SHIFT, max(abs(text.left - start), abs(text.right - end)))
        text.size = text.context
        for k in range(len(path) - 1):
            for position in range(<int>path[k][1], <int>path[k + 1][0]):
                if text.size < MAX_TEXT - text.context:
                    text.base[text.size] = self.code(position)
                    text.size += 1
        text.size += text.context
        text.neighbours[0] = -1
        return 0

    cdef bint lay_flanks(self, Text* text, int head, int count) noexcept:
        """Complete the text for one read. Returns whether it differs from the previous read's."""
        cdef int[4] near = [0, 0, 0, 0]
        cdef int i, position, r = self.owner[head], after = head + count
        if head > self.offsets[r] and self.intron[head - 1, 1] > text.left - text.context:
            near[0], near[1] = self.intron[head - 1, 0], self.intron[head - 1, 1]
        if after < self.offsets[r + 1] and self.intron[after, 0] < text.right + text.context:
            near[2], near[3] = self.intron[after, 0], self.intron[after, 1]
        cdef int* laid = text.neighbours
        if near[0] == laid[0] and near[1] == laid[1] and near[2] == laid[2] and near[3] == laid[3]:
            return False
        text.neighbours, position = near, text.left
        for i in range(text.context - 1, -1, -1):
            position = (near[0] if position == near[1] else position) - 1
            text.base[i] = self.code(position)
        position = text.right
        for i in range(text.size - text.context, text.size):
            position = near[3] if position == near[2] else position
            text.base[i] = self.code(position)
            position += 1
        return True

    cpdef bytes edits(self, JunctionGroup group, tuple path):
        """For each read of the group, the edits of its windows when it is spliced as `path`."""
        cdef bytes found = group.edits.get(path)
        if found is not None:
            return found
        cdef Text text
        cdef int i, k, head, previous = 0, total = 0, count = len(group.introns)
        cdef bint is_new
        found = group.edits[path] = PyBytes_FromStringAndSize(NULL, len(group.rows))
        cdef uint8_t* edits = found
        self.lay_path(&text, path, group.introns[0][0], group.introns[count - 1][1])
        for i in range(len(group.rows)):
            head = group.rows.data.as_ints[i]
            is_new = self.lay_flanks(&text, head, count) or count > 1 or self.filled[head] != self.filled[previous]
            # Accurate reads mostly have the same window as the read before.
            if is_new or memcmp(&self.window[head, 0], &self.window[previous, 0], 16):
                total = 0
                for k in range(head, head + count):
                    total += edit_distance(&self.window[k, 0], self.filled[k], &text)
            edits[i], previous = min(total, 255), head
        return found

    def total_edits(self, const int32_t[::1] rows, list paths, int ceiling):
        """Per path, the edits of these rows of one intron in all. Counting stops above `ceiling`."""
        cdef Text text
        cdef int i, total
        cdef list totals = []
        for path in paths:
            self.lay_path(&text, path, self.intron[rows[0], 0], self.intron[rows[0], 1])
            total = 0
            for i in range(len(rows)):
                self.lay_flanks(&text, rows[i], 1)
                total += edit_distance(&self.window[rows[i], 0], self.filled[rows[i]], &text)
                if total > ceiling:
                    break
            totals.append(total)
        return totals

    cdef bytes fewest_edits(self, JunctionGroup group, list paths):
        cdef bytes first = self.edits(group, paths[0]), other
        if len(paths) == 1:
            return first
        cdef bytes found = PyBytes_FromStringAndSize(NULL, len(first))
        cdef uint8_t* fewest = found
        cdef const uint8_t* edits
        cdef int i
        memset(fewest, 255, len(first))
        for path in paths:
            other = self.edits(group, path)
            edits = other
            for i in range(len(first)):
                fewest[i] = min(fewest[i], edits[i])
        return found

    def compare(self, list comparisons, double[:, ::1] by_sample=None):
        """Each comparison is a group, its paths with a junction, and its paths without.

        Returns the reads that prefer the junction and their summed lead in edits, the same for those that oppose it,
        and the ties. `by_sample` receives each sample's preferring reads, opposing reads, and their summed error rate.
        """
        cdef JunctionGroup group
        cdef bytes own_edits, other_edits
        cdef const uint8_t* own
        cdef const uint8_t* other
        cdef int i, r, lead, preferring = 0, opposing = 0, ties = 0
        cdef int64_t preferring_lead = 0, opposing_lead = 0
        for group, with_junction, without in comparisons:
            own_edits, other_edits = self.fewest_edits(group, with_junction), self.fewest_edits(group, without)
            own, other = own_edits, other_edits
            for i in range(len(group.rows)):
                lead = max(-DECISIVE_LEAD, min(<int>other[i] - own[i], DECISIVE_LEAD))
                preferring += lead > 0
                opposing += lead < 0
                ties += lead == 0
                preferring_lead += max(lead, 0)
                opposing_lead += max(-lead, 0)
                if lead and by_sample is not None:
                    r = self.owner[group.rows.data.as_ints[i]]
                    by_sample[self.sample[r], <int>(lead < 0)] += 1
                    by_sample[self.sample[r], 2] += self.error[r]
        return preferring, preferring_lead, opposing, opposing_lead, ties
