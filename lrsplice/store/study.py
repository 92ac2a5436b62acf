"""The stored study: samples, genes, events and every platform's signals. docs/study.md describes the files.

    study = Study(path)
    for block in study.batches(kind="bunch"):       # or study.gene("G1"), or study.whole()
        block.events, block.alternatives, block.offsets, block.matrix("counts")

Tables are 1-based and closed, as users read them; the records of `Block.graphs` are 0-based like all others.
"""

import json
from collections import namedtuple
from collections.abc import Collection, Iterator
from functools import cached_property
from itertools import islice, pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from lrsplice.io.files import or_inside
from lrsplice.io.parquet import RowReader
from lrsplice.model.coordinates import zero_based
from lrsplice.model.graph import Alternative, Edge, Event, SpliceGraph
from lrsplice.model.transcript import Transcript
from lrsplice.runtime.errors import InputError
from lrsplice.runtime.messages import counted
from lrsplice.runtime.output import current_path

FORMAT = 2  # format 1 differs only in lacking matrices and kinds of event, so it opens as it is
TABLES = ("edges", "isoforms", "events", "alternatives")

# Each matrix has a column per sample of its platform, and the rows of one table. NaN is "not measured".
MATRICES = {
    "edge_counts": "edges",  # reads after stack removal; a retained intron's are on the scale of a junction's
    "edge_variance": "edges",  # their variance under the bootstrap over read positions; at least the count
    "edge_exposure": "edges",  # reads per molecule, over those of the average library; only where libraries differ
    "counts": "alternatives",  # reads; summed over the alternative's measured edges
    "variance": "alternatives",  # their bootstrap variance
    "signal": "alternatives",  # linear and comparable within an event: reads per junction's worth, TPM or intensity
    "psi": "alternatives",
    "psi_sd": "alternatives",
    "reference_counts": "events",  # NaN for events without a reference path
    "reference_signal": "events",
    "residual": "events",  # of the NNLS fit, relative to the reference; the same in every column
    "probes": "alternatives",  # how many an array has on the path; the same in every column
    "reference_probes": "events",
    "isoform_counts": "isoforms",  # estimated reads or fragments
    "isoform_depth": "isoforms",  # those of its whole gene, with what belongs to isoforms that the catalog lacks
    "isoform_tpm": "isoforms",
    "isoform_share": "isoforms",  # of the gene's molecules, unlisted ones included; NaN where it has no reads
    "isoform_share_sd": "isoforms",  # its sampling error, from depth and from reads that fit several isoforms
    "isoform_inflation": "isoforms",  # variance of the estimate over that of unambiguous reads; 1 or more
    # The binomial trials that a read is worth in each sample: near 0 where the reads cannot tell the choices apart.
    "worth": "events",
    "isoform_worth": "isoforms",
}
# What a matrix would hold if the libraries' biases had not been corrected. It is stored only where that differs.
UNCORRECTED = "uncorrected_"
MATRICES |= {UNCORRECTED + name: table for name, table in MATRICES.items()}


class Study:
    """A study folder, opened for reading. Opening reads only the samples and the list of genes.

    samples: the sheet's covariates as text, NA where missing, indexed by sample in the sheet's order.
    platforms: those of PLATFORMS that were measured, the default first. They are never pooled: a specimen with
        long and short reads is one row of `samples`, and one column in the matrices of each platform.
    genes: gene_name, contig, start, end, strand and the row counts of TABLES, indexed by gene_id. Without a
        catalog each bunch stands for a gene.
    """

    def __init__(self, path: Path | str) -> None:
        self.path = Path(path)
        try:
            self.info: dict[str, Any] = json.loads(self.file("study.json").read_text())
            stored_format = self.info["format"]
        except (OSError, ValueError, KeyError, TypeError) as error:
            remedy = f"Give the folder that lrsplice quantify wrote{or_inside(self.path, 'study')}."
            raise InputError(f"{path} is not a study. {remedy}") from error
        if stored_format > FORMAT:
            raise InputError(f"{path} was written by lrsplice {self.info['version']}. Upgrade to read it.")
        self.platforms = tuple(self.info["platforms"])
        self._readers: dict[str, RowReader] = {}
        self.samples = self.reader("samples").table().to_pandas().set_index("sample")
        self.genes = self.reader("genes").table().to_pandas().set_index("gene_id")
        self.bounds = {table: np.concatenate([[0], np.cumsum(self.genes[table])]).astype(int) for table in TABLES}

    def __repr__(self) -> str:
        sizes = ", ".join(counted(int(self.bounds[f"{row}s"][-1]), row) for row in ("isoform", "event"))
        samples = f"{counted(len(self.samples), 'sample')} ({', '.join(self.platforms)})"
        return f"<Study {self.path}: {samples}, {counted(len(self.genes), 'gene')}, {sizes}>"

    def __fspath__(self) -> str:
        return str(self.path)

    def __reduce__(self) -> tuple[type, tuple[Path]]:
        return Study, (self.path,)

    def file(self, name: str) -> Path:
        """Where one of the study's files is, such as `isoforms.gtf`."""
        return current_path(self.path, name)

    @property
    def genome(self) -> Path | None:
        """The genome that the study was made with, if it is still there."""
        path = self.info.get("genome")
        return Path(path) if path and Path(path).is_file() else None

    @cached_property
    def isoform_names(self) -> pd.Series:
        """By identifier, each isoform's readable name, or else that identifier."""
        table = self.reader("isoforms").table()
        ids = table["transcript_id"].to_pandas()
        names = table["name"].to_pandas() if "name" in table.column_names else ids
        return names.mask(names == "", ids).set_axis(ids)

    def reader(self, name: str) -> RowReader:
        if name not in self._readers:
            self._readers[name] = RowReader(self.file(f"tables/{name}.parquet"))
        return self._readers[name]

    def platform(self, name: str | None = None) -> str:
        """The platform of that name, or the default: the one with most samples."""
        if name and name not in self.platforms:
            raise InputError(f"{self.path} has no {name} signal. Choose from: {', '.join(self.platforms)}.")
        return name or self.platforms[0]

    def libraries(self, platform: str | None = None) -> pd.DataFrame:
        """A platform's samples in the order of its columns: library_size and what was inferred about each."""
        return pd.DataFrame(self.info["platforms"][self.platform(platform)]["libraries"]).set_index("sample")

    def has(self, matrix: str, platform: str | None = None) -> bool:
        return matrix in self.info["platforms"][self.platform(platform)]["matrices"]

    def is_corrected(self, platform: str | None = None) -> bool:
        """Whether the platform's measurements were corrected for the biases of its libraries."""
        return any(self.has(name, platform) for name in MATRICES if name.startswith(UNCORRECTED))

    def gene(self, gene_id: str, kind: str | None = None, platform: str | None = None) -> "Block":
        if gene_id not in self.genes.index:
            raise InputError(f"{self.path} has no gene {gene_id}. Use an identifier from its psi.tsv.")
        row = self.genes.index.get_loc(gene_id)
        return Block(self, row, row + 1, kind, platform)

    def whole(self, kind: str | None = None, platform: str | None = None) -> "Block":
        return Block(self, 0, len(self.genes), kind, platform)

    def batches(
        self, kind: str | None = None, platform: str | None = None, values: int = 2_000_000
    ) -> Iterator["Block"]:
        """All genes, in blocks whose largest matrix holds about `values` numbers. Blocks can be sent to workers."""
        rows = np.cumsum(self.genes[list(TABLES)].max(axis=1).to_numpy()) * len(self.libraries(platform))
        return (Block(self, start, stop, kind, platform) for start, stop in runs(np.append(rows, 0), values))


class Block:
    """Consecutive genes on one platform, read when asked for. `kind` keeps the events of one kind.

    edges: gene_id contig start end strand kind novel hidden holders
    isoforms: transcript_id gene_id contig start end strand length exon_starts exon_ends cds_start cds_end twins
        identifiable name category
    events: event_id gene_id kind event_type contig start end strand alternatives reference_edges
    alternatives: gene_id event_id kind alternative contig start end strand isoforms edges holders

    `holders` and `edges` are lists of row numbers within the gene's isoforms and edges. `isoforms` names the
    holders, and `twins` the isoforms that short reads cannot tell from this one, with commas between.
    `identifiable` is false for twins, and wherever else different mixtures of isoforms give the same short reads.
    """

    def __init__(self, study: Study, start: int, stop: int, kind: str | None, platform: str | None) -> None:
        self.study, self.start, self.stop, self.kind = study, start, stop, kind
        self.platform = study.platform(platform)

    def on(self, platform: str) -> "Block":
        """The same rows on another platform."""
        return Block(self.study, self.start, self.stop, self.kind, platform)

    @property
    def samples(self) -> list[str]:
        return list(self.study.libraries(self.platform).index)

    @property
    def genes(self) -> pd.DataFrame:
        return self.study.genes.iloc[self.start : self.stop]

    @cached_property
    def edges(self) -> pd.DataFrame:
        return self._table("edges")

    @cached_property
    def isoforms(self) -> pd.DataFrame:
        return _with_names(self._table("isoforms"))

    @cached_property
    def events(self) -> pd.DataFrame:
        return self._table("events")

    @cached_property
    def alternatives(self) -> pd.DataFrame:
        return self._table("alternatives")

    @property
    def offsets(self) -> np.ndarray:
        """Event i has the alternatives offsets[i]:offsets[i + 1]."""
        return np.concatenate([[0], np.cumsum(self.events["alternatives"])]).astype(int)

    def gene_offsets(self, table: str) -> np.ndarray:
        """Gene i has the rows offsets[i]:offsets[i + 1] of `edges` or `isoforms`."""
        bounds = self.study.bounds[table][self.start : self.stop + 1]
        return bounds - bounds[0]

    def matrix(self, name: str) -> np.ndarray:
        """One of MATRICES, as rows by `samples`. It is all NaN if the platform does not measure it."""
        table = MATRICES[name]
        start, stop = self._rows(table)
        if self.study.has(name, self.platform):
            values = self.study.reader(f"{self.platform}/{name}").matrix(start, stop)
        else:
            values = np.full((stop - start, len(self.samples)), np.nan)
        if self.kind and table in ("events", "alternatives"):
            values = values[self._chosen[table]]
        return values.astype(float)

    def transcripts(self, only: Collection[str] | None = None) -> list[Transcript]:
        """`isoforms` as records. Here and below, `only` keeps those of some genes."""
        names, table = self.genes["gene_name"].to_dict(), _of_genes(self.isoforms, only)
        return [_transcript(row, names[row.gene_id]) for row in _records(table)]

    def graphs(self, only: Collection[str] | None = None) -> list[SpliceGraph]:
        edges, isoforms, graphs = _records(_of_genes(self.edges, only)), iter(self.transcripts(only)), []
        for gene in _records(_of_genes(self.genes.reset_index(), only)):
            own = list(islice(edges, gene.edges))
            graphs.append(
                SpliceGraph(
                    gene.gene_id,
                    gene.contig,
                    gene.strand,
                    tuple([Edge(zero_based(edge.start), edge.end, edge.kind) for edge in own]),
                    tuple(islice(isoforms, gene.isoforms)),
                    tuple([tuple(edge.holders.tolist()) for edge in own]),
                )
            )
        return graphs

    def event_records(self, only: Collection[str] | None = None) -> list[Event]:
        """`events` as records, whose indices point into their genes' `graphs`."""
        alternatives = (
            Alternative(row.alternative, tuple(row.edges.tolist()), tuple(row.holders.tolist()))
            for row in _records(_of_genes(self.alternatives[["gene_id", "alternative", "edges", "holders"]], only))
        )
        records = []
        for row in _records(_of_genes(self.events, only)):
            own = tuple(islice(alternatives, row.alternatives))
            edges, span, reference = tuple(row.reference_edges.tolist()), (zero_based(row.start), row.end), None
            if edges:
                isoforms = tuple(sorted({i for alternative in own for i in alternative.isoforms}))
                reference = Alternative("reference", edges, isoforms)
            records.append(Event(row.event_id, row.gene_id, row.kind, row.event_type, *span, own, reference))
        return records

    def _rows(self, table: str) -> tuple[int, int]:
        return int(self.study.bounds[table][self.start]), int(self.study.bounds[table][self.stop])

    @cached_property
    def _chosen(self) -> dict[str, np.ndarray]:
        events = self.study.reader("events").table(*self._rows("events"))
        chosen = events["kind"].to_numpy() == self.kind
        return {"events": chosen, "alternatives": np.repeat(chosen, events["alternatives"].to_numpy())}

    def _table(self, name: str) -> pd.DataFrame:
        table = self.study.reader(name).table(*self._rows(name))
        if self.kind and name in ("events", "alternatives"):
            table = table.filter(self._chosen[name])
        return table.to_pandas()


def runs(offsets: np.ndarray, size: int) -> Iterator[tuple[int, int]]:
    """Cut items, of which the i-th begins at row offsets[i], into consecutive runs of about `size` rows."""
    cuts = np.flatnonzero(np.diff(offsets[:-1] // max(1, size))) + 1
    return pairwise([0, *cuts.tolist(), len(offsets) - 1])


def _of_genes(table: pd.DataFrame, only: Collection[str] | None) -> pd.DataFrame:
    return table if only is None else table[table["gene_id"].isin(list(only))]


def _records(table: pd.DataFrame) -> Iterator[Any]:
    """As `itertuples`, which is several times slower on columns of text."""
    row = namedtuple("row", table.columns)  # type: ignore[misc]
    return map(row._make, zip(*(column.tolist() for _, column in table.items()), strict=True))


def _with_names(isoforms: pd.DataFrame) -> pd.DataFrame:
    """Studies of format 1 have no names and no classes."""
    return isoforms if "name" in isoforms else isoforms.assign(name="", category="")


def _transcript(row: Any, gene_name: str) -> Transcript:
    exons = tuple(zip(zero_based(row.exon_starts).tolist(), row.exon_ends.tolist(), strict=True))
    cds = None if pd.isna(row.cds_start) else (zero_based(int(row.cds_start)), int(row.cds_end))
    category = (("category", row.category),) if row.category else ()
    return Transcript(
        row.transcript_id, row.gene_id, row.contig, row.strand, exons, gene_name, cds, row.name, attributes=category
    )
