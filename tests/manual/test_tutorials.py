"""The guide, the tutorials and the Python page, run as they are written."""

import os
import subprocess
import sysconfig

import pytest
from manual_pages import ROOT, assert_shown, steps

TUTORIALS = [ROOT / "docs/guide.md", *sorted(ROOT.glob("docs/tutorials/*.md"))]


@pytest.mark.parametrize("page", TUTORIALS, ids=lambda page: page.stem)
def test_a_tutorial_prints_what_it_shows(page, tmp_path):
    path = sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"]
    environment = os.environ | {"PATH": path, "COLUMNS": "120"}
    written = list(steps(page, "sh"))
    assert sum(bool(shown) for _, shown in written) >= 3
    for script, shown in written:
        joined = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        done = subprocess.run(["bash", "-ec", script], cwd=tmp_path, env=environment, **joined)
        assert done.returncode == 0 and "Warning" not in done.stdout, done.stdout
        assert_shown(shown, done.stdout)


def test_the_python_examples_print_what_they_show(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    session = {}
    for code, shown in steps(ROOT / "docs/python.md", "python"):
        exec(code, session)
        assert_shown(shown, capsys.readouterr().out)
    assert (tmp_path / "switch.pdf").read_bytes().startswith(b"%PDF")


@pytest.mark.parametrize("printed", ["Genes: 13\nq 0.50", "Genes: 12\nq 0.52", "q 0.50\nGenes: 12"])
def test_other_output_is_noticed(printed):
    assert_shown("Genes: 12\nq 0.50", "Genes:\t12\nmore\nq 0.501")
    with pytest.raises(AssertionError):
        assert_shown("Genes: 12\nq 0.50", printed)
