"""The data of a sashimi plot."""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from lrsplice.draw.isoforms import Scale
from lrsplice.draw.labels import as_groups, group_colours
from lrsplice.draw.style import colour
from lrsplice.draw.words import signed, spoken_alternative, with_minus
from lrsplice.graph.exons import containing
from lrsplice.io.contigs import match_contigs
from lrsplice.io.genome import Genome
from lrsplice.model.graph import Edge
from lrsplice.model.scan import FileScan
from lrsplice.model.transcript import Interval, Transcript, by_gene, merge_intervals
from lrsplice.plots.locus import PlotTarget, catalog_isoforms, event_edges, find_locus, locus_blocks
from lrsplice.plots.options import MIN_READS, MIN_SHARE, SASHIMI_ISOFORMS
from lrsplice.plots.sashimi_drawing import Sashimi, Track
from lrsplice.plots.source import Source
from lrsplice.plots.switch import switch_window, with_orfs, zoom_note
from lrsplice.runtime.errors import InputError
from lrsplice.runtime.messages import counted, examples
from lrsplice.runtime.progress import track
from lrsplice.shortreads.stored import open_scan
from lrsplice.store.study import Block, Study

log = logging.getLogger(__name__)

MOST_TRACKS, MOST_ARCS, BINS = 40, 80, 1400
FLANK, STUB = 250, 40  # bases: of the exons beside an event, and of one that only a junction shows


def sashimi_of(
    source: Source,
    target: str | None = None,
    *,
    by: str | None = None,
    each_sample: bool = False,
    min_reads: float = MIN_READS.default,
    min_share: float = MIN_SHARE.default,
    max_isoforms: int = SASHIMI_ISOFORMS.default,
    shrink: bool = True,
    zoom: bool = True,
    isoforms: Path | None = None,
    genome: Genome | None = None,
    scans: Path | None = None,
) -> Sashimi:
    locus = find_locus(source, target)
    blocks = locus_blocks(source, locus)
    event = event_edges(source, locus, blocks)
    chosen, catalog = set(event["edge"]), _isoforms(source, locus, blocks, isoforms, genome)
    edges = [edge for block in blocks for edge in block.graphs()[0].edges]
    exons = [exon for own in catalog for exon in own.exons] + [edge[:2] for edge in edges if edge.kind == "segment"]
    zoomed = (
        switch_window(source, blocks[0], locus.row) if zoom and not locus.is_event and any(_moving(locus)) else None
    )
    span = zoomed or _window(locus, merge_intervals(exons))

    has_reads = source.has_study and source.study.has("edge_counts", source.platform)
    if has_reads:
        members, colours = _members(source, by, each_sample, locus.gene)
        values = _mean_reads(blocks, edges, members)
        values = values.reindex(sorted(e for e in {*edges, *chosen} if e in chosen or _is_inside(e, span)))
        values, hidden = _strong(values, chosen, min_reads, min_share)
    else:
        values, hidden, members = _group_psi(source, event), 0, {}
        colours = {name: colour(i) for i, name in enumerate(values)}
    arcs = pd.DataFrame(list(values.index), columns=list(Edge._fields))
    held = {intron for own in catalog for intron in own.introns}
    arcs = arcs.assign(
        retained=arcs["kind"] == "intron",
        novel=np.array([bool(catalog) and e.kind == "junction" and e[:2] not in held for e in values.index], bool),
        chosen=np.array([edge in chosen for edge in values.index], bool),
    )
    stubs = [stub for start, end, _ in values.index for stub in ((start - STUB, start), (end, end + STUB))]
    merged = merge_intervals(exons)
    scale = Scale([*exons, *(s for s in stubs if containing(merged, sum(s) // 2) is None)], span, shrink)
    sites = np.clip([site for piece in [*exons, *values.index] for site in piece[:2]], *span)
    bins = np.unique(np.concatenate([scale.positions(np.linspace(0, 1, BINS)).round(), sites])).astype(int)
    depths = {}
    if has_reads and source.platform == "short":
        depths = mean_depths(source.study, members, locus.contig, locus.strand, bins, scans)
    tracks = [
        Track(name, _detail(members.get(name, ()), each_sample), colours[name], own.to_numpy(float), depths.get(name))
        for name, own in values.items()
    ]

    down, up = _moving(locus)
    there = [own for own in catalog if own.start < span[1] and span[0] < own.end]
    if not there and arcs.empty and not any(depth.any() for depth in depths.values()):
        raise InputError(f"{source.name} has no isoforms and no reads at {locus.title}. Choose another place.")
    there.sort(key=lambda own: (own.id not in down[:1] + up[:1], own.id not in down + up))
    shown = sorted(there[:max_isoforms], key=lambda own: (own.id not in down, own.id not in up))
    notes = [_finding(source, locus), _meaning(has_reads, each_sample, bool(depths), source)]
    notes += [zoom_note(locus.row)] * bool(zoomed)
    notes += ["Boxes mark splice sites; the exons' lengths are not known."] * (not exons and not depths)
    notes += ["NA: not counted in the study."] * bool(has_reads and values.isna().any(axis=None))
    notes += [f"Weak junctions not shown: {hidden:,}."] * bool(hidden)
    notes += [f"Isoforms shown: {len(shown)} of {len(there)}."] * (len(shown) < len(there))
    place = (locus.start, locus.end) if locus.is_event else None
    texts = locus.title, " ".join(filter(None, notes)), locus.contig, locus.strand
    return Sashimi(*texts, scale, bins, arcs, tracks, shown, down, up, place, not has_reads)


def _isoforms(
    source: Source, locus: PlotTarget, blocks: list[Block], path: Path | None, genome: Genome | None
) -> list[Transcript]:
    """The most used first, where that is known."""
    found = [own for block in blocks for own in block.graphs()[0].isoforms]
    if path := path or (None if found else source.info.get("isoforms")):
        found = catalog_isoforms(Path(path), locus)
    elif found:
        reads = np.concatenate([np.nansum(block.matrix("isoform_tpm"), axis=1) for block in blocks])
        found = [found[i] for i in np.argsort(-reads, kind="stable")]
    return [own for gene in by_gene(found).values() for own in with_orfs(gene, genome)]


def _window(locus: PlotTarget, exons: list[Interval]) -> Interval:
    if not locus.is_event:
        return locus.start, locus.end
    left, right = containing(exons, locus.start - 1), containing(exons, locus.end)
    start = locus.start - STUB if left is None else max(exons[left][0] - STUB // 2, locus.start - FLANK)
    end = locus.end + STUB if right is None else min(exons[right][1] + STUB // 2, locus.end + FLANK)
    return max(start, 0), end


def _is_inside(edge: Edge, span: Interval) -> bool:
    return edge.kind == "junction" and span[0] < edge.start and edge.end < span[1]


def _members(
    source: Source, by: str | None, each_sample: bool, gene: str | None
) -> tuple[dict[str, list[str]], dict[str, str]]:
    """Each track's samples, and its colour."""
    groups = as_groups(source.groups(by, gene))
    groups = groups[groups.index.isin(source.study.libraries(source.platform).index)].cat.remove_unused_categories()
    if groups.empty:
        raise InputError(
            f"{source.name} names no sample of {source.study.path}. Plot the study, or import with --order."
        )
    colours = group_colours(groups.cat.categories)
    members = {level: list(groups.index[groups == level]) for level in colours}
    if each_sample:
        colours = {name: colours[level] for level, names in members.items() for name in names}
        members = {name: [name] for name in colours}
    if len(members) > MOST_TRACKS:
        raise InputError(
            f"That makes {len(members):,} tracks; the limit is {MOST_TRACKS}. Group the samples with --by."
        )
    return members, colours


def _mean_reads(blocks: list[Block], edges: list[Edge], members: dict[str, list[str]]) -> pd.DataFrame:
    """Edges × tracks. Overlapping genes, and bunches, may each list a junction, with the same reads."""
    index = pd.Index(edges, tupleize_cols=False)
    if not blocks:
        return pd.DataFrame(index=index, columns=list(members), dtype=float)
    reads = pd.DataFrame(np.concatenate([block.matrix("edge_counts") for block in blocks]), index, blocks[0].samples)
    reads = reads[~index.duplicated()]
    return pd.DataFrame({name: reads[samples].mean(axis=1) for name, samples in members.items()})


def _strong(values: pd.DataFrame, chosen: set[Edge], min_reads: float, min_share: float) -> tuple[pd.DataFrame, int]:
    """The arcs that in some track have enough reads, also beside their rivals; and how many others have any."""
    reads = values.fillna(0).to_numpy(float)
    start, end = np.array([edge[:2] for edge in values.index], int).reshape(-1, 2).T
    rivals = np.array([reads[(start < b) & (a < end)].max(axis=0) for a, b in zip(start, end, strict=True)])
    passing = (reads > 0) & (reads >= min_reads) & (reads >= min_share * rivals.reshape(reads.shape))
    rank = np.where([edge in chosen for edge in values.index], np.inf, (reads * passing).max(axis=1))
    kept = np.zeros(len(rank), bool)
    kept[np.argsort(-rank, kind="stable")[:MOST_ARCS]] = True
    kept &= rank > 0
    return values[kept], int((~kept & reads.any(axis=1)).sum())


def _group_psi(source: Source, event: pd.DataFrame) -> pd.DataFrame:
    """Where no reads are at hand, the result's own estimates for one event."""
    columns = {f"psi_{level}": level for level in source.info.get("levels", ()) if f"psi_{level}" in event}
    if event.empty or not columns:
        raise InputError(
            f"{source.name} comes with no junction reads. Give --study, or name an event whose PSI the result gives."
        )
    return event.groupby("edge")[list(columns)].sum(min_count=1).rename(columns=columns).pipe(_by_edge)


def _by_edge(table: pd.DataFrame) -> pd.DataFrame:
    return table.set_axis(pd.Index([Edge(*edge) for edge in table.index], tupleize_cols=False))


def _moving(locus: PlotTarget) -> tuple[list[str], list[str]]:
    """An event's falling and rising isoforms, or the pair of a whole gene's switch."""
    row, prefix = locus.row if locus.row.get("changing") else {}, "isoforms" if locus.is_event else "isoform"
    down, up = ([name for name in row.get(f"{prefix}_{side}", "").split(",") if name] for side in ("down", "up"))
    return down, up


def _detail(samples: Sequence[str], each_sample: bool) -> str:
    return "" if each_sample or not samples else counted(len(samples), "sample")


def _finding(source: Source, locus: PlotTarget) -> str:
    row = locus.row
    if not locus.is_event and any(_moving(locus)):
        facts = ["the isoforms that switch are coloured"]
    elif not locus.is_event or not source.result or source.effect not in row:
        return ""
    elif source.effect == "delta_psi":
        facts = [f"ΔPSI {signed(row['delta_psi'])} for {spoken_alternative(row.get('alternative', 'the event'))}"]
    else:
        facts = [f"log₂ fold change {signed(row[source.effect])}"]
    facts += [f"q = {row['q_value']:.2g}"] if "q_value" in row else []
    return f"{with_minus(row.get('contrast', source.contrast))}: {', '.join(facts)}.".removeprefix(": ")


def _meaning(has_reads: bool, each_sample: bool, covered: bool, source: Source) -> str:
    if not has_reads:
        return "Arcs show each group's PSI."
    reads = f"{'' if each_sample else 'mean '}{source.platform} reads{'' if each_sample else ' per sample'}"
    if source.platform != "short":
        return f"Arcs are estimates: the {reads} of the isoforms that have the junction."
    return f"{'Coverage and arcs' if covered else 'Arcs'} show {reads}."


def mean_depths(
    study: Study, members: Mapping[str, Sequence[str]], contig: str, strand: str, bins: np.ndarray, folder: Path | None
) -> dict[str, np.ndarray]:
    """Per group, the mean fragments over each bin. A group of which any sample has no coverage is absent."""
    libraries = study.libraries("short")
    covered = libraries[libraries["has_coverage"]]
    folders = [folder] if folder else [study.path / "scans", study.path.parent / "scans"]
    paths = (path for own in folders if len(covered) for path in sorted(own.glob("*.scan")))
    stored = {scan.info.fingerprint: scan for scan in map(open_scan, paths)}
    depths, lost = {}, []
    for group, samples in members.items():
        if not set(samples) <= set(covered.index):
            continue
        files = [(name, file) for name in samples for file in covered.at[name, "scans"]]
        if absent := [name for name, file in files if file["fingerprint"] not in stored]:
            lost += absent
            continue
        depths[group] = np.zeros(len(bins) - 1)
        for name, file in track(files, "Reading coverage", len(files)):
            scan = stored[file["fingerprint"]]
            names = match_contigs([contig], scan.info.lengths or [contig], study.path, scan.info)
            if coverage := FileScan(scan, names, file["library"]).coverage(contig):
                depth = coverage.mean_depth(bins[:-1], bins[1:], strand)
                depths[group] += depth * covered.at[name, "kept"] / len(samples)
    if lost:
        log.warning("Coverage is left out: %s lacks the scans of %s. See --scans.", folders[0], examples(lost))
    return depths
