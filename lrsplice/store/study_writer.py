"""Writing a study, a block of genes at a time. store/study.py reads it."""

import json
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from lrsplice.graph.tables import distinct_ids
from lrsplice.io.parquet import RowWriter
from lrsplice.io.tables import append_rows, as_text, number_rows
from lrsplice.model.platforms import PLATFORMS
from lrsplice.store.blocks import Genes, Matrices, event_totals
from lrsplice.store.study import FORMAT, MATRICES
from lrsplice.version import VERSION

# The matrices that are also written as text, and their decimals.
AS_TEXT = {"psi": 4, "psi_sd": 4, "isoform_counts": 2, "isoform_tpm": 3}
LABELS = {
    "alternatives": "gene_id event_id kind alternative contig start end strand isoforms".split(),
    "isoforms": "transcript_id gene_id twins identifiable".split(),
}
FEWEST_READS, FEWEST_LSV_READS = 3, 10  # of an event in a sample, for its PSI to be printed


@dataclass(frozen=True)
class StudyChunk:
    """Everything that is stored about some consecutive genes. Workers make it."""

    tables: dict[str, pa.Table]
    matrices: dict[str, Matrices]  # by platform
    text: dict[tuple[str, str], pa.Array]  # by platform and matrix

    @classmethod
    def of(
        cls, genes: Genes, tables: dict[str, pa.Table], matrices: dict[str, Matrices], least: int | None
    ) -> "StudyChunk":
        fewest = np.where(genes.kinds == "lsv", FEWEST_LSV_READS, FEWEST_READS)[:, None] if least is None else least
        text = {}
        for platform, own in matrices.items():
            worth = own["worth"].repeat(np.diff(genes.offsets), axis=0) if "worth" in own else 1
            sparse = event_totals(own["counts"], genes.offsets) * worth < fewest if "counts" in own else False
            for name in AS_TEXT.keys() & own.keys():
                shown = np.where(sparse, np.nan, own[name]) if MATRICES[name] == "alternatives" else own[name]
                text[platform, name] = number_rows(shown, AS_TEXT[name])
        small = {platform: {n: v.astype(np.float32) for n, v in own.items()} for platform, own in matrices.items()}
        return cls(tables, small, text)


class StudyWriter:
    """Fills an empty folder. `libraries` describes each platform's samples, in the order of its columns."""

    def __init__(self, folder: Path, libraries: Mapping[str, pd.DataFrame]) -> None:
        order = sorted(libraries, key=lambda name: (-len(libraries[name]), list(PLATFORMS).index(name)))
        self._folder, self._libraries = folder, {name: libraries[name] for name in order}
        self._writers: dict[str, RowWriter] = {}
        self._event_ids = Counter[str]()
        self.events = Counter[str]()  # by kind
        # By platform, genes × samples: counts to write in place of the sums over isoforms.
        self.gene_counts: dict[str, pd.DataFrame] = {}
        (folder / "tables").mkdir()

    def add(self, chunk: StudyChunk) -> None:
        tables = dict(chunk.tables)
        tables["events"], tables["alternatives"] = distinct_ids(
            tables["events"], tables["alternatives"], self._event_ids
        )
        self.events.update(tables["events"]["kind"].to_pylist())
        for name, table in tables.items():
            self._writer(name).append(table)
        for platform, matrices in chunk.matrices.items():
            for name, values in matrices.items():
                self._writer(f"{platform}/{name}").append(values)
        for (platform, name), rows in chunk.text.items():
            self._append_text(name, platform, tables[MATRICES[name]].select(LABELS[MATRICES[name]]), rows)
        for platform, matrices in chunk.matrices.items():
            if "isoform_depth" in matrices:
                self._add_gene_counts(platform, tables["genes"], matrices["isoform_depth"])

    def add_tails(self, tails: pd.DataFrame) -> None:
        """The rows of a discovery's tails.tsv."""
        self._writer("tails").append(pa.Table.from_pandas(tails, preserve_index=False).replace_schema_metadata())

    def _add_gene_counts(self, platform: str, genes: pa.Table, depth: np.ndarray) -> None:
        """In whole numbers, since DESeq2 takes no others. Each isoform's row of `depth` has its gene's reads."""
        sizes = genes["isoforms"].to_numpy()
        if not sizes.any():
            return
        names = genes.select(["gene_id"]).filter(sizes > 0)
        counts = np.maximum.reduceat(np.nan_to_num(depth.astype(float)), (sizes.cumsum() - sizes)[sizes > 0])
        if platform in self.gene_counts:
            given = self.gene_counts[platform].reindex(names["gene_id"].to_pylist()).to_numpy(float)
            counts = np.where(np.isnan(given), counts, given)
        self._append_text("gene_counts", platform, names, number_rows(counts, 0))

    def _append_text(self, name: str, platform: str, labels: pa.Table, rows: pa.Array) -> None:
        suffix = "" if platform == next(iter(self._libraries)) else f".{platform}"
        path = self._folder / f"{name}{suffix}.tsv"
        if not path.exists():
            titles = as_text(pd.Series([*labels.column_names, *self._libraries[platform].index]))
            path.write_text("\t".join(titles) + "\n", encoding="utf-8")
        append_rows(path, labels, rows)

    def finish(self, covariates: pd.DataFrame, info: Mapping[str, Any]) -> None:
        samples = covariates.reset_index().astype("string")
        self._writer("samples").append(
            pa.Table.from_pandas(samples, pa.schema(dict.fromkeys(samples, pa.string()))).replace_schema_metadata()
        )
        for writer in self._writers.values():
            writer.close()
        platforms = {
            platform: {
                "matrices": [name for name in MATRICES if f"{platform}/{name}" in self._writers],
                "libraries": json.loads(libraries.rename_axis("sample").reset_index().to_json(orient="records")),
            }
            for platform, libraries in self._libraries.items()
        }
        files = sorted(path.name for path in self._folder.iterdir() if path.is_file())
        stored = {"format": FORMAT, "version": VERSION, **info, "events": dict(sorted(self.events.items()))}
        stored |= {"files": files, "tails": "tails" in self._writers, "platforms": platforms}
        (self._folder / "study.json").write_text(json.dumps(stored, indent=2) + "\n")

    def _writer(self, name: str) -> RowWriter:
        if name not in self._writers:
            self._writers[name] = RowWriter(self._folder / "tables" / f"{name}.parquet")
        return self._writers[name]
