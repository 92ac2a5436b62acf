"""The constants of fusion calling. Lengths are in bases. They are set by reasoning and by looking at missed calls."""

# Reads
LEAST_READS = 3  # for a fusion of two splice sites that the genes use
LEAST_READS_ELSEWHERE = 5
MOST_PCR_COPIES = 9  # of one chimera, beyond which reads with equal ends are still believed
LEAST_SHARE_WITHIN_EXONS = 0.02  # of the reads of the weaker partner; PCR copies of one chimera stay below
CHANCE_CALLS = 0.05  # how many calls in a run may be chimeras that recur by chance

# One read's join
WOBBLE = 15  # how far an aligner misplaces the end of a part
LONGEST_GAP = 30  # of unaligned bases between the parts; the shortest pair of cDNA primers is longer
SHORTEST_TAIL = 10
LEAST_MAPPING_QUALITY = 10

# The sequence across a breakpoint
FLANK = 30  # on each side
MOST_EDITS = 9  # for a read to show it. A read of one gene differs by about 15, and a noisy fusion read by about 5
MOTIF_EDITS = 1.0  # per read, that a breakpoint at splice sites may fit worse than the best one
SCORED_READS, INSPECTED_READS = 15, 100  # of the fusion to place it, and of each partner to judge it
NEAR_END = 30  # a breakpoint this close to a TSS or a poly(A) site is at the transcript's end

# Parts that are clipped and not aligned
CLIP_PROBE, CLIP_EDITS = 25, 5  # by chance, under one clip in a million matches a human exon's end within one edit
CLIP_WOBBLE = 6

# Paralogues
PARALOGUE_PROBE, PARALOGUE_EDITS = 60, 11  # unrelated sequence differs by 18 or more
PARALOGUE_REACH = 50_000

# Genes on one strand of a contig
SHORTEST_JOINING_INTRON = 2_000  # a shorter one has no room for a gene
READ_THROUGH_REACH = 100_000  # between neighbours, from poly(A) site to TSS
LONGEST_INTRON = 2_000_000
