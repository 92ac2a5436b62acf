"""Where probes lie on a catalog, and which edges and paths of its splice graphs they measure."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from lrsplice.graph.sequence_search import TURNS, SequenceIndex
from lrsplice.io.contigs import match_contigs
from lrsplice.io.genome import Genome
from lrsplice.model.coverage import STRAND_CODE
from lrsplice.model.graph import SpliceGraph
from lrsplice.model.sequence import reverse_complement
from lrsplice.model.transcript import Transcript, merge_intervals
from lrsplice.quantify.arrays.probes import ProbeFile
from lrsplice.runtime.errors import InputError

log = logging.getLogger(__name__)


Genes = Sequence[Sequence[Transcript]]

SAMPLED_GENES, SAMPLED_PROBES, FEWEST_PROBES = 300, 500, 20
LEAST_ON_JUNCTIONS = 0.05  # of the junction probes within genes; on another build there are next to none
_REMEDY = "Give probes of the catalog's genome build, or place them by sequence with --match-probes and --genome."

LEAST_ANCHOR = 0.2  # of a junction probe, on each side; with less it binds about as well without the junction


def by_position(file: ProbeFile, genes: Genes, genome: Genome | None) -> pd.DataFrame:
    """The file's blocks, with the catalog's contig names and the strand of the RNA. Each record is one `hit`."""
    assert file.blocks is not None
    if genome and "sequence" in file.probes:
        _check_sequences(file, file.blocks, genome)
    contigs = dict.fromkeys(gene[0].contig for gene in genes)
    names = match_contigs(file.blocks["contig"].cat.categories, contigs, file.path, "the catalog")
    blocks = file.blocks.assign(contig=file.blocks["contig"].cat.rename_categories(names), hit=file.blocks["record"])
    if _check_build(file, blocks, genes) < 0:
        log.info("%s gives the strand of its probes, which is opposite to that of their RNA.", file.path)
        blocks["strand"] = -blocks["strand"]
    return blocks


def by_sequence(file: ProbeFile, genes: Genes, genome: Genome) -> pd.DataFrame:
    """Blocks as `by_position` gives them. A vote decides whether the file is written sense, antisense or backwards."""
    index = SequenceIndex(file.probes["sequence"])
    sampled = genes[:: 1 + len(genes) // SAMPLED_GENES]
    votes = [index.find(sampled, genome, turn)["record"].nunique() for turn in TURNS]
    turns = [TURNS[int(np.argmax(votes))]] if max(votes) else TURNS
    blocks = max((index.find(genes, genome, turn) for turn in turns), key=len)
    if blocks.empty:
        raise InputError(
            f"No sequence of {file.path} occurs in the catalog's transcripts. Check that the probes, the catalog "
            f"and {genome} are of one species."
        )
    gene = blocks.pop("gene").to_numpy()
    contigs, strands = pd.Categorical([g[0].contig for g in genes]), np.array([STRAND_CODE[g[0].strand] for g in genes])
    return blocks.assign(contig=contigs[gene], strand=strands[gene].astype(np.int8))


def introns_of_hits(blocks: pd.DataFrame) -> pd.DataFrame:
    """A row like those of `blocks` for each gap between two blocks of a hit."""
    hit, start, end = (blocks[name].to_numpy() for name in ("hit", "start", "end"))
    left = np.flatnonzero((hit[1:] == hit[:-1]) & (start[1:] > end[:-1]))
    return blocks.iloc[left].assign(start=end[left], end=start[left + 1])


def _check_sequences(file: ProbeFile, blocks: pd.DataFrame, genome: Genome) -> None:
    names = match_contigs(blocks["contig"].cat.categories, genome.lengths.keys(), file.path, genome)
    records = blocks["record"][blocks["contig"].isin(names)].unique()
    tried = agree = 0
    for record, own in blocks[blocks["record"].isin(records[:: 1 + len(records) // SAMPLED_PROBES])].groupby("record"):
        bases = b"".join(genome.fetch(names[b.contig], b.start, b.end) for b in own.itertuples())
        stated = file.probes["sequence"].iloc[record].upper().encode()
        if stated and b"N" not in bases and not stated.strip(b"ACGT"):
            tried += 1
            agree += not {stated, stated[::-1]}.isdisjoint({bases, reverse_complement(bases)})
    if 2 * agree < tried:
        raise InputError(
            f"{file.path} seems to be of another genome build than {genome}: of {tried} probes tried, {agree} have "
            f"their sequence at their position. {_REMEDY}"
        )


def _check_build(file: ProbeFile, blocks: pd.DataFrame, genes: Genes) -> int:
    """Refuse probes that fit the catalog no better than chance. Returns how far their strands agree with it."""
    introns = introns_of_hits(blocks)
    spans = _Spans(blocks, [(g[0].contig, min(t.start for t in g), max(t.end for t in g)) for g in genes])
    if not spans.holds(blocks).any():
        if len(blocks):
            raise InputError(f"No probe of {file.path} lies in a gene of the catalog. {_REMEDY}")
        return 0  # a file of controls
    exons = {
        code: _Spans(blocks, list({(t.contig, *e) for g in genes if g[0].strand == strand for t in g for e in t.exons}))
        for strand, code in (("+", 1), ("-", -1))
    }
    plus, minus = exons[1].holds(blocks), exons[-1].holds(blocks)
    if len(introns := introns[spans.holds(introns)]) >= FEWEST_PROBES:
        known = {(t.contig, *intron) for gene in genes for t in gene for intron in t.introns}
        tried, fit = len(introns), pd.MultiIndex.from_frame(introns[["contig", "start", "end"]]).isin(known).sum()
        wrong, what = fit < LEAST_ON_JUNCTIONS * tried, "lie on one of its junctions"
    else:
        tried, fit = spans.holds(blocks).sum(), (plus | minus).sum()
        chance = (exons[1].bases + exons[-1].bases) / spans.bases
        wrong, what = tried >= FEWEST_PROBES and fit < min(0.5, 2 * chance) * tried, "lie in an exon"
    if wrong:
        raise InputError(
            f"{file.path} seems to be of another genome build than the catalog: of {tried:,} probes within its genes, "
            f"{fit:,} {what}. {_REMEDY}"
        )
    return int((blocks["strand"].to_numpy(int) * (plus.astype(int) - minus)).sum())


class _Spans:
    """The union of intervals, on one axis along which the contigs of a table of blocks follow each other."""

    def __init__(self, blocks: pd.DataFrame, intervals: list[tuple[str, int, int]]) -> None:
        origin = {name: i << 32 for i, name in enumerate(blocks["contig"].cat.categories)}
        merged = merge_intervals((origin[c] + a, origin[c] + b) for c, a, b in intervals if c in origin)
        self.start, self.end = np.array([(-1, -1), *merged]).T
        self.bases = (self.end - self.start).sum()

    def holds(self, blocks: pd.DataFrame) -> np.ndarray:
        origin = blocks["contig"].cat.codes.to_numpy(int) << 32
        last = np.searchsorted(self.start, origin + blocks["start"].to_numpy(), "right") - 1
        return origin + blocks["end"].to_numpy() <= self.end[last]


@dataclass(frozen=True)
class ProbeMap:
    """Columns are the probes that lie on an edge, in the order of the edges, so that a gene's lie together."""

    on_edge: csr_array  # the edges of all graphs, by columns
    needs: np.ndarray  # per column, how many edges it covers: over one if it spans a whole micro-exon
    probe: np.ndarray  # per column, the probe's number

    def of_paths(self, paths: csr_array, edge_rows: np.ndarray) -> list[np.ndarray]:
        """The columns of each path, given as a matrix of paths by these edges."""
        held = (paths @ self.on_edge[edge_rows]).sorted_indices()
        held.data = held.data >= self.needs[held.indices]
        held.eliminate_zeros()
        return [held.indices[a:b] for a, b in zip(held.indptr, held.indptr[1:], strict=False)]


def probe_marks(blocks: pd.DataFrame) -> pd.DataFrame:
    """What each hit asks of an isoform: a stretch of exon or, where `junctions` counts them, all of its introns.

    `blocks` has the columns of `placing.by_position`, and `probe`. `place` tells a probe's different hits apart.
    """
    hit, start, end = (blocks[name].to_numpy() for name in ("hit", "start", "end"))
    first = np.flatnonzero(np.diff(hit, prepend=-1))
    last, sizes = np.flatnonzero(np.diff(hit, append=-1)), end - start
    introns = introns_of_hits(blocks)
    owner = np.searchsorted(hit[first], introns["hit"])
    junctions = np.bincount(owner, minlength=len(first))
    anchored = np.minimum(sizes[first], sizes[last]) >= LEAST_ANCHOR * np.add.reduceat(sizes, first)
    place = np.add.reduceat(start.astype(int) * sizes + sizes.astype(int) * (sizes - 1) // 2, first)
    whole = junctions == 0
    exonic = blocks.iloc[first[whole]].assign(end=end[last[whole]], junctions=0, place=place[whole])
    # A weakly anchored hit measures nothing, but still makes its probe's other hits ambiguous.
    introns = introns.assign(junctions=np.where(anchored, junctions, -1)[owner], place=place[owner])
    marks = pd.concat([exonic, introns], ignore_index=True).drop(columns=["hit", "record"])
    return marks.astype({"junctions": "int8"})


def map_probes(marks: pd.DataFrame, graphs: Sequence[SpliceGraph]) -> tuple[ProbeMap, int]:
    """The map, and the number of probes left out for lying in several places or genes."""
    probe = marks["probe"].to_numpy()
    place = marks["place"].to_numpy() + (marks["contig"].cat.codes.to_numpy(int) << 44)
    ambiguous = _with_several(probe, place)
    usable = ~np.isin(probe, ambiguous) & (marks["junctions"].to_numpy() >= 0)
    contigs = {name: i for i, name in enumerate(marks["contig"].cat.categories)}
    edges = np.array(
        [
            (
                contigs.get(g.contig, -1),
                STRAND_CODE[g.strand],
                start,
                end,
                ("segment", "junction", "intron").index(kind),
            )
            for g in graphs
            for start, end, kind in g.edges
        ]
    ).reshape(-1, 5)
    spliced = marks["junctions"].to_numpy() > 0
    pairs = [_within(marks, np.flatnonzero(usable & (spliced == kind)), edges, kind) for kind in (False, True)]
    edge, mark = map(np.concatenate, zip(*pairs, strict=True))
    # A probe in two overlapping genes would turn the expression of one into splicing of the other.
    shared = _with_several(probe[mark], np.repeat(np.arange(len(graphs)), [len(g.edges) for g in graphs])[edge])
    own = ~np.isin(probe[mark], shared)
    edge, mark = edge[own], mark[own]
    order = np.lexsort((probe[mark], marks["start"].to_numpy()[mark], edge))
    edge, mark = edge[order], mark[order]
    column, probes = pd.factorize(probe[mark])
    on_edge = csr_array((np.ones(len(edge), bool), (edge, column)), (len(edges), len(probes))).astype(np.int8)
    needs = np.ones(len(probes), np.int8)
    needs[column] = np.maximum(marks["junctions"].to_numpy()[mark], 1)
    return ProbeMap(on_edge, needs, probes), len(ambiguous) + len(shared)


def _with_several(probe: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The probes whose rows differ in their values."""
    some = np.zeros(probe.max(initial=0) + 1, int)
    some[probe] = values
    return np.unique(probe[some[probe] != values])


def _within(marks: pd.DataFrame, rows: np.ndarray, edges: np.ndarray, junctions: bool) -> tuple[np.ndarray, np.ndarray]:
    """Pairs of an edge and one of these marks: equal to the junction, or wholly inside the segment."""
    key = (marks["contig"].cat.codes.to_numpy()[rows].astype(int) << 32) + marks["start"].to_numpy()[rows]
    order, chosen = np.argsort(key), np.flatnonzero(edges[:, 4] == junctions)
    contig, strand, start, end, _ = edges[chosen].T
    low, high = (np.searchsorted(key[order], (contig << 32) + at) for at in (start, start + 1 if junctions else end))
    edge = np.repeat(np.arange(len(chosen)), high - low)
    mark = rows[order[np.repeat(high - np.cumsum(high - low), high - low) + np.arange(len(edge))]]
    slack = end[edge] - marks["end"].to_numpy()[mark]
    fits = (slack == 0 if junctions else slack >= 0) & (marks["strand"].to_numpy()[mark] != -strand[edge])
    return chosen[edge[fits]], mark[fits]
