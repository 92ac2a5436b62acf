"""The parameters of the model that chooses and counts isoforms. docs/methods.md has its equations.

Each has its unit and its source:

- *data*: estimated from the run's reads. The value here is where estimation starts, and stands if reads are few.
- *fitted*: chosen on the benchmark sets, real and simulated together.
- *convention*: a definition, or common practice in the field.

`scripts/benchmark_selection.py WORK parameters` halves and doubles each number. Junctions have their own parameters.
"""

from lrsplice.discover.odds import Artefact

# Read ends
START_HAZARD = 1 / 2500  # per nt, data: the chance that a read breaks off on its way to the 5' end
END_HAZARD = 1 / 10_000  # per nt, data: the same towards the 3' end
SMOOTHING = 5  # nt, convention: the Gaussian's standard deviation, as in Freddie
SITE_PENALTY = 5.0  # log-likelihood, fitted: what one more site costs the segmentation
WIDEST_SITE = 120  # nt, fitted
SHARP = 8  # nt, fitted: most reads end at most this far from their site
RAGGED = 30  # nt, fitted: and nearly all the others this far
RAGGED_SHARE = 0.2  # of a site's reads, fitted
DIFFUSE_SHARE = 0.05  # of sites, fitted: their reads end anywhere in the exon
END_TOLERANCE = 50  # nt, convention (SQANTI3): ends that are closer are the same
FREE_SITES = 1 / 600  # per nt, fitted: prior odds of a site in an exon that no read splices out of
SITES_IN_EXON = 1 / 18_000  # per nt, fitted: the same in an exon that other reads splice through
SITES_APART = 1 / 1200  # per nt, fitted: the same in an intron, or for a chain of which no read runs on
INTERNAL_EXON = 300  # nt, fitted: with each such length, an exon is e times likelier to be a terminal one
LONGEST_SEEN = 0.7  # chance, fitted: the least that the longest chain seen at a place is complete
HOTSPOT_BREAKS = 0.018  # of the passing reads, fitted: how many break off at a typical hotspot, in any sample
HOTSPOT_CLIPS = 0.08  # of the passing reads, fitted: how many the aligner clips at a difficult junction
OUTNUMBERED = 4  # reads that end in an exon for each that runs on, fitted: then no site need stand out
PRIMED_SITES = 0.3  # factor, fitted: how much rarer poly(A) sites are before genomic A
SHORT_REACH = 25  # nt, fitted: an aligner clips most reads that reach less far into an exon
KNOWN_SITE = 30.0  # factor, fitted: on the odds of a site that an annotation or a given peak confirms

# Further sites of one intron chain
TSS_DISTANCE = 50  # nt, convention: closer starts belong to one promoter, and make no isoform of their own
POLYA_DISTANCE = 40  # nt, convention: closer ends belong to one poly(A) signal
ALTERNATIVE_SHARE = 0.1  # of the chain's reads, convention
ALTERNATIVE_READS = 5  # reads, convention

# Artefacts, as a rate per read and place, and how many times that rate the worst places have.
# The rates are data, but for that of priming. The first three hotspots are data too, and the others are fitted.
ARTEFACTS = {
    "start": Artefact(1.0, 4.0),  # these two rates are factors on the hazards
    "end": Artefact(1.0, 4.0),
    "clipping": Artefact(0.02, 6.0),
    "priming": Artefact(0.01, 8.0),
    "retention": Artefact(0.005, 2.0),
    "site": Artefact(0.0002, 2.0),
    "skipping": Artefact(0.0005, 1.0),
    "terminal": Artefact(0.0001, 1.0),
    "other": Artefact(0.0001, 1.0),
    "recombination": Artefact(0.002),
}

# Splicing
# Odds, fitted: that one particular variant of a gene's splicing belongs to an isoform.
VARIANT_ODDS = {"retention": 0.03, "site": 0.0015, "skipping": 0.08, "terminal": 0.03, "other": 0.001}
# Places per intron, fitted: how many variants of each kind an intron allows.
VARIANTS_PER_INTRON = {"retention": 1, "site": 20, "skipping": 2, "terminal": 2, "other": 20}
TANDEM_ODDS = 0.02  # odds, fitted: the same for a site a few bases from another, as in NAGNAG, which is often used
COMBINATION_ODDS = 0.5  # odds, fitted: that a further combination of real variants is an isoform
CLOSE = 15  # nt, fitted: splice sites this close are told apart by a read's errors as much as by its splicing
SLIP_STEADINESS = 20  # reads, fitted: the weight of the beta distribution of the share of reads that lose a few bases
STRAY_READS = 0.023  # reads per chain that is seen once, fitted: what noise gives any one further chain
STRAY_SHARE = 7e-4  # of the strongest chain's reads, fitted: what its artefacts add to that
MOST_SINGLES = 0.05  # chains seen once per read, fitted: a locus with more is rich in isoforms, not in noise
SYSTEMATIC = 0.04  # chance, fitted: that a minor chain is an artefact of a kind that more reads cannot expose
MAJOR_SHARE = 0.3  # of the reads at its place, convention: that chance falls to nothing at this share
READ_WEIGHT = 2.0  # log odds per read, fitted: for a chain that has no stronger rival
LONE_CHAIN = -2.0  # log odds, fitted: of such a chain before its reads
INTRON_WEIGHT = 1.0  # log odds, fitted: for each of its first further introns, since noise seldom makes several
FRAGMENT_WEIGHT = 0.35  # log odds per read, fitted: the least that a truncated read adds to an isoform that it fits
INFERRED_ODDS = 0.15  # odds, fitted: of a chain that no read spans, if overlapping reads leave no choice
INFERRED_CHANCE = 0.9  # chance, fitted: that such a chain is right at best

# Single-exon isoforms
SINGLE_EXON_ODDS = 0.3  # odds, fitted
IN_SPLICED_GENE = 0.1  # factor, fitted: how much rarer they are where the same strand has a spliced gene
SINGLE_EXON_READS = 3  # reads, fitted
SHORTEST_ISOFORM = 100  # nt, convention

# Loci and genes
WEAK_LINK = 0.02  # of the reads on its thinner side, fitted: a weaker junction does not join two loci
GENE_OVERLAP = 0.5  # of the shorter one, convention: isoforms that share this much are of one gene

# An annotation
KNOWN_CHAIN = 1.6  # log odds, fitted: for an annotated chain, and against a fragment of one
KNOWN_UNSPANNED = -0.5  # log odds, fitted: of an annotated chain that no read spans
