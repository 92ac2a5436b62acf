"""One pass over a block of genes: simplify each graph, cut it, type its events and measure them."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from lrsplice.differential.options import MIN_DELTA
from lrsplice.interpret.modules.boundaries import ModuleBoundary, facing_boundaries
from lrsplice.interpret.modules.cutting import ExonGraph, Module
from lrsplice.interpret.modules.event_types import SOURCE, TYPES, ModuleEvent, is_complex, module_events
from lrsplice.interpret.modules.options import MIN_COMPARISONS, MIN_PSI, MIN_READS, SIMPLIFY_DELTA, STEADY_DELTA
from lrsplice.interpret.modules.usage import Grouping, Views
from lrsplice.model.coordinates import one_based
from lrsplice.stats.equivalence import ShareFit, fit_shares, group_shares
from lrsplice.stats.linear import fit_linear
from lrsplice.store.study import Block

GENE = ["module_id", "gene_id", "gene_name", "contig", "strand"]
MODULE_COLUMNS = [*GENE, *"start end exons de_novo complex combination".split(), *TYPES]
JUNCTION_COLUMNS = [
    *GENE,
    *"event_id event_type event_size way junction start end de_novo view exon_start exon_end lsv_id isoforms".split(),
    *"other_exon_start other_exon_end".split(),
]
PATH_COLUMNS = [*GENE, "way", "course", "junctions", "isoforms"]


@dataclass(frozen=True)
class ModuleSettings:
    min_psi: float = MIN_PSI.default
    min_reads: float = MIN_READS.default
    simplify_delta: float = SIMPLIFY_DELTA.default
    min_delta: float = MIN_DELTA.default
    steady_delta: float = STEADY_DELTA.default
    min_comparisons: int = MIN_COMPARISONS.default
    strict_delta: float = 0.10  # what every edge of a strictly changing event moves by


@dataclass(frozen=True)
class GeneBoundaries:
    """What the coupling test needs of a gene."""

    gene_id: str
    gene_name: str
    contig: str
    strand: str
    isoforms: list[str]
    pairs: list[tuple[ModuleBoundary, ModuleBoundary, int]]


@dataclass
class Survey:
    """The lists have an entry per grouping, whose rows are those of `junctions`."""

    modules: pd.DataFrame
    junctions: pd.DataFrame
    paths: pd.DataFrame
    boundaries: list[GeneBoundaries]
    means: list[np.ndarray] = field(default_factory=list)
    fits: list[ShareFit] = field(default_factory=list)
    called: list[np.ndarray] = field(default_factory=list)  # the result calls it changing; non-changing


def survey_block(groupings: Sequence[Grouping], settings: ModuleSettings, block: Block) -> Survey:
    genes = [ExonGraph(graph) for graph in block.graphs()]
    views = Views(block, genes)
    reads = [views.reads(grouping) for grouping in groupings]
    (kept, strength), rows = _simplified(views, groupings, reads, settings), _Rows(block, views)
    for number, (gene, first) in enumerate(zip(genes, views.first_edge.tolist(), strict=False)):
        own = {edge: strength[first + edge] for edge in gene.links if first + edge in strength}
        rows.add_gene(number, gene, gene.modules({edge for edge in own if first + edge in kept}, own), own)
    modules = pd.DataFrame(rows.modules, columns=MODULE_COLUMNS)
    junctions = pd.DataFrame(rows.junctions, columns=JUNCTION_COLUMNS)
    paths = pd.DataFrame(rows.paths, columns=PATH_COLUMNS)
    survey, measured = Survey(modules, junctions, paths, rows.boundaries), np.array(rows.measured, int)
    for grouping, arrays in zip(groupings, reads, strict=True):
        counts, totals, inflation = (array[measured] for array in arrays)
        survey.means.append(group_shares(counts, totals, inflation, grouping.membership))
        if grouping.design:
            with_rivals = totals * views.contested()[measured, None]
            survey.fits.append(fit_shares(counts, with_rivals, inflation, grouping.design))
            calls = [views.covered(grouping.kind, ids)[measured] for ids in (grouping.changing, grouping.steady)]
            survey.called.append(np.column_stack(calls))
        survey.paths = survey.paths.assign(**_path_shares(block, grouping, paths["module_id"], rows.path_isoforms))
    return survey


def _simplified(
    views: Views,
    groupings: Sequence[Grouping],
    reads: list[tuple[np.ndarray, np.ndarray, np.ndarray]],
    settings: ModuleSettings,
) -> tuple[set[int], dict[int, float]]:
    """The edges that some group uses enough from both sides, and the reads of all."""
    kept, moving = np.zeros(len(views.edges), bool), np.full(len(views.edges), not settings.simplify_delta)
    strength = np.zeros(len(views.edges))
    for grouping, (counts, totals, inflation) in zip(groupings, reads, strict=True):
        psi = group_shares(counts, totals, inflation, grouping.membership)
        summed = np.maximum(counts[::2], counts[1::2]) @ grouping.membership
        enough = (summed >= settings.min_reads) & (summed > 0)
        kept |= (enough & (np.fmin(psi[::2], psi[1::2]) >= settings.min_psi)).any(axis=1)
        strength += summed.sum(axis=1)
        if settings.simplify_delta and grouping.design:
            changes = fit_shares(counts, totals, inflation, grouping.design).estimate
            large = (np.abs(changes) >= settings.simplify_delta).any(axis=1)
            rivalled = views.contested()
            moving |= large[::2] | large[1::2] | ~(rivalled[::2] | rivalled[1::2])
    return set(views.edges[kept & moving].tolist()), dict(zip(views.edges.tolist(), strength.tolist(), strict=True))


class _Rows:
    def __init__(self, block: Block, views: Views) -> None:
        self.views, self.first_isoform = views, block.gene_offsets("isoforms").tolist()
        self.modules: list[tuple] = []
        self.junctions: list[tuple] = []
        self.paths: list[tuple] = []
        self.measured: list[int] = []  # per junction, its row of the views
        self.path_isoforms: list[list[int]] = []  # per path, the block's isoforms
        self.boundaries: list[GeneBoundaries] = []
        events = defaultdict(list)
        lsvs = block.alternatives[block.alternatives["kind"] == "lsv"]
        for gene, event, edges in zip(*(lsvs[name].tolist() for name in ("gene_id", "event_id", "edges")), strict=True):
            events[gene, event].append(int(edges[0]))
        self.lsv_ids = {(gene, frozenset(edges)): event for (gene, event), edges in events.items()}

    def add_gene(self, number: int, gene: ExonGraph, modules: list[Module], reads: dict[int, float]) -> None:
        graph = gene.graph
        names, gene_name = [t.id for t in graph.isoforms], graph.isoforms[0].gene_name
        for i, module in enumerate(modules, 1):
            head = f"{graph.gene_id}_{i}", graph.gene_id, gene_name or None, graph.contig, graph.strand
            events = module_events(gene, module, reads)
            self._add_module(head, gene, module, events)
            self._add_events(head, gene, events, names, int(self.views.first_edge[number]))
            self._add_paths(head, gene, module, names, self.first_isoform[number])
        if pairs := list(facing_boundaries(gene, modules)):
            self.boundaries.append(GeneBoundaries(graph.gene_id, gene_name, graph.contig, graph.strand, names, pairs))

    def _add_module(self, head: tuple, gene: ExonGraph, module: Module, events: list[ModuleEvent]) -> None:
        counts, exons = Counter(event.type for event in events), [gene.exons[exon] for exon in module.exons]
        combination = "|".join(f"{kind}^{n}" for kind, n in counts.items())
        de_novo = not all(gene.graph.edge_isoforms[edge] for edge in module.edges)
        place = one_based(min(exons)[0]), max(exons)[1], len(exons)
        self.modules.append((*head, *place, de_novo, is_complex(events), combination, *(counts[t] for t in TYPES)))

    def _add_events(
        self, head: tuple, gene: ExonGraph, events: list[ModuleEvent], names: list[str], first: int
    ) -> None:
        counts: Counter[str] = Counter()
        for event in events:
            counts[event.type] += 1
            about = f"{head[0]}_{event.type}_{counts[event.type]}", event.type, event.size
            for view in event.views:
                for name, path in event.paths.items():
                    at = 0 if view == SOURCE else -1
                    link, isoforms = path[at], ",".join(names[i] for i in gene.isoforms_with(path)) or None
                    (start, end), exon = gene.span(link), gene.exons[link[:2][view]]
                    rivals = (e for e, x in gene.links.items() if x[view] == link[view] and first + e in self.views.row)
                    lsv = self.lsv_ids.get((head[1], frozenset(rivals)))
                    own = name, gene.name(link), one_based(start), end, not gene.isoforms_with((link,))
                    seen_from = ("source", "target")[view], one_based(exon[0]), exon[1], lsv
                    other = gene.exons[link[:2][1 - view]]
                    self.junctions.append((*head, *about, *own, *seen_from, isoforms, one_based(other[0]), other[1]))
                    self.measured.append(self.views.row[first + link.edges[at]] + view)

    def _add_paths(self, head: tuple, gene: ExonGraph, module: Module, names: list[str], first: int) -> None:
        for i, (path, isoforms) in enumerate(gene.paths(module).items(), 1):
            course = "by a removed edge"
            if path:
                late, early = path[0].source > module.exons[0], path[-1].target < module.exons[-1]
                course = ("through", "starts inside", "ends inside", "starts and ends inside")[late + 2 * early]
            listed = ",".join(map(gene.name, path)) or None, ",".join(names[isoform] for isoform in isoforms)
            self.paths.append((*head, i, course, *listed))
            self.path_isoforms.append([first + isoform for isoform in isoforms])


def _path_shares(
    block: Block, grouping: Grouping, modules: pd.Series, path_isoforms: list[list[int]]
) -> dict[str, np.ndarray]:
    """Each path's part of the molecules in its module, from the study's isoform estimates."""
    columns, bounds = np.array([i for own in path_isoforms for i in own], int), np.cumsum([0, *map(len, path_isoforms)])
    taking = csr_array((np.ones(len(columns)), columns, bounds), shape=(len(path_isoforms), len(block.isoforms)))
    molecules = taking @ np.nan_to_num(grouping.matrix(block, "isoform_share"))
    totals = pd.DataFrame(molecules).groupby(modules.to_numpy()).transform("sum").to_numpy()
    shares = molecules / np.where(totals > 0, totals, np.nan)
    seen = np.isfinite(shares) @ grouping.membership
    means = np.nan_to_num(shares) @ grouping.membership / np.where(seen > 0, seen, np.nan)
    found = {grouping.column("share", i): means[:, i].round(4) for i in grouping.shown_levels}
    if design := grouping.design:
        changes = fit_linear(shares, design.matrix, design.contrasts).estimate.round(4)
        found |= {f"{label}_delta_share": changes[:, i] for i, label in enumerate(grouping.labels)}
    return found
