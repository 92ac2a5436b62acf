import pysam
from tiny_reads import record, write, write_bam

from lrsplice.longreads.tagged_bam import index_assignments, write_tagged_bam
from lrsplice.model.long_reads import AlignedFile, LongSample

ASSIGNMENTS = """read sample transcript_id probability status
a s T1 0.75 assigned
a s NA NA repeated_name
a other T9 1.00 assigned
NA s NA NA unspliced
twice s T1 1.00 assigned
twice s T2 1.00 assigned
lost s NA NA unmapped
off s NA NA contig_not_in_genome
""".replace(" ", "\t")


def test_files_with_other_contig_names_and_orders_become_one_sorted_bam(tmp_path):
    first = [
        record("a", start=500),
        record("NA", start=900, tags=["YI:Z:stale", "YP:f:1"]),
        record("twice", "chrM"),
        "lost\t4\t*\t0\t0\t*\t*\t0\t0\tACGT\t*",
    ]
    second = [
        record("off", "spike"),
        record("a", "MT", flag=2048, start=5, tags=["SA:Z:1,501,+,9M,60,0;1,9,+,9M,60,0;"]),
        record("twice", "1", start=700),
        record("orphan", "1", flag=256),
    ]
    one = write_bam(tmp_path / "one.bam", first, index=True)
    two = write_bam(tmp_path / "two.bam", second, dict.fromkeys(["spike", "MT", "1"], 4000), index=True)
    files = (
        AlignedFile(one, tmp_path / "one.bam.bai", {"chr1": "chr1", "chrM": "chrM"}),
        AlignedFile(two, tmp_path / "two.bam.bai", {"chr1": "1", "chrM": "MT"}),
    )
    index_assignments(write(tmp_path / "assignments.tsv.gz", ASSIGNMENTS), tmp_path / "db")
    write_tagged_bam(LongSample("s", files), tmp_path / "db", tmp_path / "out.bam")
    with pysam.AlignmentFile(tmp_path / "out.bam") as bam:
        assert [(r.reference_name, r.query_name, r.get_tag("YI"), dict(r.get_tags()).get("YP")) for r in bam] == [
            ("chr1", "a", "T1", 0.75),
            ("chr1", "twice", "ambiguous_name", None),
            ("chr1", "NA", "unspliced", None),
            ("chr1", "orphan", "no_primary_alignment", None),
            ("chrM", "a", "T1", 0.75),
            ("chrM", "twice", "ambiguous_name", None),
            ("spike", "off", "contig_not_in_genome", None),
            (None, "lost", "unmapped", None),
        ]
        assert next(bam.fetch("chrM")).get_tag("SA") == "chr1,501,+,9M,60,0;chr1,9,+,9M,60,0;"
