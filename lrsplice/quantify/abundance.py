"""Reads per transcript: the results of salmon and kallisto, and tables with a column for each sample."""

import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from lrsplice.io.tables import numbers, read_table
from lrsplice.runtime.errors import InputError

log = logging.getLogger(__name__)

RESULT_FILES = "quant.sf", "quant.sf.gz", "abundance.tsv", "abundance.tsv.gz"
# The columns of identifiers, reads and effective lengths.
LAYOUTS = {"salmon": ("Name", "NumReads", "EffectiveLength"), "kallisto": ("target_id", "est_counts", "eff_length")}
ID_COLUMNS = "transcript_id", "transcript", "isoform_id", "target_id", "Name"
LEAST_SHARED = 0.5


def result_file(path: Path) -> Path:
    """The table itself, given it or the folder that salmon or kallisto wrote."""
    if not path.is_dir():
        return path
    for name in RESULT_FILES:
        if (path / name).exists():
            return path / name
    raise InputError(f"{path} holds neither quant.sf nor abundance.tsv. Give the folder of one salmon or kallisto run.")


def read_abundances(path: Path, samples: Sequence[str]) -> tuple[pd.DataFrame, pd.Series | None]:
    """Reads by transcript and sample, and the transcripts' effective lengths if the file has them."""
    path = result_file(path)
    if path.suffix == ".h5":
        raise InputError(f"{path} is kallisto's binary file. Give the abundance.tsv beside it.")
    table = read_table(path, [*samples, *ID_COLUMNS, *(name for layout in LAYOUTS.values() for name in layout)])
    for program, (name, reads, length) in LAYOUTS.items():
        if {name, reads, length} <= set(table):
            if len(samples) > 1:
                raise InputError(
                    f"Samples {samples[0]} and {samples[1]} both use {path}, which is {program}'s result for one. "
                    "Give each its own."
                )
            values = _by_transcript(path, table, name, [reads, length])
            return values[[reads]].set_axis(samples, axis=1), values[length]
    if missing := [sample for sample in samples if sample not in table]:
        raise InputError(
            f"{path} is no result of salmon or kallisto, and has no column for the sample {missing[0]}. "
            f"Its columns are: {', '.join(table.columns)[:200]}. Name the samples alike in both files."
        )
    name = next((name for name in ID_COLUMNS if name in table), table.columns[0])
    counts = _by_transcript(path, table, name, samples)
    if np.allclose(counts.sum(), 1e6, rtol=1e-4):
        raise InputError(f"{path} holds TPM, which does not tell how certain a value is. Give the estimated reads.")
    return counts, None


def catalog_rows(path: Path, reads: pd.DataFrame, identifiers: pd.Index) -> np.ndarray:
    """The row in `reads` of each isoform of the catalog; -1 for those that the file lacks."""
    names = reads.index
    if not names.isin(identifiers).any():
        names = names.str.replace(r"\|.*", "", regex=True)  # GENCODE's FASTA headers go on after a bar
    rows = names.get_indexer(identifiers) if names.is_unique else np.full(len(identifiers), -1)
    if (rows >= 0).sum() < LEAST_SHARED * min(len(names), len(identifiers)):
        ours, theirs = (index.str.replace(r"\.\d+$", "", regex=True) for index in (identifiers, names))
        cause = "their versions differ" if theirs.isin(ours).mean() > LEAST_SHARED else "it is of another catalog"
        raise InputError(
            f"Only {(rows >= 0).sum():,} of the {len(names):,} transcripts in {path} are in --isoforms: {cause} "
            f"({names[~names.isin(identifiers) | names.duplicated()][0]} against {identifiers[rows < 0][0]}). "
            "Count the reads on the sequences of these isoforms, which lrsplice export writes."
        )
    counted = reads.iloc[rows[rows >= 0]].sum()
    for sample in counted.index[counted == 0]:
        raise InputError(f"{path} has no reads of {sample} on any isoform. Check that run, or remove the sample.")
    if foreign := len(names) - (rows >= 0).sum():
        share = 1 - counted.sum() / reads.to_numpy().sum()
        log.warning(
            "%s: %d transcript(s), with %.1f%% of the reads, are not in --isoforms.", path, foreign, 100 * share
        )
    if lacking := list(identifiers[rows < 0]):
        log.warning(
            "%s lacks %d isoform(s), such as %s. They count as having no reads.", path, len(lacking), lacking[0]
        )
    return rows


def _by_transcript(path: Path, table: pd.DataFrame, name: str, columns: Sequence[str]) -> pd.DataFrame:
    if len(repeated := table[name][table[name].duplicated()]):
        raise InputError(f"{path}, line {repeated.index[0]}: {repeated.iloc[0]} appears twice. Keep one row.")
    values = pd.DataFrame({column: numbers(table, column, path) for column in columns})
    if len(bad := values[~(np.isfinite(values) & (values >= 0)).all(axis=1)]):
        raise InputError(f"{path}, line {bad.index[0]}: a value is missing or negative. Give the file as it was made.")
    return values.set_axis(pd.Index(table[name]))
