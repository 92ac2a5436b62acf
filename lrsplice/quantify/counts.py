"""The platforms that count whole isoforms: long reads, and other tools' estimates."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from lrsplice.discover.discovery import discover
from lrsplice.io.tables import column_key
from lrsplice.quantify.abundance import (
    KIND_COLUMN,
    AbundanceFile,
    catalog_rows,
    read_abundances,
    read_kind,
    result_file,
)
from lrsplice.quantify.isoform_signal import Abundances, ProjectedSignal
from lrsplice.quantify.long.signal import CountedSignal, LongSignal
from lrsplice.quantify.short.catalog import Batch, Catalog, Layout
from lrsplice.quantify.short.isoforms import Estimate, gene_sums
from lrsplice.quantify.short.joined import JoinedLoci
from lrsplice.quantify.short.mixture import Mixture
from lrsplice.quantify.short.windows import FragmentShape
from lrsplice.runtime.errors import InputError
from lrsplice.runtime.executor import Executor
from lrsplice.runtime.output import lock_of
from lrsplice.runtime.progress import track
from lrsplice.store.blocks import Signal
from lrsplice.store.discovery import DiscoveryFolder, ReadAssignment
from lrsplice.store.read_spans import has_read_spans

log = logging.getLogger(__name__)


Files = Mapping[str, Sequence[Path]]


def count_long_reads(files: Files, catalog: Catalog, genome: Path, folder: Path, threads: int) -> None:
    """Make `folder` a discovery folder that counts the catalog, unless it already is one for these very inputs."""
    options: dict[str, Any] = {"annotation": catalog.path, "known_only": True, "report": False, "threads": threads}
    if lock_of(discover, files, genome, folder, **options).reuse():
        log.info("Reusing the counts of long reads in %s.", folder)
    else:
        discover(files, genome, folder, **options)


def catalog_counts(folder: DiscoveryFolder, catalog: Catalog) -> pd.DataFrame:
    """Reads by the catalog's isoforms and the folder's samples. The catalog may be a part of the folder's."""
    counts = folder.counts
    if len(missing := catalog.ids.difference(counts.index)):
        raise InputError(
            f"{folder.path} has no counts for {len(missing):,} isoform(s) of {catalog.path}, such as {missing[0]}. "
            "Give the folder in which these isoforms were discovered or counted."
        )
    return counts.loc[catalog.ids].astype(float)


def long_signal(
    folder: DiscoveryFolder, samples: Sequence[str], catalog: Catalog, correct_bias: bool, scratch: Path
) -> Signal:
    counts = catalog_counts(folder, catalog)
    for sample in samples:
        if sample not in counts:
            raise InputError(
                f"{folder.path} has no counts for the sample {sample}, only for {', '.join(counts.columns)[:200]}. "
                "Name the samples alike, or leave out --long-counts."
            )
        if not counts[sample].any():
            raise InputError(
                f"No long read of the sample {sample} fits an isoform of {catalog.path}: see "
                f"{folder.path / 'summary.json'}. Check that both are of one genome and region, or remove the sample."
            )
    chosen = counts[list(samples)]
    if has_read_spans(folder):
        return LongSignal.measure(folder, chosen, catalog, correct_bias, scratch)
    log.warning(
        "%s is of an earlier version, which did not keep the reads' ends, so the biases of the long-read libraries "
        "are not corrected. Give --genome, and the reads are counted again.",
        folder.path,
    )
    inflation = read_inflation(folder.assignments(), counts.sum(axis=1), catalog.gene)
    abundances = Abundances.create(scratch, "long", np.arange(len(counts)), len(samples))
    abundances.write_rows(0, long_estimate(chosen.to_numpy(), catalog.gene, inflation))
    return ProjectedSignal(pd.DataFrame({"library_size": chosen.sum().round().astype(int)}), abundances, 1.0)


def abundance_signal(
    files: Files, covariates: pd.DataFrame, layout: Layout, correct_bias: bool, scratch: Path, executor: Executor
) -> Signal:
    """Files of short reads do not say how long these were, so their errors are those of a usual library."""
    catalog, shape, samples = layout.catalog, FragmentShape(), list(files)
    users: dict[Path, list[str]] = defaultdict(list)
    for sample, paths in files.items():
        for path in paths:
            users[result_file(path).resolve()].append(sample)
    abundances = Abundances.create(scratch, "abundance", layout.place, len(samples))
    usual, order = shape.effective_length(np.array([t.length for t in catalog.isoforms])), layout.place.argsort()
    sums: dict[str, np.ndarray] = {}
    waiting, sizes = {sample: len(paths) for sample, paths in files.items()}, {}
    tables = track(executor.map(_read, sorted(users.items())), "Reading abundances", len(users))
    stated = next((covariates[name] for name in covariates if column_key(name) == KIND_COLUMN), pd.Series(dtype=str))
    kinds: dict[str, Path] = {}
    for found, path in zip(tables, sorted(users), strict=True):
        kinds[read_kind(path, found, stated)] = path
        if len(kinds) > 1:
            raise InputError(
                f"{kinds['long']} counts long reads and {kinds['short']} short ones, and the two cannot be compared. "
                "Make a study of each."
            )
        reads, rows = found.reads, catalog_rows(path, found.reads, catalog.ids)
        effective = usual if found.lengths is None else np.maximum(found.lengths.to_numpy()[rows], 1)
        for sample, column in reads.items():
            counts = np.where(rows >= 0, column.to_numpy()[rows], 0)
            sums[sample] = sums.get(sample, 0) + np.array([counts, counts / effective])
            waiting[sample] -= 1
            if not waiting[sample]:
                sizes[sample], _ = sums[sample].sum(axis=1).round()
                for matrix, values in zip(abundances.stored, sums.pop(sample), strict=False):
                    matrix.write_sample(samples.index(sample), values[order])
    if "long" in kinds:
        table = pd.DataFrame(abundances.stored[0].read(layout.place), columns=samples)
        return CountedSignal.measure(table, catalog, correct_bias, scratch)
    batches = layout.batches(len(samples))
    for batch, estimate in zip(batches, executor.map(partial(_with_errors, abundances), batches), strict=True):
        abundances.write_rows(int(batch.isoforms[0]), estimate)
    libraries = pd.DataFrame({"library_size": [int(sizes[sample]) for sample in samples]}, index=samples)
    return ProjectedSignal(libraries, abundances, float(shape.window(shape.junction_length)))


def _read(task: tuple[Path, list[str]]) -> AbundanceFile:
    return read_abundances(*task)


def _with_errors(abundances: Abundances, batch: Batch) -> Estimate:
    counts, molecules = (matrix.read(batch.isoforms) for matrix in abundances.stored[:2])
    shape, parts = FragmentShape(), []
    for run, _, rows in batch.parts(counts.shape[1]):
        loci, own = JoinedLoci(batch.loci[run]), counts[rows]
        isoform, offset, length = loci.places
        chances = loci.weights(shape)[loci.feature] * shape.chance(offset, length, loci.lengths[isoform])
        mixture = Mixture(loci, loci.merging.holding, loci.merging.entries(chances)[:, None], np.zeros((1, 1)))
        lengths = shape.effective_length(loci.lengths)[:, None]
        errors = mixture.sampling_errors(own, own.sum(axis=1, keepdims=True), lengths)
        parts.append((*gene_sums(own, molecules[rows], loci.gene), *errors))
    return Estimate(counts, molecules, *map(np.concatenate, zip(*parts, strict=True)))


def long_estimate(counts: np.ndarray, gene: np.ndarray, inflation: np.ndarray) -> Estimate:
    """`counts` is isoforms by samples. A read is a molecule, whatever its length."""
    variance = (counts + 0.5) * inflation[:, None]
    total, spread = (
        pd.DataFrame(values).groupby(gene).transform("sum").to_numpy() for values in (counts + 0.5, variance)
    )
    share = (counts + 0.5) / total
    sd = np.sqrt(
        np.minimum((1 - share) ** 2 * variance + share**2 * (spread - variance), share * (1 - share) * total**2)
    )
    return Estimate(
        counts, counts, *gene_sums(counts, counts, gene), sd / total, np.broadcast_to(inflation[:, None], counts.shape)
    )


def read_inflation(assignments: Iterable[ReadAssignment], reads: pd.Series, gene: np.ndarray) -> np.ndarray:
    """Per isoform of `reads` (the sums over samples), the variance of its count over that of unambiguous reads.

    A read that belongs to an isoform with probability p withholds p(1 - p) of the information about its count.
    Only each read's likeliest isoform is on record, so the rest of its probability is spread over what is left
    of the other isoforms' counts.
    """
    sums = {name: [0.0, 0.0, 0.0] for name in reads.index}
    for read in assignments:
        if read.probability is not None and (own := sums.get(read.transcript_id)):
            own[0] += read.probability
            own[1] += 1 - read.probability
            own[2] += (1 - read.probability) ** 2
    claimed, doubt, squares = np.array(list(sums.values())).T
    counts = reads.to_numpy()

    def of_gene(values: np.ndarray) -> np.ndarray:
        return np.bincount(gene, values)[gene] + 1e-9

    left = np.maximum(counts - claimed, 0)
    withheld = doubt - squares + left * (1 - of_gene(squares) / of_gene(doubt) * left / of_gene(left))
    complete = counts * (1 - counts / of_gene(counts))
    return np.maximum(1, (complete + 1) / (np.maximum(complete - withheld, 0) + 1))
