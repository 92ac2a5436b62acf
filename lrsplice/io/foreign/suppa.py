"""SUPPA's definitions of events and isoforms."""

from collections.abc import Iterable
from typing import IO

from lrsplice.model.graph import Event, SpliceGraph
from lrsplice.model.transcript import Transcript, by_gene

TYPES = {"SE": "SE", "MXE": "MX", "RI": "RI", "A5SS": "A5", "A3SS": "A3"}


def suppa_name(graph: SpliceGraph, event: Event) -> str:
    """SUPPA's name for a classic event. It gives a junction as the exonic bases around it."""
    first, second = ([graph.edges[i] for i in way.edges] for way in event.alternatives)
    edges = {"SE": first, "RI": second}.get(event.type, first + second)
    place = ":".join(f"{start}-{end + 1}" for start, end, _ in edges)
    if event.type == "RI":
        exons = (exon for i in event.alternatives[0].isoforms for exon in graph.isoforms[i].exons)
        start, end = min(exon for exon in exons if exon[0] < event.start and event.end < exon[1])
        place = f"{start + 1}:{place}:{end}"
    return f"{graph.gene_id};{TYPES[event.type]}:{graph.contig}:{place}:{graph.strand}"


def write_ioe(stream: IO[str], events: Iterable[tuple[SpliceGraph, Event]]) -> None:
    """Classic events, each with the transcripts of its first alternative and those of both."""
    stream.write("seqname\tgene_id\tevent_id\talternative_transcripts\ttotal_transcripts\n")
    for graph, event in events:
        first, second = (",".join(graph.isoforms[i].id for i in way.isoforms) for way in event.alternatives)
        stream.write(f"{graph.contig}\t{graph.gene_id}\t{suppa_name(graph, event)}\t{first}\t{first},{second}\n")


def write_ioi(stream: IO[str], transcripts: Iterable[Transcript]) -> None:
    """Each transcript as an event within its gene."""
    stream.write("seqname\tgene_id\tisoform_id\tinclusion_transcripts\ttotal_transcripts\n")
    for gene, isoforms in by_gene(transcripts).items():
        every = ",".join(isoform.id for isoform in isoforms)
        stream.writelines(f"{t.contig}\t{gene}\t{gene};{t.id}\t{t.id}\t{every}\n" for t in isoforms)
