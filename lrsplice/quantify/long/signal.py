"""What a study stores of long reads."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.sparse import csr_array, eye_array

from lrsplice.quantify.disk import DiskMatrix
from lrsplice.quantify.isoform_signal import projected_matrices
from lrsplice.quantify.long.preference import fit_preference, yields
from lrsplice.quantify.long.reads import LongReads
from lrsplice.quantify.long.sharing import ReadClasses, SharedReads
from lrsplice.quantify.long.truncation import Truncation, fit_truncation
from lrsplice.quantify.psi import event_psi
from lrsplice.quantify.short.catalog import Catalog
from lrsplice.quantify.short.isoforms import Estimate, gene_sums
from lrsplice.store.blocks import Genes, Matrices, event_totals
from lrsplice.store.discovery import DiscoveryFolder
from lrsplice.store.study import UNCORRECTED

KNOWN_READS = 0.5  # a PSI that is worth fewer reads is unknown
TESTED = "edge_counts counts variance reference_counts psi worth isoform_share isoform_worth".split()


@dataclass(frozen=True)
class LongSignal:
    libraries: pd.DataFrame
    reads: LongReads
    truncation: Truncation
    curves: np.ndarray | None  # of length preference, if it is corrected
    gene_reads: DiskMatrix
    gene_molecules: DiskMatrix  # on the scale of each sample's reads
    per_million: np.ndarray

    @classmethod
    def measure(
        cls, folder: DiscoveryFolder, counts: pd.DataFrame, catalog: Catalog, correct_bias: bool, scratch: Path
    ) -> "LongSignal":
        """`counts` are the folder's, by the catalog's isoforms and the study's samples."""
        given, lengths = counts.to_numpy(), np.array([t.length for t in catalog.isoforms])
        reads = LongReads.store(folder, list(counts), catalog, scratch)
        gene_reads = np.add.reduceat(given, reads.isoform_bounds[:-1])
        truncation = fit_truncation(reads, given.sum(axis=1) + 0.5, gene_reads)
        libraries = pd.DataFrame({"library_size": counts.sum().round().astype(int)})
        libraries["full_length_share"] = truncation.reaching(2000).round(3)
        curves, molecules = None, given
        if correct_bias and len(libraries) > 1:
            curves = fit_preference(given, lengths, catalog.gene)
            molecules = given / yields(curves, lengths)
            molecules *= given.sum(axis=0) / molecules.sum(axis=0)
            short, long = yields(curves, np.array([1000, 4000]))
            libraries["length_preference"] = np.log2(long / short).round(3)
            libraries["correction"] = _mean_change(given, molecules, catalog.gene).round(4)
        stored = []
        for name, values in ("reads", gene_reads), ("molecules", np.add.reduceat(molecules, reads.isoform_bounds[:-1])):
            stored.append(DiskMatrix.create(scratch / f"long.gene_{name}", *values.shape))
            stored[-1].write_rows(0, values)
        return cls(libraries, reads, truncation, curves, stored[0], stored[1], 1e6 / given.sum(axis=0))

    def matrices(self, genes: Genes) -> Matrices:
        rows = range(genes.isoform_rows[0], genes.isoform_rows[-1] + 1)
        first, stop = self.reads.gene[rows[0]], self.reads.gene[rows[-1]] + 1
        offsets = self.reads.isoform_bounds[first : stop + 1] - rows.start
        lengths = np.array([isoform.length for graph in genes.graphs for isoform in graph.isoforms])
        even = np.ones((len(rows), len(self.libraries)))
        favoured = even if self.curves is None else yields(self.curves, lengths)
        classes = ReadClasses.of(self.reads.fits(self.reads.of_genes(first, stop)), self.truncation, rows)
        block = _Block(genes, offsets, SharedReads(classes, offsets, favoured), self.per_million)
        plain = block.matrices(even, self.gene_reads.read(np.arange(first, stop)))
        if self.curves is None:
            return plain
        corrected = block.matrices(favoured, self.gene_molecules.read(np.arange(first, stop)))
        return corrected | {UNCORRECTED + name: plain[name] for name in TESTED}


class _Ratios:
    """Divisions of sets of isoforms into parts, and what one read is worth to each in each sample."""

    def __init__(self, parts: csr_array, offsets: np.ndarray, wholes: csr_array, shared: SharedReads) -> None:
        self.parts, self.offsets, self.wholes, self.pooled = parts, offsets, wholes, shared.pooled[:, None]
        self.informative = shared.informative(parts, offsets, wholes)

    def worth(self, molecules_per_read: np.ndarray) -> np.ndarray:
        """The binomial trials per molecule. A disfavoured isoform's molecules rest on few reads, and so count less.

        This is worked out at the study's shares, since weights that follow a sample's own outcome would bias a test.
        """
        sizes, weighted = np.diff(self.offsets), self.pooled * molecules_per_read
        psi = self.parts @ self.pooled / np.maximum(self.wholes @ self.pooled, 1e-300).repeat(sizes, axis=0)
        plain, actual = (
            (1 - 2 * psi) * (self.parts @ values) + psi**2 * (self.wholes @ values).repeat(sizes, axis=0)
            for values in (self.pooled, weighted)
        )
        plain, actual = (np.maximum(np.add.reduceat(v, self.offsets[:-1]), 0) + 1e-12 for v in (plain, actual))
        return self.informative * plain / actual


class _Block:
    """The matrices of consecutive genes, with or without the correction."""

    def __init__(self, genes: Genes, offsets: np.ndarray, shared: SharedReads, per_million: np.ndarray) -> None:
        self.genes, self.counts, self.per_million = genes, shared.counts, per_million
        self.gene = np.arange(len(offsets) - 1).repeat(np.diff(offsets))
        size, alternatives = len(self.gene), genes.isoforms_of(genes.alternatives)
        whole_genes = _summing(offsets)[self.gene]
        self.isoforms = _Ratios(eye_array(size, format="csr"), np.arange(size + 1), whole_genes, shared)
        self.events = _Ratios(alternatives, genes.offsets, _summing(genes.offsets) @ alternatives, shared)

    def matrices(self, favoured: np.ndarray, gene_molecules: np.ndarray) -> Matrices:
        genes, counts = self.genes, self.counts
        depth, share = gene_sums(counts, counts / favoured, self.gene)
        molecules, totals = np.nan_to_num(share) * gene_molecules[self.gene], gene_molecules[self.gene]
        relative = gene_sums(counts / favoured, counts, self.gene)[0]
        per_read = (totals + 1e-6) / (relative + 1e-6) / favoured
        trials = totals * self.isoforms.worth(per_read) * (depth > 0)
        padded = (share * trials + 0.5) / (trials + 1)
        share_sd, worth = np.sqrt(padded * (1 - padded) / (trials + 1)), self.events.worth(per_read)
        found = Estimate(counts, molecules, depth, share, share_sd, np.maximum(1, (depth + 1) / (trials + 1)))
        matrices = projected_matrices(genes, found, self.per_million, 1.0)
        informative = matrices["counts"] * worth.repeat(np.diff(genes.offsets), axis=0)
        psi = event_psi(genes.kinds, genes.offsets, informative, informative, np.ones(informative.shape))
        known = event_totals(informative, genes.offsets) >= KNOWN_READS
        return matrices | {
            "psi": np.where(known, psi[0], np.nan),
            "psi_sd": np.where(known, psi[1], np.nan),
            "variance": matrices["counts"],  # what there is beyond it is in `worth`
            "worth": worth,
            "isoform_worth": trials / np.maximum(depth, 1e-9),
        }


def _summing(offsets: np.ndarray) -> csr_array:
    """The matrix that adds up the rows offsets[i]:offsets[i + 1]."""
    return csr_array((np.ones(offsets[-1]), np.arange(offsets[-1]), offsets), shape=(len(offsets) - 1, offsets[-1]))


def _mean_change(counts: np.ndarray, molecules: np.ndarray, gene: np.ndarray) -> np.ndarray:
    """Per sample, by how much the correction moves an isoform's share, in genes where several have reads."""
    before, after = (gene_sums(counts, values, gene)[1] for values in (counts, molecules))
    mixed = (before > 0.01) & (before < 0.99)
    return np.where(mixed, np.abs(after - before), 0).sum(axis=0) / np.maximum(mixed.sum(axis=0), 1)
