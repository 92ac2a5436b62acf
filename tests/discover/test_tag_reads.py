import pysam
from simulator import CDNA, long_reads, random_reference, write_long_bam

from lrsplice.store.discovery import DiscoveryFolder


def test_each_sample_s_tags_agree_with_its_assignments(cli, tmp_path):
    reference = random_reference(genes=3, seed=5)
    reference.write_genome(tmp_path / "genome.fa")
    for seed, name in enumerate("ab"):
        reads = long_reads(reference, {t.id: 15 for t in reference.transcripts}, CDNA, seed=seed)
        write_long_bam(tmp_path / f"{name}.bam", reference, reads)
    inputs = tmp_path / "a.bam", tmp_path / "b.bam", "--genome", tmp_path / "genome.fa"
    assert cli("discover", "--no-report", *inputs, "-o", tmp_path / "out", "--tag-reads", "--threads", 2).exit_code == 0
    reads = list(DiscoveryFolder(tmp_path / "out").assignments())
    for name in "ab":
        with pysam.AlignmentFile(tmp_path / f"out/tagged/{name}.bam") as bam:
            assert bam.has_index()
            tags = {record.query_name: record.get_tag("YI") for record in bam}
        assert tags == {read.read: read.transcript_id or read.status for read in reads if read.sample == name}
