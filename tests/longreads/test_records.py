"""Our decoder of BAM records against pysam."""

import random
from array import array
from contextlib import suppress
from dataclasses import replace

import pysam
import pytest

from lrsplice.io.bgzf import blocks
from lrsplice.longreads._records import RecordReader
from lrsplice.longreads.alignments import open_samples
from lrsplice.model.long_reads import AlignedFile, LabelScheme, LongSample
from lrsplice.runtime.errors import InputError

CONTIGS = {"chr1": "chr1", "chr2": "chr2", "chr3": "chr3"}
TAGS = {
    "ts": [("+", "A"), ("-", "A"), (7, "C")],
    "XS": [("-", "Z"), (-40, "c")],
    "TS": [("+", "A")],
    "qs": [(12.5, "f")],
    "pt": [(-1, "c"), (200, "C"), (-300, "s"), (40_000, "S"), (90, "i"), (3_000_000_000, "I")],
    "dx": [(-1, "i"), (1, "c")],
    "SA": [("chr2,5,+,30M,60,0;", "Z")],
    "mv": [(array("b", [5, 0, 1]), None), (array("f", [0.5]), None), (array("H", [1, 2, 3]), None)],
    "CB": [("ACGTACGT-1", "Z"), ("", "Z")],
    "HP": [(1, "C"), ("2", "Z")],
    "PS": [(1234, "i")],
}


def random_record(draw, header, contig, start):
    record = pysam.AlignedSegment(header)
    record.query_name, record.reference_id, record.reference_start = f"r{draw.randrange(50)}", contig, start
    record.flag, record.mapping_quality = draw.choice([0, 0, 16, 16, 4, 256, 512, 2048]), draw.choice([0, 60])
    # Over 65,535 operations are kept in a tag, and such a record spans several blocks.
    middle = 70_000 if start == 500 else draw.randrange(30)
    steps = [(4, 3), (0, 5), *[(draw.choice([0, 1, 2, 3, 7, 8]), draw.randrange(1, 9)) for _ in range(middle)], (5, 2)]
    record.cigartuples = steps
    if draw.random() < 0.9:
        record.query_sequence = "".join(draw.choices("ACGTN=R", k=record.infer_query_length()))
    for name in draw.sample(sorted(TAGS), draw.randrange(8)):
        record.set_tag(name, *draw.choice(TAGS[name]))
    return record


@pytest.fixture(scope="module")
def bam(tmp_path_factory):
    draw, path = random.Random(1), tmp_path_factory.mktemp("records") / "reads.bam"
    with pysam.AlignmentFile(path, "wb", reference_names=list(CONTIGS), reference_lengths=[10**6] * 3) as out:
        for contig in (0, 2):
            for start in sorted([500, *draw.choices(range(1, 2000, 2), k=1500)]):
                out.write(random_record(draw, out.header, contig, start))
    pysam.index(str(path))
    return AlignedFile(path, path.with_suffix(".bam.bai"), CONTIGS)


def fetched(file, contig, start=0):
    with open_samples([LongSample("sample", (file,))]) as source:
        return list(source.fetch(contig, start))


@pytest.mark.parametrize("scheme", [None, LabelScheme(True, False, "CB")])
@pytest.mark.parametrize(("contig", "start"), [("chr1", 0), ("chr1", 1000), ("chr3", 400), ("chr3", 5000)])
def test_records_are_decoded_as_pysam_does(bam, scheme, contig, start):
    reader, found = RecordReader(0, scheme, start), fetched(replace(bam, labels=scheme), contig, start)
    with pysam.AlignmentFile(bam.path) as opened:
        records = [record for record in opened.fetch(contig, start) if not record.flag & 0x900]
    assert found == list(map(reader.from_pysam, records))
    assert [own.cigar for own in found] == [record.cigarstring for record in records]
    assert [own.end for own in found] == [record.reference_end or record.reference_start + 1 for record in records]


def test_a_contig_without_reads_gives_none(bam):
    assert fetched(bam, "chr2") == [] and len(fetched(bam, "chr3")) > 1000


def test_a_changed_byte_in_a_later_block_is_named_as_damage(bam, tmp_path):
    data = bytearray(bam.path.read_bytes())
    data[-200] ^= 0xFF
    (tmp_path / "reads.bam").write_bytes(data)
    with pytest.raises(InputError, match=r"damaged \(the record after chr3:"):
        fetched(replace(bam, path=tmp_path / "reads.bam"), "chr3")


def test_garbled_records_are_refused_or_stay_within_their_bytes(bam):
    with pysam.AlignmentFile(bam.path) as opened:
        sound = next(blocks(bam.path, opened.tell()))[:3000]
    draw, decoded = random.Random(2), 0
    for _ in range(3000):
        data = bytearray(sound)
        for _ in range(draw.randrange(1, 6)):
            data[draw.randrange(len(data))] = draw.choice([0, 255, draw.randrange(256)])
        with suppress(ValueError):
            found = RecordReader(0, None, 0).from_block(bytes(data), 0)
            assert sum(len(own.bases) + len(own.operations) for own in found) < len(data)
            decoded += bool(found)
    assert 500 < decoded < 2900
