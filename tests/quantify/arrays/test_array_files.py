"""CEL files, probe files and intensity tables."""

import gzip
import struct

import numpy as np
import pandas as pd
import pytest
from simulator.arrays import write_cel

from lrsplice.io import large_tables
from lrsplice.quantify.arrays.cel import Chip, read_cel, read_chip
from lrsplice.quantify.arrays.probes import read_probes
from lrsplice.quantify.arrays.sources import read_intensities
from lrsplice.runtime.errors import InputError

KINDS = "text", "binary", "calvin"
VALUES = np.arange(35.0) + 100.5


def written(path, text):
    path.write_text(text)
    return path


def test_real_files_give_affyios_intensities(shared):
    folder = shared / "data/cel-files"
    expected = pd.read_csv(folder / "expected_intensities.tsv.gz", sep="\t")
    headers = pd.read_csv(folder / "expected_headers.tsv", sep="\t")
    assert len(headers) == 6
    for row in headers.itertuples():
        assert read_chip(folder / row.file) == (row.chip, row.cols, row.rows)
        np.testing.assert_allclose(read_cel(folder / row.file)[expected.probe_id - 1], expected[row.file], rtol=1e-6)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("name", ["a.CEL", "a.cel.gz"])
def test_a_chip_that_is_not_square(tmp_path, kind, name):
    path = write_cel(tmp_path / name, VALUES, 7, kind)
    assert read_chip(path) == Chip("Sim-1", columns=7, rows=5)
    assert read_cel(path).tolist() == VALUES.tolist()


def test_text_cells_are_placed_by_x_and_y(tmp_path):
    cells = "".join(f"{x}\t{y}\t{10 * y + x}\t1\t9\n" for x in range(3) for y in range(2))
    head = "[CEL]\n[HEADER]\nCols=3\nRows=2\n[INTENSITY]\nNumberCells=6\nCellHeader=X\tY\tMEAN\tSTDV\tNPIXELS\n"
    assert read_cel(written(tmp_path / "a.CEL", head + cells)).tolist() == [0, 1, 2, 10, 11, 12]
    with pytest.raises(InputError, match="x 2, y 1 has no valid intensity"):
        read_cel(written(tmp_path / "a.CEL", head + cells.replace("2\t1\t12", "0\t0\t12")))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("name", ["a.CEL", "a.CEL.gz"])
def test_a_cut_anywhere_is_an_error(tmp_path, kind, name):
    path = write_cel(tmp_path / name, VALUES, 7, kind)
    content = path.read_bytes()
    end = content.index(b"\t5.0\t 16\r\n\r\n") if (kind, name) == ("text", "a.CEL") else len(content)
    for size in range(0, end, 7):
        path.write_bytes(content[:size])
        with pytest.raises(InputError, match=name):
            read_cel(path)


@pytest.mark.parametrize("kind", KINDS)
def test_oversized_files_are_refused(tmp_path, kind):
    path = write_cel(tmp_path / "a.CEL", VALUES, 7, kind)
    content = path.read_bytes()
    seven, huge = (struct.pack(">II", 16, columns) for columns in (7, 90_000_000))
    path.write_bytes(content.replace(b"Cols=7", b"Cols=90000000").replace(seven, huge))
    with pytest.raises(InputError, match="90000000 × 5 cells, but a chip may have|damaged"):
        read_cel(path)
    path.write_bytes(gzip.compress(content + bytes(5 << 20), 1))
    with pytest.raises(InputError, match="far larger than a CEL file for Sim-1"):
        read_cel(path)


def test_probe_formats_agree(tmp_path):
    table = "Probe ID;seqname;Alignments;Strand\n7;chr1;101-112,501-513;-\n8;---;---;---\n9.0;chr2;11-35;+\n"
    bed = (
        "track name=p\nchr1\t100\t513\t7\t0\t-\t0\t0\t0\t2\t12,13,\t0,400,\nchr2\t10\t35\t9\t0\t+\t0\t0\t0\t1\t25\t0\n"
    )
    for name, text in {"p.csv": table, "p.bed": bed}.items():
        file = read_probes(written(tmp_path / name, text))
        blocks = file.blocks.assign(record=file.probes["id"].to_numpy()[file.blocks["record"]]).to_numpy().tolist()
        assert blocks == [["7", "chr1", -1, 100, 112], ["7", "chr1", -1, 500, 513], ["9", "chr2", 1, 10, 35]]


def test_files_of_sequences(tmp_path):
    plain = read_probes(written(tmp_path / "p.fa", ">7 note\nACGT\nAA\n>9\nTT\n"))
    assert plain.blocks is None
    assert plain.probes.to_dict("list") == {"id": ["7", "9"], "sequence": ["ACGTAA", "TT"]}
    named = ">probe:HG-U133A:1007_s_at:467:181; Antisense;\nAC\n>probe:HuEx-1_0-st-v2:494998;917:193; Sense;\nGT\n"
    assert read_probes(written(tmp_path / "p.fa", named)).probes.to_numpy().tolist() == [
        [467, 181, "AC"],
        [917, 193, "GT"],
    ]
    pgf = (
        "#%chip_type=Sim-1\n#%pgf_format_version=1.0\n#%header0=probeset_id\ttype\n#%header1=\tatom_id\n"
        "#%header2=\t\tprobe_id\ttype\tprobe_sequence\n1\tmain\n\t1\n\t\t7\tpm:st\tACGT\n\t\t8\tmm:st\tAGGT\n"
    )
    file = read_probes(written(tmp_path / "p.pgf", pgf))
    assert (file.chips, file.probes.to_numpy().tolist()) == (("Sim-1",), [["7", "ACGT"]])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("probe_id\tgene\n1\tA\n", "needs the column probe_id"),
        ("probe_id\tseqname\tstart\tstop\n", "holds no probes"),
        ("probe_id\tseqname\tstart\tstop\n1\tchr1\t9\t5\n", "line 2.*left to right"),
        ("probe_id\tseqname\tstart\tstop\n1\tchr1\t9.5\t50\n", "line 2.*whole number"),
        ("probe_id\tseqname\talignments\n1\tchr1\t1-9,5-20\n", "line 2.*left to right"),
        ("probe_id\tseqname\talignments\n1\tchr1\t1-9\n2\tchr1\t12\n", "line 3.*blocks such as"),
        ("probe_id\tseqname\talignments\tstrand\n1\tchr1\t1-9\tup\n", "line 2.*'up'"),
        ("chr1\t1\t26\t7\t0\t+\n", "line 1.*12 columns"),
    ],
)
def test_bad_probe_files(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read_probes(written(tmp_path / "p.txt", text))


@pytest.mark.parametrize("top", [100, 101, 107, 1 << 20])
def test_a_table_is_the_same_in_any_pieces(tmp_path, monkeypatch, top):
    monkeypatch.setattr(large_tables, "TOP_BYTES", top)
    monkeypatch.setattr(large_tables, "PIECE_BYTES", 200)
    text = 'My arrays\r\n\r\n"";B.CEL;a\r\n' + "".join(f'"p{i}"; {i},5;{2 * i}\r\n\r\n' for i in range(60))
    ids, values = zip(*read_intensities(written(tmp_path / "t.csv", text), ["A", "B"]), strict=True)
    assert pd.concat(ids).to_dict() == {4 + 2 * i: f"p{i}" for i in range(60)}
    assert np.concatenate(values).tolist() == [[2 * i, i + 0.5] for i in range(60)]
    with pytest.raises(InputError, match="line 104: 'NA' in the column 'A'"):
        list(read_intensities(written(tmp_path / "t.csv", text.replace(";100\r", ";NA\r")), ["A"]))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("probe\tA\n1\t7.5\n2\t12.1\n", "logarithms"),
        ("probe\tB\n1\t700\n", "column for the sample A"),
        ("probe\tA\n1\t-3\n", "line 2.*no raw intensity"),
        ("A\tB\n100\t200\n", "no column of probes"),
    ],
)
def test_bad_intensity_tables(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        list(read_intensities(written(tmp_path / "t.tsv", text), ["A"]))
