"""The rows that one bundle adds to each of discovery's output files."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import IO

import numpy as np

from lrsplice.discover.bundle import Discovery, Isoform
from lrsplice.discover.ends import End
from lrsplice.io.annotation import write_bed12, write_fasta, write_gtf
from lrsplice.io.genome import Genome
from lrsplice.model.sequence import reverse_complement
from lrsplice.model.transcript import Interval, Transcript

PLACE = "contig start end strand".split()
EVIDENCE = """confidence full_chain_reads start_reads start_passing start_expected start_confidence end_reads
end_passing end_expected end_confidence junction_confidence compared_with difference own_reads parent_reads
expected_reads variant_confidence""".split()
HEADERS = {
    "isoforms.gtf": [],
    "isoforms.bed": [],
    "isoforms.fa": [],
    "isoforms.tsv": [
        "transcript_id",
        "gene_id",
        *PLACE,
        "exons",
        "length",
        "reads",
        "unique_reads",
        "flags",
        *EVIDENCE,
    ],
    "counts.tsv": ["transcript_id"],
    "assignments.tsv.gz": "read sample transcript_id probability status".split(),
    "rejected.tsv.gz": ["transcript_id", *PLACE, "introns", "reason", *EVIDENCE],
    "introns.tsv.gz": "contig start end motif aligned_reads clean_reads preferring opposing confidence verdict".split(),
}
READ_STATUSES = "assigned", "unspliced", "unresolved_junction", "no_isoform"
MULTIMAPPED_SHARE = 0.5


@dataclass
class Totals:
    found: Counter[str] = field(default_factory=Counter)
    rejected: Counter[str] = field(default_factory=Counter)
    reads: Counter[tuple[int, str]] = field(default_factory=Counter)  # by sample and status

    def update(self, other: "Totals") -> None:
        self.found.update(other.found)
        self.rejected.update(other.rejected)
        self.reads.update(other.reads)


class TableWriter:
    def __init__(self, streams: dict[str, IO[str]], samples: Sequence[str], genome: Genome) -> None:
        self.streams, self.samples, self.genome, self.totals = streams, samples, genome, Totals()

    def add(self, discovery: Discovery) -> None:
        self._isoforms(discovery)
        self._reads(discovery)
        self._decisions(discovery)
        self.totals.found.update(
            genes=len({isoform.gene_id for isoform in discovery.kept}),
            isoforms=len(discovery.kept),
            mono_exon_isoforms=sum(len(isoform.exons) == 1 for isoform in discovery.kept),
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
        isoforms = sorted(discovery.kept, key=lambda isoform: (isoform.exons, isoform.id))
        transcripts = [isoform.transcript(discovery.reads.contig) for isoform in isoforms]
        names = _names(discovery)
        attributes = {}
        for isoform, transcript in zip(isoforms, transcripts, strict=True):
            counts = isoform.counts.tolist()
            reads = f"{sum(counts):.2f}"
            attributes[isoform.id] = {"reads": reads, "confidence": f"{isoform.candidate.confidence:.3f}"}
            size = len(transcript.exons), transcript.length, reads, isoform.unique_reads, _flags(isoform)
            self._row(
                "isoforms.tsv", isoform.id, isoform.gene_id, *_place(transcript), *size, _evidence(isoform, names)
            )
            self._row("counts.tsv", isoform.id, *(f"{count:.2f}" for count in counts))
        write_gtf(self.streams["isoforms.gtf"], transcripts, attributes)
        write_bed12(self.streams["isoforms.bed"], transcripts)
        write_fasta(self.streams["isoforms.fa"], ((t.id, self._sequence(discovery, t)) for t in transcripts))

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
            self._row("rejected.tsv.gz", isoform.id, *_place(transcript), introns, reason, _evidence(isoform, names))
            self.totals.rejected[reason] += 1
        rows = [
            f"{contig}\t{start + 1}\t{end}\t{s.motif.decode()}\t{s.aligned}\t{s.clean}\t{s.preferring}\t{s.opposing}\t"
            f"{s.confidence:.3f}\t{s.rejection or 'trusted'}\n"
            for (start, end), s in sorted(discovery.sites.items())
        ]
        self.streams["introns.tsv.gz"].write("".join(rows))

    def _row(self, table: str, *cells: object) -> None:
        self.streams[table].write("\t".join(map(str, cells)) + "\n")


def _names(discovery: Discovery) -> dict[object, str]:
    return {isoform.candidate: isoform.id for isoform in discovery.kept}


def _place(transcript: Transcript) -> tuple[str, int, int, str]:
    return transcript.contig, transcript.start + 1, transcript.end, transcript.strand


def _introns(introns: Iterable[Interval]) -> str:
    return ",".join([f"{start + 1}-{end}" for start, end in introns]) or "NA"


def _flags(isoform: Isoform) -> str:
    candidate = isoform.candidate
    flags = {
        "read_through": isoform.read_through,
        "inferred": not candidate.full_reads,
        "alternative_end": candidate.alternative_end,
        "a_rich_end": candidate.end.artefact == "priming",
        "multimapped": isoform.multimapped_reads > MULTIMAPPED_SHARE * isoform.counts.sum(),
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
