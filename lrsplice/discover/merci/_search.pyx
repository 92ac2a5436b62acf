"""Branch and bound for one MErCI round. It maximises the saving: the recycling cost avoided, less corrections.

A node has decided that some segments are inside the isoform and some outside, and holds the rows that can still
be chosen. Only contested segments are branched on: those that one such row has and another forbids or has in a gap.
"""

cimport cython
from libc.stdint cimport INT64_MAX, int64_t, uint64_t
from libc.stdlib cimport free, malloc
from libc.string cimport memcmp, memcpy, memset

import numpy as np

DIRECT_WORK = 2000

cdef extern from *:
    """
    #ifdef _MSC_VER
    #include <intrin.h>
    #define lowest_bit(x) ((int)_tzcnt_u64(x))
    #else
    #define lowest_bit(x) __builtin_ctzll(x)
    #endif
    """
    int lowest_bit(uint64_t) nogil


cdef inline bint meet(const uint64_t* a, const uint64_t* b, int words) noexcept:
    cdef int k
    for k in range(words):
        if a[k] & b[k]:
            return True
    return False


cdef inline bint within(const uint64_t* a, const uint64_t* b, int words) noexcept:
    cdef int k
    for k in range(words):
        if a[k] & ~b[k]:
            return False
    return True


cdef inline void unite(uint64_t* into, const uint64_t* other, int words) noexcept:
    cdef int k
    for k in range(words):
        into[k] |= other[k]


cdef inline int list_shared(const uint64_t* a, const uint64_t* b, int words, int* out) noexcept:
    cdef int k, count = 0
    cdef uint64_t bits
    for k in range(words):
        bits = a[k] & b[k]
        while bits:
            out[count] = 64 * k + lowest_bit(bits)
            count += 1
            bits &= bits - 1
    return count


cdef inline void add_segment(uint64_t* mask, int segment) noexcept:
    mask[segment >> 6] |= (<uint64_t>1) << (segment & 63)


cdef void pack(object mask, uint64_t* out, int words):
    cdef int k
    for k in range(words - 1):
        out[k] = mask & 0xFFFFFFFFFFFFFFFF
        mask >>= 64
    out[words - 1] = mask & 0xFFFFFFFFFFFFFFFF


@cython.final
cdef class Search:
    """The rows of one locus, packed once for all of its rounds."""

    cdef list buffers
    cdef int row_count, words, best_count, visit
    cdef int64_t recycling_cost, best, work
    cdef double budget
    cdef bint proved, seeded
    cdef int64_t *lengths
    cdef int64_t *weight
    cdef int64_t *shortest
    cdef int64_t *longest
    cdef int *first_gap
    cdef int *best_rows
    cdef char *forced
    cdef int *rank  # how many segments the row decides
    cdef int64_t *seed_bound
    cdef int *seed_visit  # the round in which that bound was last renewed
    cdef int *followers
    cdef uint64_t *present
    cdef uint64_t *forbidden
    cdef uint64_t *correctable
    cdef uint64_t *gap_segments
    # What follows is scratch space, valid until the next node is entered.
    cdef int64_t *gain  # the most that each row can save
    cdef int64_t *correction_cost  # what each further correction is sure to take from that
    cdef double *loss_without  # by segment: the gain lost if the isoform lacks it
    cdef double *loss_with
    cdef double *share_without
    cdef double *share_with
    cdef double *stake
    cdef int *listed
    cdef int *picked
    cdef uint64_t *possible
    cdef uint64_t *contested
    cdef uint64_t *trial
    cdef uint64_t *covered

    def __init__(self, rows, lengths, recycling_cost):
        cdef int count = len(rows), words = len(lengths) // 64 + 1, segments = 64 * words
        cdef int gaps = sum([len(row.gaps) for row in rows]), i, j, gap = 0
        self.buffers = []
        self.row_count = count
        self.words = words
        self.recycling_cost = recycling_cost
        self.lengths = <int64_t*>self.zeros(segments)
        self.weight = <int64_t*>self.zeros(count)
        self.shortest = <int64_t*>self.zeros(gaps)
        self.longest = <int64_t*>self.zeros(gaps)
        self.first_gap = <int*>self.zeros(count + 1)
        self.best_rows = <int*>self.zeros(count)
        self.forced = <char*>self.zeros(count)
        self.rank = <int*>self.zeros(count)
        self.seed_bound = <int64_t*>self.zeros(count)
        self.seed_visit = <int*>self.zeros(count)
        self.followers = <int*>self.zeros(count)
        self.present = <uint64_t*>self.zeros(count * words)
        self.forbidden = <uint64_t*>self.zeros(count * words)
        self.correctable = <uint64_t*>self.zeros(count * words)
        self.gap_segments = <uint64_t*>self.zeros(gaps * words)
        self.gain = <int64_t*>self.zeros(count)
        self.correction_cost = <int64_t*>self.zeros(count)
        self.loss_without = <double*>self.zeros(segments)
        self.loss_with = <double*>self.zeros(segments)
        self.share_without = <double*>self.zeros(segments)
        self.share_with = <double*>self.zeros(segments)
        self.stake = <double*>self.zeros(segments)
        self.listed = <int*>self.zeros(3 * segments)
        self.picked = <int*>self.zeros(count)
        self.possible = <uint64_t*>self.zeros(words)
        self.contested = <uint64_t*>self.zeros(words)
        self.trial = <uint64_t*>self.zeros(words)
        self.covered = <uint64_t*>self.zeros(words)
        for j, length in enumerate(lengths):
            self.lengths[j] = length
        for i, row in enumerate(rows):
            self.weight[i] = row.weight
            pack(row.present, self.present + i * words, words)
            pack(row.forbidden, self.forbidden + i * words, words)
            for mask, shortest, longest in row.gaps:
                pack(mask, self.gap_segments + gap * words, words)
                self.shortest[gap] = shortest
                self.longest[gap] = longest
                self.add_gap(i, gap)
                gap += 1
            self.first_gap[i + 1] = gap
            self.rank[i] = int(row.present | row.forbidden).bit_count()
            self.seed_bound[i] = INT64_MAX
            for j in range(words):
                self.correctable[i * words + j] &= ~self.forbidden[i * words + j]

    cdef void* zeros(self, Py_ssize_t items) except NULL:
        cdef bytearray buffer = bytearray(8 * items + 8)
        self.buffers.append(buffer)
        return <char*>buffer

    cdef void add_gap(self, int row, int gap) noexcept:
        """A segment too long for its gap is simply forbidden."""
        cdef uint64_t* mask = self.gap_segments + gap * self.words
        cdef int k, segment
        for k in range(list_shared(mask, mask, self.words, self.listed)):
            segment = self.listed[k]
            if self.lengths[segment] > self.longest[gap]:
                add_segment(self.forbidden + row * self.words, segment)
            else:
                add_segment(self.correctable + row * self.words, segment)

    def components(self, list members):
        """Group rows that share a present segment, directly or through other members."""
        cdef int words = self.words, row, k, segment, root, other
        cdef int* parent = self.listed + 64 * words
        cdef uint64_t* mask
        cdef dict groups = {}
        for k in range(64 * words):
            parent[k] = k
        memset(self.covered, 0, 8 * words)  # segments known to lie in the first row's group
        for row in members:
            mask = self.present + row * words
            if within(mask, self.covered, words):
                continue
            root = -1
            for k in range(list_shared(mask, mask, words, self.listed)):
                other = find_root(parent, self.listed[k])
                if root < 0:
                    root = other
                parent[other] = root
            if meet(mask, self.covered, words) or not meet(self.covered, self.covered, words):
                unite(self.covered, mask, words)
        for row in members:
            mask = self.present + row * words
            root = -1 - row
            for k in range(words):
                if mask[k]:
                    root = find_root(parent, 64 * k + lowest_bit(mask[k]))
                    break
            if root in groups:
                (<list>groups[root]).append(row)
            else:
                groups[root] = [row]
        return list(groups.values())

    def misfits(self, list members):
        """The members that do not fit the isoform that the members make together."""
        self.cover(members)
        return [row for row in members if not self.fits(row, self.covered, self.covered)]

    def saving(self, list members):
        """What choosing these rows saves over recycling them."""
        self.cover(members)
        return sum([self.row_saving(row, self.covered) for row in members])

    def solve(self, list members, double budget, double direct_work=DIRECT_WORK):
        """The best rows found, whether they are proved best, and the work done. One descent is always finished.

        Bounds are remembered, so a row's fellow members must only dwindle from one call to the next.
        Once a round has needed more than `direct_work` per row, it and later rounds are searched seed by seed.
        """
        cdef int count = len(members)
        if not count:
            return [], True, 0
        cdef int[::1] rows = np.array(members, dtype=np.intc)
        self.start_round(&rows[0], count)
        if not self.seeded:
            self.search_directly(&rows[0], count, min(budget, direct_work * count))
            self.seeded = not self.proved
        if self.seeded:
            self.search_seeds(&rows[0], count, budget)
            if not self.proved:
                self.search_directly(&rows[0], count, 0)
        return self.incumbent(), self.proved, self.work

    def approximate(self, list members, int sample, double budget):
        """Like `solve`, for too many rows: the heaviest `sample` choose the isoform, and the others join it."""
        cdef int count = len(members)
        everyone = np.array(members, dtype=np.intc)
        weights = np.asarray(<int64_t[:self.row_count]>self.weight)[everyone]
        cdef int[::1] rows = everyone[(-weights).argsort(kind="stable")]
        self.start_round(&rows[0], count)
        self.search_directly(&rows[0], min(sample, count), budget)
        self.cover(self.incumbent())
        self.try_isoform(&rows[0], count, self.covered)
        return self.incumbent(), False, self.work

    cdef void start_round(self, const int* rows, int count) noexcept:
        cdef int i, row
        self.best = self.best_count = self.work = 0
        for i in range(count):  # any row that stands alone is a first incumbent
            row = rows[i]
            if self.recycling_cost * self.weight[row] > self.best:
                self.try_isoform(&rows[i], 1, self.present + row * self.words)

    cdef list incumbent(self):
        return [self.best_rows[i] for i in range(self.best_count)]

    cdef int search_directly(self, const int* rows, int count, double budget) except -1:
        self.budget = budget
        self.proved = True
        memset(self.trial, 0, 8 * self.words)
        return self.explore(rows, count, self.trial, self.trial)

    cdef int search_seeds(self, const int* rows, int count, double budget) except -1:
        """Each row seeds the clusters in which it ranks first. Visit the seeds whose bounds beat the incumbent.

        A bound still holds in later rounds, which spares a deep locus from searching its noise again and again.
        """
        cdef int i, seed, followers
        cdef int64_t best
        cdef uint64_t* inside
        cdef uint64_t* outside
        self.budget = budget
        self.proved = True
        self.visit += 1
        while self.proved:
            seed = rows[0]
            for i in range(count):
                if self.seed_bound[rows[i]] > self.seed_bound[seed]:
                    seed = rows[i]
            if self.seed_bound[seed] <= self.best:
                break
            if self.work > budget:
                self.proved = False
                break
            inside, outside = self.present + seed * self.words, self.forbidden + seed * self.words
            followers = self.list_followers(rows, count, seed)
            self.forced[seed] = True
            if self.seed_visit[seed] != self.visit:
                self.seed_visit[seed] = self.visit
                followers = self.narrow(self.followers, followers, inside, outside)
                self.seed_bound[seed] = min(self.seed_bound[seed], self.appraise(self.followers, followers, inside))
            else:
                # Searching below the incumbent gives a bound that lasts for more rounds.
                best, incumbent = self.best, self.incumbent()
                self.best = best * 3 // 4
                self.explore(self.followers, followers, inside, outside)
                if self.proved:
                    self.seed_bound[seed] = self.best
                if self.best <= best:
                    self.best, self.best_count = best, len(incumbent)
                    for i in range(self.best_count):
                        self.best_rows[i] = incumbent[i]
            self.forced[seed] = False
        return 0

    cdef int list_followers(self, const int* rows, int count, int seed) noexcept:
        """The seed, and the rows that rank after it and do not plainly contradict it."""
        cdef int words = self.words, i, row, found = 0
        self.work += count
        for i in range(count):
            row = rows[i]
            if row == seed or (
                (self.rank[row] < self.rank[seed] or (self.rank[row] == self.rank[seed] and row > seed))
                and not meet(self.present + row * words, self.forbidden + seed * words, words)
                and not meet(self.forbidden + row * words, self.present + seed * words, words)
            ):
                self.followers[found] = row
                found += 1
        return found

    cdef void cover(self, list members):
        cdef int row
        memset(self.covered, 0, 8 * self.words)
        for row in members:
            unite(self.covered, self.present + row * self.words, self.words)

    cdef inline int64_t filling(self, int gap, const uint64_t* isoform) noexcept:
        cdef int64_t total = 0
        cdef int k
        for k in range(list_shared(self.gap_segments + gap * self.words, isoform, self.words, self.listed)):
            total += self.lengths[self.listed[k]]
        return total

    cdef inline bint fits(self, int row, const uint64_t* least, const uint64_t* most) noexcept:
        """False if no isoform between `least` and `most` can hold the row; exact when the two are equal."""
        cdef int words = self.words, gap
        if meet(self.forbidden + row * words, least, words) or not within(self.present + row * words, most, words):
            return False
        for gap in range(self.first_gap[row], self.first_gap[row + 1]):
            if self.filling(gap, least) > self.longest[gap]:
                return False
            if self.shortest[gap] > 0 and self.filling(gap, most) < self.shortest[gap]:
                return False
        return True

    cdef inline int64_t row_saving(self, int row, const uint64_t* isoform) noexcept:
        cdef int corrections = list_shared(self.correctable + row * self.words, isoform, self.words, self.listed)
        return self.weight[row] * (self.recycling_cost - corrections)

    cdef void try_isoform(self, const int* rows, int count, const uint64_t* isoform) noexcept:
        """Shrink an isoform to the union of the rows that profit from it; keep it if it beats the incumbent."""
        cdef int words = self.words, i, row, picked
        cdef int64_t total, saving
        if isoform != self.trial:
            memcpy(self.trial, isoform, 8 * words)
        while True:
            total = picked = 0
            self.work += count * words
            memset(self.covered, 0, 8 * words)
            for i in range(count):
                row = rows[i]
                if self.fits(row, self.trial, self.trial):
                    saving = self.row_saving(row, self.trial)
                    if saving > 0 or self.forced[row]:
                        total += saving
                        self.picked[picked] = row
                        picked += 1
                        unite(self.covered, self.present + row * words, words)
            if memcmp(self.covered, self.trial, 8 * words) == 0:
                break
            memcpy(self.trial, self.covered, 8 * words)
        if total > self.best:
            self.best = total
            self.best_count = picked
            memcpy(self.best_rows, self.picked, picked * sizeof(int))

    cdef int narrow(self, int* rows, int count, const uint64_t* inside, const uint64_t* outside) noexcept:
        """Keep the rows that can still be chosen, and set `possible` to their union. 0 ends the node."""
        cdef int words = self.words, i, k, row, kept
        for k in range(words):
            self.possible[k] = ~outside[k]
        while True:
            kept = 0
            self.work += count * words
            memset(self.covered, 0, 8 * words)
            for i in range(count):
                row = rows[i]
                if self.fits(row, inside, self.possible):
                    rows[kept] = row
                    kept += 1
                    unite(self.covered, self.present + row * words, words)
                elif self.forced[row]:
                    return 0
            count = kept
            if memcmp(self.covered, self.possible, 8 * words) == 0:
                return count if within(inside, self.possible, words) else 0
            memcpy(self.possible, self.covered, 8 * words)

    cdef int64_t appraise(self, const int* rows, int count, const uint64_t* inside) noexcept:
        """Set the rows' gains and the contested segments; return the saving if no row stood in another's way."""
        cdef int words = self.words, i, k, row, gap
        cdef int64_t total = 0, gain
        memset(self.contested, 0, 8 * words)
        for i in range(count):
            row = rows[i]
            gain = self.row_saving(row, inside)
            self.correction_cost[row] = self.weight[row]
            for gap in range(self.first_gap[row], self.first_gap[row + 1]):
                if self.shortest[gap] > 0 and self.filling(gap, inside) < self.shortest[gap]:
                    gain -= self.weight[row]  # one more correction is certain, so it is paid for now
                    self.correction_cost[row] = 0
                    break
            self.gain[row] = max(gain, 0)
            total += gain if self.forced[row] else self.gain[row]
            unite(self.contested, self.forbidden + row * words, words)
            unite(self.contested, self.correctable + row * words, words)
        for k in range(words):
            self.contested[k] &= self.possible[k] & ~inside[k]
        return total

    cdef void tally(self, const int* rows, int count, double* without, double* with_, bint shared) noexcept:
        """Sum what each contested segment's absence and presence would lose.

        If `shared`, a row's gain is divided among its segments by their stakes, so that their losses may be added.
        """
        cdef int words = self.words, i, k, row, needs, bars, pays
        cdef int* listed = self.listed
        cdef double gain, stakes
        memset(without, 0, 64 * words * sizeof(double))
        memset(with_, 0, 64 * words * sizeof(double))
        for i in range(count):
            row = rows[i]
            gain = self.gain[row]
            if gain == 0:
                continue
            needs = list_shared(self.present + row * words, self.contested, words, listed)
            bars = needs + list_shared(self.forbidden + row * words, self.contested, words, listed + needs)
            pays = bars + list_shared(self.correctable + row * words, self.contested, words, listed + bars)
            self.work += pays + 4 * words
            if not shared:
                for k in range(needs):
                    without[listed[k]] += gain
                for k in range(needs, bars):
                    with_[listed[k]] += gain
                for k in range(bars, pays):
                    with_[listed[k]] += self.correction_cost[row]
                continue
            stakes = 0
            for k in range(pays):
                stakes += self.stake[listed[k]]
            if stakes == 0:
                continue
            gain /= stakes
            for k in range(needs):
                without[listed[k]] += gain * self.stake[listed[k]]
            for k in range(needs, bars):
                with_[listed[k]] += gain * self.stake[listed[k]]
            for k in range(bars, pays):
                with_[listed[k]] += min(gain * self.stake[listed[k]], <double>self.correction_cost[row])

    cdef void try_majority(self, const int* rows, int count) noexcept:
        cdef int k, segment
        for k in range(self.words):
            self.trial[k] = self.possible[k] & ~self.contested[k]
        for k in range(list_shared(self.contested, self.contested, self.words, self.listed)):
            segment = self.listed[k]
            if self.loss_without[segment] >= self.loss_with[segment]:
                add_segment(self.trial, segment)
        self.try_isoform(rows, count, self.trial)

    cdef bint decide_clear_cases(self, int64_t margin, uint64_t* inside, uint64_t* outside) noexcept:
        """Decide each segment whose other state would lose the whole margin over the incumbent."""
        cdef int k, segment
        cdef bint decided = False
        for k in range(list_shared(self.contested, self.contested, self.words, self.listed)):
            segment = self.listed[k]
            if self.loss_without[segment] >= margin:
                add_segment(inside, segment)
                decided = True
            if self.loss_with[segment] >= margin:
                add_segment(outside, segment)
                decided = True
        return decided

    cdef int most_contested(self) noexcept:
        """Set the stakes, and return the segment to branch on, or -1."""
        cdef int k, segment, choice = -1
        cdef double score, highest = -1
        for k in range(list_shared(self.contested, self.contested, self.words, self.listed)):
            segment = self.listed[k]
            self.stake[segment] = min(self.loss_without[segment], self.loss_with[segment])
            score = (self.loss_without[segment] + 1) * (self.loss_with[segment] + 1)
            if score > highest:
                highest = score
                choice = segment
        return choice

    cdef double certain_loss(self, const int* rows, int count) noexcept:
        cdef int k
        cdef double loss = 0
        self.tally(rows, count, self.share_without, self.share_with, True)
        for k in range(list_shared(self.contested, self.contested, self.words, self.listed)):
            loss += min(self.share_without[self.listed[k]], self.share_with[self.listed[k]])
        return loss

    cdef int find_supplier(self, const int* rows, int count, const uint64_t* inside) noexcept:
        """The place of a row that saves nothing itself, but has a segment that the others need; or -1."""
        cdef int words = self.words, i, k
        memset(self.covered, 0, 8 * words)
        for i in range(count):
            if self.gain[rows[i]] > 0 or self.forced[rows[i]]:
                unite(self.covered, self.present + rows[i] * words, words)
        for k in range(words):
            self.covered[k] = inside[k] & ~self.covered[k]
        for i in range(count):
            if meet(self.present + rows[i] * words, self.covered, words):
                return i
        return -1

    cdef int explore(self, const int* rows, int count, const uint64_t* inside, const uint64_t* outside) except -1:
        """Search a copy of the node."""
        cdef int words = self.words
        cdef uint64_t* node = <uint64_t*>malloc(24 * words + count * sizeof(int))
        if node == NULL:
            raise MemoryError
        memcpy(node, inside, 8 * words)
        memcpy(node + words, outside, 8 * words)
        memcpy(node + 3 * words, rows, count * sizeof(int))
        try:
            return self.branch(<int*>(node + 3 * words), count, node, node + words, node + 2 * words)
        finally:
            free(node)

    cdef int branch(self, int* rows, int count, uint64_t* inside, uint64_t* outside, uint64_t* child) except -1:
        """Recurse into the likelier side of each decision, then go on with the other side in place."""
        cdef int words = self.words, segment, place
        cdef int64_t ceiling
        cdef bint branched = False
        while True:
            count = self.narrow(rows, count, inside, outside)
            ceiling = self.appraise(rows, count, inside)
            if ceiling <= self.best:
                return 0
            if branched and self.work > self.budget:
                self.proved = False
                return 0
            self.tally(rows, count, self.loss_without, self.loss_with, False)
            self.try_majority(rows, count)
            if ceiling <= self.best:
                return 0
            if self.decide_clear_cases(ceiling - self.best, inside, outside):
                continue
            segment = self.most_contested()
            branched = True
            if segment < 0:
                place = self.find_supplier(rows, count, inside)
                if place < 0:
                    return 0
                self.forced[rows[place]] = True
                self.explore(rows, count, inside, outside)
                self.forced[rows[place]] = False
                count -= 1
                rows[place] = rows[count]
                continue
            # Savings are whole numbers; the allowance is for rounding.
            if self.work <= self.budget and ceiling - self.certain_loss(rows, count) < self.best + 0.999:
                return 0
            if self.loss_without[segment] >= self.loss_with[segment]:
                memcpy(child, inside, 8 * words)
                add_segment(child, segment)
                self.explore(rows, count, child, outside)
                add_segment(outside, segment)
            else:
                memcpy(child, outside, 8 * words)
                add_segment(child, segment)
                self.explore(rows, count, inside, child)
                add_segment(inside, segment)


cdef inline int find_root(int* parent, int segment) noexcept:
    while parent[segment] != segment:
        parent[segment] = parent[parent[segment]]
        segment = parent[segment]
    return segment
