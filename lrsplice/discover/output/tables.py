"""The rows that bundles add to each of discovery's output files."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import IO

import numpy as np

from lrsplice.discover.bundle import Discovery
from lrsplice.discover.candidates import Candidate
from lrsplice.discover.count.known import CatalogCount
from lrsplice.discover.fusions.collect import BatchJoins
from lrsplice.discover.isoform import FLAGGED_SHARE
from lrsplice.discover.molecules.summary import LabelTally
from lrsplice.discover.output._gene_reads import gene_of_reads
from lrsplice.discover.output._per_read import READ_STATUSES, assignment_rows, count_gene_only
from lrsplice.discover.output.entries import Entry, IsoformReads, describe, place
from lrsplice.discover.output.parts import SEQUENCES
from lrsplice.discover.output.read_stats import ReadStats
from lrsplice.discover.verdicts import Flag
from lrsplice.graph.classify import FULL, Classification, Classifier
from lrsplice.graph.orf import start_codon
from lrsplice.io.annotation import write_fasta
from lrsplice.io.genome import Genome
from lrsplice.model.coordinates import one_based, span_text
from lrsplice.model.sequence import reverse_complement
from lrsplice.model.transcript import Transcript, by_gene
from lrsplice.store.discovery import ASSIGNMENTS, INTRONS, REJECTED

SURE_READ = 0.8  # the probability from which a read's poly(A) tail counts for its isoform


@dataclass
class Totals:
    read_stats: ReadStats
    found: Counter[str] = field(default_factory=Counter)
    rejected: Counter[str] = field(default_factory=Counter)
    reads: Counter[tuple[int, str]] = field(default_factory=Counter)  # by sample and status
    # By the identifier that discovery gave. A transcript of a given catalog may have reads in several bundles.
    entries: dict[str, Entry] = field(default_factory=dict)
    isoform_reads: dict[str, IsoformReads] = field(default_factory=dict)
    joins: BatchJoins = field(default_factory=BatchJoins)  # these stay with their batch

    labels: LabelTally = field(default_factory=LabelTally)

    def update(self, other: "Totals") -> None:
        self.labels.update(other.labels)
        self.read_stats.update(other.read_stats)
        self.found.update(other.found)
        self.rejected.update(other.rejected)
        self.reads.update(other.reads)
        for name, entry in other.entries.items():
            self.entries.setdefault(name, entry)
        for name, reads in other.isoform_reads.items():
            self.add_reads(name, reads)

    def add_reads(self, name: str, reads: IsoformReads) -> None:
        self.isoform_reads[name] = self.isoform_reads[name] + reads if name in self.isoform_reads else reads

    def flag_multimapped(self) -> list[str]:
        """Flags the transcripts of a given catalog whose reads mostly align equally well elsewhere, and names them."""
        names = [name for name, own in self.isoform_reads.items() if own.multimapped > FLAGGED_SHARE * own.total]
        for name in names:
            self.entries[name].cells["flags"] = Flag.MULTIMAPPED
        return sorted(names)


@dataclass
class TableWriter:
    streams: dict[str, IO[str]]
    samples: list[str]
    genome: Genome
    classify: bool
    totals: Totals = field(init=False)

    def __post_init__(self) -> None:
        self.totals = Totals(ReadStats(len(self.samples)))

    def add(self, discoveries: Sequence[Discovery]) -> None:
        """One table after another, which is quicker than one bundle after another."""
        for add in self._isoform_reads, self._isoforms, self._reads, self.totals.read_stats.add, self._decisions:
            for discovery in discoveries:
                add(discovery)

    def add_uncounted(self, reads: Iterable[tuple[str, int, str]]) -> None:
        """Reads that discovery never saw: name, sample and reason."""
        for name, sample, reason in reads:
            row = {"read": name, "sample": self.samples[sample], "status": reason}
            self.streams[ASSIGNMENTS.file].write(ASSIGNMENTS.line(row))
            self.totals.reads[sample, reason] += 1

    def add_known(self, known: Sequence[Transcript]) -> None:
        """A given catalog, also its transcripts that have no reads."""
        genes = by_gene(known)
        for t in known:
            codon = start_codon(t)
            match = Classification(FULL, t.gene_id, t.gene_name, t.id, () if codon is None else (codon,))
            self._add_entry(t, self.genome.spliced(t), match, genes[t.gene_id], {})

    def _isoforms(self, discovery: Discovery) -> None:
        if not discovery.kept or isinstance(discovery, CatalogCount):
            return
        names, classifier, genes = _names(discovery), Classifier(discovery.guide.known), by_gene(discovery.guide.known)
        for isoform in sorted(discovery.kept, key=lambda isoform: (isoform.exons, isoform.id)):
            transcript = isoform.transcript(discovery.reads.contig)
            match = classifier.classify(transcript) if self.classify else Classification("")
            cells = {"flags": ",".join(isoform.flags), **isoform.evidence(names)}
            self._add_entry(
                transcript, self._sequence(discovery, transcript), match, genes.get(match.gene_id, []), cells
            )

    def _add_entry(
        self, transcript: Transcript, sequence: bytes, match: Classification, gene: list[Transcript], cells: dict
    ) -> None:
        if transcript.id not in self.totals.entries:
            self.totals.entries[transcript.id] = describe(transcript, sequence, match, gene, cells)
            write_fasta(self.streams[SEQUENCES], [(transcript.id, sequence)])

    def _isoform_reads(self, discovery: Discovery) -> None:
        gene_only = count_gene_only(discovery, gene_of_reads(discovery), len(self.samples))
        for isoform, spare, tails in zip(discovery.kept, gene_only, _tails(discovery), strict=True):
            reads = IsoformReads(isoform.counts, isoform.unique_reads, spare, tails, isoform.multimapped_reads)
            self.totals.add_reads(isoform.id, reads)

    def _sequence(self, discovery: Discovery, transcript: Transcript) -> bytes:
        bases = b"".join([discovery.reads.bases(*exon) for exon in transcript.exons])
        if len(bases) != transcript.length:
            return self.genome.spliced(transcript)
        return bases if transcript.strand == "+" else reverse_complement(bases)

    def _reads(self, discovery: Discovery) -> None:
        self.totals.found["chimeric_reads"] += len(discovery.reads.split)
        statuses = np.zeros((len(self.samples), len(READ_STATUSES)), np.int64)
        for rows in assignment_rows(discovery, self.samples, statuses):
            self.streams[ASSIGNMENTS.file].write(ASSIGNMENTS.lines(rows))
        for sample, status in zip(*[own.tolist() for own in statuses.nonzero()], strict=True):
            self.totals.reads[sample, READ_STATUSES[status]] += statuses.item(sample, status)

    def _decisions(self, discovery: Discovery) -> None:
        contig, names = discovery.reads.contig, _names(discovery)
        self.totals.found.update(discovery.programmes)
        for isoform in sorted(discovery.rejected, key=lambda isoform: (isoform.exons, isoform.id)):
            transcript, reason = isoform.transcript(contig), str(isoform.candidate.rejection)
            introns = ",".join([span_text(*intron) for intron in transcript.introns])
            row = {**place(transcript), "introns": introns, "reason": reason, **isoform.evidence(names)}
            self.streams[REJECTED.file].write(REJECTED.line(row))
            self.totals.rejected[reason] += 1
        rows = [
            (contig, one_based(start), end, site.motif.decode(), site.aligned, site.clean)
            + (site.preferring, site.opposing, site.confidence, site.rejection or "trusted")
            for (start, end), site in sorted(discovery.splicing.junctions.items())
            if site.aligned or site.preferring
        ]
        self.streams[INTRONS.file].write(INTRONS.lines(rows))


def _tails(discovery: Discovery) -> list[list[np.ndarray]]:
    """For each isoform, rows of sample and tail length."""
    reads = discovery.reads
    tails: list[list[np.ndarray]] = [[] for _ in discovery.kept]
    (measured,) = reads.tail_length.nonzero()
    if len(measured):
        measured = measured[(discovery.isoform[measured] >= 0) & (discovery.probability[measured] >= SURE_READ)]
        measured = measured[discovery.isoform[measured].argsort(kind="stable")]
        rows = np.column_stack([reads.sample[measured], reads.tail_length[measured]])
        bounds = discovery.isoform[measured].searchsorted(np.arange(len(tails) + 1)).tolist()
        for own, (first, stop) in zip(tails, pairwise(bounds), strict=True):
            if stop > first:
                own.append(rows[first:stop])
    return tails


def _names(discovery: Discovery) -> dict[Candidate, str]:
    return {isoform.candidate: isoform.id for isoform in discovery.kept}
