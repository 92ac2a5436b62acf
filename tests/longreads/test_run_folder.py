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


HEX = "0a1b2c3d_4e5f6a7b"


@pytest.mark.parametrize(
    ("folder", "expected"),
    [
        ("", {"liver_barcode01": "liver_barcode01", "brain_barcode01": "brain_barcode01", "barcode02": "x_barcode02"}),
        ("", {"barcode01": "x_barcode01_0 x_barcode01_1"}),
        ("fastq_pass", {name: name for name in ("ctrl1", "ctrl2", "kd1", "kd2")}),
        ("fastq_pass", {name: name for name in ("ctrl_0", "ctrl_1", "kd_0", "kd_1")}),
        ("fastq_pass", {name: name for name in ("hour_0", "hour_24")}),
        ("fastq_pass/treated", {name: name for name in ("rep_1", "rep_2")}),
        ("fastq_pass", {"d": f"PAW1_pass_{HEX}_7 PAW1_pass_{HEX}_9 PAW2_pass_{HEX}_0"}),
        ("pass", {"d": "fastq_runid_ab_3_0 fastq_runid_ab_4_0"}),
        ("", {"kd_1": f"PAW1_pass_kd_1_{HEX}_3 PAW1_pass_kd_1_{HEX}_4", "kd_2": f"PAW1_pass_kd_2_{HEX}_3"}),
        ("", {"PAW1": f"PAW1_pass_{HEX}_0 PAW1_pass_{HEX}_1", "PAW2": f"PAW2_pass_{HEX}_0"}),
    ],
)
def test_only_an_instruments_names_pool_files(grouped, folder, expected):
    stems = " ".join(expected.values()).split()
    found = grouped([f"d/{folder}/{stem}.fastq" for stem in stems], ["d"])
    assert {name: " ".join(stems[i] for i in own) for name, own in found.items()} == expected


@pytest.mark.parametrize("names", [("liver/x_0", "brain/x_0"), ("ctrl1", "kd2")])
def test_a_row_may_not_name_a_run_of_several_samples(grouped, names):
    with pytest.raises(InputError, match="holds several barcodes or samples"):
        grouped([f"run/fastq_pass/{name}.fq" for name in names], {"a": ["run"]})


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
        ({"a": ["x.fq", "run/../x.fq"]}, "given twice"),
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
