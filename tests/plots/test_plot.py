"""`plot`: what is drawn is what the tables say, and it can be read."""

import io
import shutil
from itertools import combinations

import numpy as np
import pandas as pd
import pysam
import pytest
from hypothesis import given, strategies as st
from matplotlib.text import Text
from simulator import random_reference
from simulator.cohort import write_cohort

from lrsplice import api
from lrsplice.differential.sentences import differing_stretches
from lrsplice.draw.isoforms import Scale
from lrsplice.draw.labels import short_names
from lrsplice.model.transcript import Transcript
from lrsplice.plots.heatmap import heatmap_plot
from lrsplice.plots.sashimi import sashimi_of
from lrsplice.plots.sashimi_drawing import arc_levels
from lrsplice.plots.source import open_source
from lrsplice.plots.switch import Switch, switch_plot
from lrsplice.runtime.errors import InputError
from lrsplice.stats.components import most_variable, principal_components
from lrsplice.store.results import Result, read_result

ODD = {"c1": "<script>", "c2": "$5 or $6", "t1": "=1+1", "t2": "a very long name " * 5 + "of a sample"}


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    folder = tmp_path_factory.mktemp("plots")
    cohort = write_cohort(folder, random_reference(20, seed=2), 5, switched=5, seed=3)
    counts = pd.read_csv(folder / "perind_numers.counts", sep=" ")
    counts.rename(columns=ODD).to_csv(folder / "perind_numers.counts", sep="\t", index_label="chrom")
    sheet = pd.read_csv(cohort.sheet, sep="\t")
    sheet.assign(sample=sheet["sample"].replace(ODD), dose=np.arange(10) / 4).to_csv(
        cohort.sheet, sep="\t", index=False
    )
    study = api.quantify(cohort.sheet, folder / "study", isoforms=cohort.catalog).path
    for method in "isoform", "dsr", "dsa":
        api.test(study, "condition", folder / f"{method}.tsv", method=method, covariates=["sex"])
    return folder


def texts(figure):
    return [own.get_text() for own in figure.findobj(Text) if own.get_visible() and own.get_text().strip()]


def assert_readable(figure):
    """No text covers another, or leaves the page."""
    drawn = []
    for own in figure.findobj(Text):
        own.draw = lambda renderer, own=own, draw=own.draw: (drawn.append(own), draw(renderer))
    figure.savefig(io.BytesIO(), format="raw", dpi=figure.dpi)
    shown = [own for own in dict.fromkeys(drawn) if own.get_visible() and own.get_text().strip()]
    boxes = [
        (own.get_text(), Text.get_window_extent(own).padded(-1)) for own in shown if "\n\n" not in own.get_text() + "\n"
    ]
    assert len(boxes) > 3
    assert [
        text for text, box in boxes if not (figure.bbox.contains(*box.min) and figure.bbox.contains(*box.max))
    ] == []
    assert [(a, b) for (a, one), (b, other) in combinations(boxes, 2) if one.overlaps(other)] == []


def test_heatmap_cells_are_those_of_the_psi_table(lab):
    figure, drawn = api.plot_heatmap(lab / "dsr.tsv", values="raw", colour=["condition", "dose"])
    table, drawn = read_result(lab / "dsr.tsv").table.query("changing"), drawn.set_index(["event_id", "alternative"])
    assert set(drawn.index) == set(zip(table.event_id, table.alternative, strict=True))
    psi = pd.read_table(lab / "study/psi.tsv", index_col=["event_id", "alternative"]).rename(columns={"'=1+1": "=1+1"})
    np.testing.assert_allclose(drawn, psi.loc[drawn.index, drawn.columns].astype(float), atol=1e-4)
    cells = figure.axes[0]
    np.testing.assert_allclose(cells.images[0].get_array().filled(np.nan), drawn)
    assert [own.get_text() for own in cells.get_xticklabels()] == short_names(drawn.columns)
    for label, (_, alternative) in zip(cells.get_yticklabels(), drawn.index, strict=True):
        assert label.get_text().split(", ")[0].endswith(alternative[2:])
    assert len({label.get_text() for label in cells.get_yticklabels()}) == len(drawn)
    groups = read_result(lab / "dsr.tsv").info["groups"]
    assert len({groups[name] for name in drawn.columns[:5]}) == 1
    assert_readable(figure)


@pytest.mark.parametrize("method", ["isoform", "dsr", "dsa"])
def test_adjusted_values_are_the_results(lab, method):
    drawn = api.plot_heatmap(lab / f"{method}.tsv", values="raw", adjusted=True).table.set_index("event_id")
    adjusted = read_result(lab / f"{method}.tsv").adjusted.merge(drawn["alternative"].reset_index())
    expected, drawn = adjusted.set_index("event_id").loc[drawn.index, drawn.columns[1:]], drawn.iloc[:, 1:]
    assert drawn.notna().to_numpy().mean() > 0.9
    np.testing.assert_allclose(drawn, (np.log2(expected + 1) if method == "dsa" else expected).where(drawn.notna()))


def test_pca_draws_its_scores_and_parts_the_groups(lab):
    figure, scores = api.plot_pca(lab / "isoform.tsv", shape="sex", adjusted=True, labels=True)
    points = np.concatenate([own.get_offsets() for own in figure.axes[0].collections])
    assert sorted(map(tuple, points.tolist())) == sorted(zip(scores.PC1, scores.PC2, strict=True))
    assert len(set(np.sign(scores.PC1[:5]))) == 1 and set(np.sign(scores.PC1[5:])) == {-np.sign(scores.PC1[0])}
    assert {"control (5)", "treated (5)", "<script>", "$5 or $6"} <= set(texts(figure))
    assert_readable(figure)


def test_components_are_the_covariances_eigenvectors_and_gaps_do_not_shrink_a_sample():
    random = np.random.default_rng(0)
    values = pd.DataFrame(np.outer(random.normal(size=400), [-1] * 10 + [1] * 10) + random.normal(0, 0.1, (400, 20)))
    sizes, directions = np.linalg.eigh(np.cov(values))
    whole = principal_components(values)
    assert whole.explained[0] == pytest.approx(sizes[-1] / sizes.sum())
    np.testing.assert_allclose(whole.scores.PC1.abs(), abs(directions[:, -1] @ values.sub(values.mean(axis=1), axis=0)))
    values.iloc[:200, 0] = np.nan
    assert abs(principal_components(values).scores.PC1[0]) == pytest.approx(abs(whole.scores.PC1[0]), rel=0.1)


def test_the_most_variable_rows_do_not_depend_on_the_pieces():
    index = pd.MultiIndex.from_product([range(100), ["a", "b"]])
    values = pd.DataFrame(np.random.default_rng(0).random((200, 6)), index)
    kept = most_variable((values[i : i + 7] for i in range(0, 200, 7)), 10)
    assert list(kept.index.get_level_values(0)) == list(values.var(axis=1).groupby(level=0).max().nlargest(10).index)


def test_volcano_has_a_point_for_every_tested_row(lab):
    result = read_result(lab / "isoform.tsv")
    result.table.loc[0, "p_value"] = 0
    figure, tested = api.plot_volcano(result).figure, result.table.dropna(subset="p_value")
    points = np.concatenate([own.get_offsets() for own in figure.axes[0].collections])
    np.testing.assert_allclose(sorted(points[:, 0]), sorted(tested.delta_psi))
    np.testing.assert_allclose(sorted(points[:, 1])[:-1], sorted(-np.log10(tested.p_value[1:])))
    assert {f"Up ({(tested.changing & (tested.delta_psi > 0)).sum()})", "Off the scale"} <= set(texts(figure))
    assert_readable(figure)


@pytest.mark.parametrize("method", ["isoform", "dsr"])
def test_switch_is_the_switch_tables(lab, method):
    row = read_result(lab / f"{method}.tsv").switches.iloc[1]
    figure, shares = api.plot_switch(lab / f"{method}.tsv", row.gene_id.lower())
    labels = [own.get_text() for own in figure.axes[0].get_yticklabels()[:2]]
    assert labels == [
        f"{row.isoform_down}\nfalls −{-row.delta_down:.2f}",
        f"{row.isoform_up}\nrises +{row.delta_up:.2f}",
    ]
    shares = shares.set_index("transcript_id")
    stored = open_source(lab / "study").study.gene(row.gene_id)
    np.testing.assert_allclose(
        shares, pd.DataFrame(stored.matrix("isoform_share"), stored.isoforms.transcript_id).loc[shares.index]
    )
    np.testing.assert_allclose(figure.axes[1].collections[1].get_offsets()[:, 0], shares.iloc[:, 5:].to_numpy().ravel())
    assert_readable(figure)


@pytest.mark.parametrize("method", ["isoform", "dsr"])
def test_a_genes_sashimi_colours_the_pair_of_its_switch(lab, method):
    for row in read_result(lab / f"{method}.tsv").switches.itertuples():
        data = sashimi_of(open_source(lab / f"{method}.tsv"), row.gene_id)
        assert (data.down, data.up) == ([row.isoform_down], [row.isoform_up]) and "treated − control" in data.caption


def test_bars_above_a_heatmap_share_no_colour():
    bars = [pd.Series(list("abc"), name="day"), pd.Series(list("FMF"), name="sex")]
    legends = heatmap_plot(pd.DataFrame(np.eye(3)), "PSI", bars=bars).legends
    assert len({key.get_facecolor() for legend in legends for key in legend.legend_handles}) == 5


def test_sashimi_arcs_are_the_groups_mean_reads(lab):
    best = read_result(lab / "dsr.tsv").table.iloc[0]
    figure, arcs = api.plot_sashimi(lab / "dsr.tsv")
    block = open_source(lab / "study").study.gene(best.gene_id)
    reads = pd.DataFrame(block.matrix("edge_counts"), pd.MultiIndex.from_frame(block.edges[["start", "end", "kind"]]))
    reads = reads.loc[pd.MultiIndex.from_frame(arcs[["start", "end", "kind"]])].to_numpy()
    np.testing.assert_allclose(arcs[["control", "treated"]], reads.reshape(-1, 2, 5).mean(axis=2))
    assert best.alternative in {f"J:{row.start}-{row.end}" for row in arcs.itertuples()}
    assert f"{arcs.treated.max():,.0f}" in [own.get_text() for own in figure.axes[1].texts]
    assert figure.axes[-1].get_yticklabels()[0].get_text() == best.isoforms_down.split(",")[0]
    assert_readable(figure)
    assert_readable(api.plot_sashimi(lab / "study", best.gene_id, each_sample=True).figure)


def test_sashimi_coverage_is_that_of_the_alignments(shared, tmp_path, caplog):
    folder = shared / "data/sr-usp39-bams"
    (tmp_path / "s.tsv").write_text(f"sample\tshort_reads\na\t{folder}/ctrl_1.bam\nb\t{folder}/siUSP39_1.bam\n")
    study = api.quantify(tmp_path / "s.tsv", tmp_path / "study", isoforms=folder / "annotation.gtf.gz")
    data = sashimi_of(open_source(study), "2:229,901-231,200", each_sample=True, shrink=False)
    covering = {}
    with pysam.AlignmentFile(folder / "siUSP39_1.bam") as file:
        for read in file.fetch("chr2", 229_000, 232_000):
            if read.get_tag("NH") == 1:
                covering.setdefault(read.query_name, set()).update(read.get_reference_positions())
    depth = np.bincount([base for own in covering.values() for base in own], minlength=231_200)[229_900:231_200]
    lacking = depth - data.tracks[1].depth  # scans leave out a mate that covers the other's intron
    assert lacking.min() == 0 and lacking.max() < 0.02 * depth.max()
    assert data.arcs.query("start == 230044 and end == 231012").novel.tolist() == [True]
    shutil.rmtree(tmp_path / "study/scans")
    assert sashimi_of(open_source(study), "SH3YL1").tracks[0].depth is None and "See --scans" in caplog.text


def test_no_switch_calls_a_falling_isoform_rising(shared, tmp_path):
    folder = shared / "data/sr-usp39-bams"
    sheet = pd.read_table(folder / "samples.tsv", names=["sample", "group", "short_reads"])
    sheet.assign(short_reads=[folder / f"{name}.bam" for name in sheet["sample"]]).to_csv(
        tmp_path / "s.csv", index=False
    )
    study = api.quantify(tmp_path / "s.csv", tmp_path / "study", isoforms=folder / "annotation.gtf.gz", threads=1)
    result = api.test(study.path, "group", method="dsr", threads=1)
    assert (result.switches.delta_down < 0).all() and not (result.switches.delta_up < 0).any()


def made(genes, changing, column="gene_id"):
    table = pd.DataFrame({"gene_id": list(genes), "changing": [gene in changing for gene in genes], "p_value": 0.5})
    return Result(table if column == "gene_id" else table.assign(gene_name=table.gene_id, gene_id="id" + table.gene_id))


def test_overlap_counts_changing_genes_by_identifier_or_name():
    results = {"one": made("ABCDE", "ABC"), "two": made("ABCD", "BCD", "gene_name"), "three": made("BCDE", "C")}
    figure, table = api.plot_overlap(results)
    assert table.set_index("gene").sum(axis=1).to_dict() == {"A": 1, "B": 2, "C": 3, "D": 1}
    counts = {own.get_position(): own.get_text() for own in figure.axes[0].texts if own.get_text().isdigit()}
    circles = figure.axes[0].patches
    inside = {tuple(np.hypot(*np.subtract(at, c.center)) < 1 for c in circles): int(n) for at, n in counts.items()}
    assert len(inside) == 7 and {k: n for k, n in inside.items() if n} == dict.fromkeys(
        [(1, 0, 0), (1, 1, 0), (1, 1, 1), (0, 1, 0)], 1
    )
    assert api.plot_overlap(results, style="upset", tested_in_all=True).table.gene.tolist() == ["B", "C", "D"]
    with pytest.raises(InputError, match="no gene in common"):
        api.plot_overlap({"one": made("AB", "A"), "two": made("XY", "X")})


@pytest.mark.parametrize(("kind", "start"), [("png", b"\x89PNG"), ("svg", b"<?xml"), ("pdf", b"%PDF")])
def test_command_writes_each_format_the_same_every_time(cli, lab, tmp_path, kind, start):
    first, second = (tmp_path / f"{name}.{kind}" for name in "ab")
    for out in first, second:
        assert cli("plot", "heatmap", lab / "study", "--top", 5, "--table", "-o", out).exit_code == 0
    assert first.read_bytes().startswith(start) and first.read_bytes() == second.read_bytes()
    assert b"<script" not in first.read_bytes() and len(pd.read_table(f"{first}.tsv")) == 5


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("volcano study", "needs a result"),
        ("pca study --adjusted", "no adjusted values"),
        ("pca study --colour weight", "no column 'weight'"),
        ("pca study --components 1,30", "Choose two"),
        ("sashimi study nothing", "no gene, isoform or event nothing"),
        ("switch dsr.tsv nothing", "no gene nothing"),
        ("heatmap dsr.tsv --genes nothing", "none of the genes"),
        ("heatmap dsr.tsv --linkage ward", "Use --metric euclidean"),
        ("overlap dsr.tsv", "2 or 3 results"),
    ],
)
def test_bad_requests_get_one_message(cli, lab, tmp_path, words, message):
    kind, source, *rest = words.split()
    run = cli("plot", kind, lab / source, *rest, "-o", tmp_path / "out.png")
    assert run.exit_code == 1 and message in run.stderr and not list(tmp_path.iterdir())


@given(st.lists(st.integers(1, 5000), min_size=1, max_size=15))
def test_scale_rises_and_keeps_the_exons_proportions(steps):
    sites = np.cumsum([10, *steps])
    exons = list(zip(sites[::2].tolist(), sites[1::2].tolist(), strict=False))
    scale = Scale(exons)
    places = scale(exons)
    assert (np.diff(places.ravel()) > 0).all() and places[0, 0] == 0 and places[-1, 1] == pytest.approx(1)
    per_base = np.diff(places).ravel() / np.diff(exons).ravel()
    np.testing.assert_allclose(per_base, per_base[0])
    np.testing.assert_allclose(scale.positions(places), exons)
    assert np.diff(places).sum() >= 0.5 - 1e-9


@given(st.lists(st.tuples(st.floats(0, 1), st.floats(0, 1)).map(sorted), min_size=1, max_size=20))
def test_labels_of_arcs_on_one_level_are_apart(ends):
    levels = arc_levels(np.array(ends), np.full(len(ends), 0.05))
    for i, j in combinations(range(len(ends)), 2):
        assert levels[i] and (levels[i] != levels[j] or abs(sum(ends[i]) - sum(ends[j])) / 2 >= 0.05 - 1e-9)


@pytest.mark.parametrize("strand", "+-")
def test_forty_isoforms_with_their_orfs(strand):
    exons = [((0, 100), (1000, 1100 + i), (9000, 9300)) for i in range(40)]
    isoforms = [
        Transcript(f"{'x' * 30}{i}{'y' * 30}", "G", "1", strand, own, cds=(50, 9100)) for i, own in enumerate(exons)
    ]
    shares = pd.DataFrame(1 / 40, [own.id for own in isoforms], list("ab"))
    figure = switch_plot(
        Switch("G", "All of them.", isoforms, shares, pd.Series(list("xy"), list("ab")), None, None, {})
    )
    coding = [path.get_extents().intervalx for path in figure.axes[0].collections[1].get_paths()]
    np.testing.assert_allclose(coding, Scale(exons[-1])([(50, 100), (1000, 1100), (9000, 9100)]))
    assert len({own.get_text() for own in figure.axes[0].get_yticklabels()}) == 40
    assert differing_stretches(isoforms[0], isoforms[3]) == [(1100, 1103)]
    assert_readable(figure)
