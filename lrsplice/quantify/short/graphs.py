"""From scans to the study's graphs and the signal of short reads, one sample in memory at a time."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from lrsplice.graph.assign import assign_junctions
from lrsplice.graph.build import build_graph
from lrsplice.graph.events import junction_bunches
from lrsplice.graph.exons import containing
from lrsplice.io.genome import Genome
from lrsplice.model.coverage import STRAND_CODE
from lrsplice.model.graph import SpliceGraph
from lrsplice.model.intervals import IntervalIndex
from lrsplice.model.transcript import Interval, Junction, Transcript
from lrsplice.quantify.disk import DiskMatrix
from lrsplice.quantify.short.assembled import is_major, named
from lrsplice.quantify.short.catalog import Catalog, Layout
from lrsplice.quantify.short.counting import INTRON, JUNCTION, KIND_CODE, Library, Stretches
from lrsplice.quantify.short.fitting import Fitted, GeneEvidence, fit_catalog
from lrsplice.quantify.short.novel import FEWEST_SEEN, BuildGroups, pooled_junctions, seen_junctions, without_edges
from lrsplice.quantify.short.private import private_introns
from lrsplice.quantify.short.signal import ShortSignal
from lrsplice.quantify.short.unlisted import retaining_stand_ins, retention_rates, stand_ins
from lrsplice.runtime.errors import InputError
from lrsplice.runtime.executor import Executor
from lrsplice.runtime.messages import examples
from lrsplice.runtime.progress import track

log = logging.getLogger(__name__)

GENE_REACH = 200_000  # beyond a gene's ends, within which junctions may carry its isoforms on
EVERYWHERE = [(0, 1 << 32)]


@dataclass(frozen=True)
class ShortReads:
    """A study's short reads, and the rules by which they add edges."""

    libraries: Sequence[Library]
    groups: BuildGroups
    de_novo: bool
    least_reads: int  # for a sample to vote for a junction, or for a retained intron
    correct_bias: bool
    unlisted: dict[str, list[Transcript]] = field(default_factory=dict)  # by gene; found along the way

    def graphs(
        self, catalog: Catalog | None, genome: Genome | None, executor: Executor
    ) -> tuple[list[SpliceGraph], Catalog | None]:
        """With the accepted junctions and every intron that might be retained. Assembled isoforms join the catalog."""
        reads: dict[Junction, int] = {}
        accepted: set[Junction] = set()
        private: set[Junction] = set()
        if self.de_novo:
            seen = executor.map(partial(seen_junctions, self.least_reads), self.libraries)
            reads, accepted, private = pooled_junctions(
                track(seen, "Choosing junctions", len(self.libraries)), self.groups, self.least_reads, genome
            )
        if catalog is None:
            if not (graphs := [graph for graph, _ in junction_bunches(sorted(accepted))]):
                raise InputError(
                    f"No two of the {len(accepted):,} junctions with {self.least_reads} reads in enough samples share "
                    "a splice site, so there is nothing to quantify. Lower --min-novel-reads, or give --isoforms."
                )
            return graphs, None
        assigned = assign_junctions(reads, catalog.isoforms)
        catalog = self._completed(catalog, assigned, reads, accepted, private)
        if outside := len(accepted.difference(*assigned.values())):
            log.info("Left out %s junction(s) that belong to no gene of %s.", f"{outside:,}", catalog.path)
        introns = EVERYWHERE if self.de_novo and any(x.scan.has_coverage for x in self.libraries) else []
        graphs = [
            build_graph(isoforms, [(j.start, j.end) for j in assigned.get(gene, ()) if j in accepted], introns=introns)
            for gene, isoforms in track(catalog.genes.items(), "Building graphs", len(catalog.genes))
        ]
        return graphs, catalog

    def _completed(
        self,
        catalog: Catalog,
        assigned: dict[str, list[Junction]],
        reads: dict[Junction, int],
        accepted: set[Junction],
        private: set[Junction],
    ) -> Catalog:
        """Find the stand-ins. The major ones join the catalog, and their junctions join `assigned`."""
        between = IntervalIndex((*j[:3], j) for j in sorted(reads.keys() - set().union(*assigned.values())))

        def around(isoforms: Sequence[Transcript]) -> dict[Interval, int]:
            start, end = min(t.start for t in isoforms) - GENE_REACH, max(t.end for t in isoforms) + GENE_REACH
            nearby = between.overlapping(isoforms[0].contig, start, end)
            return {(j.start, j.end): reads[j] for j in nearby if j.strand == isoforms[0].strand}

        unseen, added = (FEWEST_SEEN - 1) * len(self.libraries) / 2, defaultdict[str, list[Transcript]](list)
        for gene, own in assigned.items():
            isoforms, pooled = catalog.genes[gene], {(j.start, j.end): reads[j] for j in own}
            usable = {(j.start, j.end) for j in own if j in accepted}
            known = {intron for t in isoforms for intron in t.introns}
            of_one_sample = {(j.start, j.end) for j in own if j in private}
            for found in stand_ins(isoforms, pooled, unseen, partial(around, isoforms), of_one_sample):
                beyond = [j for j in found.junctions if j in accepted and (j.start, j.end) not in pooled]
                more = {(j.start, j.end): reads[j] for j in beyond}
                if is_major(found, known, pooled | more, usable | more.keys(), max(pooled.values())):
                    added[gene].append(named(found, len(added[gene]) + 1))
                    own += beyond
                else:
                    self.unlisted.setdefault(gene, []).append(found)
        if not added:
            return catalog
        return Catalog(catalog.path, [t for gene, own in catalog.genes.items() for t in (*own, *added.get(gene, ()))])

    def measure(
        self,
        graphs: list[SpliceGraph],
        layout: Layout | None,
        long_reads: np.ndarray,
        genome: Genome | None,
        scratch: Path,
        executor: Executor,
    ) -> tuple[list[SpliceGraph], ShortSignal]:
        """The graphs without the introns that too few samples retain, and the signal on them."""
        samples, edges = len(self.libraries), sum(len(graph.edges) for graph in graphs)
        stretches = Stretches.of((graph.contig, _stretches(graph)) for graph in graphs)
        stored = [DiskMatrix.create(scratch / name, edges, samples) for name in ("reads", "variance")]
        results = executor.map(partial(_count_edges, stretches, stored, self.least_reads), enumerate(self.libraries))
        votes, pooled = np.zeros((edges, len(self.groups.needed)), np.int32), np.zeros(edges)
        spliced = np.zeros(edges)
        for i, (retained, private, reads) in enumerate(track(results, "Counting reads", samples)):
            votes[retained, self.groups.member[i].argmax()] += 1 + self.groups.private_votes * private
            pooled += np.nan_to_num(reads) * self.libraries[i].scan.has_coverage
            spliced += np.nan_to_num(reads) * (stretches.table[:, 3] == JUNCTION)
        in_catalog = np.array([bool(isoforms) for graph in graphs for isoforms in graph.edge_isoforms], bool)
        # An intron whose bases are segments is in the graph whatever the reads say.
        kept = in_catalog | (stretches.table[:, 3] != INTRON) | self.groups.accept(votes) | _bridged(graphs)
        bounds = np.cumsum([len(graph.edges) for graph in graphs[:-1]], dtype=int)
        own, fitted = np.split(kept, bounds), None
        if layout:
            if self.de_novo and pooled.any():
                self._add_retained(graphs, np.split(pooled, bounds), own)
            tables = [table[keep] for table, keep in zip(np.split(stretches.table, bounds), own, strict=True)]
            evidence = GeneEvidence(tables, np.maximum.reduceat(spliced, np.append(0, bounds)), long_reads)
            layout = self._with_unlisted(layout)
            fitted = fit_catalog(layout, self.libraries, evidence, genome, self.correct_bias, scratch, executor)
        graphs = [graph if keep.all() else without_edges(graph, keep) for graph, keep in zip(graphs, own, strict=True)]
        shapes = fitted.profiles.geometry if fitted else [library.shape for library in self.libraries]
        return graphs, ShortSignal(self._described(fitted), shapes, stored[0], stored[1], np.flatnonzero(kept), fitted)

    def warn_if_mixed(self) -> None:
        tables = [library.scan.name for library in self.libraries if not library.scan.has_coverage]
        if 0 < len(tables) < len(self.libraries):
            log.warning(
                "%s came as junction tables and the other samples as alignments. Only their bunches measure the same "
                "thing: LSVs, paths and isoforms also use coverage where there is any.",
                examples(tables),
            )

    def _add_retained(self, graphs: list[SpliceGraph], reads: list[np.ndarray], kept: list[np.ndarray]) -> None:
        rates = list(map(retention_rates, graphs, reads))
        usual = float(np.median([rate for own in rates for rate in own.values()] or 0))
        for graph, own_reads, own_rates, accepted in zip(graphs, reads, rates, kept, strict=True):
            if found := retaining_stand_ins(graph, own_reads, own_rates, accepted, usual):
                self.unlisted.setdefault(graph.gene_id, []).extend(found)

    def _with_unlisted(self, layout: Layout) -> Layout:
        if self.unlisted:
            layout = Layout(layout.catalog, layout.stranded, self.unlisted)
            log.info(
                "In %s gene(s), short reads show isoforms that the catalog lacks. Their reads are set aside, so the "
                "shares of the others add up to less than 1.",
                f"{len(self.unlisted):,}",
            )
        return layout

    def _described(self, fitted: Fitted | None) -> pd.DataFrame:
        # Sizes must be in one unit, and a junction table does not know its fragments.
        aligned = all(library.scan.has_coverage for library in self.libraries)
        rows = {}
        for library in self.libraries:
            scan = library.scan
            rows[scan.name] = {
                "library_size": round(library.kept * ((scan.fragments or 0) if aligned else scan.junction_reads)),
                "junction_reads": round(library.kept * scan.junction_reads),
                "has_coverage": scan.has_coverage,
                "strandedness": scan.library if scan.has_coverage else None,
                "paired_share": scan.paired_share,
                "read_length": scan.read_length,
                "fragment_length": scan.fragment_length,
                "kept": library.kept,
                "scans": [{"fingerprint": file.info.fingerprint, "library": file.library} for file in scan.files],
            }
        table = pd.DataFrame.from_dict(rows, orient="index")
        if fitted:
            profiles = fitted.profiles
            lengths = pd.Series([round(shape.fragment) for shape in profiles.geometry], table.index)
            table["fragment_length"] = lengths.where(table["fragment_length"].notna())
            if self.correct_bias:
                table["three_prime_bias"] = profiles.three_prime_bias.round(3) + 0
                table["intronic_share"] = np.where(table["has_coverage"], profiles.unspliced.round(4), np.nan)
                table["correction"] = fitted.corrections.size.round(4) if fitted.corrections else 0.0
        return table


def _stretches(graph: SpliceGraph) -> np.ndarray:
    strand = STRAND_CODE[graph.strand]
    rows = [(start, end, strand, KIND_CODE[kind]) for start, end, kind in graph.edges]
    return np.array(rows, np.int64).reshape(-1, 4)


def _bridged(graphs: Sequence[SpliceGraph]) -> np.ndarray:
    flags = []
    for graph in graphs:
        segments = [edge[:2] for edge in graph.edges if edge.kind == "segment"]
        flags += [edge.kind == "intron" and containing(segments, edge.start) is not None for edge in graph.edges]
    return np.array(flags, bool)


def _count_edges(
    stretches: Stretches, stored: list[DiskMatrix], least_reads: int, task: tuple[int, Library]
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Store one sample's counts. Return the introns that it votes for, which of them it retains heavily, and reads."""
    sample, library = task
    counts = library.count(stretches)
    for matrix, values in zip(stored, (counts.reads, counts.variance), strict=True):
        matrix.write_sample(sample, values)
    retained = np.flatnonzero(counts.throughout & (counts.reads >= least_reads))
    return retained, private_introns(stretches, counts.reads)[retained], counts.reads.astype(np.float32)
