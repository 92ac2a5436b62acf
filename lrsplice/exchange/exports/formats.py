"""Formats that we only write: MAJIQ's GFF3, junctions for STAR, minimap2 and LeafCutter, and SUPPA's events."""

import gzip
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import IO
from urllib.parse import quote

import numpy as np

from lrsplice.model.coordinates import one_based
from lrsplice.model.graph import Event, SpliceGraph
from lrsplice.model.transcript import Junction, Transcript, by_gene

STAR_STRANDS = {".": 0, "+": 1, "-": 2}
STAR_MOTIFS = {b"GTAG": 1, b"CTAC": 2, b"GCAG": 3, b"CTGC": 4, b"ATAC": 5, b"GTAT": 6}

TYPES = {"SE": "SE", "MXE": "MX", "RI": "RI", "A5SS": "A5", "A3SS": "A3"}


def write_gff3(stream: IO[str], transcripts: Sequence[Transcript]) -> None:
    """Write each gene above its transcripts. IDs share one namespace, so a gene with a transcript's gets a prefix."""
    taken = {transcript.id for transcript in transcripts}
    stream.write("##gff-version 3\n")
    for gene_id, isoforms in by_gene(transcripts).items():
        contig, strand = isoforms[0].contig, isoforms[0].strand
        parent = _escaped(f"gene:{gene_id}" if gene_id in taken else gene_id)
        name = _escaped(next((t.gene_name for t in isoforms if t.gene_name), gene_id))
        span = min(t.start for t in isoforms), max(t.end for t in isoforms)
        rows = [("gene", *span, f"ID={parent};Name={name};gene_id={_escaped(gene_id)}")]
        for transcript in isoforms:
            own = _escaped(transcript.id)
            rows.append(
                (
                    "mRNA" if transcript.cds else "transcript",
                    transcript.start,
                    transcript.end,
                    f"ID={own};Parent={parent}",
                )
            )
            rows += [("exon", *exon, f"ID=exon:{own}:{n};Parent={own}") for n, exon in enumerate(transcript.exons, 1)]
        stream.writelines(
            f"{contig}\tlrsplice\t{kind}\t{one_based(a)}\t{b}\t.\t{strand}\t.\t{text}\n" for kind, a, b, text in rows
        )


def _escaped(text: str) -> str:
    return quote(text, safe=" :|/@*+()[]#^$!?")


def write_star_list(stream: IO[str], junctions: Iterable[Junction]) -> None:
    """For --sjdbFileChrStartEnd: each intron's first and last base."""
    stream.writelines(f"{contig}\t{one_based(start)}\t{end}\t{strand}\n" for contig, start, end, strand in junctions)


def write_intron_bed(stream: IO[str], junctions: Iterable[Junction]) -> None:
    """For minimap2's --junc-bed. It ignores introns without a strand, so those are given on both."""
    for contig, start, end, strand in junctions:
        stream.writelines(f"{contig}\t{start}\t{end}\t.\t0\t{sign}\n" for sign in strand.replace(".", "+-"))


def write_star_counts(stream: IO[str], rows: Iterable[tuple[Junction, bytes, bool, int]]) -> None:
    """SJ.out.tab from junction, motif, whether it is in the catalog, and reads. The last two columns are 0."""
    for (contig, start, end, strand), motif, known, reads in rows:
        codes = f"{STAR_STRANDS[strand]}\t{STAR_MOTIFS.get(motif, 0)}\t{known:d}"
        stream.write(f"{contig}\t{one_based(start)}\t{end}\t{codes}\t{reads}\t0\t0\n")


def write_leafcutter(
    counts: Path, ratios: Path, samples: Sequence[str], clusters: Iterable[tuple[Sequence[Junction], np.ndarray]]
) -> None:
    """The two tables of LeafCutter's clustering, which names an intron by the exonic bases around it."""
    with gzip.GzipFile(counts, "wb", 4, mtime=0) as numerators, gzip.GzipFile(ratios, "wb", 4, mtime=0) as fractions:
        numerators.write(f"{' '.join(samples)}\n".encode())
        fractions.write(f"chrom {' '.join(samples)}\n".encode())
        for number, (junctions, reads) in enumerate(clusters, 1):
            totals = reads.sum(axis=0).tolist()
            for (contig, start, end, strand), row in zip(junctions, reads.tolist(), strict=True):
                name = f"{contig}:{start}:{one_based(end)}:clu_{number}_{strand.replace('.', 'NA')}"
                numerators.write(f"{name} {' '.join(map(str, row))}\n".encode())
                fractions.write(f"{name} {' '.join(map('{}/{}'.format, row, totals))}\n".encode())


def suppa_name(graph: SpliceGraph, event: Event) -> str:
    """SUPPA's name for a classic event. It gives a junction as the exonic bases around it."""
    first, second = ([graph.edges[i] for i in path.edges] for path in event.alternatives)
    edges = {"SE": first, "RI": second}.get(event.type, first + second)
    place = ":".join(f"{start}-{one_based(end)}" for start, end, _ in edges)
    if event.type == "RI":
        exons = (exon for i in event.alternatives[0].isoforms for exon in graph.isoforms[i].exons)
        start, end = min(exon for exon in exons if exon[0] < event.start and event.end < exon[1])
        place = f"{one_based(start)}:{place}:{end}"
    return f"{graph.gene_id};{TYPES[event.type]}:{graph.contig}:{place}:{graph.strand}"


def write_ioe(stream: IO[str], events: Iterable[tuple[SpliceGraph, Event]]) -> None:
    """Classic events, each with the transcripts of its first alternative and those of both."""
    stream.write("seqname\tgene_id\tevent_id\talternative_transcripts\ttotal_transcripts\n")
    for graph, event in events:
        first, second = (",".join(graph.isoforms[i].id for i in path.isoforms) for path in event.alternatives)
        stream.write(f"{graph.contig}\t{graph.gene_id}\t{suppa_name(graph, event)}\t{first}\t{first},{second}\n")


def write_ioi(stream: IO[str], transcripts: Iterable[Transcript]) -> None:
    """Each transcript as an event within its gene."""
    stream.write("seqname\tgene_id\tisoform_id\tinclusion_transcripts\ttotal_transcripts\n")
    for gene, isoforms in by_gene(transcripts).items():
        every = ",".join(isoform.id for isoform in isoforms)
        stream.writelines(f"{t.contig}\t{gene}\t{gene};{t.id}\t{t.id}\t{every}\n" for t in isoforms)
