import numpy as np
import pandas as pd
import pytest
from hypothesis import given, strategies as st
from scipy import optimize, stats
from scipy.sparse import csr_array

from lrsplice.graph.build import build_graph
from lrsplice.model.transcript import Transcript
from lrsplice.quantify.counts import read_inflation
from lrsplice.quantify.psi import event_psi, fit_affinities, posterior
from lrsplice.quantify.short import _mixture
from lrsplice.quantify.short.counting import without_stacks
from lrsplice.quantify.short.novel import BuildGroups
from lrsplice.quantify.short.unlisted import retaining_stand_ins, retention_rates, stand_ins
from lrsplice.quantify.short.windows import FragmentShape, usual_fragments
from lrsplice.store.discovery import ReadAssignment


def cleaned(counts):
    reads, variance = without_stacks(np.zeros(len(counts), int), np.array(counts), 1)
    return reads[0], variance[0]


def test_stacks_go_but_lone_positions_and_uneven_depth_stay():
    assert cleaned([1, 2, 1, 40, 2])[0] == 6
    assert cleaned([1, 2, 1, 9, 2])[0] == 15
    assert cleaned([40]) == (40, 40)
    assert cleaned([100, 120, 90, 260])[0] == 570


def test_the_variance_is_that_of_resampling_positions():
    counts = np.array([3, 9, 1, 14, 6, 2, 11])
    replicates = np.random.default_rng(0).choice(counts, (200_000, 6)).sum(axis=1) * 7 / 6
    assert cleaned(counts) == pytest.approx((replicates.mean(), replicates.var()), rel=0.01)
    assert cleaned([2, 2, 2]) == (6, 6)


def test_an_lsv_has_the_beta_posterior_which_uneven_positions_widen():
    reads, offsets = np.array([[12.0, 0], [3, 0], [0, 0], [np.nan, 0]]), np.array([0, 4])
    mean, sd = posterior(reads, reads, offsets)
    expected = stats.beta(1 / 3 + reads[:3, 0], 2 / 3 + 15 - reads[:3, 0])
    assert mean[:3, 0] == pytest.approx(expected.mean())
    assert sd[:3, 0] == pytest.approx(expected.std())
    assert np.isnan(mean[3]).all() and np.isnan(mean[:, 1]).all()
    assert (posterior(reads, 4 * reads, offsets)[1][:2, 0] > 1.5 * sd[:2, 0]).all()


def test_a_path_needs_all_its_alternatives_and_a_bunch_two():
    signal = np.array([6.0, 2, np.nan] * 2 + [5, np.nan])[:, None]
    kinds = np.array(["bunch"] * 3 + ["path"] * 3 + ["bunch"] * 2)
    psi, sd = event_psi(kinds, np.array([0, 3, 6, 8]), signal, signal, np.ones_like(signal))
    np.testing.assert_allclose(psi[:, 0], [0.75, 0.25, *[np.nan] * 6])
    assert (np.isnan(sd) == np.isnan(psi)).all()


def test_affinities_are_recovered_and_never_freeze_psi():
    random = np.random.default_rng(1)
    paths = random.uniform(10, 100, (2, 30))
    fit = fit_affinities(paths, [2, 0.5] @ paths + random.normal(0, 1, 30))
    assert fit.weights == pytest.approx([2, 0.5], rel=0.05) and fit.residual < 0.02
    contrary = 3 * paths[0] - 0.3 * paths[1]
    assert fit_affinities(paths, contrary, guarded=False).weights[1] == 0
    assert fit_affinities(paths, contrary).weights[1] > 0.1
    assert fit_affinities(paths, paths.sum(axis=0)).weights == pytest.approx(1)


def test_eventpointers_psi_follows_from_its_signals(shared):
    folder = shared / "data" / "eventpointer-rnaseq"
    signals = pd.read_table(folder / "published_path_fpkm.tsv", index_col=[0, 1])
    expected = pd.read_table(folder / "expected_psi.tsv", index_col=0)
    for event, row in expected.iterrows():
        paths, reference = signals.loc[event].loc[["P1", "P2"]].to_numpy(), signals.loc[event, "Ref"].to_numpy()
        fit = fit_affinities(paths, reference, guarded=False)
        weighted = fit.weights[:, None] * paths
        psi = event_psi(np.array(["path"] * 2), np.array([0, 2]), weighted, weighted, weighted * 0 + 1)[0]
        np.testing.assert_allclose([*fit.weights, fit.residual**2, *psi[0]], row.to_numpy(), atol=1e-8)


@given(st.integers(30, 700), st.integers(1, 300), st.floats(0, 1), st.sampled_from([50, 120]))
def test_the_chance_of_a_hit_is_that_of_trying_every_start(transcript, length, place, fragment):
    shape, length = FragmentShape(50, usual_fragments(fragment)), min(length, transcript)
    offset, hits = round(place * (transcript - length)), []
    for size in np.minimum(np.round(shape.fragments).astype(int), transcript):
        read, starts = min(50, size), np.arange(transcript - size + 1)
        mates = np.array([starts, starts + size - read])
        hits += list(((mates < offset + length) & (mates + read > offset)).any(axis=0))
    assert shape.chance(*np.array([[offset], [length], [transcript]]))[0] == pytest.approx(np.mean(hits), abs=0.02)


@pytest.mark.parametrize("seed", range(5))
def test_em_reaches_the_optimum_that_a_general_solver_finds(seed):
    random = np.random.default_rng(seed)
    chances = random.uniform(0.02, 0.3, (9, 5)) * (random.random((9, 5)) < 0.6) + np.eye(9, 5) * 0.01
    background = random.uniform(0, 20 * seed, 9)
    observed = random.poisson(chances @ random.uniform(0, 2000, 5) + background).astype(float)
    prior, gene, exposure = np.full(5, 0.3), np.array([0, 0, 0, 1, 1]), chances.sum(axis=0)

    def loss(logs):
        counts = np.exp(logs)
        within = counts / np.bincount(gene, counts)[gene]
        return counts @ exposure - observed @ np.log(chances @ counts + background + 1e-12) - prior @ np.log(within)

    best = optimize.minimize(loss, np.full(5, 6.0))
    held = csr_array(chances)
    shape = [0, len(chances)], held.indptr, held.indices, [0, 5], gene
    numbers = held.data, observed, background, prior, np.ones(5)
    found = _mixture.fit(*(np.array(own, np.int64) for own in shape), *(own[:, None] for own in numbers))[:, 0]
    assert loss(np.log(found)) < best.fun + 1e-3


def test_long_reads_that_fit_both_isoforms_add_no_certainty():
    sure = [ReadAssignment("", "s", name, 1.0, "assigned") for name, n in (("a", 75), ("b", 25)) for _ in range(n)]
    vague = [ReadAssignment("", "s", "a", 0.75, "assigned")] * 300
    gene = np.zeros(2, int)
    assert read_inflation(sure, pd.Series({"a": 75.0, "b": 25.0}), gene) == pytest.approx(1)
    assert read_inflation(sure + vague, pd.Series({"a": 300.0, "b": 100.0}), gene) == pytest.approx(4, rel=0.05)


@pytest.mark.parametrize(
    ("labels", "samples", "least", "needed"),
    [
        (None, 2, None, [1]),
        (None, 6, None, [2]),
        (None, 500, None, [50]),
        (None, 10, 0.3, [3]),
        (list("aaabbbbb"), 8, None, [2, 3]),
        (list("aaabbbbb"), 8, 4, [3, 4]),
    ],
)
def test_how_many_samples_an_edge_needs(labels, samples, least, needed):
    assert list(BuildGroups.of(labels, samples, least).needed) == needed


SITES = st.lists(st.integers(0, 60).map(lambda n: 50 * n), min_size=2, max_size=8, unique=True).map(sorted)


@given(st.lists(SITES, min_size=1, max_size=3), st.lists(st.tuples(SITES, st.integers(1, 100)), max_size=5))
def test_stand_ins_are_transcripts_with_a_chain_of_their_own(models, junctions):
    isoforms = [Transcript("t", "g", "c", "+", tuple(zip(own[::2], own[1::2], strict=False))) for own in models]
    reads = {(sites[0] + 50, sites[1] + 50): n for sites, n in junctions}
    seen = [t.introns for t in isoforms]
    for found in stand_ins(isoforms, reads):
        sites = [site for exon in found.exons for site in exon]
        assert sites == sorted(set(sites)) and found.introns not in seen
        seen.append(found.introns)


def test_a_de_novo_cassette_exon_is_one_stand_in():
    host = Transcript("t", "g", "c", "-", ((0, 100), (1000, 1100), (3000, 3100)))
    reads = {(100, 1000): 90, (1100, 3000): 60, (1100, 2000): 28, (2100, 3000): 33, (100, 3000): 2}
    assert [t.exons for t in stand_ins([host], reads)] == [((0, 100), (1000, 1100), (2000, 2100), (3000, 3100))]


@pytest.mark.parametrize(
    ("retained", "usual", "expected"),
    [([40, 1, 1], 0.01, 1), ([30, 30, 30], 0.01, 0), ([40, 1, 1], 0.2, 0), ([5, 0, 0], 0, 0)],
)
def test_only_an_intron_that_stands_out_from_unspliced_rna_gets_a_stand_in(retained, usual, expected):
    exons = ((0, 100), (1000, 1100), (2000, 2100), (3000, 3100))
    graph = build_graph([Transcript("t", "g", "chr1", "+", exons)], introns=[(0, 3100)])
    reads = np.full(len(graph.edges), 100.0)
    reads[[edge.kind == "intron" for edge in graph.edges]] = retained
    found = retaining_stand_ins(graph, reads, retention_rates(graph, reads), reads > 0, usual)
    assert [t.exons for t in found] == [((0, 1100), *exons[2:])] * expected
