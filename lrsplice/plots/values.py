"""Each sample's value of each alternative, a piece at a time, and the rows that a plot keeps of them."""

from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd

from lrsplice.plots.source import Source
from lrsplice.runtime.errors import InputError
from lrsplice.stats.components import STEADY_READS
from lrsplice.store.blocks import event_totals
from lrsplice.store.results import KEY, companion, read_sample_values
from lrsplice.store.study import Block
from lrsplice.store.study_writer import FEWEST_LSV_READS, FEWEST_READS


def kind_of(source: Source) -> str:
    """What the rows are: those that were tested, or the study's most direct measure."""
    if source.result:
        if "kind" not in source.info:
            raise InputError(f"{source.name} has lost the .json file that lay beside it. Put that back.")
        if source.kind == "tail":
            raise InputError(f"{source.name} tests tail lengths, which this plot does not show. Try plot volcano.")
        return source.info["kind"]
    preferred = {"short": ["bunch", "lsv"], "array": ["path"]}.get(source.platform, [])
    return next((kind for kind in preferred if source.study.info["events"].get(kind)), "isoform")


def unit_of(source: Source) -> str:
    reads = "reads" if source.imported else "normalised reads"
    return {"isoform": "Share of the gene", "intron": f"log₂ ({reads} + 1)"}.get(kind_of(source), "PSI")


def row_keys(table: pd.DataFrame, kind: str) -> pd.MultiIndex:
    """For each row of a result's table, the row of the values that it describes."""
    if kind == "intron":
        return _same(_intron_names(table))
    return pd.MultiIndex.from_frame(table[KEY]) if "alternative" in table else _same(table["event_id"])


def value_pieces(
    source: Source, adjusted: bool = False, steady: bool = False, genes: Iterable[str] | None = None
) -> Iterator[pd.DataFrame]:
    """Rows × samples, indexed by event and alternative, and NaN where psi.tsv has NA.

    `steady` also hides what rests on few reads. With `genes`, pieces that hold none of them may be skipped.
    """
    kind = kind_of(source)
    if adjusted and not source.imported and source.result and not source.info["covariates"]:
        raise InputError(f"{source.name} was tested without covariates, so there is nothing to adjust for.")
    if source.imported:
        pieces = _stored(source, "adjusted" if adjusted else "samples")
    elif adjusted:
        pieces = _masked(_stored(source, "adjusted"), _measured(source, kind, steady, genes))
    else:
        pieces = _measured(source, kind, steady, genes)
    return (np.log2(piece + 1) for piece in pieces) if kind == "intron" else pieces


def chosen_rows(pieces: Iterable[pd.DataFrame], keys: pd.MultiIndex) -> pd.DataFrame:
    """Those rows, in that order; all NaN where there is none."""
    found = pd.concat([piece[piece.index.isin(keys)] for piece in pieces])
    return found[~found.index.duplicated()].reindex(keys)


def _measured(source: Source, kind: str, steady: bool, genes: Iterable[str] | None) -> Iterator[pd.DataFrame]:
    wanted = None if genes is None else set(genes)
    for block in source.study.batches(kind, source.platform):
        if wanted is None or not wanted.isdisjoint(block.genes.index):
            if kind == "intron":
                piece = _intron_values(block)[source.samples] / pd.Series(source.info["size_factors"])[source.samples]
            else:
                piece = isoform_values(block, steady) if kind == "isoform" else _event_values(block, steady)
            yield piece[source.samples]


def isoform_values(block: Block, steady: bool = False) -> pd.DataFrame:
    shares = block.matrix("isoform_share")
    if steady:
        shares[block.matrix("isoform_depth") < STEADY_READS] = np.nan
    return pd.DataFrame(shares, _same(block.isoforms["transcript_id"]), block.samples)


def shown_psi(psi: np.ndarray, reads: np.ndarray, kind: str | None, min_reads: int | None) -> np.ndarray:
    """NaN where psi.tsv has NA. `reads` are those of the whole event, and `min_reads` is the study's option."""
    return np.where(reads < (min_reads or (FEWEST_LSV_READS if kind == "lsv" else FEWEST_READS)), np.nan, psi)


def _event_values(block: Block, steady: bool) -> pd.DataFrame:
    psi = block.matrix("psi")
    if block.study.has("counts", block.platform):
        reads = event_totals(block.matrix("counts"), block.offsets)
        psi = shown_psi(psi, reads, block.kind, block.study.info["options"].get("min_reads"))
        psi[reads < steady * STEADY_READS] = np.nan
    return pd.DataFrame(psi, pd.MultiIndex.from_frame(block.alternatives[KEY]), block.samples)


def _intron_values(block: Block) -> pd.DataFrame:
    junctions = (block.edges["kind"] == "junction").to_numpy()
    return pd.DataFrame(block.matrix("edge_counts"), _same(_intron_names(block.edges)), block.samples)[junctions]


def _stored(source: Source, part: str) -> Iterator[pd.DataFrame]:
    if (table := getattr(source.result, part, None)) is not None:
        return iter([table.set_index(KEY)[source.samples]])
    if source.result and source.result.path and (file := companion(source.result.path, f"{part}.tsv")).exists():
        return read_sample_values(file, source.samples)
    if part == "adjusted":
        raise InputError(
            f"{source.name} has no adjusted values. Give a result of lrsplice test --covariates, with the method "
            "isoform, dsr or dsa."
        )
    raise InputError(f"{source.name} has no values per sample. Import it again with its counts and --samples.")


def _masked(pieces: Iterable[pd.DataFrame], raw: Iterable[pd.DataFrame]) -> Iterator[pd.DataFrame]:
    """With the gaps of the raw values, of which one bit each is kept."""
    seen = pd.concat([pd.DataFrame(np.packbits(piece.notna(), axis=1), piece.index) for piece in raw])
    seen = seen[~seen.index.duplicated()]
    for piece in pieces:
        bits = seen.reindex(piece.index, fill_value=0).to_numpy(np.uint8)
        yield piece.where(np.unpackbits(bits, axis=1, count=piece.shape[1]).astype(bool))


def _intron_names(table: pd.DataFrame) -> pd.Series:
    return table["contig"] + ":" + table["start"].astype(str) + "-" + table["end"].astype(str) + ":" + table["strand"]


def _same(names: pd.Series) -> pd.MultiIndex:
    return pd.MultiIndex.from_arrays([names, names], names=KEY)
