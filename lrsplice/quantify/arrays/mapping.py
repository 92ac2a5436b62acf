"""Which probes measure which edges and paths of splice graphs."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from lrsplice.model.coverage import STRAND_CODE
from lrsplice.model.graph import SpliceGraph
from lrsplice.quantify.arrays.placing import introns_of_hits

LEAST_ANCHOR = 0.2  # of a junction probe, on each side; with less it binds about as well without the junction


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
