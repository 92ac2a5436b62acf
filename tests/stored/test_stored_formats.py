"""What users have stored must open in every later release.

Each folder holds a study and a scan of the example's short reads, on its true isoforms, as that format first wrote
them. Never write them anew: a new format gets a folder of its own.
"""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from lrsplice import api
from lrsplice.shortreads.stored import VERSION
from lrsplice.store.study import FORMAT, MATRICES

FOLDERS = sorted(Path(__file__).parent.glob("format*"))


def test_the_current_formats_have_a_folder():
    assert FOLDERS[-1].name == f"format{max(FORMAT, VERSION)}"


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_a_stored_study_opens_whole(folder):
    study = api.Study(folder / "study")
    block, text = study.whole(), pd.read_table(folder / "study/psi.tsv")
    for name in (file.stem for file in (folder / "study/tables/short").iterdir()):
        assert block.matrix(name).shape == (len(getattr(block, MATRICES[name])), 6)
    shown = text[block.samples].to_numpy()
    np.testing.assert_allclose(block.matrix("psi")[~np.isnan(shown)], shown[~np.isnan(shown)], atol=1e-3)
    assert len(block.graphs()) == 12 and len(block.event_records()) == 86
    switch = api.test(study, "condition").switches.iloc[0]
    assert (switch["isoform_down"], switch["isoform_up"]) == ("G1-main", "G1-cassette")


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_a_stored_scan_gives_the_counts_of_its_study(folder, tmp_path):
    (tmp_path / "sheet.tsv").write_text(f"sample\tshort_reads\ncontrol1\t{folder / 'control1.scan'}\n")
    again = api.quantify(tmp_path / "sheet.tsv", tmp_path / "study", isoforms=folder / "study/isoforms.gtf")
    stored = api.Study(folder / "study").whole().matrix("edge_counts")[:, :1]
    np.testing.assert_array_equal(again.whole().matrix("edge_counts"), stored)
