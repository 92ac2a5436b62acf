"""The fixture `sample`: one short-read library with its genome and genes."""

from types import SimpleNamespace

import pytest
from short_files import counts_of, scan_of
from simulator import random_reference, write_short_bam


@pytest.fixture(scope="session")
def sample(tmp_path_factory):
    """A genome, its genes, and a dUTP library without XS tags."""
    folder, reference = tmp_path_factory.mktemp("short"), random_reference(genes=10, seed=3)
    levels = {t.id: 1.0 for t in reference.transcripts}
    bam = write_short_bam(folder / "reads.bam", reference, levels, 5000, xs_tag=False)
    contig = reference.transcripts[0].contig
    return SimpleNamespace(
        reference=reference,
        transcripts=list(reference.transcripts),
        levels=levels,
        bam=bam,
        contig=contig,
        genome=reference.write_genome(folder / "genome.fa"),
        gtf=reference.write_gtf(folder / "genes.gtf"),
        counts=counts_of(scan_of(folder, bam, transcripts=reference.transcripts), contig),
    )
