"""GFF3 with gene, transcript and exon rows, which is the hierarchy that MAJIQ needs."""

from collections.abc import Sequence
from typing import IO
from urllib.parse import quote

from lrsplice.model.transcript import Transcript, by_gene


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
            f"{contig}\tlrsplice\t{kind}\t{a + 1}\t{b}\t.\t{strand}\t.\t{text}\n" for kind, a, b, text in rows
        )


def _escaped(text: str) -> str:
    return quote(text, safe=" :|/@*+()[]#^$!?")
