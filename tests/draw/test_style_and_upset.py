import subprocess
import sys
from xml.etree import ElementTree

import matplotlib
import pytest
from hypothesis import given, strategies as st

from lrsplice.draw.options import PLOT_FORMAT
from lrsplice.draw.sets import intersections, upset_plot
from lrsplice.draw.style import figure_bytes, save_figure
from lrsplice.runtime.errors import InputError

SETS = {r"$\oops$": range(6), "<b>&_x": range(4, 9), "none": []}


def texts(figure):
    return {node.text for node in ElementTree.fromstring(figure_bytes(figure, "svg")).findall(".//{*}text")}


@pytest.mark.parametrize("kind", PLOT_FORMAT.choices)
def test_files_depend_on_neither_the_time_nor_the_caller_s_settings(kind, tmp_path, monkeypatch):
    save_figure(upset_plot(SETS, "Genes"), tmp_path / f"a.{kind}")
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "86400")
    with matplotlib.rc_context({"font.size": 30, "axes.facecolor": "red"}):
        save_figure(upset_plot(SETS, "Genes"), tmp_path / f"b.{kind.upper()}")
        assert matplotlib.rcParams["font.size"] == 30 and matplotlib.rcParams["text.parse_math"]
    assert (tmp_path / f"a.{kind}").read_bytes() == (tmp_path / f"b.{kind.upper()}").read_bytes()


def test_names_stay_text_and_what_is_left_out_is_counted():
    assert {*SETS, "Not shown: 2 more in 1 smaller intersection(s)"} <= texts(upset_plot(SETS, "Genes", most=2))
    assert "All sets are empty" in texts(upset_plot({"a": []}, "Genes"))


def test_unknown_format_leaves_nothing(tmp_path):
    with pytest.raises(InputError, match="plot.doc"):
        save_figure(upset_plot(SETS, "Genes"), tmp_path / "plot.doc")
    assert not list(tmp_path.iterdir())


def test_pyplot_is_never_loaded():
    code = "import sys; from lrsplice.draw import sets, style; style.figure_bytes(sets.upset_plot({}, ''), 'png')"
    assert (
        subprocess.run([sys.executable, "-c", code + "; sys.exit('matplotlib.pyplot' in sys.modules)"]).returncode == 0
    )


@given(st.dictionaries(st.sampled_from("abcd"), st.sets(st.integers(0, 12))))
def test_intersections_partition_the_items(sets):
    found = intersections(sets)
    assert sum(found.values()) == len(set().union(*sets.values()))
    for names, n in found.items():
        inside = set.intersection(*(sets[name] for name in names))
        assert n == len(inside.difference(*(sets[name] for name in sets if name not in names)))
