"""Files that hold several samples, or several molecules in a read, as the instruments write them."""

import pysam
import pytest
from tiny_reads import fasta_text, fastq_text, mrna, record, reverse, write, write_bam

from lrsplice import api
from lrsplice.io.genome import open_genome
from lrsplice.longreads.samples import check_samples, prepare_samples
from lrsplice.runtime.errors import InputError
from lrsplice.runtime.executor import Executor

RUN = "0a1b_dna_r10_sup@v5.0.0"


@pytest.fixture
def genome(tmp_path):
    return open_genome(write(tmp_path / "genome.fa", fasta_text()), tmp_path / "scratch")


@pytest.fixture
def samples(tmp_path, genome):
    """Each sample's reads, by the first letters of their names."""

    def prepare(inputs, **options):
        found = {}
        for sample in prepare_samples(inputs, genome, tmp_path / "out", tmp_path / "scratch", Executor(1), **options):
            records = [read for file in sample.files for read in pysam.AlignmentFile(file.path)]
            found[sample.name] = "".join(sorted(read.query_name[0] for read in records))
        return found

    return prepare


def fastq(path, **comments):
    reads = {f"{letter}{i} {comment}": mrna() for letter, comment in comments.items() for i in range(3)}
    return write(path, fastq_text(reads))


def bam(path, groups, aligned=False, **tags):
    header = pysam.AlignmentHeader.from_text(
        "@SQ\tSN:chr1\tLN:4000\n" * aligned + "".join(f"@RG\t{group}\n".replace(" ", "\t") for group in groups)
    )
    with pysam.AlignmentFile(path, "wb", header=header) as out:
        for name, own in ((f"{letter}{i}", own.split()) for i in range(3) for letter, own in tags.items()):
            line = record(name, tags=own) if aligned else record(name, "*", "*", flag=4, start=-1, tags=own)
            out.write(pysam.AlignedSegment.fromstring(line, header))
    return path


@pytest.mark.parametrize(
    ("a", "b", "names"),
    [
        ("runid=r barcode=barcode01 barcode_alias=liver", "runid=r barcode=barcode02 barcode_alias=lung", "liver lung"),
        ("runid=r sampleid=s barcode=barcode01", "runid=r sampleid=s barcode=barcode02", "barcode01 barcode02"),
        ("runid=r sample_id=liver", "runid=q sample_id=lung", "liver lung"),
        (f"RG:Z:{RUN}_SQK-PCB114-24_barcode01", f"RG:Z:{RUN}_SQK-PCB114-24_barcode02", "barcode01 barcode02"),
        ("SM:Z:barcode01\tal:Z:liver", "SM:Z:barcode02\tal:Z:lung", "liver lung"),
        ("BC:Z:SQK-PCB114-24_barcode01", "BC:Z:SQK-PCB114-24_barcode02", "barcode01 barcode02"),
    ],
)
def test_fastq_is_split_by_its_labels(tmp_path, samples, a, b, names):
    assert samples([fastq(tmp_path / "calls.fq.gz", a=a, b=b)]) == dict(zip(names.split(), ["aaa", "bbb"], strict=True))


@pytest.mark.parametrize("aligned", [False, True])
@pytest.mark.parametrize(
    ("groups", "a", "b", "names"),
    [
        (["ID:1 SM:barcode01 al:liver", "ID:2 SM:barcode02 al:lung"], "RG:Z:1", "RG:Z:2", "liver lung"),
        (["ID:r_liver SM:run", "ID:r_lung SM:run"], "RG:Z:r_liver BC:Z:liver", "RG:Z:r_lung BC:Z:lung", "liver lung"),
        (["ID:0a1b2c3d/0--9 SM:A", "ID:0a1b2c3d/1--9 SM:B"], "RG:Z:0a1b2c3d/0--9", "RG:Z:0a1b2c3d/1--9", "A B"),
        (["ID:1 SM:pool"], "RG:Z:1 bc:B:S,0,9", "RG:Z:1 bc:B:S,9,1", "barcodes0-9 barcodes1-9"),
        (["ID:1 SM:liver PU:m1", "ID:2 SM:liver PU:m2"], "RG:Z:1 bc:B:S,0,9", "RG:Z:2 bc:B:S,1,9", "calls"),
        ([], "BC:Z:ACGTACGTACGTACGT", "BC:Z:TTTTACGTACGTACGT-1", "calls"),
    ],
    ids=["aliases", "earlier aliases", "PacBio", "PacBio, one group", "one sample", "cells"],
)
def test_bam_is_split_by_its_labels(tmp_path, samples, aligned, groups, a, b, names):
    expected = dict(zip(names.split(), ["aaa", "bbb"] if " " in names else ["aaabbb"], strict=True))
    assert samples([bam(tmp_path / "calls.bam", groups, aligned, a=a, b=b)]) == expected


def test_labels_far_down_a_file_are_found(tmp_path, genome):
    reads = {f"r{i} barcode=barcode0{1 + i // 300}": mrna() for i in range(310)}
    assert list(check_samples([write(tmp_path / "x.fq", fastq_text(reads))], genome, tmp_path)) == [
        "barcode01",
        "barcode02",
    ]


def test_unclassified_reads_are_opt_in_and_runs_stay_apart(tmp_path, samples, caplog):
    first = fastq(tmp_path / "x.fq", a="barcode=barcode01", b="barcode=barcode02", c="barcode=unclassified")
    second = fastq(tmp_path / "y.fq", d="barcode=barcode01", e="barcode=barcode03")
    expected = {"barcode02": "bbb", "barcode03": "eee", "x_barcode01": "aaa", "y_barcode01": "ddd"}
    assert samples([first, second]) == expected
    assert "3 of unclassified" in caplog.text
    assert samples([second, first], unclassified=True) == expected | {"unclassified": "ccc"}


def test_named_samples_take_their_own_reads(tmp_path, samples):
    path = fastq(tmp_path / "x.fq", a="al:Z:liver", b="al:Z:lung", c="al:Z:skin")
    assert samples({"Liver": [path], "skin": [path]}) == {"Liver": "aaa", "skin": "ccc"}
    with pytest.raises(InputError, match=r"given for sample ctrl, holds several samples \(liver, lung, skin\)"):
        samples({"ctrl": [path]})
    plain = fastq(tmp_path / "y.fq", a="")
    with pytest.raises(InputError, match="a and b both use it"):
        samples({"a": [plain], "b": [plain]})


def test_runs_that_were_joined_for_a_named_sample_stay_one(tmp_path, samples):
    path = fastq(tmp_path / "x.fq", a="runid=r barcode=barcode01", b="runid=q barcode=barcode05")
    assert samples({"liver": [path]}) == {"liver": "aaabbb"}


@pytest.mark.parametrize(
    ("name", "bases", "message"),
    [
        ("m84/{}/ccs", (mrna() + "A" * 30 + "ACGT" * 4) * 8, "skera split"),
        ("m84/{}/ccs", reverse((mrna() + "A" * 12 + "G" + "A" * 25) * 4), "skera split"),
        ("m64/7/{}_900", mrna(), "subreads"),
    ],
    ids=["array", "reversed array", "subreads"],
)
def test_reads_that_are_not_one_molecule_each_are_refused(tmp_path, samples, name, bases, message):
    with pytest.raises(InputError, match=message):
        samples([write(tmp_path / "x.fq", fastq_text({name.format(i): bases for i in range(9)}))])


def test_a_long_broken_tail_is_no_array(tmp_path, genome):
    reads = {f"r{i}": mrna() + ("A" * 25 + "G") * 14 for i in range(9)}
    assert list(check_samples([write(tmp_path / "x.fq", fastq_text(reads))], genome, tmp_path)) == ["x"]


def test_a_duplex_read_and_its_parents_are_one_molecule(tmp_path, genome):
    names = [name for i in range(6) for name in (f"t{i}", f"c{i}", f"t{i};c{i}")] + ["alone", "lost;parents"]
    unaligned = write(tmp_path / "a.fq", fastq_text(dict.fromkeys(names, mrna())))
    for path in unaligned, write_bam(tmp_path / "b.bam", map(record, names)):
        found = api.discover([path], genome.path, tmp_path / path.stem, report=False)
        assert found.summary["reads"] == {"assigned": 8, "duplex_parent": 12}
