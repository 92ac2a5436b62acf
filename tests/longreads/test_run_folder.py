import pytest
from tiny_reads import write

from lrsplice.longreads.run_folder import group_samples
from lrsplice.runtime.errors import InputError

RUN = [
    "run/fastq_pass/barcode01/FAX1_pass_barcode01_ab_0.fastq.gz",
    "run/fastq_pass/barcode01/FAX1_pass_barcode01_ab_1.fastq.gz",
    "run/fastq_pass/barcode02/FAX1_pass_barcode02_ab_0.fastq.gz",
    "run/bam_pass/barcode02/FAX1_pass_barcode02_ab_0.bam",
    "run/fastq_fail/barcode02/FAX1_fail_barcode02_ab_0.fastq.gz",
    "run/fastq_pass/unclassified/FAX1_pass_unclassified_ab_0.fastq.gz",
    "run/fastq_pass/barcode01/._FAX1_pass_barcode01_ab_0.fastq.gz",
    "run/results/alignments/barcode01.bam",
    "run/report.html",
]


@pytest.fixture
def grouped(tmp_path):
    """Makes `files`, and returns each sample's files as positions in that list."""

    def group(files, inputs, **options):
        paths = [write(tmp_path / name, "") for name in files]
        if isinstance(inputs, dict):
            inputs = {sample: [tmp_path / name for name in names] for sample, names in inputs.items()}
        else:
            inputs = [tmp_path / name for name in inputs]
        samples = group_samples(inputs, **options)
        assert list(samples) == sorted(samples)
        return {name: sorted(paths.index(source.path) for source in sources) for name, sources in samples.items()}

    return group


def test_a_run_gives_one_sample_per_barcode_and_one_copy_of_each_read(grouped):
    assert grouped(RUN, ["run"]) == {"barcode01": [0, 1], "barcode02": [3]}


def test_failed_and_unclassified_reads_are_opt_in(grouped):
    everything = {"barcode01": [0, 1], "barcode02": [3, 4], "unclassified": [5]}
    assert grouped(RUN, ["run"], failed=True, unclassified=True) == everything
    assert grouped(RUN, ["run/fastq_fail", "run/fastq_pass/unclassified"]) == {"barcode02": [4], "unclassified": [5]}


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (["d/fastq_pass/x_0.fq", "d/fastq_pass/x_1.fq", "d/bam_pass/x_0.bam"], {"d": [0, 1]}),
        (["d/fastq_pass/liver/x_0.fq", "d/fastq_pass/liver/x_1.fq"], {"liver": [0, 1]}),
        (["d/KIT_barcode01.bam", "d/KIT_barcode02.bam", "d/unclassified.bam"], {"barcode01": [0], "barcode02": [1]}),
        (["d/liver_1.fq", "d/liver_2.fq", "d/liver_2.bam"], {"liver_1": [0], "liver_2": [2]}),
        (["d/a/pass/barcode01/x.fq", "d/b/pass/barcode01/x.fq"], {"a_barcode01": [0], "b_barcode01": [1]}),
    ],
    ids=["incomplete BAM copy", "aliases", "dorado demux", "plain folder", "two runs"],
)
def test_folder_layouts(grouped, files, expected):
    assert grouped(files, ["d"]) == expected


def test_files_are_named_by_stem_and_then_by_folder_in_any_order(grouped):
    files = ["a/out/reads.bam", "b/out/reads.fq.gz", "c/day.1.FASTQ.GZ"]
    assert grouped(files, files) == grouped(files, files[::-1]) == {"a_reads": [0], "b_reads": [1], "day.1": [2]}


def test_a_mapping_pools_files_and_folders(grouped):
    assert grouped([*RUN, "more.fq"], {"s": ["more.fq", "run/fastq_pass/barcode01"]}) == {"s": [0, 1, 9]}


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        (["x.fq", "run/../x.fq"], "given twice"),
        (["run", RUN[0]], "given twice"),
        ({"a": ["x.fq"], "b": ["x.fq"]}, "given twice"),
        (["x.fq", "x.bam"], "both be the sample x"),
        ({"a": ["run"]}, "several barcodes"),
        ({"a": []}, "no long reads"),
        (["pod5"], "holds no FASTQ"),
        (["y.fq"], "does not exist"),
        ([], "No long reads"),
    ],
)
def test_refusals(grouped, inputs, message):
    with pytest.raises(InputError, match=message):
        grouped([*RUN, "x.fq", "x.bam", "pod5/a.pod5"], inputs)
