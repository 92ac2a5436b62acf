"""The conda recipe and the citation describe the same package as pyproject.toml."""

import re
import tomllib

from manual_pages import ROOT

from lrsplice.version import VERSION

CONDA_NAMES = {
    "python-edlib": "edlib",
    "python-isal": "isal",
    "matplotlib-base": "matplotlib",
    "ortools-python": "ortools",
}
RECIPE = (ROOT / "scripts/conda/meta.yaml").read_text()


def test_the_recipe_has_the_packages_dependencies():
    required = re.findall(r"^    - (\S+) (>\S+)$", RECIPE.partition("  run:\n")[2], re.MULTILINE)
    wanted = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    assert [CONDA_NAMES.get(name, name) + versions for name, versions in required] == wanted


def test_the_recipe_and_the_citation_have_the_packages_version():
    assert f'\n  version: "{VERSION}"\n' in RECIPE
    assert f"\nversion: {VERSION}\n" in (ROOT / "CITATION.cff").read_text()
