import gzip
import io

import openpyxl
import pandas as pd
import pytest

from lrsplice.io.sheet import read_sheet
from lrsplice.io.tables import numbers, read_table, write_table
from lrsplice.runtime.errors import InputError

ROWS = [
    ["sample", "condition", "dose", "short_reads"],
    ["001", "control", "0.5", "a.bam"],
    ["1e3", "control", "1.25", "b.bam"],
    ["müller-3_x", "treated", "NA", "c.bam"],
]


def text(rows=ROWS, separator="\t", end="\n"):
    return "".join(separator.join(row) + end for row in rows)


@pytest.fixture
def sheet(tmp_path):
    for name in "abcd":
        (tmp_path / f"{name}.bam").write_bytes(b"BAM\1")

    def read(content):
        (tmp_path / "sheet").write_bytes(content.encode() if isinstance(content, str) else content)
        return read_sheet(tmp_path / "sheet")

    return read


def workbook():
    buffer = io.BytesIO()
    rows = [
        ["My study", None, None, None],
        [None] * 4,
        *([row[0], row[1], {"0.5": 0.5, "1.25": 1.25}.get(row[2], row[2]), row[3]] for row in ROWS),
    ]
    pd.DataFrame(rows).to_excel(buffer, header=False, index=False)
    return buffer.getvalue()


FORMS = {
    "tabs": text(),
    "commas and CRLF": text(separator=",", end="\r\n"),
    "byte-order mark": text().encode("utf-8-sig"),
    "UTF-16": text().encode("utf-16"),
    "Windows code page": text().encode("cp1252"),
    "semicolons and decimal commas": text(separator=";").replace("0.5", "0,5").replace("1.25", "1,25"),
    "stray spaces": text(separator=" , "),
    "spaces alone": text(separator=" "),
    "title and empty rows": "Samples, March\n\n" + text(end="\n\t\t\t\n"),
    "letter case": text().replace("sample", "Sample ID").replace("short_reads", "Short Reads"),
    "gzip": gzip.compress(text().encode()),
    "xlsx": workbook(),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_way_of_saving_gives_the_same_sheet(sheet, tmp_path, form):
    found = sheet(FORMS[form])
    assert found.samples == ["001", "1e3", "müller-3_x"]
    assert found.covariates.fillna("missing").to_dict("list") == {
        "condition": ["control", "control", "treated"],
        "dose": ["0.5", "1.25", "missing"],
    }
    assert found.files["short_reads"]["1e3"] == (tmp_path / "b.bam",)


def test_rows_of_one_sample_are_pooled_and_platforms_linked(sheet, tmp_path):
    found = sheet("sample,group,short_reads,long_reads\nx,A,b.bam,d.bam\ny,B,c.bam,\nx,,a.bam,d.bam\n")
    assert found.covariates["group"].to_dict() == {"x": "A", "y": "B"}
    assert found.files["short_reads"]["x"] == (tmp_path / "a.bam", tmp_path / "b.bam")
    assert found.files["long_reads"] == {"x": (tmp_path / "d.bam",)}


@pytest.mark.parametrize(
    ("cells", "levels"),
    [
        ("AaBb aabb AaBb AABB", "AaBb aabb AaBb AABB"),
        ("Sh/sh sh/sh Ab/aB ab/ab", "Sh/sh sh/sh Ab/aB ab/ab"),
        ("Aa aa Wild wild", "Aa aa Wild Wild"),
        ("1 1.0 2 2.00", "1 1 2 2"),
        ("0.5 .50 1e1 10", "0.5 0.5 1e1 1e1"),
        ("- - dox dox", "- - dox dox"),
        ("- 10 10 10", "- 10 10 10"),
        ("- - dox tam", "- - dox tam"),
        ("F M - F", "F M ? F"),
        ("31 - - 58", "31 ? ? 58"),
    ],
)
def test_levels_are_what_their_writer_meant(sheet, cells, levels):
    rows = [f"{name},{cell},{name}.bam\n" for name, cell in zip("abcd", cells.split(), strict=True)]
    assert sheet("sample,x,short_reads\n" + "".join(rows)).covariates["x"].fillna("?").tolist() == levels.split()


def test_levels_that_differ_in_case_are_one_but_genotypes_are_not(sheet, caplog):
    found = sheet("sample,group,genotype,short_reads\nx,Control,AA,a.bam\ny,control,Aa,b.bam\n")
    assert found.covariates.to_dict("list") == {"group": ["Control", "Control"], "genotype": ["AA", "Aa"]}
    assert "line 3" in caplog.text


@pytest.mark.parametrize("other", ["trait\u00e9.", "traite\u0301", "\uff54rait\u00e9", "trait\u00e9\u200b"])
def test_levels_that_look_alike_are_one(sheet, other):
    found = sheet(f"sample,group,short_reads\nx,trait\u00e9,a.bam\ny,{other},b.bam\n")
    assert found.covariates["group"].tolist() == ["trait\u00e9"] * 2


def test_null_is_a_genotype_among_words_and_missing_among_numbers(sheet):
    found = sheet("sample,genotype,age,short_reads\nx,wt,3,a.bam\ny,null,null,b.bam\n")
    assert found.covariates.fillna("missing").loc["y"].tolist() == ["null", "missing"]


def test_numbered_samples_and_notes_of_two_lines_are_kept(sheet):
    found = sheet('sample,short_reads,note\n#1,a.bam,"old,\nfrozen"\n# left out, for now\n#2,b.bam,\n')
    assert found.samples == ["#1", "#2"]


def test_files_under_an_unknown_title_get_a_warning(sheet, caplog):
    sheet("sample,short_reads,nanopore\nx,a.bam,b.bam\n")
    assert "the files under 'nanopore' are not read" in caplog.text


def test_a_number_that_excel_shows_with_zeros_keeps_them(sheet):
    book = openpyxl.Workbook()
    for row in ["sample", "short_reads"], [1, "a.bam"], [2.0, "b.bam"]:
        book.active.append(row)
    book.active["A2"].number_format = "000"
    book.save(buffer := io.BytesIO())
    assert sheet(buffer.getvalue()).samples == ["001", "2"]


def test_a_table_may_be_shared(sheet, tmp_path):
    found = sheet("sample,short_reads\nx,a.bam\ny,a.bam\nz,b.bam\n")
    assert found.shared_files("short_reads") == {tmp_path / "a.bam": ["x", "y"]}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("x,control,a.bam\ny,treated,b.bam\n", "needs a header"),
        ("sample,short_reads\n", "no samples"),
        ("sample,short_reads\nx,e.bam\n", "line 2: .*e.bam does not exist"),
        ("sample,short_reads\nx,a.bam\ny,\n", "line 3: sample y has no file"),
        ("sample,short_reads\nx,a.bam\n,b.bam\n", "line 3: the sample has no name"),
        ("sample,short_reads\nx,a.bam\nx,a.bam\n", "line 3: sample x lists a.bam twice"),
        ("sample,short_reads\nx,a.bam\nX,b.bam\n", "letter case"),
        ("sample,short_reads\nstart,a.bam\n", "line 2: .*start.* Rename"),
        ("sample,g,short_reads\nx,A,a.bam\nx,B,b.bam\n", "line 3: sample x has both 'A' and 'B'"),
        ("sample,g,G,short_reads\nx,A,A,a.bam\n", "appears twice"),
        ("sample,dose,short_reads\nx,0,5,a.bam\n", "line 2: 4 cells"),
        ("sample\tcells\tshort_reads\nx\t1,500\ta.bam\n", "decimals or thousands"),
        ('sample,short_reads,note\nx,a.bam,"good\ny,b.bam,\n', "quotation mark joins several rows"),
        ('sample,g,short_reads\nx,A,a.bam\ny,",b.bam\nz,",c.bam\n', "quotation mark joins several rows"),
        ("sample,short_reads\nx,a.bam\n#y,b.bam\n", "line 3: '#y' may be a sample or a comment"),
        ("sample,short_reads,long read\nx,a.bam,b.bam\n", "Call it 'long_reads'"),
        ("sample,short_reads\n\u00e9,a.bam\ne\u0301,b.bam\n", "letter case or encoding"),
        ("sample,short_reads\nx,~no such user/a.bam\n", "does not exist"),
        ("sample;cells;short_reads\nx;1.500;a.bam\ny;900;b.bam\n", "line 2: the point of '1.500'"),
        ("sample short_reads group sex\nx a.bam A F\ny b.bam   M\n", "line 3: 3 cells.*Write NA"),
        ("sample,,,short_reads\nx,A,F,a.bam\n", "several columns have no title"),
        (b"\xd0\xcf\x11\xe0" + bytes(100), "Save it as .xlsx"),
    ],
)
def test_bad_sheets_name_the_cause(sheet, content, message):
    with pytest.raises(InputError, match=message):
        sheet(content)


def test_columns_whose_titles_differ_in_punctuation_stay_apart(tmp_path):
    (tmp_path / "t").write_text("id,A_1,A-1\nx,1,2\n")
    assert read_table(tmp_path / "t", ["A-1", "A_1"]).iloc[0].to_dict() == {"id": "x", "A_1": "1", "A-1": "2"}


def test_a_file_that_a_browser_unpacked_may_keep_its_suffix(tmp_path):
    (tmp_path / "t.tsv.gz").write_text(text())
    assert read_table(tmp_path / "t.tsv.gz").to_numpy().tolist() == ROWS[1:]


def test_a_cell_that_is_no_number_is_named(tmp_path):
    (tmp_path / "t").write_text("id;n\na;1,5\nb;many\n")
    with pytest.raises(InputError, match="line 3: 'many'"):
        numbers(read_table(tmp_path / "t"), "n", tmp_path / "t")


def test_formulas_stay_text_and_read_back(tmp_path):
    table = pd.DataFrame({"=name": ["=1+1", "-", "@x"], "n": [-1.5, None, 2], "ok": [True, False, True]})
    write_table(table, tmp_path / "t")
    assert (tmp_path / "t").read_text() == "'=name\tn\tok\n'=1+1\t-1.5\ttrue\n-\tNA\tfalse\n'@x\t2\ttrue\n"
    assert list(read_table(tmp_path / "t")["=name"]) == list(table["=name"])


def test_a_dataframe_is_a_sheet_whose_files_lie_in_the_working_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in "ab":
        (tmp_path / f"{name}.bam").touch()
    frame = pd.DataFrame({"Sample": ["a", "b"], "Short reads": ["a.bam", tmp_path / "b.bam"], "batch": [1, None]})
    for given in (frame, frame.set_index("Sample")):
        sheet = read_sheet(given)
        assert sheet.files["short_reads"]["a"][0].resolve() == (tmp_path / "a.bam").resolve()
        assert sheet.covariates["batch"].fillna("gap").to_dict() == {"a": "1", "b": "gap"}
    with pytest.raises(InputError, match="the sample sheet, line 3: c.bam does not exist"):
        read_sheet(frame.assign(**{"Short reads": ["a.bam", "c.bam"]}))
