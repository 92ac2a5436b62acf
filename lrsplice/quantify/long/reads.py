"""The assigned reads of a discovery folder, kept on disk locus by locus, and the catalog's isoforms that they fit."""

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
from lrsplice.quantify.short.loci import locus_rows
from lrsplice.store.discovery import DiscoveryFolder
from lrsplice.store.read_spans import read_spans
from lrsplice.store.study import runs

READ = np.dtype([("sample", "i4"), ("isoform", "i4"), ("start", "u4"), ("end", "u4")])
TRIM = 15  # nt at each end of a read that say nothing of its structure: aligners seldom splice so short a piece
OVERSHOOT = 200  # nt by which a read may pass the TSS or poly(A) site of an isoform that it fits
ZONE, ZONE_EDGES = 200, (-80, -25, -8, 8, 25, 80)  # zones of 3' ends are this wide, and cut around each poly(A) site
AT_ONCE = 2_000_000  # reads, or pairs of a read and an isoform


class Fits(NamedTuple):
    """Read r fits the isoforms offsets[r]:offsets[r + 1], which may be none."""

    sample: np.ndarray
    zone: np.ndarray  # a number that reads share if their 3' ends lie together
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
    """A locus is a set of genes whose exons overlap. The catalog's isoforms are numbered locus by locus, and after
    them come those of its genes that only the folder has."""

    path: Path
    bounds: np.ndarray  # locus i has the reads bounds[i]:bounds[i + 1]
    isoform_bounds: np.ndarray  # and likewise the catalog's isoforms
    rows: np.ndarray  # where each of those is in the catalog
    locus: np.ndarray
    minus: np.ndarray
    exon_offsets: np.ndarray
    exons: np.ndarray
    zone_edges: np.ndarray  # sorted, each as locus << 32 | position

    @classmethod
    def store(cls, folder: DiscoveryFolder, samples: Sequence[str], catalog: Catalog, scratch: Path) -> "LongReads":
        loci, _ = locus_rows(catalog.isoforms, catalog.gene, stranded=True)
        rows, locus = np.concatenate(loci), np.arange(len(loci)).repeat([len(own) for own in loci])
        dropped, siblings = _dropped_isoforms(folder, catalog)
        isoforms = [*(catalog.isoforms[row] for row in rows), *dropped]
        locus = np.append(locus, locus[rows.argsort()[siblings]])
        names, columns = pd.Index([t.id for t in isoforms]), pd.Index(samples)
        unsorted, sizes = scratch / "long.unsorted", np.zeros(len(loci), np.int64)
        with unsorted.open("wb") as file:
            for table in read_spans(folder):
                sample, isoform = _numbers(table["sample"], columns), _numbers(table["transcript_id"], names)
                every = np.rec.fromarrays([sample, isoform, zero_based(table["start"]), table["end"]], dtype=READ)
                reads = every[(sample >= 0) & (isoform >= 0)]
                sizes += np.bincount(locus[reads["isoform"]], minlength=len(sizes))
                reads.tofile(file)
        sites = np.array([t.start if t.strand == "-" else t.end for t in isoforms[: len(rows)]])
        edges = locus[: len(rows), None] << 32 | np.maximum(sites[:, None] + ZONE_EDGES, 0)
        stored = cls(
            path=scratch / "long.reads",
            bounds=np.append(0, sizes.cumsum()),
            isoform_bounds=np.cumsum([0, *map(len, loci)]),
            rows=rows,
            locus=locus,
            minus=np.array([t.strand == "-" for t in isoforms]),
            exon_offsets=np.cumsum([0, *(len(t.exons) for t in isoforms)]),
            exons=np.array([exon for t in isoforms for exon in t.exons], np.int64),
            zone_edges=np.unique(edges),
        )
        stored._sort(unsorted)
        unsorted.unlink()
        return stored

    def of_loci(self, first: int, stop: int) -> np.ndarray:
        return np.memmap(self.path, READ, "r")[self.bounds[first] : self.bounds[stop]]

    def fits(self, reads: np.ndarray) -> Iterator[Fits]:
        """In pieces of bounded size."""
        first, stop = (self.isoform_bounds[self.locus + side].astype(np.int32) for side in (0, 1))
        for a, b in runs(np.append(0, (stop - first)[reads["isoform"]].cumsum()), AT_ONCE):
            piece = reads[a:b]
            spans = piece["isoform"].copy(), piece["start"].astype(np.int64), piece["end"].astype(np.int64)
            length, offsets, isoform, left, right = fit_reads(
                *spans, self.exon_offsets, self.exons, first, stop, TRIM, OVERSHOOT
            )
            missing = np.where(self.minus[isoform], (right, left), (left, right))
            zone = self._zones(self.locus[spans[0]], np.where(self.minus[spans[0]], spans[1], spans[2]))
            yield Fits(np.array(piece["sample"]), zone, length, offsets, isoform, *missing)

    def _zones(self, locus: np.ndarray, position: np.ndarray) -> np.ndarray:
        """Each is named by where it begins."""
        places = locus << 32 | position
        edge = np.append(0, self.zone_edges)[self.zone_edges.searchsorted(places, "right")]
        return np.where(places - edge < ZONE, edge, locus << 32 | position // ZONE * ZONE)

    def _sort(self, unsorted: Path) -> None:
        """A counting sort, which holds only a piece of the reads in memory."""
        ordered, free = np.memmap(self.path, READ, "w+", shape=max(1, self.bounds[-1])), self.bounds[:-1].copy()
        for done in range(0, self.bounds[-1], AT_ONCE):
            reads = np.fromfile(unsorted, READ, AT_ONCE, offset=done * READ.itemsize)
            reads = reads[self.locus[reads["isoform"]].argsort(kind="stable")]
            locus = self.locus[reads["isoform"]]
            ordered[free[locus] + np.arange(len(locus)) - locus.searchsorted(locus)] = reads
            free += np.bincount(locus, minlength=len(free))
        ordered.flush()


def _dropped_isoforms(folder: DiscoveryFolder, catalog: Catalog) -> tuple[list[Transcript], list[int]]:
    """Those that the catalog leaves out, each with the row of one of its gene that it keeps and their reads may fit."""
    if len(folder.counts) == len(catalog.ids):
        return [], []
    rows = list(zip(folder.transcripts, catalog.ids.get_indexer([t.id for t in folder.transcripts]), strict=True))
    kept = {t.gene_id: row for t, row in rows if row >= 0}
    dropped = [t for t, row in rows if row < 0 and t.gene_id in kept]
    return dropped, [kept[t.gene_id] for t in dropped]


def _numbers(cells: pd.Series, names: pd.Index) -> np.ndarray:
    """Where each cell of a categorical column is among the names, or -1."""
    return names.get_indexer(cells.cat.categories)[cells.cat.codes]
