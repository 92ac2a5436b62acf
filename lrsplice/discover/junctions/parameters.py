"""The parameters of reading alignments and placing junctions. docs/methods.md has the equations that use them.

Each comment gives the unit, and then the source: "biology" for what is known of splicing, "aligner" for how minimap2
behaves, "fitted" for values chosen on the benchmark sets, and "limit" for bounds on work.
"""

# Gaps in an alignment
SHORTEST_INTRON = 15  # nt; biology: Stentor has the shortest spliceosomal introns known
TINY_INTRON = 30  # nt; aligner: it writes shorter introns as deletions, so these must have GT-AG
LONGEST_DELETION = 50  # nt; biology: a shorter gap without a splice motif is a deletion in the genome or the read
MISMATCHED_SCORE = 24  # two per error, less one per match; a stretch that scores this is as bad as a 12-nt deletion
MISMATCHED_SHARE = 0.6  # of an intron; fitted: a read that mismatches this much of it does not retain it
MISMATCHED_SUPPORT = 0.1  # clean reads that the junction needs for each such read; fitted

# Poly(A) tails
SHORTEST_TAIL = 9  # nt of A in a clipped end; fitted
TAIL_REACH = 40  # nt; fitted: how far into the clipped end the tail may begin
LONGEST_FALSE_EXON = 80  # nt; aligner: it splices tails of up to this length onto runs of A in the genome

# Which junctions are compared
SHIFT = 30  # nt; aligner: how far it may misplace a splice site
SHORT_EXON = 30  # nt; aligner: the junctions on both sides of such an exon are misplaced together
MISSABLE_EXON = 70  # nt; aligner: the longest exon that it may leave out
SHORT_TERMINAL_EXON = 40  # nt; aligner: a first or last exon this short may be put anywhere
MOST_INTRONS, MOST_PATHS = 4, 24  # in one alternative, and alternatives for one group of reads; limit

# Prior odds of a junction that competes with a better one, by motif class: GT-AG, GC-AG, AT-AC, one base from GT-AG,
# and any other. Biology gives their order and rough ratios: about 99%, 0.8%, 0.1% and 0.1% of introns.
MOTIF_ODDS = 0.1, 0.01, 0.003, 2e-4, 2e-5
MICRO_EXON_ODDS = 0.01  # that an intron hides a micro-exon of a given length; fitted
MIN_CONFIDENCE = 0.2  # probability; fitted: a less likely junction is not offered to selection

# Sequencing errors
FLANK = 10  # nt on each side of a junction in which errors are counted; a read with none there is clean
DECISIVE_LEAD = 12  # edits; limit: no read counts for more
MISREAD_HOTSPOT = 4.0  # times the usual rate of misreading, at the worst sites; fitted
INDEPENDENT_READS = 2  # reads; fitted: errors recur at one place, so any number of reads counts as at most this many
PLACED_ODDS = 15.0  # times 1 / error rate, that a junction with all the reads nearby is in its place; fitted
LONE_ODDS = 0.3  # factor on those odds if one read shows it, and with errors; fitted
MISFIT_FACTOR, MISFIT_EDITS = (
    1.3,
    3,
)  # a true junction's window has at most this times the usual edits, plus this; fitted
SLIP, TRACT_SHARE = 6, 0.75  # nt that reads lose from a tract, and the share of one base that makes a tract; fitted
TRACT_SLIP_RATE = 5.0  # times the error rate, the share of reads that lose them; fitted
SLIP_RATE = 0.75  # the same for up to three bases elsewhere; fitted

# Junctions that need more than a good alignment
ANCHOR, LONE_ANCHOR = 10, 18  # matching nt on the shorter side, for the best of several reads or a lone one; fitted
UNUSUAL_READS = 3  # clean reads that a non-canonical junction needs; fitted
UNUSUAL_SHARE, SWITCH_SHARE = 0.1, 0.25  # of the molecules that hold both its ends, without and with a repeat; fitted
SWITCH_REPEAT = 5  # nt; biology: reverse transcriptase jumps between direct repeats of about this length or more
PARALOGUE_IDENTITY = 0.85  # of 32 nt; aligner: it confuses two exons that are this alike
PARALOGUE_RATE = 0.05  # share of reads that it then puts on the wrong copy; fitted

# Repair of junctions that the aligner never reports
REPAIR_ODDS = 2.0  # that a repair must reach against the aligned junction; fitted
INSERTION_WEIGHT = 1.0  # further edits that a shared inserted base counts for; fitted
SELDOM_CLEAN = 0.3  # of the expected clean reads: a junction with fewer is searched for a repair; limit
LEAST_GAIN = 3  # edits that a repair must save its witnesses in all; fitted
WITNESSES = 12  # reads with the fewest errors, on which alternatives are tried; limit
REPAIR_REACH = 16  # nt by which each site may move; aligner
MICRO_EXON = 3, 45  # nt, the shortest and the longest; aligner
INDEL_READS, INDEL_SHARE = 3, 0.05  # reads, and share of a junction's, whose common indel starts a search; limit

# Splicing each read again
UNALIGNED_EXON = 15  # inserted nt at a junction that suggest a missed exon; aligner
WORSE_FIT = 5  # edits by which a read may fit a trusted junction worse than its own; fitted
END_LEAD = 3  # edits by which one terminal exon must beat the others; fitted
OVERHANG, UNDERHANG = 22, 14  # nt by which an alignment may pass a splice site, or stop short of it; aligner
EXTENSION_GAIN = 7  # alignment score that a clipped end must gain by crossing a junction; fitted
