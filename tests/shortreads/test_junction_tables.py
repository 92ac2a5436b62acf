import gzip

import pytest
from short_files import counts_of, scan_of

from lrsplice.runtime.errors import InputError
from lrsplice.runtime.executor import Executor
from lrsplice.shortreads.scans import prepare_scans

EXPECTED = {(1000, 1200, -1): 2, (1000, 1200, 1): 7, (3000, 3500, 0): 4}
STAR = "chr1\t1001\t1200\t1\t1\t0\t7\t3\t30\nchr1\t1001\t1200\t2\t0\t0\t2\t0\t30\nchr1\t3001\t3500\t0\t0\t0\t4\t0\t9\n"
BED6 = "chr1\t1000\t1200\t.\t7\t+\nchr1\t1000\t1200\t.\t2\t-\nchr1\t3000\t3500\t.\t4\t.\n"
BED12 = 'track name=junctions description="TopHat junctions"\n' + "".join(
    f"chr1\t{a - 20}\t{b + 35}\tJ\t{n}\t{'?+-'[s]}\t{a - 20}\t{b + 35}\t255,0,0\t2\t20,35\t0,{b - a + 20}\n"
    for (a, b, s), n in EXPECTED.items()
)
COUNTS = "b.bam a.bam\nchr1:1000:1201:clu_1_+ 1 7\nchr1:1000:1201:clu_2_- 0 2\nchr1:3000:3501:clu_3_NA 5 4\n"
SAVED = {
    "plain": str.encode,
    "gzip": lambda text: gzip.compress(text.encode()),
    "windows": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "semicolons": lambda text: text.replace("\t", ";").encode(),
    "spaces": lambda text: text.replace("\t", " ").encode(),
    "title and empty rows": lambda text: ("My junctions\n\n" + text.replace("\n", "\n\n")).encode(),
}


def written(folder, text):
    (folder / "misleading.bam").write_text(text)
    return folder / "misleading.bam"


@pytest.mark.parametrize("save", SAVED)
@pytest.mark.parametrize(("text", "name"), [(STAR, "STAR"), (BED6, "BED6"), (BED12, "BED12")], ids=lambda x: x[:5])
def test_formats_are_told_by_content(tmp_path, caplog, text, name, save):
    caplog.set_level("INFO", "lrsplice")
    (tmp_path / "misleading.bam").write_bytes(SAVED[save](text))
    sample = scan_of(tmp_path, tmp_path / "misleading.bam")
    assert counts_of(sample) == EXPECTED
    assert name in caplog.text


def test_what_a_table_cannot_measure_is_none(tmp_path):
    star = scan_of(tmp_path, written(tmp_path, STAR))
    assert star.junctions("chr1").multi.tolist() == [0, 3, 0]
    assert star.junctions("chr1").lookup([1000, 1000, 3000], [1200, 1201, 3500], "+").tolist() == [7, 0, 4]
    bed = scan_of(tmp_path, written(tmp_path, BED6))
    found = bed.junctions("chr1")
    assert [found.multi, found.positions, bed.coverage("chr1"), bed.fragments, bed.read_length] == [None] * 5


def test_unknown_layout_is_refused_unless_named(tmp_path):
    path = written(tmp_path, BED6.replace("\n", "\tx\ty\n"))
    with pytest.raises(InputError, match="8 columns fit none.*--junction-format"):
        scan_of(tmp_path, path)
    assert counts_of(scan_of(tmp_path, path, junction_format="bed6")) == EXPECTED


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is empty"),
        ("@read\nACGT\n+\nIIII\n", "not aligned"),
        ("some words\n", "holds no junctions"),
        (BED6.replace("\t2\t", "\t2.5\t"), "line 2: '2.5' in column 5 is not a whole number"),
        (BED6.replace("3500", "2500"), "line 3: '2500' in column 3 does not end an intron"),
        (BED6.replace("1000", "n/a", 1), "line 1: 'n/a' in column 2"),
        (STAR + "chr1\t5000\t60", "line 4"),
        (BED12.replace("\t2\t20,35", "\t3\t20,35"), "line 2.*file of transcripts"),
        ("chr1\t1000\t1200\t.\t0\t+\n", "contributes nothing"),
        (COUNTS.replace("b.bam a.bam\n", ""), "line 1.*with its header"),
        (COUNTS.replace("b.bam", "sample").replace(" 0 2", " 0.5 2"), "line 3: not a whole count"),
        (COUNTS, "no column for the sample sample, only b.bam, a.bam"),
    ],
)
def test_bad_tables_name_the_cause(tmp_path, text, cause):
    with pytest.raises(InputError, match=rf"misleading\.bam.*{cause}"):
        scan_of(tmp_path, written(tmp_path, text))


@pytest.mark.parametrize(
    "text",
    [
        COUNTS,
        "chrom " + COUNTS.replace(" 7", " 7/9").replace(" 1 ", " 1/1 "),
        "Counts\n\n," + COUNTS.replace(" ", ","),
        "chrom " + COUNTS.replace("01:clu", "00:clu").replace("+", "+:PR").replace("-", "-:UP").replace("NA", "NA:NE"),
    ],
)
def test_count_table_columns_are_matched_by_name(tmp_path, text):
    path = written(tmp_path, text)
    a, b = prepare_scans({"a": [path], "B": [path]}, tmp_path / "scans", Executor(1))
    assert counts_of(a) == EXPECTED
    assert list(counts_of(b).values()) == [0, 1, 5]
    assert not a.lists_all
