"""The assigned reads of a discovery folder, kept on disk gene by gene, and the catalog's isoforms that they fit."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from lrsplice.model.coordinates import zero_based
from lrsplice.model.transcript import Transcript
from lrsplice.quantify.long._reads import fit_reads
from lrsplice.quantify.short.catalog import Catalog
from lrsplice.store.discovery import DiscoveryFolder
from lrsplice.store.read_spans import read_spans
from lrsplice.store.study import runs

READ = np.dtype([("sample", "i4"), ("isoform", "i4"), ("start", "u4"), ("end", "u4")])
TRIM = 15  # nt at each end of a read that say nothing of its structure: aligners seldom splice so short a piece
OVERSHOOT = 200  # nt by which a read may pass the TSS or poly(A) site of an isoform that it fits
AT_ONCE = 2_000_000  # reads, or pairs of a read and an isoform


class Fits(NamedTuple):
    """Read r fits the isoforms offsets[r]:offsets[r + 1], which may be none."""

    sample: np.ndarray
    length: np.ndarray
    offsets: np.ndarray
    isoform: np.ndarray
    missing_5: np.ndarray  # the isoform's bases that lie 5' of the read; negative if the read passes its TSS
    missing_3: np.ndarray

    @property
    def read(self) -> np.ndarray:
        """The read of each entry of `isoform`."""
        return np.repeat(np.arange(len(self.sample)), np.diff(self.offsets))


@dataclass(frozen=True)
class LongReads:
    """Isoforms are numbered as in the catalog. After them come those of its genes that only the folder has."""

    path: Path
    bounds: np.ndarray  # gene g has the reads bounds[g]:bounds[g + 1]
    isoform_bounds: np.ndarray  # and likewise the catalog's isoforms
    gene: np.ndarray
    minus: np.ndarray
    exon_offsets: np.ndarray
    exons: np.ndarray

    @classmethod
    def store(cls, folder: DiscoveryFolder, samples: Sequence[str], catalog: Catalog, scratch: Path) -> "LongReads":
        isoforms, gene = _with_dropped_isoforms(folder, catalog)
        names, columns = pd.Index([t.id for t in isoforms]), pd.Index(samples)
        unsorted, sizes = scratch / "long.unsorted", np.zeros(len(catalog.genes), np.int64)
        with unsorted.open("wb") as file:
            for table in read_spans(folder):
                sample, isoform = _numbers(table["sample"], columns), _numbers(table["transcript_id"], names)
                reads = np.rec.fromarrays([sample, isoform, zero_based(table["start"]), table["end"]], dtype=READ)
                reads = reads[(sample >= 0) & (isoform >= 0)]
                sizes += np.bincount(gene[reads["isoform"]], minlength=len(sizes))
                reads.tofile(file)
        stored = cls(
            path=scratch / "long.reads",
            bounds=np.append(0, sizes.cumsum()),
            isoform_bounds=np.append(0, np.bincount(catalog.gene).cumsum()),
            gene=gene,
            minus=np.array([t.strand == "-" for t in isoforms]),
            exon_offsets=np.cumsum([0, *(len(t.exons) for t in isoforms)]),
            exons=np.array([exon for t in isoforms for exon in t.exons], np.int64),
        )
        stored._sort(unsorted)
        unsorted.unlink()
        return stored

    def of_genes(self, first: int, stop: int) -> np.ndarray:
        return np.memmap(self.path, READ, "r")[self.bounds[first] : self.bounds[stop]]

    def fits(self, reads: np.ndarray) -> Iterator[Fits]:
        """In pieces of bounded size."""
        first, stop = (self.isoform_bounds[self.gene + side].astype(np.int32) for side in (0, 1))
        for a, b in runs(np.append(0, (stop - first)[reads["isoform"]].cumsum()), AT_ONCE):
            piece = reads[a:b]
            spans = piece["isoform"].copy(), piece["start"].astype(np.int64), piece["end"].astype(np.int64)
            length, offsets, isoform, left, right = fit_reads(
                *spans, self.exon_offsets, self.exons, first, stop, TRIM, OVERSHOOT
            )
            missing = np.where(self.minus[isoform], (right, left), (left, right))
            yield Fits(np.array(piece["sample"]), length, offsets, isoform, *missing)

    def _sort(self, unsorted: Path) -> None:
        """A counting sort, which holds only a piece of the reads in memory."""
        ordered, free = np.memmap(self.path, READ, "w+", shape=max(1, self.bounds[-1])), self.bounds[:-1].copy()
        for done in range(0, self.bounds[-1], AT_ONCE):
            reads = np.fromfile(unsorted, READ, AT_ONCE, offset=done * READ.itemsize)
            reads = reads[self.gene[reads["isoform"]].argsort(kind="stable")]
            gene = self.gene[reads["isoform"]]
            ordered[free[gene] + np.arange(len(gene)) - gene.searchsorted(gene)] = reads
            free += np.bincount(gene, minlength=len(free))
        ordered.flush()


def _with_dropped_isoforms(folder: DiscoveryFolder, catalog: Catalog) -> tuple[list[Transcript], np.ndarray]:
    """A truncated read that went to an isoform which the catalog leaves out may fit one that it keeps."""
    if len(folder.counts) == len(catalog.ids):
        return catalog.isoforms, catalog.gene
    rows = list(zip(folder.transcripts, catalog.ids.get_indexer([t.id for t in folder.transcripts]), strict=True))
    genes = {t.gene_id: catalog.gene[row] for t, row in rows if row >= 0}
    dropped = [t for t, row in rows if row < 0 and t.gene_id in genes]
    return [*catalog.isoforms, *dropped], np.array([*catalog.gene, *(genes[t.gene_id] for t in dropped)])


def _numbers(cells: pd.Series, names: pd.Index) -> np.ndarray:
    """Where each cell of a categorical column is among the names, or -1."""
    return names.get_indexer(cells.cat.categories)[cells.cat.codes]
