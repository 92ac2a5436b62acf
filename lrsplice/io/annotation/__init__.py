"""Transcripts in GTF, GFF3, BED12 and FASTA."""

from lrsplice.io.annotation.read import read_transcripts
from lrsplice.io.annotation.write import write_bed12, write_fasta, write_gtf

__all__ = ["read_transcripts", "write_bed12", "write_fasta", "write_gtf"]
