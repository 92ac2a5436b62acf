import json
import shutil
import subprocess
import sys
from collections import Counter
from dataclasses import replace
from itertools import combinations, permutations

import pandas as pd
import pytest
from hypothesis import given, strategies as st

from lrsplice.catalog.compare import matching as compare_similarity
from lrsplice.catalog.compare.comparison import compare
from lrsplice.catalog.compare.matching import (
    boundaries,
    group_by_chain,
    group_by_exons,
    offsets,
    pair_by_exons,
    similar_pairs,
    similarity_sweep,
)
from lrsplice.io.annotation import read_transcripts, write_gtf
from lrsplice.model.transcript import Transcript
from lrsplice.runtime.errors import InputError


def isoform(*points, strand="+", contig="chr1", name="t"):
    return Transcript(name, name, contig, strand, tuple(zip(points[::2], points[1::2], strict=True)))


def mirrored(t):
    exons = tuple((10_000 - b, 10_000 - a) for a, b in reversed(t.exons))
    return replace(t, exons=exons, strand={"+": "-", "-": "+", ".": "."}[t.strand])


@st.composite
def isoforms(draw):
    points = [20 * i + draw(st.integers(0, 4)) for i in range(2 * draw(st.integers(1, 2)))]
    return isoform(*points, strand=draw(st.sampled_from("+++-.")), contig=draw(st.sampled_from("aaab")))


catalogs = st.lists(isoforms(), min_size=1, max_size=5)


def comparable(a, b):
    return a.contig == b.contig and {a.strand, b.strand} != {"+", "-"}


@given(catalogs, catalogs, st.integers(0, 4))
def test_pairing_is_the_largest_and_then_the_closest(ours, theirs, tolerance):
    def score(pairs):
        gaps = [
            [abs(x - y) for x, y in zip(sum(a.exons, ()), sum(b.exons, ()), strict=True)]
            for a, b in ((ours[i], theirs[j]) for i, j in pairs if i < len(ours) and j < len(theirs))
            if comparable(a, b) and len(a.exons) == len(b.exons)
        ]
        close = [sum(gap) for gap in gaps if max(gap) <= tolerance]
        return len(close), -sum(close)

    best = max(score(enumerate(order)) for order in permutations(range(5)))
    for flip in (lambda t: t, mirrored):
        pairs = pair_by_exons([*map(flip, ours)], [*map(flip, theirs)], tolerance)
        assert score(pairs.items()) == best and len(set(pairs.values())) == len(pairs) == best[0]


@given(catalogs, catalogs)
def test_a_copy_of_a_catalog_joins_its_groups(reference, ours):
    _, first, second = group_by_exons([reference, ours, ours], 2)
    assert sorted(first) == sorted(second) and len(set(first)) == len(ours)


def test_chains_ignore_ends_but_not_strands_or_one_base():
    ours = [isoform(5, 20, 40, 90, strand=strand) for strand in "-.+"] + [isoform(0, 21, 40, 60), isoform(0, 60)]
    assert group_by_chain([[isoform(0, 20, 40, 60, strand="-")], ours]) == [[0], [0, 0, 1, 2, -1]]


@given(st.booleans(), st.lists(st.integers(-12, 12), min_size=4, max_size=4))
def test_offsets_are_positive_downstream(minus, shifts):
    known = isoform(100, 200, 300, 400)
    ours = isoform(*(at + shift for at, shift in zip((100, 200, 300, 400), shifts, strict=True)))
    known, ours = (mirrored(known), mirrored(ours)) if minus else (known, ours)
    expected = zip(("start", "donor", "acceptor", "end"), (s if abs(s) <= 10 else None for s in shifts), strict=True)
    assert offsets(boundaries([ours, ours]), boundaries([known]), 10) == Counter(expected)


@given(catalogs, catalogs, st.sampled_from([0.4, 0.8, 0.9, 1.0]))
def test_similarity_graph_agrees_with_its_definition(ours, reference, threshold):
    everyone = ours + reference
    bases = [{at for a, b in t.exons for at in range(a, b)} for t in everyone]
    near = [
        {
            j
            for j, b in enumerate(bases)
            if comparable(everyone[i], everyone[j]) and len(a & b) / max(len(a), len(b)) >= threshold
        }
        for i, a in enumerate(bases)
    ]
    expected = [0] * 8
    for i in range(len(everyone)):
        component = {i}
        for _ in everyone:
            component = component.union(*(near[j] for j in component))
        others = {j for j in component if (j < len(ours)) != (i < len(ours))}
        clique = all(b in near[a] for a, b in combinations(component, 2))
        expected[4 * (i >= len(ours)) + (3 if not others else 0 if clique else 1 if others <= near[i] else 2)] += 1
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(compare_similarity, "ROWS_AT_ONCE", 3)
        (found,) = similarity_sweep(ours, reference, [threshold])
    assert list(found[1:9]) == expected
    assert similarity_sweep([*map(mirrored, ours)], [*map(mirrored, reference)], [threshold]) == [found]


def test_a_pile_of_reads_is_refused(monkeypatch):
    monkeypatch.setattr(compare_similarity, "MAX_LINKS", 10)
    with pytest.raises(InputError, match="collapse"):
        similar_pairs([isoform(0, 100)] * 6, 0.5)


def saved(path, transcripts):
    path.parent.mkdir(exist_ok=True)
    with path.open("w") as stream:
        write_gtf(stream, transcripts)
    return path


@pytest.fixture
def files(tmp_path):
    a, b = isoform(100, 200, 300, 400, name="a"), isoform(1000, 1100, 1300, 1400, strand="-", name="b")
    single, novel = isoform(5000, 5500, name="single"), isoform(100, 200, 350, 400, name="novel")
    second = [isoform(50, 200, 300, 400, name="long"), novel, isoform(5010, 5490, strand=".", name="bare")]
    return (
        saved(tmp_path / "one/isoforms.gtf", [a, b, novel, replace(a, id="elsewhere", gene_id="e", contig="chr2")]),
        saved(tmp_path / "two/isoforms.gtf", [replace(t, contig="1") for t in second]),
        saved(tmp_path / "truth.gtf", [a, b, single]),
    )


def test_command_scores_overlaps_and_plots(cli, files, tmp_path):
    run = cli("compare", *files[:2], "--reference", files[2], "-o", tmp_path / "out", "--plot-format", "svg")
    assert run.exit_code == 0 and "1 isoform(s) count as false" in run.stderr
    accuracy = pd.read_table(tmp_path / "out/accuracy.tsv")
    assert accuracy.iloc[:, :5].to_numpy().tolist() == [
        ["one/isoforms.gtf", "chain", 4, 2, 2],
        ["two/isoforms.gtf", "chain", 2, 2, 1],
        ["one/isoforms.gtf", "exons", 4, 3, 2],
        ["two/isoforms.gtf", "exons", 3, 3, 1],
    ]
    assert accuracy.iloc[0, 5:].tolist() == pytest.approx([0.5, 1, 2 / 3], abs=1e-5)
    assert len(list((tmp_path / "out").glob("*.svg"))) == 5


def test_matches_name_their_partners_whatever_the_order(files):
    result = compare({"y": files[1], "x": files[0]}, files[2])
    rows = result.matches.set_index(["catalog", "transcript_id"]).fillna("").iloc[:, -4:]
    assert rows.loc["y", "long"].tolist() == ["a", "reference,x,y", "", "y"]
    assert rows.loc["y", "bare"].tolist() == ["", "", "single", "reference,y"]
    assert rows.loc["x", "novel"].tolist() == ["", "x,y", "", "x,y"]
    for table, again in zip(result, compare({"x": files[0], "y": files[1]}, files[2]), strict=True):
        pd.testing.assert_frame_equal(table, again)


@pytest.mark.parametrize(
    ("more", "message"), [(["gone.gtf"], "gone.gtf"), (["--tolerance", -1], "tolerance"), (["--names", "x"], "--names")]
)
def test_bad_input_leaves_no_folder(cli, files, tmp_path, more, message):
    run = cli("compare", *files[:2], *more, "--reference", files[2], "-o", tmp_path / "out")
    assert run.exit_code and message in run.stderr and not (tmp_path / "out").exists()


def test_figures_equal_an_independent_scorer_s(shared, tmp_path):
    truth = shutil.copy(shared / "data/long-sim/r9-cdna/truth.gtf", tmp_path)
    other = saved(tmp_path / "other.gtf", read_transcripts(shared / "data/long-sim/hifi/truth.gtf"))
    command = [sys.executable, "-B", shared / "bench/score_isoforms.py", other, tmp_path]
    expected = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    for row in compare([other], truth).accuracy.to_dict("records"):
        assert {score: round(row[score], 3) for score in ("precision", "recall", "f1")} == expected[row["measure"]]
