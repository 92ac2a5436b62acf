"""Reads per transcript, as other tools estimate them from short or from long reads."""

import logging
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from lrsplice.io.annotation.names import listable
from lrsplice.io.files import first_bytes, open_bytes
from lrsplice.io.tables import numbers, read_table
from lrsplice.runtime.errors import InputError
from lrsplice.store.discovery import DiscoveryFolder
from lrsplice.store.opening import open_output
from lrsplice.store.study import Study

log = logging.getLogger(__name__)

ReadKind = Literal["short", "long"]

KIND_COLUMN = "abundance_reads"  # of the sample sheet, for tables that do not show their kind


class Format(NamedTuple):
    """The columns of a tool's result for one sample. Only short reads have effective lengths."""

    tool: str
    transcript: str
    reads: str
    length: str = ""

    @property
    def columns(self) -> list[str]:
        return list(filter(None, self[1:]))


FORMATS = (
    Format("salmon", "Name", "NumReads", "EffectiveLength"),
    Format("kallisto", "target_id", "est_counts", "eff_length"),
    Format("RSEM", "transcript_id", "expected_count", "effective_length"),
    Format("oarfish", "tname", "num_reads"),
    Format("NanoCount", "transcript_name", "est_count"),
    Format("Iso-Seq", "pbid", "count_fl"),
    Format("IsoQuant", "feature_id", "count"),
)
# Tables with a column for each sample, by the titles that only their tool writes. The first names the transcripts.
MATRICES: dict[tuple[str, ...], ReadKind] = {
    ("TXNAME", "GENEID"): "long",  # Bambu
    ("annot_transcript_id", "transcript_novelty"): "long",  # TALON
    ("tx", "gene_id"): "short",  # nf-core/rnaseq
}
RESULT_FILES = "quant.sf*", "abundance.tsv*", "*.isoforms.results*", "*.quant", "*.quant.gz", "counts_transcript.txt*"
ID_COLUMNS = "transcript_id", "transcript", "isoform_id", "target_id", "feature_id", "Name"
LEAST_SHARED = 0.5
ENSEMBL_VERSIONED = r"^(ENS\w+)\.\d+$"

_TITLES = [*ID_COLUMNS, "group_id", *(name for own in (*MATRICES, *(f.columns for f in FORMATS)) for name in own)]
_ISOQUANT_FILE = re.compile(r"transcript(_model)?_grouped.*_counts")
_ISOQUANT_TOTALS = ["__ambiguous", "__no_feature", "__not_aligned"]


class AbundanceFile(NamedTuple):
    reads: pd.DataFrame  # transcripts by samples
    kind: ReadKind | None  # None if the file does not show it
    lengths: pd.Series | None = None  # effective lengths, if the file has them


def result_file(path: Path) -> Path:
    """The table itself, given it or the folder that a tool wrote."""
    if not path.is_dir():
        return path
    if isinstance(open_output(path), DiscoveryFolder):
        return path / "counts.tsv"
    found = next(filter(None, (sorted(path.glob(pattern)) for pattern in RESULT_FILES)), [])
    if len({file.name.removesuffix(".gz") for file in found}) != 1:
        problem = "several tables of reads per transcript" if found else "no table of reads per transcript"
        raise InputError(f"{path} holds {problem}, such as quant.sf or abundance.tsv. Name this sample's file.")
    return found[0]


def read_abundances(path: Path, samples: Sequence[str]) -> AbundanceFile:
    path = result_file(path)
    if path.suffix == ".h5":
        raise InputError(f"{path} is kallisto's binary file. Give the abundance.tsv beside it.")
    table = _untouched_result(path)
    if table is None:
        table = read_table(path, [*samples, *_TITLES])
    if {"feature_id", "group_id", "count"} <= set(table):
        table = _isoquant_matrix(path, table)
        return AbundanceFile(_matrix(path, table, "feature_id", samples), "long")
    if format := next((format for format in FORMATS if set(format.columns) <= set(table)), None):
        if len(samples) > 1:
            raise InputError(
                f"Samples {samples[0]} and {samples[1]} both use {path}, which is {format.tool}'s result for one. "
                "Give each its own."
            )
        values = _by_transcript(path, table, format.transcript, format.columns[1:])
        reads = values[[format.reads]].set_axis(samples, axis=1)
        return AbundanceFile(reads, "short", values[format.length]) if format.length else AbundanceFile(reads, "long")
    if "transcript_id(s)" in table:
        raise InputError(f"{path} is RSEM's result for genes. Give the isoforms.results file beside it.")
    for titles, kind in MATRICES.items():
        if set(titles) <= set(table):
            return AbundanceFile(_matrix(path, table, titles[0], samples), kind)
    name = next((name for name in ID_COLUMNS if name in table), table.columns[0])
    return AbundanceFile(_matrix(path, table, name, samples), _kind_of_matrix(path, table, name))


def _untouched_result(path: Path) -> pd.DataFrame | None:
    """The table, if it is a short-read tool's own. A cohort has hundreds, and Arrow reads them many times faster."""
    header = first_bytes(path).partition(b"\n")[0].decode(errors="replace").split("\t")
    format = next((own for own in FORMATS if own.length and header[0] == own.transcript), None)
    if not format or not set(format.columns) <= set(header) or b"," in first_bytes(path):
        return None
    from pyarrow import ArrowInvalid, csv

    as_text = csv.ConvertOptions(column_types=dict.fromkeys(format.columns, "string"), include_columns=format.columns)
    rows = csv.ParseOptions(delimiter="\t")
    try:
        with open_bytes(path) as file:
            table = csv.read_csv(file, csv.ReadOptions(use_threads=False), rows, as_text).to_pandas()
    except ArrowInvalid:  # it has been edited after all
        return None
    return table.set_axis(table.index + 2)[(table != "").any(axis=1).to_numpy()]


def _isoquant_matrix(path: Path, table: pd.DataFrame) -> pd.DataFrame:
    """IsoQuant's linear format has a row for each transcript and sample with reads."""
    if len(repeated := table[table.duplicated(["feature_id", "group_id"])]):
        raise InputError(f"{path}, line {repeated.index[0]}: {repeated.iloc[0]['feature_id']} appears twice. Keep one.")
    reads = table.assign(count=numbers(table, "count", path))
    return reads.pivot(index="feature_id", columns="group_id", values="count").fillna(0).astype(str).reset_index()


def _matrix(path: Path, table: pd.DataFrame, name: str, samples: Sequence[str]) -> pd.DataFrame:
    if missing := [sample for sample in samples if sample not in table]:
        raise InputError(
            f"{path} is no result for one sample, and has no column for the sample {missing[0]}. "
            f"Its columns are: {', '.join(table.columns)[:200]}. Name the samples alike in both files."
        )
    counts = _by_transcript(path, table, name, samples)
    if np.allclose(counts.sum(), 1e6, rtol=1e-4):
        raise InputError(f"{path} holds TPM or CPM, which do not tell how certain a value is. Give the reads.")
    return counts


def _kind_of_matrix(path: Path, table: pd.DataFrame, name: str) -> ReadKind | None:
    """IsoQuant's tables and ours have no title of their own."""
    if first_bytes(path).startswith(b"#feature_id") or _ISOQUANT_FILE.search(path.name):
        return "long"
    if table[name].isin(_ISOQUANT_TOTALS).any():
        return "long"
    ours = open_output(path.parent)
    if isinstance(ours, DiscoveryFolder) and path.name == "counts.tsv":
        return "long"
    if isinstance(ours, Study) and (own := re.fullmatch(r"isoform_counts(?:\.(\w+))?\.tsv", path.name)):
        kinds: dict[str, ReadKind] = {"long": "long", "short": "short"}
        return kinds.get(own[1] or ours.platform())
    return None


def read_kind(path: Path, found: AbundanceFile, stated: pd.Series) -> ReadKind:
    """Whether a file counts short or long reads. `stated` is what the sheet says of each sample, if anything."""
    said = set(stated.reindex(found.reads.columns).dropna().str.casefold())
    if found.kind and said - {found.kind} and found.lengths is None:
        raise InputError(f"{path} counts {found.kind} reads, but the sheet's {KIND_COLUMN} says otherwise. Correct it.")
    if said == {"long"}:  # salmon and kallisto can be run on long reads too
        return "long"
    if said <= {"short"} and (found.kind or said):
        return found.kind or "short"
    raise InputError(
        f"{path} does not show whether it counts short reads, which must be divided by transcript length, or long "
        f"reads, which must not. Add the column {KIND_COLUMN} to the sheet, with short or long for these samples."
    )


def catalog_rows(path: Path, reads: pd.DataFrame, identifiers: pd.Index) -> np.ndarray:
    """The row in `reads` of each isoform of the catalog; -1 for those that the file lacks."""
    names, ours = reads.index, identifiers
    if not names.isin(ours).any():
        names = names.str.replace(r"\|.*", "", regex=True)  # GENCODE's FASTA headers go on after a bar
    # Ensembl's FASTA has each transcript's version in its name, and its GTF in an attribute of its own.
    if not ours.str.fullmatch(ENSEMBL_VERSIONED).any():
        names = names.str.replace(ENSEMBL_VERSIONED, r"\1", regex=True)
    elif not names.str.fullmatch(ENSEMBL_VERSIONED).any():
        ours = ours.str.replace(ENSEMBL_VERSIONED, r"\1", regex=True)
    rows = names.get_indexer(ours) if names.is_unique and ours.is_unique else np.full(len(ours), -1)
    if (rows >= 0).sum() < LEAST_SHARED * min(len(names), len(ours)):
        bare_ours, bare_names = (index.str.replace(r"\.\d+$", "", regex=True) for index in (ours, names))
        same = bare_names.isin(bare_ours).mean() > LEAST_SHARED
        stranger = next(iter(names[~names.isin(ours) | names.duplicated()]), names[0])
        raise InputError(
            f"Only {(rows >= 0).sum():,} of the {len(names):,} transcripts in {path} are in --isoforms: "
            f"{'their versions differ' if same else 'it is of another catalog'} "
            f"({stranger} against {identifiers[rows < 0][0]}). "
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
    table = table[~table[name].isin(_ISOQUANT_TOTALS)]
    if table.empty:
        raise InputError(f"{path} has a header but no transcripts. Give the file as it was made.")
    if len(repeated := table[name][table[name].duplicated()]):
        raise InputError(f"{path}, line {repeated.index[0]}: {repeated.iloc[0]} appears twice. Keep one row.")
    values = pd.DataFrame({column: numbers(table, column, path) for column in columns})
    if len(bad := values[~(np.isfinite(values) & (values >= 0)).all(axis=1)]):
        raise InputError(f"{path}, line {bad.index[0]}: a value is missing or negative. Give the file as it was made.")
    names = table[name].map(listable) if table[name].str.contains(",").any() else table[name]
    return values.set_axis(pd.Index(names))
