"""Which edges enter the graphs on the word of short reads alone, and which the simplifier hides."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from math import ceil

import numpy as np

from lrsplice.graph.assign import resolve_strands
from lrsplice.graph.exons import containing, exon_nodes
from lrsplice.io.genome import Genome
from lrsplice.model.graph import SpliceGraph
from lrsplice.model.scan import distinct_rows, intron_keys
from lrsplice.model.sequence import MOTIF_STRAND
from lrsplice.model.transcript import Junction
from lrsplice.quantify.short.counting import Library
from lrsplice.quantify.short.private import private_junctions

FEWEST_POSITIONS = 2
FEWEST_SEEN = 2  # reads; junctions with one are most of a real sample's, and nearly all noise
LEAKAGE = 0.2  # a stranded library shows each junction on the wrong strand too, with up to this share of its reads
GROUP_SHARE, COHORT_SHARE = 0.5, 0.1
STRANDS = {1: "+", -1: "-", 0: "."}

Seen = dict[
    str, np.ndarray
]  # by contig, rows of intron key, strand code, reads, whether they pass, and whether they would alone


@dataclass(frozen=True)
class BuildGroups:
    """An edge is accepted if enough samples of any one group pass, or by default if one uses it heavily."""

    member: np.ndarray  # samples by groups
    needed: np.ndarray  # per group
    private_votes: int  # added for a sample that uses the edge heavily: enough to accept it, or 0

    @classmethod
    def of(cls, labels: Sequence[str] | None, samples: int, least: float | None) -> "BuildGroups":
        """`least` is a share of each group if it is below 1, and otherwise a count.

        Without labels all samples are one group. The default then asks for few, so that an edge which belongs to
        a minority condition is found without anyone looking at the conditions.
        """
        member = np.ones((samples, 1), int) if labels is None else 1 * (np.c_[labels] == np.unique(labels))
        private_votes = samples + 1 if least is None else 0
        if least is None:
            least = GROUP_SHARE if labels is not None else max(1 + (samples > 3), ceil(COHORT_SHARE * samples))
        sizes = member.sum(axis=0)
        needed = np.ceil(np.round(least * sizes, 9)) if least < 1 else np.minimum(ceil(least), sizes)
        return cls(member, needed, private_votes)

    def accept(self, votes: np.ndarray) -> np.ndarray:
        """`votes` is edges by groups."""
        return (votes >= self.needed).sum(axis=1) > 0


def seen_junctions(least_reads: int, library: Library) -> Seen:
    seen = {}
    for contig in library.scan.contigs:
        found, junction, _ = library.junctions(contig)
        enough = found.unique >= np.maximum(
            min(least_reads, FEWEST_SEEN), LEAKAGE * found.lookup(found.start, found.end)
        )
        if found.positions is not None:
            enough &= np.bincount(junction, minlength=len(found)) >= FEWEST_POSITIONS
        strand = np.where(found.strand, found.strand, np.sign(found.hint))
        keys = intron_keys(found.start, found.end)
        passes = found.unique >= least_reads
        private = passes & private_junctions(found.start, found.end, found.unique)
        seen[contig] = np.c_[keys, strand, found.unique, passes, private][enough]
    return seen


def pooled_junctions(
    samples: Iterable[Seen], groups: BuildGroups, least_reads: int, genome: Genome | None
) -> tuple[dict[Junction, int], set[Junction], set[Junction]]:
    """The junctions with as many reads in all as acceptance takes, however thinly spread; the accepted ones; and
    those among them that are accepted only because some sample uses them heavily.

    A strand that no sample knows is taken from the motif, or from neighbours.
    """
    tallies: dict[str, np.ndarray] = {}  # rows of key, strand, reads and the votes of each group
    for member, seen in zip(groups.member, samples, strict=True):
        for contig, rows in seen.items():
            votes = np.c_[rows[:, :3], (rows[:, 3:4] + groups.private_votes * rows[:, 4:]) * member]
            tallies[contig] = _added(tallies.get(contig, votes[:0]), votes)
    junctions, reads, accepted, common = [], [], [], []
    for contig, tally in sorted(tallies.items()):
        # A sample that does not know the strand votes for any that another has seen.
        known, unknown = tally[tally[:, 1] != 0], tally[tally[:, 1] == 0]
        shared = np.isin(known[:, 0], unknown[:, 0])
        known[shared, 2:] += unknown[unknown[:, 0].searchsorted(known[shared, 0]), 2:]
        rows = np.vstack([known, unknown[~np.isin(unknown[:, 0], known[:, 0])]])
        rows = rows[(rows[:, 2] >= least_reads * groups.needed.min()) | groups.accept(rows[:, 3:])]
        accepted += groups.accept(rows[:, 3:]).tolist()
        common += groups.accept(rows[:, 3:] % (len(groups.member) + 1)).tolist()
        for key, code, n in rows[:, :3].tolist():
            junctions.append(Junction(contig, key >> 32, key & 0xFFFFFFFF, STRANDS[code]))
            reads.append(n)
    if genome:
        junctions = _stranded_by_motif(junctions, genome)
    resolved = resolve_strands(junctions)
    junctions = [resolved[junction] for junction in junctions]
    kept = set(compress(junctions, accepted))
    return dict(zip(junctions, reads, strict=True)), kept, kept - set(compress(junctions, common))


def without_edges(graph: SpliceGraph, kept: np.ndarray) -> SpliceGraph:
    edges = [i for i, keep in enumerate(kept) if keep]
    return replace(
        graph, edges=tuple(graph.edges[i] for i in edges), edge_isoforms=tuple(graph.edge_isoforms[i] for i in edges)
    )


def weak_edges(graph: SpliceGraph, reads: np.ndarray, groups: BuildGroups, least_share: float) -> frozenset[int]:
    """The junctions and introns that too few samples use for `least_share` of what leaves or enters their exons.

    `reads` is edges by samples. Where no sample has reads at either exon, nothing is known, and the edge stays.
    """
    links = [i for i, edge in enumerate(graph.edges) if edge.kind != "segment"]
    nodes, own = exon_nodes(graph), reads[links]
    share = np.full(own.shape, np.nan)
    for bases in [graph.edges[i].start - 1 for i in links], [graph.edges[i].end for i in links]:
        node = np.array([containing(nodes, base) or 0 for base in bases])
        with np.errstate(invalid="ignore"):
            share = np.fmax(share, own / ((node[:, None] == node) @ np.nan_to_num(own)))
    seen = ~np.isnan(share) @ groups.member
    used = (share >= least_share) @ groups.member
    # Samples without reads here do not vote, so a gene that few express keeps the edges that those few use.
    kept = (used >= np.maximum(groups.needed * seen / groups.member.sum(axis=0), 1)).any(axis=1) | ~seen.any(axis=1)
    return frozenset(i for i, keep in zip(links, kept, strict=True) if not keep)


def _added(tally: np.ndarray, votes: np.ndarray) -> np.ndarray:
    rows = np.vstack([tally, votes])
    first, place = distinct_rows(rows[:, 0], rows[:, 1])
    summed = np.c_[rows[first, :2], np.zeros((len(first), rows.shape[1] - 2), int)]
    summed[place[: len(tally)], 2:] = tally[:, 2:]
    summed[place[len(tally) :], 2:] += votes[:, 2:]
    return summed


def _stranded_by_motif(junctions: list[Junction], genome: Genome) -> list[Junction]:
    contigs, stranded = genome.lengths, []
    for contig, start, end, strand in junctions:
        if strand == "." and contig in contigs:
            strand = MOTIF_STRAND.get(genome.fetch(contig, start, start + 2) + genome.fetch(contig, end - 2, end), ".")
        stranded.append(Junction(contig, start, end, strand))
    return stranded
