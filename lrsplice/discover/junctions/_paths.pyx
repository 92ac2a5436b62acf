"""The junctions that are trusted so far, and the paths through them that could replace a read's aligned gap."""

from lrsplice.discover.junctions import parameters

cdef int SHIFT = parameters.SHIFT, MISSABLE_EXON = parameters.MISSABLE_EXON, MICRO_EXON = parameters.MICRO_EXON[1]
cdef int MOST_INTRONS = parameters.MOST_INTRONS


cdef inline int site(object intron, int side) except? -1:
    return (<tuple>intron)[side]


cdef int count_below(list introns, int side, int position) except -1:
    """Of introns that are sorted by this side."""
    cdef int middle, low = 0, high = len(introns)
    while low < high:
        middle = (low + high) // 2
        if site(introns[middle], side) < position:
            low = middle + 1
        else:
            high = middle
    return low


cdef class JunctionIndex:
    cdef readonly tuple by_site  # the introns sorted by start, and sorted by end

    def __init__(self):
        self.by_site = [], []

    def add(self, tuple intron):
        cdef list introns
        cdef int side, at
        for side in range(2):
            introns = self.by_site[side]
            at = count_below(introns, side, intron[side])
            while at < len(introns) and introns[at][side] == intron[side] and introns[at] < intron:
                at += 1
            introns.insert(at, intron)

    def remove(self, tuple intron):
        for introns in self.by_site:
            introns.remove(intron)

    cpdef list within(self, int side, int low, int high):
        """The introns whose start (0) or end (1) lies from `low` to `high`."""
        cdef list introns = self.by_site[side]
        return introns[count_below(introns, side, low) : count_below(introns, side, high + 1)]

    def paths(self, group):
        """The series of introns with which a group's reads could be spliced, their aligned one included."""
        cdef tuple path, aligned = group.introns
        cdef bint short_first = group.short_first, short_last = group.short_last
        cdef int start = site(aligned[0], 0), first_end = site(aligned[0], 1)
        cdef int last_start = site(aligned[len(aligned) - 1], 0), end = site(aligned[len(aligned) - 1], 1)
        cdef int k, exons, near, far, done = 0
        cdef bint opens, closes
        cdef list found = [], openers = self.within(0, start - SHIFT - MICRO_EXON, start + SHIFT)
        if short_first:
            openers = sorted({*openers, *self.within(1, first_end - SHIFT, first_end + SHIFT)})
        cdef list growing = [(opener,) for opener in openers if site(opener, 1) > start]
        while done < len(growing):
            path, done, exons = growing[done], done + 1, 0
            for k in range(1, len(path)):
                exons += site(path[k], 0) - site(path[k - 1], 1)
            near, far = path[len(path) - 1]
            # The aligner may have laid the internal exons' bases on either end of the gap, which shortens it.
            opens = -SHIFT <= start - site(path[0], 0) <= SHIFT + exons
            closes = -SHIFT <= far - end <= SHIFT + exons
            # A short terminal exon may lie anywhere.
            opens |= short_first and abs(site(path[0], 1) - first_end) <= SHIFT
            closes |= short_last and abs(near - last_start) <= SHIFT
            if opens and closes:
                found.append(path)
            if far < end - SHIFT and len(path) < MOST_INTRONS:
                growing += [(*path, intron) for intron in self.within(0, far + 1, far + MISSABLE_EXON)]
        if len(aligned) > 1 and aligned not in found:
            if all([intron in self.within(0, intron[0], intron[0]) for intron in aligned]):
                found.append(aligned)
        return found
