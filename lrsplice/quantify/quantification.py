"""The `quantify` step: from a sample sheet to a stored study."""

import logging
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from lrsplice.graph.build import build_graph
from lrsplice.graph.events import KINDS, find_events
from lrsplice.io.annotation import read_transcripts, write_gtf
from lrsplice.io.genome import Genome, open_genome
from lrsplice.io.sheet import Sheet, read_sheet
from lrsplice.io.tables import column_key
from lrsplice.model.graph import SpliceGraph
from lrsplice.model.scan import SampleScan
from lrsplice.quantify import options
from lrsplice.quantify.arrays.platform import ArrayReport, Arrays
from lrsplice.quantify.counts import abundance_signal, catalog_counts, count_long_reads, long_signal
from lrsplice.quantify.long_tables import add_long_read_tables
from lrsplice.quantify.short.assembled import WithoutAssembled
from lrsplice.quantify.short.catalog import Catalog, Layout
from lrsplice.quantify.short.counting import Library
from lrsplice.quantify.short.graphs import ShortReads
from lrsplice.quantify.short.novel import BuildGroups, weak_edges
from lrsplice.quantify.short.signal import ShortSignal
from lrsplice.runtime.errors import InputError
from lrsplice.runtime.executor import Executor
from lrsplice.runtime.messages import examples
from lrsplice.runtime.options import checked
from lrsplice.runtime.output import note_inputs, scratch_folder, staged_folder, writes
from lrsplice.runtime.progress import track
from lrsplice.shortreads.options import JUNCTION_FORMAT, JunctionFormat
from lrsplice.shortreads.scans import prepare_scans
from lrsplice.store import catalog_file
from lrsplice.store.blocks import Genes, Signal
from lrsplice.store.discovery import DiscoveryFolder
from lrsplice.store.read_spans import has_read_spans
from lrsplice.store.study import Study, runs
from lrsplice.store.study_writer import StudyChunk, StudyWriter

log = logging.getLogger(__name__)

BLOCK_EDGES, BLOCK_VALUES = 20_000, 500_000


@dataclass(frozen=True)
class _Block:
    graphs: Sequence[SpliceGraph]
    edge_rows: np.ndarray
    isoform_rows: np.ndarray
    indistinguishable: Sequence[str]
    identifiable: Sequence[bool]


@checked(*options.NUMBERS, JUNCTION_FORMAT)
@writes("quantify", "sheet isoforms genome probes long_counts", "study.json psi.tsv isoforms.gtf isoform_counts.tsv")
def quantify(
    sheet: Path | str | pd.DataFrame,
    out: Path | str,
    *,
    isoforms: PathLike | str | None = None,
    genome: Path | str | None = None,
    probes: Sequence[Path | str] = (),
    long_counts: PathLike | str | None = None,
    scans: Path | str | None = None,
    junction_format: JunctionFormat | None = None,
    de_novo: bool = True,
    build_groups: str | None = None,
    min_samples: float | None = None,
    min_novel_reads: int = options.MIN_NOVEL_READS.default,
    min_anchor: int = options.MIN_ANCHOR.default,
    remove_stacks: bool = True,
    simplify: float = options.SIMPLIFY.default,
    correct_bias: bool = True,
    trust_ends: bool = False,
    min_reads: int | None = None,
    subsample: float | None = None,
    seed: int = options.SEED.default,
    match_probes: bool = False,
    expression_filter: float | None = None,
    threads: int = 1,
) -> Study:
    """Measure the samples of a sheet on a catalog's isoforms and events, store the study in `out` and open it.

    `isoforms` is a GTF file or a discovery; without it, short reads give bunches alone. `genome` is needed for long
    reads and CRAM, and `probes` for arrays. `long_counts` is a discovery whose counts stand for the sheet's long
    reads. `scans` is where scans are kept, by default `out`/scans. The other options are those of the command.
    """
    recorded = {  # the options that change the results, which study.json repeats
        "de_novo": de_novo,
        "build_groups": build_groups,
        "min_samples": min_samples,
        "min_novel_reads": min_novel_reads,
        "min_anchor": min_anchor,
        "remove_stacks": remove_stacks,
        "simplify": simplify,
        "correct_bias": correct_bias,
        "trust_ends": trust_ends,
        "min_reads": min_reads,
        "subsample": subsample,
        "seed": seed,
        "match_probes": match_probes,
        "expression_filter": expression_filter,
    }
    samples, out, executor = read_sheet(sheet), Path(out), Executor(threads)
    _check_needs(samples, recorded, bool(isoforms), bool(genome), bool(long_counts), bool(probes))
    catalog = Catalog(gtf := catalog_file(isoforms), read_transcripts(gtf)) if isoforms else None
    files, groups = samples.files, _build_groups(samples, build_groups, min_samples)
    signals: dict[str, Signal] = {}
    note_inputs({path for column in files.values() for paths in column.values() for path in paths})
    with staged_folder(out) as draft, scratch_folder() as scratch:
        opened = open_genome(Path(genome), scratch) if genome else None
        short = arrays = report = None
        if catalog and files["array"]:
            arrays = Arrays(_by_name(samples, "array"), probes, catalog, opened, match_probes, scratch)
        if files["short_reads"]:
            scanned = _scans(samples, Path(scans or out / "scans"), catalog, opened, junction_format, executor)
            kept = _kept_shares(scanned, subsample or 1)
            read = [Library(s, min_anchor, remove_stacks, k, seed) for s, k in zip(scanned, kept, strict=True)]
            short = ShortReads(read, groups, de_novo, min_novel_reads, correct_bias)
            short.warn_if_mixed()
        layout, prior = None, np.zeros(0)
        if catalog:
            stranded = not short or all(own.scan.library in ("forward", "reverse") for own in short.libraries)
            layout = Layout(catalog, stranded)
            if files["abundance"]:
                signals["abundance"] = abundance_signal(
                    _by_name(samples, "abundance"), samples.covariates, layout, correct_bias, scratch, executor
                )
            if (
                genome
                and files["long_reads"]
                and not (long_counts and has_read_spans(DiscoveryFolder(Path(long_counts))))
            ):
                long_counts = out / "long_reads"
                count_long_reads(files["long_reads"], catalog, Path(genome), long_counts, threads)
            prior = _add_long_reads(
                signals, long_counts, list(_by_name(samples, "long_reads")), catalog, correct_bias, scratch
            )
        if short:
            graphs, completed = short.graphs(catalog, opened, executor)
            if layout and completed and completed is not catalog:
                rows = layout.catalog.ids.get_indexer(completed.ids)
                signals = {name: WithoutAssembled(signal, rows) for name, signal in signals.items()}
                catalog, layout, prior = completed, Layout(completed, layout.stranded), prior[rows] * (rows >= 0)
            graphs, signals["short"] = short.measure(graphs, layout, prior, opened, scratch, executor)
        else:
            graphs = [build_graph(gene) for gene in (catalog.genes.values() if catalog else ())]
        if catalog:
            with (draft / "isoforms.gtf").open("w", encoding="utf-8") as stream:
                write_gtf(stream, catalog.isoforms)
        if arrays:
            signals["array"] = arrays.measure(graphs, expression_filter, trust_ends, scratch, executor)
            report = ArrayReport(draft, arrays.info["threshold"])
        coverage = not short or any(library.scan.has_coverage for library in short.libraries)
        indistinguishable, identifiable = layout.resolution(coverage) if layout else ([], [])
        columns = {name: _as_in_sheet(samples, signal.libraries.index) for name, signal in signals.items()}
        libraries = {name: signal.libraries.iloc[columns[name]] for name, signal in signals.items()}
        writer = StudyWriter(draft, libraries)
        if long_counts and "long" in signals:
            add_long_read_tables(writer, DiscoveryFolder(Path(long_counts)), list(libraries["long"].index))
        blocks = list(_blocks(graphs, indistinguishable, identifiable, sum(map(len, columns.values()))))
        chunks = executor.map(partial(_chunk, signals, columns, groups, simplify, trust_ends, min_reads), blocks)
        for chunk in track(chunks, "Finding PSI", len(blocks)):
            writer.add(chunk)
            if report:
                report.add(chunk)
        novel = Counter(edge.kind for g in graphs for i, edge in enumerate(g.edges) if g.is_novel(i))
        info = {
            "options": recorded,
            "novel_edges": dict(sorted(novel.items())),
            "unidentifiable_isoforms": identifiable.count(False),
            "assembled_isoforms": sum(t.is_assembled for graph in graphs for t in graph.isoforms),
        }
        if arrays and report:
            info["array"] = arrays.info | {"events": dict(report.statuses)}
        writer.finish(samples.covariates, info | {"genome": str(Path(genome).resolve()) if genome else None})
    return Study(out)


def write_counted_study(
    draft: Path, catalog: Catalog, signal: Signal, sheet: pd.DataFrame, info: Mapping[str, Any], executor: Executor
) -> None:
    """The study of long reads that are counted already, such as groups of cells. `sheet` holds the covariates."""
    with (draft / "isoforms.gtf").open("w", encoding="utf-8") as stream:
        write_gtf(stream, catalog.isoforms)
    graphs, size = [build_graph(gene) for gene in catalog.genes.values()], len(catalog.isoforms)
    writer, groups = StudyWriter(draft, {"long": signal.libraries}), BuildGroups.of(None, len(sheet), None)
    blocks = list(_blocks(graphs, [""] * size, [True] * size, len(sheet)))
    columns = {"long": np.arange(len(signal.libraries))}
    chunks = executor.map(partial(_chunk, {"long": signal}, columns, groups, 0, False, None), blocks)
    for chunk in track(chunks, "Finding PSI", len(blocks)):
        writer.add(chunk)
    writer.finish(sheet, {"options": {}, "novel_edges": {}, "unidentifiable_isoforms": 0, "genome": None, **info})


def _check_needs(
    sheet: Sheet, given: Mapping[str, Any], catalog: bool, genome: bool, counted: bool, probes: bool
) -> None:
    files = sheet.files
    if files["array"] and not probes:
        raise InputError(f"The arrays of {sheet.path} need --probes, with their positions or sequences.")
    if not files["array"] and (probes or given["match_probes"]):
        raise InputError(f"{sheet.path} names no arrays for the probes. Add the column 'array', or leave them out.")
    wanting = {
        f"The long reads of {sheet.path} need": files["long_reads"],
        f"The abundances of {sheet.path} need": files["abundance"],
        f"The arrays of {sheet.path} need": files["array"],
        "--long-counts needs": counted,
        "--no-de-novo needs": not given["de_novo"],
    }
    if not catalog and (subject := next(filter(wanting.get, wanting), None)):
        raise InputError(f"{subject} a catalog. Give --isoforms, such as the isoforms.gtf of lrsplice discover.")
    if files["long_reads"] and not (genome or counted):
        raise InputError(f"The long reads of {sheet.path} need --genome, or --long-counts if discover counted them.")
    if not files["short_reads"] and (given["subsample"] or given["simplify"]):
        raise InputError(f"--subsample and --simplify act on short reads, and {sheet.path} has none. Leave them out.")


def _by_name(sheet: Sheet, column: str) -> dict[str, tuple[Path, ...]]:
    """The samples are measured in this order, not the sheet's: an iterative fit magnifies the rounding of sums."""
    return dict(sorted(sheet.files[column].items()))


def _as_in_sheet(sheet: Sheet, measured: pd.Index) -> np.ndarray:
    """The order that puts these samples back into that of the sheet."""
    return pd.Index(sheet.samples).get_indexer(measured).argsort()


def _build_groups(sheet: Sheet, build_groups: str | None, min_samples: float | None) -> BuildGroups:
    samples, labels = list(_by_name(sheet, "short_reads")), None
    if build_groups:
        columns = {column_key(column): column for column in sheet.covariates}
        if (column := columns.get(column_key(build_groups))) is None:
            raise InputError(
                f"{sheet.path} has no column '{build_groups}' for --build-groups. "
                f"Its covariates are: {', '.join(columns.values()) or 'none'}."
            )
        cells = sheet.covariates.loc[samples, column]
        if unknown := list(cells.index[cells.isna()]):
            raise InputError(f"{sheet.path}: '{column}' is empty for {examples(unknown)}. Give each a build group.")
        labels = list(cells)
    return BuildGroups.of(labels, len(samples), min_samples)


def _scans(
    sheet: Sheet, cache: Path, catalog: Catalog | None, genome: Genome | None, format: str | None, executor: Executor
) -> list[SampleScan]:
    known: dict[str, Any] = {"transcripts": catalog.isoforms, "catalog": catalog.path} if catalog else {}
    return prepare_scans(
        _by_name(sheet, "short_reads"), cache, executor, genome=genome, junction_format=format, **known
    )


def _kept_shares(scans: Sequence[SampleScan], wanted: float) -> list[float]:
    """The share of each sample's reads that --subsample keeps. `wanted` is a share or, above 1, a number of reads."""
    if wanted <= 1:
        return [wanted] * len(scans)
    if tables := [scan.name for scan in scans if not scan.fragments]:
        raise InputError(f"The junction tables of {examples(tables)} do not tell their depth. Subsample by a share.")
    if shallow := [scan.name for scan in scans if (scan.fragments or 0) < wanted]:
        log.warning("Kept all reads of %s: there are fewer than %s.", examples(shallow), f"{wanted:,.0f}")
    return [min(wanted / (scan.fragments or 1), 1) for scan in scans]


def _add_long_reads(
    signals: dict[str, Signal],
    counted: PathLike | str | None,
    samples: list[str],
    catalog: Catalog,
    correct_bias: bool,
    scratch: Path,
) -> np.ndarray:
    """Add their signal, and return each isoform's long reads over all samples."""
    if not counted:
        return np.zeros(len(catalog.isoforms))
    folder = DiscoveryFolder(Path(counted))
    if samples:
        signals["long"] = long_signal(folder, samples, catalog, correct_bias, scratch)
    return catalog_counts(folder, catalog).sum(axis=1).to_numpy()


def _blocks(graphs: list[SpliceGraph], alike: list[str], identifiable: list[bool], samples: int) -> Iterator[_Block]:
    edges = np.cumsum([0, *(len(graph.edges) for graph in graphs)])
    isoforms = np.cumsum([0, *(len(graph.isoforms) for graph in graphs)])
    for a, b in runs(edges, min(BLOCK_EDGES, BLOCK_VALUES // samples)):
        own = slice(isoforms[a], isoforms[b])
        yield _Block(graphs[a:b], np.arange(edges[a], edges[b]), np.r_[own], alike[own], identifiable[own])


def _chunk(
    signals: Mapping[str, Signal],
    columns: Mapping[str, np.ndarray],
    groups: BuildGroups,
    simplify: float,
    trust_ends: bool,
    min_reads: int | None,
    block: _Block,
) -> StudyChunk:
    graphs, hidden = block.graphs, [frozenset[int]()] * len(block.graphs)
    if simplify and isinstance(short := signals["short"], ShortSignal):
        reads = np.split(short.edge_reads(block.edge_rows), np.cumsum([len(g.edges) for g in graphs[:-1]], dtype=int))
        hidden = [weak_edges(graph, own, groups, simplify) for graph, own in zip(graphs, reads, strict=True)]
    kinds = ("path",) if set(signals) == {"array"} else KINDS  # arrays measure no others
    if "long" not in signals:
        kinds = tuple(kind for kind in kinds if kind != "end")  # only long reads show both ends of a molecule
    events = [
        find_events(graph, kinds if graph.isoforms else ("bunch",), own, trust_ends)
        for graph, own in zip(graphs, hidden, strict=True)
    ]
    genes = Genes(graphs, events, hidden, block.edge_rows, block.isoform_rows)
    matrices = {name: signal.matrices(genes) for name, signal in signals.items()}
    for platform, own in matrices.items():
        for name in own:  # one at a time, so that no second copy of them all is held
            own[name] = own[name].take(columns[platform], axis=1)
    return StudyChunk.of(genes, genes.tables(block.indistinguishable, block.identifiable), matrices, min_reads)
