"""RMA against preprocessCore, probes on paths against EventPointer, and sequence search against brute force."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, strategies as st
from scipy.sparse import csr_array
from simulator import build_reference, random_reference, transcript
from simulator.reference import cut

from lrsplice.graph.build import build_graph
from lrsplice.graph.sequence_search import SENSE, TURNS, SequenceIndex
from lrsplice.io.annotation import read_transcripts
from lrsplice.model.graph import Edge, SpliceGraph
from lrsplice.model.sequence import reverse_complement
from lrsplice.model.transcript import by_gene
from lrsplice.quantify.arrays.cel import read_cel
from lrsplice.quantify.arrays.mapping import by_position, by_sequence, map_probes, probe_marks
from lrsplice.quantify.arrays.probes import ProbeFile, read_probes
from lrsplice.quantify.arrays.rma import Background, at_ranks, mean_ranks, median_polish, normalise
from lrsplice.quantify.arrays.sources import CelArray
from lrsplice.quantify.psi import fit_affinities
from lrsplice.runtime.executor import Executor


def table(shared, name, **options):
    return pd.read_csv(shared / "data" / name, sep="\t", **options)


def quantiles(values):
    ordered = np.sort(values, axis=0)
    ranks = [mean_ranks(*columns) for columns in zip(ordered.T, values.T, strict=True)]
    return np.column_stack([at_ranks(ordered.mean(axis=1), own) for own in ranks])


def test_each_step_gives_preprocesscores_values(shared):
    def oracle(name):
        return table(shared, f"limma-oracle/array_{name}.tsv.gz", index_col=0).to_numpy(float)

    raw = oracle("raw")
    corrected = np.column_stack([Background.of(column).corrected(column) for column in raw.T])
    np.testing.assert_allclose(corrected, oracle("bg_rma"), rtol=1e-5)
    np.testing.assert_allclose(quantiles(raw), oracle("raw_quantile"), rtol=1e-5)
    np.testing.assert_allclose(quantiles(corrected), oracle("bg_rma_quantile"), rtol=1e-5)
    levels, _ = median_polish(np.log2(quantiles(corrected)), np.arange(len(raw)).reshape(-1, 8))
    np.testing.assert_allclose(levels, table(shared, "limma-oracle/array_median_polish.tsv", index_col=0), 0, 1e-6)


def test_real_cel_files_give_preprocesscores_probesets(shared, tmp_path):
    probes = table(shared, "cel-files/expected_rma_probes.tsv.gz")
    cells = probes["probe_id"].to_numpy() - 1
    arrays = [CelArray(n, shared / f"data/cel-files/test3_{n}.text.CEL", cells) for n in "12"]
    for array in arrays:
        values = read_cel(array.path)[cells]
        np.testing.assert_allclose(Background.of(values).corrected(values), probes[f"bg_{array.sample}"], rtol=1e-6)
    rows = np.arange(len(cells))
    logs = normalise(arrays, ["1", "2"], rows, tmp_path, Executor())[0].read(rows)
    np.testing.assert_allclose(2**logs, probes[["qn_1", "qn_2"]], rtol=1e-6)
    expected, sets = table(shared, "cel-files/expected_rma_probesets.tsv", index_col=0), probes.groupby("probeset")
    np.testing.assert_allclose(
        median_polish(logs, [sets.indices[name] for name in expected.index])[0], expected, 0, 1e-6
    )


@given(st.integers(1, 6), st.integers(1, 5), st.randoms())
def test_median_polish_recovers_additive_levels(probes, samples, random):
    affinity, level = (np.array([random.uniform(0, 9) for _ in range(n)]) for n in (probes, samples))
    levels, squares = median_polish(affinity[:, None] + level, [np.arange(probes), np.arange(0)])
    np.testing.assert_allclose(levels[0], level + np.median(affinity), atol=1e-9)
    assert squares[0] < 1e-18
    assert np.isnan(levels[1]).all()


def probes_of(blocks, graph, paths):
    mapped, _ = map_probes(probe_marks(blocks), [graph])
    matrix = csr_array([[float(edge in path) for edge in graph.edges] for path in paths])
    return [set(mapped.probe[own].tolist()) for own in mapped.of_paths(matrix, np.arange(len(graph.edges)))]


def test_donsons_paths_get_the_published_probes(shared):
    """On the original's graph, whose segments the published paths are numbered by."""
    folder = shared / "data/eventpointer-array"
    genes = [read_transcripts(folder / "DONSON.gtf")]
    parts = []
    for file in map(read_probes, (folder / "PSR_Probes.txt", folder / "Junction_Probes.txt")):
        blocks = by_position(file, genes, None)
        ids = file.probes["id"].astype(int).to_numpy()[blocks["record"]]
        parts.append(blocks.assign(probe=ids, hit=blocks["hit"] + 1000 * len(parts)))
    edges = {
        f"{row.From[:-2]}-{row.To[:-2]}": Edge(row.Start - 1, row.End, "segment")
        if row.Type == "E"
        else Edge(row.Start, row.End - 1, "junction")
        for row in table(shared, "eventpointer-array/expected_graph_edges.tsv").query("Type != 'V'").itertuples()
    }
    graph = SpliceGraph("DONSON", "chr21", "-", tuple(sorted(edges.values())), (), ())
    for name, count in (("published_events.tsv", 24), ("expected_probed_events_multipath3.tsv", 45)):
        events = table(shared, f"eventpointer-array/{name}", dtype=str)
        paths, probes = (events.filter(regex=f"^{title} ").to_numpy().ravel() for title in ("Path", "Probes"))
        paths, probes = paths[paths != "-"], probes[paths != "-"]
        found = probes_of(pd.concat(parts), graph, [[edges[step] for step in path.split(",")] for path in paths])
        assert len(found) >= count
        assert found == [set(map(int, own.split(","))) for own in probes]


def test_donsons_signals_give_eventpointers_psi_but_never_a_frozen_one(shared):
    signals = table(shared, "eventpointer-array/path_signals.tsv", index_col=[0, 1]).sort_index()
    frozen = 0
    for event, expected in table(shared, "eventpointer-array/expected_psi.tsv", index_col=0).iterrows():
        paths, reference = np.split(signals.loc[event].to_numpy(), [2])
        weights, residual = fit_affinities(paths, reference[0], guarded=False)
        psi = weights[0] * paths[0] / (weights @ paths)
        np.testing.assert_allclose([*weights, residual**2, *psi], expected, 0, 1e-8)
        frozen += np.ptp(psi) == 0
        weights, _ = fit_affinities(paths, reference[0])
        assert np.ptp(weights[0] * paths[0] / (weights @ paths)) > 0
    assert frozen == 2
    signals = table(shared, "eventpointer-array/path_signals_multipath.tsv", index_col=[0, 1]).sort_index()
    for event, expected in table(shared, "eventpointer-array/expected_psi_multipath.tsv", index_col=[0, 1]).groupby(
        level=0
    ):
        paths, reference = np.split(signals.loc[event].to_numpy(), [-1])
        weighted = fit_affinities(paths, reference[0], guarded=False).weights[:, None] * paths
        np.testing.assert_allclose(weighted / weighted.sum(axis=0), expected.sort_index(), 0, 1e-8)


@pytest.mark.parametrize("strand", "+-")
def test_which_probes_join_a_path(strand):
    micro, skipped = [(100, 200), (300, 306), (400, 500)], [(100, 200), (400, 500)]
    graph, code = build_graph([transcript(micro, strand), transcript(skipped, strand)]), 1 if strand == "+" else -1
    probes = [
        (0, code, [(175, 200)]),
        (1, code, [(176, 201)]),  # one base too far
        (2, -code, [(150, 175)]),
        (3, 0, [(150, 175)]),
        (4, code, [(188, 200), (400, 413)]),
        (5, code, [(197, 200), (400, 422)]),  # hardly across
        (6, code, [(190, 200), (300, 306), (400, 409)]),
        (7, code, [(110, 135)]),
        (7, code, [(420, 445)]),
        (8, code, [(120, 130), (130, 145)]),
        (8, code, [(120, 145)]),  # the same place twice
    ]
    rows = [(hit, hit, n, "chr1", sign, *block) for hit, (n, sign, own) in enumerate(probes) for block in own]
    blocks = pd.DataFrame(rows, columns="hit record probe contig strand start end".split()).astype(
        {"contig": "category"}
    )
    into, out = Edge(200, 300, "junction"), Edge(306, 400, "junction")
    paths = [[Edge(100, 200, "segment")], [Edge(200, 400, "junction")], [into, out], [into]]
    assert probes_of(blocks, graph, paths) == [{0, 3, 8}, {4}, {6}, set()]
    overlapping = build_graph([transcript([(10, 176)], strand, gene="G2")])
    mapped, ambiguous = map_probes(probe_marks(blocks), [graph, overlapping])
    assert (set(mapped.probe.tolist()), ambiguous) == ({0, 4, 6}, 3)


@pytest.fixture(scope="module")
def catalog(tmp_path_factory):
    isoforms = random_reference(genes=4, seed=3).transcripts
    isoforms += [transcript([(100, 200), (300, 304), (400, 407), (500, 600)], s, gene=s, contig=f"c{s}") for s in "+-"]
    reference = build_reference(isoforms)
    return reference, list(by_gene(isoforms).values()), reference.write_genome(tmp_path_factory.mktemp("g") / "g.fa")


def test_every_window_of_every_isoform_is_found_where_it_lies(catalog):
    reference, genes, genome = catalog
    places = {}
    for number, t in ((number, t) for number, gene in enumerate(genes) for t in gene):
        for length, i in ((n, i) for n in (25, 31) for i in range(t.length - n + 1)):
            blocks = cut(t.exons, i, i + length)
            places.setdefault(reference.fetch(blocks, t.strand, t.contig).decode(), set()).add((number, blocks))
    sequences = pd.Series([*places, "ACGT", "N" * 25, "", "GATTACA" * 4])
    found = {}
    hits = {}
    for hit, record, gene, *block in SequenceIndex(sequences).find(genes, genome, SENSE).to_numpy().tolist():
        hits.setdefault((hit, record, gene), []).append(tuple(block))
    for (_, record, gene), blocks in hits.items():
        found.setdefault(sequences[record], set()).add((gene, tuple(blocks)))
    assert found == places


@pytest.mark.parametrize("turn", TURNS)
def test_the_way_sequences_are_written_is_inferred(catalog, turn):
    reference, genes, genome = catalog
    sequences = [reference.spliced(gene[0])[5:30] for gene in genes]
    sequences = [reverse_complement(bases)[::-1] if turn.complemented else bases for bases in sequences]
    probes = pd.DataFrame({"sequence": [bases[:: -1 if turn.backwards else 1].decode() for bases in sequences]})
    blocks = by_sequence(ProbeFile(Path("p"), probes, None), genes, genome)
    first = [gene[0] for gene in genes]
    assert blocks["start"].tolist() == [t.start + 5 if t.strand == "+" else t.end - 30 for t in first]
