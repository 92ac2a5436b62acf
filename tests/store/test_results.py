"""Writing and reading result tables."""

import numpy as np
import pandas as pd
import pytest

from lrsplice.runtime.errors import InputError
from lrsplice.store.results import Result, read_result, write_result


@pytest.fixture
def result(tmp_path):
    table = pd.DataFrame(
        {
            "gene_id": ["007", "=cmd"],
            "event_id": ["e1", "e2"],
            "event_type": "cassette",
            "contig": "1",
            "start": [10, 50],
            "end": [20, 90],
            "strand": ["-", "+"],
            "delta_psi": [-0.25, np.nan],
            "p_value": [1e-30, np.nan],
            "q_value": [2e-30, np.nan],
            "changing": [True, False],
            "isoforms_up": ["t1,t2", None],
            "isoforms_down": ["3", None],
            "status": ["tested", "too few reads"],
            "llr": [70.5, np.nan],
        }
    )
    info = {"method": "dsr", "study": str(tmp_path / "a/study")}
    return Result(table, info, alternatives=pd.DataFrame({"event_id": ["e1"], "alternative": ["1"], "psi_a": [0.5]}))


def same(a, b):
    return a.astype(object).fillna(-1).to_dict("list") == b.astype(object).fillna(-1).to_dict("list")


def test_a_result_survives_writing_and_moving_with_its_study(result, tmp_path):
    write_result(result, tmp_path / "a/out/r.tsv")
    (tmp_path / "a").rename(tmp_path / "b")
    back = read_result(tmp_path / "b/out/r.tsv")
    assert same(back.table, result.table) and same(back.alternatives, result.alternatives)
    assert back.info["study"] == str(tmp_path / "b/study") and back.switches is None


def test_a_table_saved_again_by_a_spreadsheet_reads_the_same(result, tmp_path):
    write_result(result, tmp_path / "r.tsv")
    text = (tmp_path / "r.tsv").read_text().replace("\t", ";").replace(".", ",").replace("true", "TRUE")
    for name in "r.tsv", "alone.csv":
        (tmp_path / name).write_text("My results\n\n" + text)
        assert same(read_result(tmp_path / name).table, result.table)


def test_parts_of_an_earlier_result_do_not_linger(result, tmp_path):
    write_result(result, tmp_path / "r.tsv")
    write_result(Result(result.table), tmp_path / "r.tsv")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["r.json", "r.tsv"]


def test_other_files_are_neither_read_as_results_nor_overwritten(result, tmp_path):
    (tmp_path / "psi.tsv").write_text("gene_id\tevent_id\ng\te\n")
    with pytest.raises(InputError, match="not a result table.*delta_psi"):
        read_result(tmp_path / "psi.tsv")
    (tmp_path / "study.json").write_text('{"format": 1}')
    with pytest.raises(InputError, match="another name"):
        write_result(result, tmp_path / "study.tsv")
