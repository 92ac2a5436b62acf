"""The `quantify` step: from a sample sheet to a stored study."""

import logging
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from lrsplice.graph.build import build_graph
from lrsplice.graph.events import KINDS, find_events
from lrsplice.io.annotation import read_transcripts, write_gtf
from lrsplice.io.genome import Genome, open_genome
from lrsplice.io.sheet import Sheet, read_sheet
from lrsplice.io.tables import column_key
from lrsplice.model.coverage import OVERHANG
from lrsplice.model.graph import Event, SpliceGraph
from lrsplice.model.scan import SampleScan
from lrsplice.quantify.arrays.platform import ArrayReport, Arrays
from lrsplice.quantify.counts import abundance_signal, catalog_counts, count_long_reads, long_signal
from lrsplice.quantify.short.catalog import Catalog, Layout
from lrsplice.quantify.short.counting import Library
from lrsplice.quantify.short.graphs import ShortReads
from lrsplice.quantify.short.novel import BuildGroups, weak_edges
from lrsplice.quantify.short.signal import ShortSignal
from lrsplice.runtime.errors import InputError
from lrsplice.runtime.executor import Executor
from lrsplice.runtime.memory import rare_collection
from lrsplice.runtime.messages import examples
from lrsplice.runtime.output import note_inputs, scratch_folder, staged_folder, writes
from lrsplice.runtime.progress import track
from lrsplice.shortreads.scans import prepare_scans
from lrsplice.store.blocks import Genes, Signal
from lrsplice.store.discovery import DiscoveryFolder
from lrsplice.store.study import Study
from lrsplice.store.study_writer import StudyChunk, StudyWriter

log = logging.getLogger(__name__)

BLOCK_EDGES, BLOCK_VALUES = 20_000, 500_000


@dataclass(frozen=True)
class QuantifySettings:
    """The options of `quantify` that change its results. docs/quantify.md explains them."""

    de_novo: bool = True
    build_groups: str | None = None
    min_samples: float | None = None
    min_novel_reads: int = 5
    min_anchor: int = OVERHANG
    remove_stacks: bool = True
    simplify: float = 0.0
    trust_ends: bool = False
    min_reads: int | None = None
    subsample: float | None = None
    seed: int = 0
    match_probes: bool = False
    expression_filter: float | None = None


@dataclass(frozen=True)
class _Block:
    graphs: Sequence[SpliceGraph]
    edge_rows: np.ndarray
    isoform_rows: np.ndarray
    twins: Sequence[str]
    identifiable: Sequence[bool]


@writes("quantify", "sheet isoforms genome probes long_counts", "study.json psi.tsv isoforms.gtf isoform_counts.tsv")
@rare_collection()
def quantify(
    sheet: Path | str,
    out: Path | str,
    *,
    isoforms: Path | str | None = None,
    genome: Path | str | None = None,
    probes: Sequence[Path | str] = (),
    long_counts: Path | str | None = None,
    scans: Path | str | None = None,
    junction_format: str | None = None,
    threads: int = 1,
    **options: Any,
) -> Study:
    """Measure the samples of a sheet on a catalog's isoforms and events, store the study in `out` and open it.

    Without `isoforms`, short reads give bunches alone. `genome` is needed for long reads and CRAM, and `probes` for
    arrays. `long_counts` is a folder of `discover` whose counts stand for the sheet's long reads. `scans` is where
    scans are kept, by default `out`/scans. `options` are the fields of `QuantifySettings`.
    The study's blocks give its tables
    as DataFrames.
    """
    samples, out, settings, executor = read_sheet(sheet), Path(out), QuantifySettings(**options), Executor(threads)
    _check_needs(samples, settings, bool(isoforms), bool(genome), bool(long_counts), bool(probes))
    catalog = Catalog(Path(isoforms), read_transcripts(isoforms)) if isoforms else None
    files, groups = samples.files, _build_groups(samples, settings)
    signals: dict[str, Signal] = {}
    note_inputs({path for column in files.values() for paths in column.values() for path in paths})
    with staged_folder(out) as draft, scratch_folder() as scratch:
        opened = open_genome(Path(genome), scratch) if genome else None
        short = arrays = report = None
        if catalog and files["array"]:
            arrays = Arrays(_in_order(samples, "array"), probes, catalog, opened, settings.match_probes, scratch)
        if files["short_reads"]:
            scanned = _scans(samples, Path(scans or out / "scans"), catalog, opened, junction_format, executor)
            short = ShortReads(_libraries(scanned, settings), groups, settings.de_novo, settings.min_novel_reads)
            short.warn_if_mixed()
        layout, prior = None, np.zeros(0)
        if catalog:
            layout = Layout(
                catalog, not short or all(x.scan.library in ("forward", "reverse") for x in short.libraries)
            )
            if files["abundance"]:
                signals["abundance"] = abundance_signal(_in_order(samples, "abundance"), layout, scratch, executor)
            if genome and files["long_reads"] and not long_counts:
                long_counts = out / "long_reads"
                count_long_reads(files["long_reads"], catalog, Path(genome), long_counts, threads)
            prior = _add_long_reads(signals, long_counts, list(_in_order(samples, "long_reads")), catalog, scratch)
            with (draft / "isoforms.gtf").open("w", encoding="utf-8") as stream:
                write_gtf(stream, catalog.isoforms)
        if short:
            graphs, signals["short"] = short.measure(
                short.graphs(catalog, opened, executor), layout, prior, scratch, executor
            )
        else:
            graphs = [build_graph(gene) for gene in (catalog.genes.values() if catalog else ())]
        if arrays:
            signals["array"] = arrays.measure(
                graphs, settings.expression_filter, settings.trust_ends, scratch, executor
            )
            report = ArrayReport(draft, arrays.info["threshold"])
        coverage = not short or any(library.scan.has_coverage for library in short.libraries)
        flags = layout.flags(coverage) if layout else ([], [])
        writer = StudyWriter(draft, {name: signal.libraries for name, signal in signals.items()})
        blocks = list(_blocks(graphs, *flags, sum(len(signal.libraries) for signal in signals.values())))
        for piece in track(
            executor.map(partial(_piece, signals, groups, settings), blocks), "Finding PSI", len(blocks)
        ):
            writer.add(piece)
            if report:
                report.add(piece)
        novel = Counter(
            e.kind for g in graphs for e, holders in zip(g.edges, g.edge_isoforms, strict=True) if not holders
        )
        info = {
            "options": asdict(settings),
            "novel_edges": dict(sorted(novel.items())),
            "unidentifiable_isoforms": flags[1].count(False),
        }
        if arrays and report:
            info["array"] = arrays.info | {"events": dict(report.statuses)}
        writer.finish(samples.covariates, info | {"genome": str(Path(genome).resolve()) if genome else None})
    return Study(out)


def _check_needs(
    sheet: Sheet, settings: QuantifySettings, catalog: bool, genome: bool, counted: bool, probes: bool
) -> None:
    files = sheet.files
    if files["array"] and not probes:
        raise InputError(f"The arrays of {sheet.path} need --probes, with their positions or sequences.")
    if not files["array"] and (probes or settings.match_probes):
        raise InputError(f"{sheet.path} names no arrays for the probes. Add the column 'array', or leave them out.")
    wanting = {
        f"The long reads of {sheet.path} need": files["long_reads"],
        f"The abundances of {sheet.path} need": files["abundance"],
        f"The arrays of {sheet.path} need": files["array"],
        "--long-counts needs": counted,
        "--no-de-novo needs": not settings.de_novo,
    }
    for subject in (subject for subject, given in wanting.items() if given and not catalog):
        raise InputError(f"{subject} a catalog. Give --isoforms, such as the isoforms.gtf of lrsplice discover.")
    if files["long_reads"] and not (genome or counted):
        raise InputError(f"The long reads of {sheet.path} need --genome, or --long-counts if discover counted them.")
    if not files["short_reads"] and (settings.subsample or settings.simplify):
        raise InputError(f"--subsample and --simplify act on short reads, and {sheet.path} has none. Leave them out.")


def _in_order(sheet: Sheet, column: str) -> dict[str, tuple[Path, ...]]:
    return {name: sheet.files[column][name] for name in sheet.samples if name in sheet.files[column]}


def _build_groups(sheet: Sheet, settings: QuantifySettings) -> BuildGroups:
    samples, labels = list(_in_order(sheet, "short_reads")), None
    if settings.build_groups:
        columns = {column_key(column): column for column in sheet.covariates}
        if (column := columns.get(column_key(settings.build_groups))) is None:
            raise InputError(
                f"{sheet.path} has no column '{settings.build_groups}' for --build-groups. "
                f"Its covariates are: {', '.join(columns.values()) or 'none'}."
            )
        cells = sheet.covariates.loc[samples, column]
        if unknown := list(cells.index[cells.isna()]):
            raise InputError(f"{sheet.path}: '{column}' is empty for {examples(unknown)}. Give each a build group.")
        labels = list(cells)
    return BuildGroups.of(labels, len(samples), settings.min_samples)


def _scans(
    sheet: Sheet, cache: Path, catalog: Catalog | None, genome: Genome | None, format: str | None, executor: Executor
) -> list[SampleScan]:
    known: dict[str, Any] = {"transcripts": catalog.isoforms, "catalog": catalog.path} if catalog else {}
    return prepare_scans(
        _in_order(sheet, "short_reads"), cache, executor, genome=genome, junction_format=format, **known
    )


def _libraries(scans: Sequence[SampleScan], settings: QuantifySettings) -> list[Library]:
    wanted = settings.subsample or 1
    shares = [min(wanted, 1)] * len(scans)
    if wanted > 1:
        if tables := [scan.name for scan in scans if not scan.fragments]:
            raise InputError(
                f"The junction tables of {examples(tables)} do not tell their depth. Subsample by a share."
            )
        shares = [min(wanted / (scan.fragments or 1), 1) for scan in scans]
        if shallow := [scan.name for scan in scans if (scan.fragments or 0) < wanted]:
            log.warning("Kept all reads of %s: there are fewer than %s.", examples(shallow), f"{wanted:,.0f}")
    return [
        Library(scan, settings.min_anchor, settings.remove_stacks, share, settings.seed)
        for scan, share in zip(scans, shares, strict=True)
    ]


def _add_long_reads(
    signals: dict[str, Signal], counted: Path | str | None, samples: list[str], catalog: Catalog, scratch: Path
) -> np.ndarray:
    """Add their signal, and return each isoform's long reads over all samples."""
    if not counted:
        return np.zeros(len(catalog.isoforms))
    folder = DiscoveryFolder(counted)
    if samples:
        signals["long"] = long_signal(folder, samples, catalog, scratch)
    return catalog_counts(folder, catalog).sum(axis=1).to_numpy()


def _blocks(graphs: list[SpliceGraph], twins: list[str], identifiable: list[bool], samples: int) -> Iterator[_Block]:
    edges, isoforms = (np.cumsum([0, *(len(getattr(graph, n)) for graph in graphs)]) for n in ("edges", "isoforms"))
    size = max(1, min(BLOCK_EDGES, BLOCK_VALUES // samples))
    cuts = [0, *(np.flatnonzero(np.diff(edges[:-1] // size)) + 1).tolist(), len(graphs)]
    for a, b in zip(cuts, cuts[1:], strict=False):
        own = slice(isoforms[a], isoforms[b])
        yield _Block(
            graphs[a:b], np.arange(edges[a], edges[b]), np.arange(own.start, own.stop), twins[own], identifiable[own]
        )


def _piece(signals: Mapping[str, Signal], groups: BuildGroups, settings: QuantifySettings, block: _Block) -> StudyChunk:
    graphs, hidden = block.graphs, [frozenset[int]()] * len(block.graphs)
    if settings.simplify and isinstance(short := signals["short"], ShortSignal):
        reads = np.split(short.edge_reads(block.edge_rows), np.cumsum([len(g.edges) for g in graphs[:-1]], dtype=int))
        hidden = [weak_edges(graph, own, groups, settings.simplify) for graph, own in zip(graphs, reads, strict=True)]
    kinds = ("path",) if set(signals) == {"array"} else KINDS  # arrays measure no others
    events = [_events(graph, kinds, own, settings.trust_ends) for graph, own in zip(graphs, hidden, strict=True)]
    genes = Genes(graphs, events, hidden, block.edge_rows, block.isoform_rows)
    matrices = {name: signal.matrices(genes) for name, signal in signals.items()}
    return StudyChunk.of(genes, genes.tables(block.twins, block.identifiable), matrices, settings.min_reads)


def _events(graph: SpliceGraph, kinds: Sequence[str], hidden: frozenset[int], trust_ends: bool) -> list[Event]:
    return find_events(graph, kinds if graph.isoforms else ("bunch",), hidden, trust_ends)
