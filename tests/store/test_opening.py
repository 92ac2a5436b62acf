from pathlib import Path

from lrsplice import api
from lrsplice.store.opening import open_output
from lrsplice.store.results import Result
from lrsplice.store.study import Study

STORED = Path(__file__).parents[1] / "stored/format1"


def test_outputs_are_told_by_their_files_and_opened_ones_pass_through(tmp_path):
    study = open_output(next(STORED.rglob("study.json")).parent)
    assert isinstance(study, Study) and open_output(study) is study
    api.test(study, "condition", tmp_path / "usage.tsv")
    result = open_output(tmp_path / "usage.tsv")
    assert isinstance(result, Result) and open_output(result) is result
    assert open_output(result, study).study is study
    assert list(result.groups().cat.categories) == result.design.levels
    assert open_output(tmp_path) is None and open_output(study.file("isoforms.gtf")) is None
