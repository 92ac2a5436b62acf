"""Catalogs against a reference, and against each other."""

import logging
import os
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from lrsplice.catalog.compare.figures import accuracy_plot, offsets_plot, similarity_plot
from lrsplice.catalog.compare.matching import (
    BOUNDARIES,
    UNGROUPED,
    Catalog,
    Groups,
    accuracy,
    boundaries,
    group_by_chain,
    group_by_exons,
    offsets,
    similarity_sweep,
)
from lrsplice.catalog.options import TOLERANCE
from lrsplice.draw.options import PLOT_FORMAT, PlotFormat
from lrsplice.draw.sets import intersections, upset_plot
from lrsplice.draw.style import save_figure
from lrsplice.io.annotation import read_transcripts
from lrsplice.io.contigs import match_contigs
from lrsplice.io.tables import write_table
from lrsplice.model.coordinates import one_based
from lrsplice.runtime.errors import InputError
from lrsplice.runtime.messages import contents_repr, examples
from lrsplice.runtime.options import checked
from lrsplice.runtime.output import staged_folder, writes
from lrsplice.runtime.progress import track
from lrsplice.store import catalog_file

log = logging.getLogger(__name__)

REFERENCE = "reference"
OFFSET_REACH = 50
Members = dict[str, dict[str, set[int]]]  # groups of equal isoforms, by measure and catalog


class Comparison(NamedTuple):
    """Each table is written under its own name."""

    accuracy: pd.DataFrame
    overlaps: pd.DataFrame
    matches: pd.DataFrame
    offsets: pd.DataFrame
    similarity: pd.DataFrame

    def __repr__(self) -> str:
        return contents_repr(self)


@checked(TOLERANCE, PLOT_FORMAT)
@writes("compare", "catalogs reference")
def compare(
    catalogs: Sequence[Path | str] | Mapping[str, Path | str],
    reference: Path | str,
    out: Path | str | None = None,
    *,
    tolerance: int = TOLERANCE.default,
    plot_format: PlotFormat = PLOT_FORMAT.default,
) -> Comparison:
    """Score GTF, GFF3 or BED12 files against a reference, and find the isoforms that they share.

    `catalogs` is a list of files, or a mapping from names to files. A folder of `discover`, `validate` or
    `quantify` stands for its isoforms. `tolerance` is how far, in nt, each exon boundary may lie from the
    reference's. With `out`, the tables and their plots are written to that folder.
    """
    reference = catalog_file(reference)
    paths, known = _named(catalogs), read_transcripts(reference, keep_unstranded=True)
    contigs = sorted({t.contig for t in known})
    ours = {
        name: _read(catalog_file(paths[name]), contigs, reference)
        for name in track(paths, "Reading catalogs", len(paths))
    }
    everyone = {REFERENCE: known, **ours}
    ordered = list(everyone.values())
    groups = {"chain": group_by_chain(ordered), "exons": group_by_exons(ordered, tolerance)}
    members = {
        measure: {name: set(own) - {UNGROUPED} for name, own in zip(everyone, grouped, strict=True)}
        for measure, grouped in groups.items()
    }
    similarity = [
        {"catalog": name, **row._asdict()}
        for name in track(ours, "Linking similar isoforms", len(ours))
        for row in similarity_sweep(ours[name], known)
    ]
    result = Comparison(
        _accuracy(members),
        _overlaps(members),
        _matches(everyone, groups),
        _offsets(ours, known),
        pd.DataFrame(similarity),
    )
    if out is not None:
        _write(result, members, Path(out), tolerance, plot_format)
    return result


def _named(catalogs: Sequence[Path | str] | Mapping[str, Path | str]) -> dict[str, Path]:
    """Files by name, in sorted order. Names that clash are told apart by their folders."""
    if not catalogs:
        raise InputError("There is nothing to compare. Give at least one GTF, GFF3 or BED12 file.")
    if isinstance(catalogs, Mapping):
        if REFERENCE in catalogs or not all(catalogs):
            raise InputError(f"A catalog's name cannot be empty or '{REFERENCE}'. Choose another.")
        return {name: Path(catalogs[name]) for name in sorted(catalogs)}
    files = [Path(os.path.abspath(path)) for path in catalogs]
    if repeated := [file for file, n in Counter(files).items() if n > 1]:
        raise InputError(f"{repeated[0]} is given twice. Give it once.")
    choices = [
        [Path(file.name.removesuffix(".gz")).stem, *("/".join(file.parts[-n:]) for n in range(2, len(file.parts) + 1))]
        for file in files
    ]
    uses = Counter([REFERENCE, *(name for names in choices for name in names)])
    unique = [next(name for name in names if uses[name] == 1) for names in choices]
    return dict(sorted(zip(unique, map(Path, catalogs), strict=True)))


def _read(path: Path, contigs: list[str], reference: Path) -> Catalog:
    transcripts = read_transcripts(path, keep_unstranded=True)
    names = match_contigs(sorted({t.contig for t in transcripts}), contigs, path, reference)
    if stray := Counter(t.contig for t in transcripts if t.contig not in names):
        message = "%s: %s isoform(s) count as false, as the reference has nothing on %s."
        log.warning(message, path, f"{stray.total():,}", examples(stray))
    if unstranded := sum(t.strand == "." for t in transcripts):
        message = "%s: %s isoform(s) have no strand. They may match on either, and are left out of the offsets."
        log.info(message, path, f"{unstranded:,}")
    return [t if names.get(t.contig, t.contig) == t.contig else replace(t, contig=names[t.contig]) for t in transcripts]


def _accuracy(members: Members) -> pd.DataFrame:
    return pd.DataFrame(
        {"catalog": name, "measure": measure, **accuracy(own, sets[REFERENCE])._asdict()}
        for measure, sets in members.items()
        for name, own in sets.items()
        if name != REFERENCE
    )


def _overlaps(members: Members) -> pd.DataFrame:
    rows = [
        (measure, ",".join(names), len(names), n)
        for measure, sets in members.items()
        for names, n in intersections(sets).items()
    ]
    return pd.DataFrame(rows, columns=["measure", "found_in", "catalogs", "isoforms"])


def _matches(catalogs: Mapping[str, Catalog], groups: Mapping[str, Groups]) -> pd.DataFrame:
    table = pd.DataFrame(
        [
            (name, t.id, t.gene_id, t.contig, one_based(t.start), t.end, t.strand, len(t.exons))
            for name, catalog in catalogs.items()
            for t in catalog
        ],
        columns="catalog transcript_id gene_id contig start end strand exons".split(),
    )
    for measure, grouped in groups.items():
        found_in, known = defaultdict(list), dict[int, str]()
        for name, own in zip(catalogs, grouped, strict=True):
            for group in set(own) - {UNGROUPED}:
                found_in[group].append(name)
        for group, transcript in zip(grouped[0], catalogs[REFERENCE], strict=True):
            if group != UNGROUPED:
                known.setdefault(group, transcript.id)
        numbers = pd.Series([group for own in grouped for group in own])
        table[f"{measure}_match"] = numbers.map(known).where(table.catalog != REFERENCE)
        table[f"{measure}_found_in"] = numbers.map({group: ",".join(names) for group, names in found_in.items()})
    return table


def _offsets(catalogs: Mapping[str, Catalog], reference: Catalog) -> pd.DataFrame:
    known, rows = boundaries(reference), []
    for name, catalog in catalogs.items():
        counts = offsets(boundaries(catalog), known, OFFSET_REACH)
        bins = [*range(-OFFSET_REACH, OFFSET_REACH + 1), None]
        rows += [(name, kind, offset, counts[kind, offset]) for kind in BOUNDARIES for offset in bins]
    return pd.DataFrame(rows, columns=["catalog", "boundary", "offset", "boundaries"]).astype({"offset": "Int64"})


def _write(result: Comparison, members: Members, out: Path, tolerance: int, plot_format: str) -> None:
    titles = {"chain": "Intron chains", "exons": f"Exons within {tolerance} nt"}
    figures = {
        "accuracy": accuracy_plot(result.accuracy, titles),
        "overlaps_chain": upset_plot(members["chain"], "Chains", titles["chain"]),
        "overlaps_exons": upset_plot(members["exons"], "Isoforms", titles["exons"]),
        "offsets": offsets_plot(result.offsets),
        "similarity": similarity_plot(result.similarity),
    }
    with staged_folder(out) as folder:
        for name, table in result._asdict().items():
            write_table(table, folder / f"{name}.tsv")
        for name, figure in figures.items():
            save_figure(figure, folder / f"{name}.{plot_format}")
