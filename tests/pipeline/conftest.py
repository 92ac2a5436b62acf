"""A copy of the example, and one unbroken run on it. Paths are relative, as users type them."""

import shutil
from contextlib import chdir
from pathlib import Path

import pytest

from lrsplice.pipeline.analysis import run
from lrsplice.pipeline.example import example_folder


class Project:
    def __init__(self, folder):
        self.folder = folder
        shutil.copytree(example_folder(), folder / "data")
        with chdir(folder):
            self.analysis = self.run("whole")
            self.expected = self.contents("whole")

    def run(self, out, sheet="data/samples.tsv", **options):
        return run(sheet, out, **{"genome": "data/genome.fa"} | options)

    def contents(self, out):
        """Everything, hidden or not: a file's bytes, or False for a folder."""
        return {str(path.relative_to(out)): path.is_file() and path.read_bytes() for path in Path(out).rglob("*")}

    def differences(self, out):
        found = self.contents(out)
        return sorted(name for name in found | self.expected if found.get(name) != self.expected.get(name))


@pytest.fixture(scope="session")
def _project(tmp_path_factory):
    return Project(tmp_path_factory.mktemp("project"))


@pytest.fixture
def project(_project, monkeypatch):
    monkeypatch.chdir(_project.folder)
    return _project
