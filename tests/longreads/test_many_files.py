"""More alignment files than may be open at once."""

import resource

import pysam
from simulator import CDNA, long_reads, random_reference, write_long_bam

from lrsplice.longreads import many_files
from lrsplice.longreads.alignments import open_samples
from lrsplice.model.long_reads import AlignedFile, LongSample


def test_files_that_cannot_stay_open_give_the_same_reads(tmp_path, monkeypatch):
    reference = random_reference(genes=2, seed=1)
    reads = long_reads(reference, {t.id: 10 for t in reference.transcripts}, CDNA, seed=2)
    bam, contig = write_long_bam(tmp_path / "reads.bam", reference, reads), reference.transcripts[0].contig
    samples = []
    for number in range(150):
        (link := tmp_path / f"{number}.bam").symlink_to(bam)
        samples.append(LongSample(str(number), (AlignedFile(link, tmp_path / "reads.bam.bai", {contig: contig}),)))
    with pysam.AlignmentFile(bam) as opened:
        starts = [0, list(opened.fetch(contig))[15].reference_start + 50]

    def fetched():
        with open_samples(samples) as source:
            return [list(source.fetch(contig, start)) for start in starts]

    expected, usual = fetched(), resource.getrlimit(resource.RLIMIT_NOFILE)
    monkeypatch.setattr(many_files, "BURST", 3)
    resource.setrlimit(resource.RLIMIT_NOFILE, (128, usual[1]))
    try:
        assert fetched() == expected and len(expected[0]) >= 150 * 20
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, usual)
