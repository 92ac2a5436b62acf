"""What a study takes over from a discovery besides the isoforms' counts: gene counts and poly(A) tail lengths."""

from collections.abc import Sequence

from lrsplice.store.discovery import GENE_COUNTS, DiscoveryFolder
from lrsplice.store.study_writer import StudyWriter


def add_long_read_tables(writer: StudyWriter, folder: DiscoveryFolder, samples: Sequence[str]) -> None:
    if (folder.path / GENE_COUNTS.file).is_file():  # a folder of format 1 has none
        writer.gene_counts["long"] = folder.gene_counts[list(samples)]
    if folder.tails is not None and len(tails := folder.tails[folder.tails["sample"].isin(samples)]):
        writer.add_tails(tails)
