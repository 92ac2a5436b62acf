"""What a study stores of long reads."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.sparse import csr_array, eye_array

from lrsplice.quantify.disk import DiskMatrix
from lrsplice.quantify.isoform_signal import projected_matrices
from lrsplice.quantify.long.classes import ReadClasses
from lrsplice.quantify.long.preference import fit_preference, yields
from lrsplice.quantify.long.reads import LongReads
from lrsplice.quantify.long.sharing import GivenReads, SharedReads
from lrsplice.quantify.long.truncation import Truncation, fit_truncation
from lrsplice.quantify.psi import event_psi
from lrsplice.quantify.short.catalog import Catalog
from lrsplice.quantify.short.isoforms import Estimate, gene_sums
from lrsplice.store.blocks import Genes, Matrices, event_totals
from lrsplice.store.discovery import DiscoveryFolder
from lrsplice.store.study import UNCORRECTED

KNOWN_READS = 0.5  # a PSI that is worth fewer reads is unknown
BORROWED_READS = 30
TESTED = "edge_counts counts variance reference_counts psi worth isoform_share isoform_worth".split()


@dataclass(frozen=True)
class LongSignal:
    libraries: pd.DataFrame
    reads: LongReads
    truncation: Truncation
    curves: np.ndarray | None  # of length preference, if it is corrected
    lengths: np.ndarray  # of the isoforms, as `reads` numbers them
    molecules: DiskMatrix  # by locus, on the scale of each sample's reads
    per_million: np.ndarray

    @classmethod
    def measure(
        cls, folder: DiscoveryFolder, counts: pd.DataFrame, catalog: Catalog, correct_bias: bool, scratch: Path
    ) -> "LongSignal":
        """`counts` are the folder's, by the catalog's isoforms and the study's samples."""
        given, lengths = counts.to_numpy(), np.array([t.length for t in catalog.isoforms])
        reads = LongReads.store(folder, list(counts), catalog, scratch)
        rows, firsts = reads.rows, reads.isoform_bounds[:-1]
        truncation = fit_truncation(reads, given.sum(axis=1)[rows] + 0.5, np.add.reduceat(given[rows], firsts))
        libraries, curves, molecules = _length_preference(counts, lengths, catalog.gene, correct_bias)
        libraries.insert(1, "full_length_share", truncation.reaching(2000).round(3))
        stored = DiskMatrix.create(scratch / "long.molecules", len(firsts), len(libraries))
        stored.write_rows(0, np.add.reduceat(molecules[rows], firsts))
        return cls(libraries, reads, truncation, curves, lengths[rows], stored, 1e6 / given.sum(axis=0))

    def matrices(self, genes: Genes) -> Matrices:
        reads, numbers = self.reads, self.reads.rows.argsort()[genes.isoform_rows]
        first, stop = reads.locus[numbers].min(), reads.locus[numbers].max() + 1
        rivals = range(reads.isoform_bounds[first], reads.isoform_bounds[stop])
        offsets, own = reads.isoform_bounds[first : stop + 1] - rivals.start, numbers - rivals.start
        even = np.ones((len(rivals), len(self.libraries)))
        favoured = even if self.curves is None else yields(self.curves, self.lengths[rivals])
        classes = ReadClasses.of(reads.fits(reads.of_loci(first, stop)), self.truncation, offsets + rivals.start)
        shared = SharedReads(classes, offsets, favoured)
        # Each locus keeps the molecules that were reckoned from discovery's counts, so that TPMs add up.
        scale = self.molecules.read(np.arange(first, stop)) + 1e-6
        scale /= np.add.reduceat(shared.counts / favoured, offsets[:-1]) + 1e-6
        block = _Block(genes, shared, own, self.truncation.likeness(), self.per_million)
        if self.curves is None:
            return block.matrices(scale.repeat(np.diff(offsets), axis=0))
        corrected, plain = block.matrices(scale.repeat(np.diff(offsets), axis=0) / favoured), block.matrices(even)
        return corrected | {UNCORRECTED + name: plain[name] for name in TESTED}


@dataclass(frozen=True)
class CountedSignal:
    """Another tool's counts of long reads. They show a preference for lengths, but not which reads were ambiguous."""

    libraries: pd.DataFrame
    counts: DiskMatrix
    curves: np.ndarray | None
    totals: np.ndarray  # each sample's reads
    scale: np.ndarray  # brings each sample's molecules to that number

    @classmethod
    def measure(cls, counts: pd.DataFrame, catalog: Catalog, correct_bias: bool, scratch: Path) -> "CountedSignal":
        given, lengths = counts.to_numpy(), np.array([t.length for t in catalog.isoforms])
        libraries, curves, _ = _length_preference(counts, lengths, catalog.gene, correct_bias)
        stored, totals = DiskMatrix.create(scratch / "counted", *given.shape), given.sum(axis=0) + 1e-9
        stored.write_rows(0, given)
        molecules = totals if curves is None else (given / yields(curves, lengths)).sum(axis=0) + 1e-9
        return cls(libraries, stored, curves, totals, totals / molecules)

    def matrices(self, genes: Genes) -> Matrices:
        counts = self.counts.read(genes.isoform_rows)
        block = _Block(genes, GivenReads(counts), np.arange(len(counts)), np.eye(len(self.totals)), 1e6 / self.totals)
        plain = block.matrices(np.ones(counts.shape))
        if self.curves is None:
            return plain
        lengths = np.array([isoform.length for graph in genes.graphs for isoform in graph.isoforms])
        corrected = block.matrices(self.scale / yields(self.curves, lengths))
        return corrected | {UNCORRECTED + name: plain[name] for name in TESTED}


def _length_preference(
    counts: pd.DataFrame, lengths: np.ndarray, gene: np.ndarray, correct_bias: bool
) -> tuple[pd.DataFrame, np.ndarray | None, np.ndarray]:
    """The libraries' description, the curves that are to be corrected, and the molecules, which sum to the reads."""
    given, libraries = counts.to_numpy(), pd.DataFrame({"library_size": counts.sum().round().astype(int)})
    if len(libraries) < 2 or not given.any(axis=0).all():
        return libraries, None, given
    curves = fit_preference(given, lengths, gene)
    short, long = yields(curves, np.array([1000, 4000]))
    libraries["length_preference"] = np.log2(long / short).round(2) + 0
    if not correct_bias:
        return libraries, None, given
    molecules = given / yields(curves, lengths)
    molecules *= given.sum(axis=0) / molecules.sum(axis=0)
    libraries["correction"] = _mean_change(given, molecules, gene).round(4)
    return libraries, curves, molecules


class _Ratios:
    """Divisions of sets of isoforms into parts, and what one read is worth to each in each sample.

    A sample's weight in a test must not follow its own outcome. With few reads it would: one that happens to be of a
    distinct isoform settles all the others' shares, at zero. So `expected` leans on the samples with like libraries.
    """

    def __init__(
        self,
        parts: csr_array,
        offsets: np.ndarray,
        wholes: csr_array,
        shared: SharedReads | GivenReads,
        likeness: np.ndarray,
    ) -> None:
        self.parts, self.offsets, self.wholes, self.pooled = parts, offsets, wholes, shared.pooled[:, None]
        self.informative, reads = shared.informative(parts, offsets, wholes), wholes @ shared.counts + 1e-9
        usual = (self.informative * reads) @ likeness / (reads @ likeness)
        self.expected = (reads * self.informative + BORROWED_READS * usual) / (reads + BORROWED_READS)

    def worth(self, molecules_per_read: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The binomial trials per molecule, as the sample's reads turned out and as expected.

        A disfavoured isoform's molecules rest on few reads, and so count less. That is reckoned at the study's shares.
        """
        sizes, weighted = np.diff(self.offsets), self.pooled * molecules_per_read
        psi = self.parts @ self.pooled / np.maximum(self.wholes @ self.pooled, 1e-300).repeat(sizes, axis=0)
        plain, actual = (
            (1 - 2 * psi) * (self.parts @ values) + psi**2 * (self.wholes @ values).repeat(sizes, axis=0)
            for values in (self.pooled, weighted)
        )
        plain, actual = (np.maximum(np.add.reduceat(v, self.offsets[:-1]), 0) + 1e-12 for v in (plain, actual))
        return self.informative * plain / actual, self.expected * plain / actual


class _Block:
    """The matrices of consecutive genes, with or without the correction."""

    def __init__(
        self,
        genes: Genes,
        shared: SharedReads | GivenReads,
        own: np.ndarray,
        likeness: np.ndarray,
        per_million: np.ndarray,
    ) -> None:
        """`own` says where the genes' isoforms are among those that shared the reads."""
        self.genes, self.own, self.counts, self.per_million = genes, own, shared.counts[own], per_million
        sizes = [len(graph.isoforms) for graph in genes.graphs]
        self.gene = np.arange(len(sizes)).repeat(sizes)
        isoforms = eye_array(len(shared.counts), format="csr")[own]
        whole_genes = (_summing(np.cumsum([0, *sizes])) @ isoforms)[self.gene]
        alternatives = genes.isoforms_of(genes.alternatives) @ isoforms
        self.isoforms = _Ratios(isoforms, np.arange(len(own) + 1), whole_genes, shared, likeness)
        self.events = _Ratios(alternatives, genes.offsets, _summing(genes.offsets) @ alternatives, shared, likeness)

    def matrices(self, per_read: np.ndarray) -> Matrices:
        """`per_read` is the molecules that a read stands for, for each of the isoforms that shared the reads."""
        genes, counts, molecules = self.genes, self.counts, self.counts * per_read[self.own]
        depth, share = gene_sums(counts, molecules, self.gene)
        trials, expected_trials = gene_sums(molecules, molecules, self.gene)[0] * self.isoforms.worth(per_read)
        worth, expected_worth = self.events.worth(per_read)
        padded = (share * trials + 0.5) / (trials + 1)
        share_sd = np.sqrt(padded * (1 - padded) / (trials + 1))
        found = Estimate(counts, molecules, depth, share, share_sd, np.maximum(1, (depth + 1) / (trials + 1)))
        matrices = projected_matrices(genes, found, self.per_million, 1.0)
        informative = matrices["counts"] * worth.repeat(np.diff(genes.offsets), axis=0)
        psi = event_psi(genes.kinds, genes.offsets, informative, informative, np.ones(informative.shape))
        known = event_totals(informative, genes.offsets) >= KNOWN_READS
        return matrices | {
            "psi": np.where(known, psi[0], np.nan),
            "psi_sd": np.where(known, psi[1], np.nan),
            "variance": matrices["counts"],  # what there is beyond it is in `worth`
            "worth": expected_worth,
            "isoform_worth": expected_trials / np.maximum(depth, 1e-9),
        }


def _summing(offsets: np.ndarray) -> csr_array:
    """The matrix that adds up the rows offsets[i]:offsets[i + 1]."""
    return csr_array((np.ones(offsets[-1]), np.arange(offsets[-1]), offsets), shape=(len(offsets) - 1, offsets[-1]))


def _mean_change(counts: np.ndarray, molecules: np.ndarray, gene: np.ndarray) -> np.ndarray:
    """Per sample, by how much the correction moves an isoform's share, in genes where several have reads."""
    before, after = (gene_sums(counts, values, gene)[1] for values in (counts, molecules))
    mixed = (before > 0.01) & (before < 0.99)
    return np.where(mixed, np.abs(after - before), 0).sum(axis=0) / np.maximum(mixed.sum(axis=0), 1)
