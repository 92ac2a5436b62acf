"""The rows that one bundle adds to each of discovery's output files."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import IO

import numpy as np

from lrsplice.discover.bundle import Discovery, Isoform
from lrsplice.discover.count.known import CatalogCount
from lrsplice.discover.ends import End
from lrsplice.discover.output.catalog import CATALOG_HEADERS, EVIDENCE, PLACE, Entry, place, write_entries
from lrsplice.graph.classify import Classification, Classifier
from lrsplice.io.genome import Genome
from lrsplice.model.sequence import reverse_complement
from lrsplice.model.transcript import Interval, Transcript

HEADERS = CATALOG_HEADERS | {
    "assignments.tsv.gz": "read sample transcript_id probability status".split(),
    "rejected.tsv.gz": ["transcript_id", *PLACE, "introns", "reason", *EVIDENCE],
    "introns.tsv.gz": "contig start end motif aligned_reads clean_reads preferring opposing confidence verdict".split(),
}
READ_STATUSES = "assigned", "unspliced", "unresolved_junction", "no_isoform"
FLAGGED_SHARE = 0.5


@dataclass
class Totals:
    found: Counter[str] = field(default_factory=Counter)
    rejected: Counter[str] = field(default_factory=Counter)
    reads: Counter[tuple[int, str]] = field(default_factory=Counter)  # by sample and status
    categories: Counter[str] = field(default_factory=Counter)
    # For a given catalog, whose transcripts may span bundles: reads per sample, and last the unique reads.
    known: dict[str, np.ndarray] = field(default_factory=dict)

    def update(self, other: "Totals") -> None:
        self.found.update(other.found)
        self.rejected.update(other.rejected)
        self.reads.update(other.reads)
        self.categories.update(other.categories)
        for name, counts in other.known.items():
            self.add_known(name, counts)

    def count_isoforms(self, transcripts: Sequence[Transcript]) -> None:
        self.found.update(
            genes=len({transcript.gene_id for transcript in transcripts}),
            isoforms=len(transcripts),
            mono_exon_isoforms=sum(len(transcript.exons) == 1 for transcript in transcripts),
        )

    def add_known(self, name: str, counts: np.ndarray) -> None:
        self.known[name] = self.known.get(name, 0) + counts


@dataclass
class TableWriter:
    streams: dict[str, IO[str]]
    samples: Sequence[str]
    genome: Genome
    classify: bool
    attributes: dict[str, str]  # for every transcript of the GTF
    totals: Totals = field(default_factory=Totals)

    def add(self, discovery: Discovery) -> None:
        if isinstance(discovery, CatalogCount):
            for isoform in discovery.kept:
                self.totals.add_known(isoform.id, np.append(isoform.counts, isoform.unique_reads))
        elif discovery.kept:
            self._isoforms(discovery)
        self._reads(discovery)
        self._decisions(discovery)
        self.totals.found.update(
            chimeric_reads=int(np.count_nonzero(discovery.reads.chimeric)),
            rounds=discovery.rounds,
            optimal_rounds=discovery.optimal_rounds,
        )

    def add_uncounted(self, reads: Iterable[tuple[str, int, str]]) -> None:
        """Reads that discovery never saw: name, sample and reason."""
        for name, sample, reason in reads:
            self.streams["assignments.tsv.gz"].write(f"{name}\t{self.samples[sample]}\tNA\tNA\t{reason}\n")
            self.totals.reads[sample, reason] += 1

    def _isoforms(self, discovery: Discovery) -> None:
        names, classifier, entries = _names(discovery), Classifier(discovery.guide.known), []
        for isoform in sorted(discovery.kept, key=lambda isoform: (isoform.exons, isoform.id)):
            transcript = isoform.transcript(discovery.reads.contig)
            entries.append(
                Entry(
                    transcript,
                    self._sequence(discovery, transcript),
                    isoform.counts.tolist(),
                    isoform.unique_reads,
                    classifier.classify(transcript) if self.classify else Classification(""),
                    _flags(isoform),
                    _evidence(isoform, names),
                    {"confidence": f"{isoform.candidate.confidence:.3f}", **self.attributes},
                )
            )
        write_entries(self.streams, entries)
        self.totals.categories.update(entry.match.category for entry in entries if self.classify)
        self.totals.count_isoforms([entry.transcript for entry in entries])

    def _sequence(self, discovery: Discovery, transcript: Transcript) -> bytes:
        bases = b"".join([discovery.reads.bases(*exon) for exon in transcript.exons])
        if len(bases) != transcript.length:
            return self.genome.spliced(transcript)
        return bases if transcript.strand == "+" else reverse_complement(bases)

    def _reads(self, discovery: Discovery) -> None:
        reads, splicing = discovery.reads, discovery.splicing
        unassigned = np.array([2 if shape.loose else 3 if shape.chain else 1 for shape in splicing.shapes])
        status = np.where(discovery.isoform >= 0, 0, unassigned[splicing.shape])
        for code, n in enumerate(np.bincount(reads.sample * len(READ_STATUSES) + status).tolist()):
            if n:
                self.totals.reads[code // len(READ_STATUSES), READ_STATUSES[code % len(READ_STATUSES)]] += n
        ids, done = [isoform.id for isoform in discovery.kept], 0
        for batch in reads.names:
            names = batch.split("\n")
            columns = (
                c[done : done + len(names)].tolist()
                for c in (reads.sample, discovery.isoform, discovery.probability, status)
            )
            rows = [
                f"{name}\t{self.samples[sample]}\t{ids[isoform]}\t{chance:.2f}\tassigned\n"
                if isoform >= 0
                else f"{name}\t{self.samples[sample]}\tNA\tNA\t{READ_STATUSES[why]}\n"
                for name, sample, isoform, chance, why in zip(names, *columns, strict=True)
            ]
            self.streams["assignments.tsv.gz"].write("".join(rows))
            done += len(names)

    def _decisions(self, discovery: Discovery) -> None:
        contig, names = discovery.reads.contig, _names(discovery)
        for isoform in sorted(discovery.rejected, key=lambda isoform: (isoform.exons, isoform.id)):
            transcript, reason = isoform.transcript(contig), isoform.candidate.rejection
            introns = _introns(transcript.introns)
            self._row("rejected.tsv.gz", isoform.id, *place(transcript), introns, reason, _evidence(isoform, names))
            self.totals.rejected[reason] += 1
        rows = [
            f"{contig}\t{start + 1}\t{end}\t{s.motif.decode()}\t{s.aligned}\t{s.clean}\t{s.preferring}\t{s.opposing}\t"
            f"{s.confidence:.3f}\t{s.rejection or 'trusted'}\n"
            for (start, end), s in sorted(discovery.sites.items())
            if s.aligned or s.preferring
        ]
        self.streams["introns.tsv.gz"].write("".join(rows))

    def _row(self, table: str, *cells: object) -> None:
        self.streams[table].write("\t".join(map(str, cells)) + "\n")


def _names(discovery: Discovery) -> dict[object, str]:
    return {isoform.candidate: isoform.id for isoform in discovery.kept}


def _introns(introns: Iterable[Interval]) -> str:
    return ",".join([f"{start + 1}-{end}" for start, end in introns]) or "NA"


def _flags(isoform: Isoform) -> str:
    candidate = isoform.candidate
    flags = {
        "read_through": isoform.read_through,
        "inferred": not candidate.full_reads,
        "alternative_end": candidate.alternative_end,
        "a_rich_end": candidate.end.artefact == "priming",
        "multimapped": isoform.multimapped_reads > FLAGGED_SHARE * isoform.counts.sum(),
        "split_reads": isoform.split_reads > FLAGGED_SHARE * isoform.counts.sum(),
    }
    return ",".join([flag for flag, raised in flags.items() if raised]) or "NA"


def _evidence(isoform: Isoform, names: dict[object, str]) -> str:
    def end(end: End) -> str:
        return f"{end.reads}\t{end.passing}\t{end.expected:.3g}\t{end.confidence:.3f}"

    candidate, against = isoform.candidate, "\t".join(["NA"] * 6)
    if found := candidate.contrast:
        against = (
            f"{names[candidate.parent]}\t{','.join(found.kinds)}\t{found.reads}\t{found.parent_reads}\t"
            f"{found.expected:.3g}\t{found.confidence:.3f}"
        )
    return (
        f"{candidate.confidence:.3f}\t{candidate.full_reads}\t{end(candidate.start)}\t{end(candidate.end)}\t"
        f"{candidate.junction_confidence:.3f}\t{against}"
    )
