# distutils: language = c++
"""Where a chain's transcripts start and end, and whether truncation or internal priming would explain it."""

from bisect import bisect_right
from operator import itemgetter

from lrsplice.discover import _segment, parameters
from lrsplice.discover.junctions import parameters as junction_parameters

from libc.math cimport INFINITY, exp, log, sqrt
from libcpp.vector cimport vector

cimport cython

from lrsplice.discover._locus cimport Group, Locus, ReadEnds, site_of
from lrsplice.discover._odds cimport log_ratio, log_real, log_sum, probability
from lrsplice.discover._positions cimport Positions
from lrsplice.discover._segment cimport Site

CERTAIN = 40.0  # log odds
CLEAR = 10.0  # log odds, beyond which no more evidence is sought
AT_SPLICE_SITE = 4  # nt

cdef int MOST_SITES = 4  # that are tested for one chain
cdef int OVERHANG = junction_parameters.OVERHANG


cdef struct Parameters:  # copied by name from the module
    double SHARP, RAGGED, RAGGED_SHARE, DIFFUSE_SHARE, WIDEST_SITE, END_TOLERANCE, SHORT_REACH, OUTNUMBERED
    double FREE_SITES, SITES_IN_EXON, SITES_APART, PRIMED_SITES, KNOWN_SITE, INTERNAL_EXON
    double HOTSPOT_BREAKS, HOTSPOT_CLIPS, TSS_DISTANCE, POLYA_DISTANCE, ALTERNATIVE_SHARE, ALTERNATIVE_READS


cdef struct Artefact:
    double rate, hotspot


cdef struct Window:  # a stretch around a site, and the share of sites whose reads it holds
    double low, high, weight


@cython.final
cdef class End:
    """One end of a candidate, and the evidence that transcripts end there."""

    cdef readonly int position
    cdef readonly int reads  # that end there
    cdef readonly int passing  # that are otherwise alike and run on
    cdef readonly double expected  # from the artefact
    cdef readonly double log_odds, confidence
    cdef readonly str artefact  # truncation, unspliced or priming
    cdef readonly bint nested  # other reads splice on beyond it

    def __init__(self, int position, int reads, int passing, double expected, double log_odds, str artefact,
                 bint nested=False):
        self.position, self.reads, self.passing, self.expected = position, reads, passing, expected
        self.log_odds, self.confidence, self.artefact, self.nested = log_odds, probability(log_odds), artefact, nested

    @staticmethod
    def given(int position):
        """An end that is taken from an annotation."""
        return End(position, 0, 0, 0.0, CERTAIN, "truncation")

    @staticmethod
    def untested(int position):
        """The end of a candidate that has failed already."""
        return End(position, 0, 0, 0.0, 0.0, "")

    cdef End changed(self, int position, double log_odds, bint nested):
        return End(position, self.reads, self.passing, self.expected, log_odds, self.artefact, nested)

    def reweighed(self, double log_odds):
        return self.changed(self.position, self.log_odds + log_odds, self.nested)

    def moved(self, int position):
        return self.changed(position, self.log_odds, self.nested)

    def as_outermost(self):
        """The same end at even odds, once nothing that runs past it is believed."""
        return self.changed(self.position, 0.0, False)


@cython.final
cdef class SideReads(Positions):
    """The ends of some reads on one side. Those before genomic A, and those with a tail, are also listed apart."""

    cdef readonly Positions primed, tailed

    def __cinit__(self):
        self.primed, self.tailed = Positions.__new__(Positions), Positions.__new__(Positions)

    cdef void sort(self) noexcept:
        Positions.sort(self)
        self.primed.sort()
        self.tailed.sort()

    cdef int add(self, SideReads other) except -1:
        cdef Positions own, more
        for own, more in (self, other), (self.primed, other.primed), (self.tailed, other.tailed):
            own.values.insert(own.values.end(), more.values.begin(), more.values.end())
        return 0

    cpdef bint are_primed_at(self, Site site) noexcept:
        return 2 * self.primed.within(site.first, site.last) > self.within(site.first, site.last)


@cython.final
cdef class Passing:
    """Reads that run through an exon and splice on, by the edge of the exon at which they do."""

    cdef dict by_edge
    cdef int total, outermost, innermost

    def __cinit__(self):
        self.by_edge = {}

    cdef int add(self, int edge, int reads) except -1:
        self.outermost = min(self.outermost, edge) if self.by_edge else edge
        self.innermost = max(self.innermost, edge) if self.by_edge else edge
        self.by_edge[edge] = self.by_edge.get(edge, 0) + reads
        self.total += reads
        return 0

    cdef int between(self, int low, int high) except -1:
        """The reads with an edge from `low` to `high`."""
        cdef int edge, reads, total = 0
        for edge, reads in self.by_edge.items():
            total += reads * (low <= edge <= high)
        return total


cdef SideReads NO_READS = SideReads()
cdef Passing NOBODY = Passing()
cdef object READS = itemgetter(0)


@cython.final
cdef class Side:
    """The 5' or the 3' ends of a locus's reads. The 3' side is mirrored, so that on both, smaller is farther out.

    A chain's *anchor* is the splice site at which its terminal exon begins, seen from inside.
    """

    cdef readonly Locus locus
    cdef readonly object profile
    cdef readonly int sign
    cdef readonly double hazard, hotspot
    cdef bint three_prime
    cdef Parameters p
    cdef Artefact clipping, priming, retention
    cdef double tail_rate, false_tail_rate
    cdef Positions given, site_ends
    cdef list sites, by_chain, anchors
    cdef dict by_anchor, through, pooled_reads, pooled_tests, outermost

    def __init__(self, Locus locus, profile, bint three_prime, given=(), samples=None):
        """`given` are sites from outside evidence. With `samples`, only the reads of those marked there are used."""
        self.locus, self.profile, self.three_prime, self.sign = locus, profile, three_prime, -1 if three_prime else 1
        self.p = vars(parameters)
        self.given = Positions([self.sign * position for position in given])
        artefacts = profile.artefacts
        self.hotspot = artefacts["end" if three_prime else "start"][1]
        self.clipping.rate, self.clipping.hotspot = artefacts["clipping"]
        self.priming.rate, self.priming.hotspot = artefacts["priming"]
        self.retention.rate, self.retention.hotspot = artefacts["retention"]

        cdef vector[int] sample_reads = locus.sample_reads
        cdef Py_ssize_t sample
        for sample in range(sample_reads.size() if samples is not None else 0):
            sample_reads[sample] *= bool(samples[sample])
        cdef Positions everyone = self.take_reads(sample_reads)
        cdef int reads = everyone.values.size()
        self.hazard = mean_over_reads(profile.end_hazard if three_prime else profile.start_hazard, sample_reads, reads)
        if three_prime:
            self.tail_rate = mean_over_reads(profile.tail_rate, sample_reads, reads)
            self.false_tail_rate = mean_over_reads(profile.false_tail_rate, sample_reads, reads)
        self.sites = _segment.find_sites(everyone, locus.coverage, self.sign, self.hazard * reads / locus.size)
        self.site_ends = Positions([(<Site>site).last for site in self.sites])
        self.by_anchor, self.pooled_reads, self.pooled_tests, self.outermost = {}, {}, {}, {}
        for group in locus.groups:
            self.by_anchor.setdefault(self.anchor((<Group>group).chain), []).append(group)

    cdef Positions take_reads(self, const vector[int]& sample_reads):
        """Sorts the ends of these samples' reads by chain, and returns them all."""
        cdef Positions everyone = Positions.__new__(Positions)
        cdef SideReads own
        cdef ReadEnds* read
        cdef int i, position
        self.by_chain = [SideReads.__new__(SideReads) for _ in self.locus.chains]
        everyone.values.reserve(self.locus.size)
        for i, own in enumerate(self.by_chain):
            own.values.reserve(self.locus.reads_with(i))
        for i in range(self.locus.size):
            read = &self.locus.read[i]
            if sample_reads[read.sample]:
                own, position = <SideReads>self.by_chain[read.chain], -read.three if self.three_prime else read.five
                everyone.values.push_back(position)
                own.values.push_back(position)
                if self.three_prime and read.primed:
                    own.primed.values.push_back(position)
                if self.three_prime and read.tail:
                    own.tailed.values.push_back(position)
        for own in self.by_chain:
            own.sort()
        everyone.sort()
        return everyone

    cdef int anchor(self, tuple chain) except? -1:
        return -site_of(chain, -1, 1) if self.three_prime else site_of(chain, 0, 0)

    def typical(self, Group group):
        """Where the middle one of its reads ends."""
        cdef SideReads own = self.reads_of(group.index)
        return self.sign * own.values[(own.values.size() - 1) // 2]

    cpdef SideReads reads_of(self, int index):
        return self.by_chain[index] if index >= 0 else NO_READS

    cpdef list sites_among(self, Positions ends):
        """The sites at which some of these reads end, with their number, the commonest first."""
        cdef list counted = []
        cdef Site site
        cdef int n
        for site in self.sites[self.site_ends.below(ends.values[0]) : self.site_ends.below(ends.values.back()) + 1]:
            n = ends.within(site.first, site.last)
            if n:
                counted.append((n, site))
        if len(counted) > 1:
            counted.sort(key=READS, reverse=True)
        return counted

    def judge(self, Group group, containers):
        """The chain's likeliest end, or None if no read ends in that exon. Its reads may be truncated `containers`."""
        cdef int n, others, anchor = self.anchor(group.chain)
        cdef SideReads own = self.reads_of(group.index), pooled = self.pooled(anchor)
        if pooled.values.empty() or (group.reads and own.values.empty()):
            return None
        cdef Passing everyone = self.passing(anchor, (pooled if own.values.empty() else own).values[0])
        cdef Passing alike = Passing()
        cdef bint nested = everyone.total > 0
        cdef double clipped = self.count_alike(alike, group, containers if nested else ())
        if own.values.empty():
            own, alike = pooled, everyone
        cdef int reads = own.values.size()
        cdef End end, whole, best = None
        cdef Site site
        cdef double share, score, best_score = -1, log_odds = -INFINITY
        for n, site in self.choices(own, anchor):
            if log_odds > CLEAR and best_score >= n:
                break
            end = self.test(site, anchor, own, alike, everyone, clipped, 0)
            others = pooled.within(site.first, site.last) - own.within(site.first, site.last)
            if nested and others > 0 and end.log_odds < CLEAR:
                # Other chains can show that the site is real. This one then needs few reads to be using it too.
                whole = self.pooled_test(site, anchor, everyone, clipped)
                if whole.log_odds > end.log_odds:
                    share = (whole.reads + 1.0) / (whole.reads + whole.passing + 1)
                    end = self.test(site, anchor, own, alike, everyone, clipped, share)
                    end = end.changed(end.position, min(end.log_odds, whole.log_odds), nested)
            score = n * end.confidence * (self.p.PRIMED_SITES if end.artefact == "priming" else 1)
            if score > best_score:
                best, best_score = end, score
            # The chain is complete if any site that many of its reads use is real.
            if end is best or not nested or n > self.p.RAGGED_SHARE * reads:
                log_odds = max(log_odds, end.log_odds)
        if nested and log_odds < CLEAR and alike.total * self.p.OUTNUMBERED < reads:
            log_odds = max(log_odds, self.outnumbering_odds(own, anchor, alike))
        cdef int position = best.position
        if best.reads == 1 and own.tailed.values.empty():  # a lone read has likelier broken off than found a new site
            for n, site in self.sites_among(pooled)[:1]:
                position = min(position, site.summit) if n > 2 else position
        if not nested and log_odds < CLEAR and reads < len(pooled):
            log_odds = max(log_odds, self.outermost_odds(anchor))
        return best.changed(self.sign * position, log_odds, nested)

    cdef double count_alike(self, Passing alike, Group group, containers) except -1:
        """Adds the containers' reads that splice on, and returns the share of such reads that is clipped there."""
        cdef int position, beyond, edge
        cdef int barely = 0  # reads that reach only a little way into the next exon; about as many were clipped
        cdef Group other
        cdef SideReads reads
        for other, position in containers:
            beyond = len(other.chain) - position - len(group.chain) if self.three_prime else position
            if beyond:
                reads = self.reads_of(other.index)
                edge = -site_of(other.chain, -beyond, 0) if self.three_prime else site_of(other.chain, beyond - 1, 1)
                alike.add(edge, reads.values.size())
                if beyond == 1:
                    barely += reads.values.size() - reads.below(self.anchor(other.chain) - self.p.SHORT_REACH)
        return self.clipping.rate + barely / (alike.total + 1.0)

    def alternatives(self, Group group, int main, int limit):
        """Further strong sites among the reads of one chain, well away from its main end and short of `limit`."""
        cdef SideReads own = self.reads_of(group.index)
        cdef list found = [], taken = [self.sign * main]
        if len(own) <= self.p.ALTERNATIVE_READS:
            return found
        cdef double least = max(self.p.ALTERNATIVE_READS, self.p.ALTERNATIVE_SHARE * len(own))
        cdef double distance = self.p.POLYA_DISTANCE if self.three_prime else self.p.TSS_DISTANCE
        cdef double low, high, rate, hotspot, odds, site_odds
        cdef int n, total
        cdef Site site
        for _, site in self.sites_among(own):
            low, high = window(site, site.summit, self.p.POLYA_DISTANCE / 2)
            n = own.within(low, high)
            if n < least or site.summit >= self.sign * limit:
                continue
            if min([abs(site.summit - other) for other in taken]) <= distance:
                continue
            taken.append(site.summit)
            total = own.up_to(high)  # the reads that come this far
            if own.are_primed_at(site):
                rate, hotspot = self.priming.rate, self.priming.hotspot
                odds, artefact = log(self.p.PRIMED_SITES), "priming"
            else:
                rate, hotspot = 1 - exp(-self.hazard * (high - low)), self.hotspot
                odds, artefact = self.tail_evidence(own.tailed.within(low, high), n), "truncation"
            # Further poly(A) sites are common. An inner start is mostly a place where reads break off.
            site_odds = self.p.FREE_SITES if self.three_prime or site.summit < taken[0] else self.p.SITES_IN_EXON
            if artefact == "truncation" and not self.three_prime:
                rate = max(rate, min(self.local_breaks(group, high, high - low), n) / (total + 1))
                hotspot = 1 + self.p.HOTSPOT_BREAKS / rate
            odds += log(site_odds * (high - low)) + log_ratio(n, total, rate, hotspot) + self.outside(site)
            found.append(End(self.sign * self.place(site, own), n, total - n, rate * total, odds, artefact))
        return found

    cdef double local_breaks(self, Group group, double after, double width) except -1:
        """The fewest reads that would break off in a stretch this wide, going by the gene's own reads downstream.

        The sample's hazard is an average, and some genes break much more often. A broad promoter also has starts
        just downstream of its summit, but unlike truncation it has none in the second exon.
        """
        if len(group.chain) < 2:
            return 0
        cdef int first = site_of(group.chain, 0, 1), last = site_of(group.chain, 1, 0)
        cdef double beside = self.reads_of(group.index).within(after + 1, after + width)
        cdef double seen = min(beside, self.pooled(last).within(first, last) * width / (last - first))
        return max(0.0, seen - 2 * sqrt(seen))  # less two standard deviations of the count

    def peaks(self, Group group, int main, taken):
        """Where an isoform's intact reads end: at `main`, and at lesser sites that are no other isoform's (`taken`).

        Each peak is a position, a spread in nt, and a share of the reads.
        """
        main *= self.sign
        cdef SideReads own = self.reads_of(group.index)
        cdef SideReads pooled = self.pooled(self.anchor(group.chain)) if group.chain else NO_READS
        cdef int n, index = self.site_ends.below(main)
        cdef Site other, site = None
        if index < len(self.sites) and (<Site>self.sites[index]).first <= main:
            site = self.sites[index]
        cdef double weight = 0.5 + (own.within(site.first, site.last) if site is not None else 1), total = weight
        cdef double spread, least_spread = self.p.SHARP / 2
        cdef list found = [(main, site.spread if site is not None else 0, weight)]
        for n, other in self.sites_among(pooled)[: 2 * MOST_SITES] if len(pooled) else ():
            nearest = all([abs(other.summit - main) < abs(other.summit - self.sign * at) for at in taken])
            if nearest and other is not site:
                weight = own.within(other.first, other.last) + 0.5 * n / len(pooled)
                found.append((other.summit, other.spread, weight))
                total += weight
        return [(self.sign * at, max(spread, least_spread), weight / total) for at, spread, weight in found]

    cpdef SideReads pooled(self, int anchor):
        """The reads of all chains that end in the exon at this anchor."""
        cdef SideReads reads = self.pooled_reads.get(anchor)
        if reads is not None:
            return reads
        cdef list groups = self.by_anchor.get(anchor, [])
        if len(groups) == 1:
            return self.reads_of((<Group>groups[0]).index)
        reads = self.pooled_reads[anchor] = SideReads.__new__(SideReads)
        for group in groups:
            reads.add(self.reads_of((<Group>group).index))
        reads.sort()
        return reads

    cdef Passing passing(self, int anchor, int reach):
        """The reads that run through the exon at this anchor and splice on.

        If none shares the anchor, those of exons that overlap it, as far out as `reach`, stand in.
        """
        if self.through is None:
            self.find_inner_exons()
        if anchor in self.through:
            return self.through[anchor]
        cdef Passing found = Passing()
        cdef int edge, first = bisect_right(self.anchors, reach)
        for other in self.anchors[first : first + MOST_SITES]:
            for edge, reads in (<Passing>self.through[other]).by_edge.items():
                if edge < anchor:
                    found.add(edge, reads)
        return found

    cdef int find_inner_exons(self) except -1:
        cdef Group group
        cdef Passing passing
        cdef int k, start, end, reads
        self.through = {}
        for group in self.locus.groups:
            reads = self.reads_of(group.index).values.size()
            for k in range(len(group.chain) - 1 if reads else 0):
                start, end = site_of(group.chain, k, 1), site_of(group.chain, k + 1, 0)
                anchor = -start if self.three_prime else end
                passing = self.through.get(anchor)
                if passing is None:
                    passing = self.through[anchor] = Passing()
                passing.add(-end if self.three_prime else start, reads)
        self.anchors = sorted(self.through)
        return 0

    cpdef int place(self, Site site, Positions ends) noexcept:
        """A chain's own reads place its end if they are several, since close sites of other chains may be merged."""
        cdef int first = ends.below(site.first), stop = ends.up_to(site.last)
        if first == stop:
            return site.summit
        cdef int middle = (<long long>ends.values[(first + stop - 1) // 2] + ends.values[(first + stop) // 2]) >> 1
        return site.summit if abs(middle - site.summit) <= self.p.SHARP * (3 if stop - first == 1 else 0.5) else middle

    cpdef double outside(self, Site site) noexcept:
        """The log odds that given peaks add."""
        cdef double reach = self.p.END_TOLERANCE
        return log(self.p.KNOWN_SITE) if self.given.within(site.summit - reach, site.summit + reach) else 0

    cdef list choices(self, Positions ends, int anchor):
        """The sites that these reads use most. If many lie beyond them all, the outermost read may mark one."""
        cdef list sites = [pair for pair in self.sites_among(ends) if (<Site>pair[1]).summit < anchor]
        cdef int outermost = anchor, first = ends.values[0]
        if len(sites) > MOST_SITES:  # the outermost tells most of whether the chain goes on
            sites[MOST_SITES - 1 :] = [min(sites[MOST_SITES - 1 :], key=outer_and_common)]
        for _, site in sites:
            outermost = min(outermost, (<Site>site).first)
        if not sites or ends.below(outermost) > self.p.RAGGED_SHARE * ends.values.size():
            sites.append((1, Site(first, first, first, 1)))
        return sites

    cdef double outnumbering_odds(self, Positions ends, int anchor, Passing passing) except? -1:
        """That a chain ends in this exon at all, wherever that may be, since so few of its reads run on."""
        cdef int edge, n = ends.values.size(), width = anchor - ends.values[0] + 1
        cdef double prior = log(self.p.DIFFUSE_SHARE * self.p.SITES_APART * width), rate = 1 - exp(-self.hazard * width)
        for edge in passing.by_edge:
            n = max(n - ends.within(edge - OVERHANG, edge + AT_SPLICE_SITE), 0)  # those were clipped
        return prior + log_ratio(n, n + passing.total, rate, 1 + self.p.HOTSPOT_CLIPS / rate)

    cdef double outermost_odds(self, int anchor) except? -1:
        """That no exon follows the one at this anchor, going by all the chains that end in it."""
        cdef SideReads pooled
        if anchor not in self.outermost:
            pooled = self.pooled(anchor)
            ends = [self.test(site, anchor, pooled, NOBODY, NOBODY, 0, 0) for _, site in self.choices(pooled, anchor)]
            self.outermost[anchor] = max([end.log_odds for end in ends])
        return self.outermost[anchor]

    cdef End pooled_test(self, Site site, int anchor, Passing everyone, double clipped):
        key = anchor, site.first, site.last, site.reads
        if key not in self.pooled_tests:
            self.pooled_tests[key] = self.test(site, anchor, self.pooled(anchor), everyone, everyone, clipped, 0)
        return self.pooled_tests[key]

    cdef End test(self, Site site, int anchor, SideReads ends, Passing passing, Passing everyone, double clipped,
                  double shared):
        """Whether more of these reads end at the site than artefacts of the `passing` ones would.

        `everyone` are all the reads that splice on from this exon, and `shared` are the odds from other chains.
        """
        cdef Parameters* p = &self.p
        cdef int n, total, peak = self.place(site, ends), first = ends.values[0]
        cdef bint nested = everyone.total > 0, in_exon = nested and everyone.outermost <= peak + OVERHANG
        cdef bint through_exon = in_exon and passing.total > 0, in_intron = nested and not in_exon
        cdef double odds, low, high, site_odds = p.SITES_IN_EXON if through_exon else p.SITES_APART
        low, high = window(site, peak, p.RAGGED)
        if ends.are_primed_at(site):
            n = ends.within(low, high)
            total = n + passing.total + ends.below(low)
            odds = log(p.PRIMED_SITES * (2 * p.RAGGED * site_odds + shared if nested else 1.0))
            odds = odds + log_ratio(n, total, self.priming.rate, self.priming.hotspot) + self.outside(site)
            return End(peak, n, total - n, self.priming.rate * total, odds, "priming", nested)

        cdef vector[Window] windows
        windows.push_back(Window(peak - p.SHARP, peak + p.SHARP, 1 - p.RAGGED_SHARE))
        windows.push_back(Window(low, high, p.RAGGED_SHARE))
        # A start that many of the same reads run past must stand out from truncation by itself.
        cdef bint inner = not (nested or self.three_prime) and ends.below(low) > p.RAGGED_SHARE * ends.values.size()
        cdef int outer = max(first, everyone.outermost - OVERHANG) if nested else first
        if not in_intron and not inner:  # ends scattered over an intron are what unspliced RNA looks like
            windows.push_back(Window(min(outer, low), anchor + p.RAGGED, p.DIFFUSE_SHARE))
        cdef int covering = passing.between(passing.outermost, peak + OVERHANG) if in_exon else passing.total
        if not everyone.between(peak - AT_SPLICE_SITE, peak + OVERHANG):
            clipped = 0
        cdef double hotspot = self.clipping.hotspot if clipped else self.hotspot
        if in_intron:
            hotspot = self.retention.hotspot
        cdef double width, rate, total_odds = -INFINITY, best_odds = -INFINITY, best_rate = 0
        cdef int number, beyond, best_n = 0, best_total = 0
        for number in range(windows.size()):
            low, high = windows[number].low, windows[number].high
            n, beyond = ends.within(low, high), ends.below(low)
            if not n:
                continue
            width, total = high - low + 1, n + beyond + covering
            # Reads that reach a few bases past a splice site are clipped there, and pile up.
            rate = 1 - exp(-self.hazard * (width + OVERHANG * (clipped != 0))) + clipped
            if inner:
                odds = log(p.SITES_IN_EXON * width)
            elif not nested:
                odds = log(p.FREE_SITES * width) - (0.0 if beyond else log_real(n, total))
                odds += min((anchor - peak) / p.INTERNAL_EXON - 0.5, 2.0)  # a long exon is seldom an internal one
            else:
                odds = log(site_odds * width + shared * (number < 2))
                if in_intron:
                    rate = self.unspliced_rate(ends, everyone, peak, width, n, total, rate)
            if inner or through_exon:
                hotspot = 1 + (p.HOTSPOT_CLIPS if clipped else p.HOTSPOT_BREAKS) / rate
            odds += log(windows[number].weight) + log_ratio(n, total, rate, hotspot)
            if self.three_prime and not clipped:
                odds += self.tail_evidence(ends.tailed.within(low, high), n)
            total_odds = log_sum(total_odds, odds)
            if odds > best_odds:
                best_odds, best_n, best_total, best_rate = odds, n, total, rate
        artefact = "unspliced" if in_intron else "truncation"
        return End(
            peak, best_n, best_total - best_n, best_rate * best_total, total_odds + self.outside(site), artefact, nested
        )

    cdef double unspliced_rate(self, Positions ends, Passing everyone, int peak, double width, int n, int total,
                               double rate) noexcept:
        """The rate of ends in a window within an intron, which only unspliced molecules reach."""
        cdef int own_site = ends.within(peak - self.p.WIDEST_SITE / 2, peak + self.p.WIDEST_SITE / 2)
        cdef double others = max(0, ends.below(everyone.innermost - OVERHANG) - max(n, own_site))
        cdef double scatter = others / (others + 1) * width / max(everyone.outermost - ends.values[0], width)
        return max(rate, min(scatter, 0.5)) * min(1.0, self.retention.rate + (1 + others) / total)

    cpdef double tail_evidence(self, int tailed, int reads) noexcept:
        """A place that fakes one tail fakes many, so all its reads together count as one witness."""
        cdef double real = self.tail_rate, false = self.false_tail_rate, share = <double>tailed / reads
        if real <= false:
            return 0
        return share * log(real / false) + (1 - share) * log((1 - real) / (1 - false))


cpdef (double, double) window(Site site, int centre, double reach) noexcept:
    """The site, widened to at least this far from a position in it."""
    return min(site.first, centre - reach), max(site.last, centre + reach)


def outer_and_common(tuple counted):
    return (<Site>counted[1]).summit - counted[0]


cdef double mean_over_reads(const double[::1] by_sample, const vector[int]& sample_reads, int reads) noexcept:
    cdef double mean = 0
    cdef size_t sample
    for sample in range(sample_reads.size()):
        mean += <double>sample_reads[sample] / reads * by_sample[sample]
    return mean
