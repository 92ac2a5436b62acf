"""Interactions between genes: edge lists, and STRING's files as they are downloaded."""

import logging
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from lrsplice.io.files import damaged, first_bytes, open_bytes
from lrsplice.io.tables import column_key, is_missing, numbers, read_rows, read_table
from lrsplice.runtime.errors import InputError

log = logging.getLogger(__name__)

PAIR_TITLES = (
    ("official_symbol_interactor_a", "official_symbol_interactor_b"),  # BioGRID
    ("preferredname_a", "preferredname_b"),  # STRING's API
    ("node1", "node2"),  # STRING's web pages
    *((f"{word}{a}", f"{word}{b}") for word in ("gene", "protein") for a, b in ("12", ("_1", "_2"), ("_a", "_b"))),
    ("source", "target"),
    ("from", "to"),
)
_TITLES = [title for pair in PAIR_TITLES for title in pair]
_LINKS = re.compile(rb"protein1([ ,\t])protein2\1.*combined_score\s+\d+\.")
_PROTEIN = r"\d+\.[A-Za-z]\S*"  # STRING's: a taxon and an identifier
_INFO = re.compile(rb"#?(string_protein_id|protein_external_id)([,\t])preferred_name")


def read_interactions(paths: Sequence[Path], min_score: int) -> pd.DataFrame:
    """The pairs of all files, as the columns a and b. `min_score` is on STRING's scale, up to 1000."""
    infos = [path for path in paths if _INFO.match(first_bytes(path))]
    parts = []
    for path in (path for path in paths if path not in infos):
        pairs = _string_links(path, min_score) if _LINKS.match(first_bytes(path)) else _edge_list(path, min_score)
        of_proteins = _LINKS.match(first_bytes(path)) or pairs["a"].str.fullmatch(_PROTEIN).all()
        parts.append(_as_genes(pairs, path, infos) if of_proteins else pairs)
    if not parts:
        raise InputError(f"{paths[0]} only names STRING's proteins. Give its protein.links file too.")
    return pd.concat(parts, ignore_index=True).drop_duplicates()


def _edge_list(path: Path, min_score: int) -> pd.DataFrame:
    rows = read_rows(path, _TITLES)[1]
    keys = [{column_key(cell) for cell in cells} for _, cells in rows[:50]]
    if titles := next((pair for pair in PAIR_TITLES if any(own >= set(pair) for own in keys)), None):
        del rows
        table = read_table(path, [*titles, "combined_score"])
        if not set(titles) <= set(table):
            raise InputError(f"{path}: the rows do not fit the header. Give each row its two genes, with tabs between.")
        if "combined_score" in table:
            scores = numbers(table, "combined_score", path)
            if len(bad := table["combined_score"][~scores.between(0, 1000)]):
                raise InputError(
                    f"{path}, line {bad.index[0]}: '{bad.iloc[0]}' is no score up to 1 or 1000. Correct it."
                )
            table = table[scores >= (min_score if scores.max() > 1 else min_score / 1000)]
            log.info("%s: kept %d of %d links, which score at least %d.", path, len(table), len(scores), min_score)
        pairs = table[list(titles)].set_axis(["a", "b"], axis=1)
    else:
        # An unknown header is a pair of genes that match nothing. Cytoscape's SIF has `pp` between the genes.
        cells = (cells[::2] if cells[1:2] == ["pp"] else cells for _, cells in rows if cells[0][:1] != "#")
        pairs = pd.DataFrame([own[:2] for own in cells if len(own) > 1], columns=["a", "b"], dtype=str)
    pairs = pairs[~(is_missing(pairs["a"]) & is_missing(pairs["b"]))]  # a gene whose partner has no name still counts
    if pairs.empty:
        raise InputError(f"{path} holds no interactions. Give two gene symbols on each line, or lower --min-score.")
    return pairs


def _as_genes(proteins: pd.DataFrame, path: Path, infos: list[Path]) -> pd.DataFrame:
    # A filtered download has more after its version, as in 9606.protein.links.v12.0.min700.onlyAB.csv.gz.
    if not infos and (version := re.match(r"(\d+)\.protein\..*?(v\d+\.\d+)", path.name)):
        beside = sorted(path.parent.glob(f"{version[1]}.protein.info.{version[2]}.*"))
        infos = [file for file in beside if _INFO.match(first_bytes(file))]
    if not infos:
        raise InputError(
            f"{path} names proteins, not genes. Download the species' protein.info file from STRING too, and put it "
            "in the same folder or list it after --interactions."
        )
    names: dict[str, str] = {}
    for batch in (batch for info in infos for batch in _batches(info, {"f0": pa.string(), "f1": pa.string()})):
        names.update(zip(batch[0].to_pylist(), batch[1].to_pylist(), strict=True))
    genes = proteins.apply(lambda column: column.map(names))
    if len(unnamed := proteins.to_numpy()[genes.isna().to_numpy()]):
        raise InputError(f"{infos[0]} lacks {unnamed[0]} of {path}. Download both for one species and version.")
    return genes


def _string_links(path: Path, min_score: int) -> pd.DataFrame:
    titles = first_bytes(path).replace(b",", b" ").split()
    score = f"f{titles.index(b'combined_score')}"
    kept, total, species = [], 0, set()
    for batch in _batches(path, {"f0": pa.string(), "f1": pa.string(), score: pa.float64()}):
        species |= {batch[0][i].as_py().partition(".")[0] for i in (0, len(batch) - 1)}
        if len(species) > 1:
            raise InputError(f"{path} holds several species. Choose yours on STRING's download page first.")
        kept.append(batch.filter(pc.greater_equal(batch[2], min_score)))
        total += len(batch)
    links = pa.Table.from_batches(kept).to_pandas()
    if links.empty:
        raise InputError(f"No link of {path} scores {min_score} or more. Lower --min-score.")
    log.info("%s: kept %s of %s links, which score at least %d.", path, f"{len(links):,}", f"{total:,}", min_score)
    return links[["f0", "f1"]].set_axis(["a", "b"], axis=1)


def _batches(path: Path, types: dict[str, pa.DataType]) -> Iterator[pa.RecordBatch]:
    """STRING offers its files with spaces, tabs or commas. Only the last kind quotes its cells."""
    separator = re.sub(rb"^[#\w]+", b"", first_bytes(path))[:1].decode()
    try:
        with open_bytes(path) as file:
            yield from csv.open_csv(
                file,
                csv.ReadOptions(use_threads=False, skip_rows=1, autogenerate_column_names=True),
                csv.ParseOptions(delimiter=separator, quote_char='"' if separator == "," else False),
                csv.ConvertOptions(column_types=types, include_columns=list(types)),
            )
    except pa.ArrowException as error:
        raise damaged(path, error) from error
