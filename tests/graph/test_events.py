from dataclasses import replace
from itertools import combinations, pairwise

import numpy as np
import pytest
from hypothesis import assume, given, settings, strategies as st

from lrsplice.graph.assign import assign_junctions, resolve_strands
from lrsplice.graph.build import build_graph
from lrsplice.graph.events import KINDS, find_events, junction_bunches
from lrsplice.graph.exons import containing, exon_nodes
from lrsplice.graph.paths import flows, sums
from lrsplice.model.graph import Edge
from lrsplice.model.transcript import Junction, Transcript

SPLICING = set(KINDS) - {"end"}

A, B, C, D = (1000, 1100), (2000, 2100), (3000, 3100), (4000, 4100)
FAR = 100_000


def gene(*chains, strand="+", name="g"):
    return [Transcript(f"{name}{i}", name, "chr1", strand, tuple(chain)) for i, chain in enumerate(chains)]


def flip(span):
    return FAR - span[1], FAR - span[0]


def mirrored(isoforms):
    strand = "+" if isoforms[0].strand == "-" else "-"
    return [replace(t, strand=strand, exons=tuple(map(flip, t.exons[::-1]))) for t in isoforms]


def described(graph, kind, **options):
    return sorted((e.type, *(way.isoforms for way in e.alternatives)) for e in find_events(graph, [kind], **options))


GRID = st.integers(1, 16).map(lambda n: 1000 + 130 * n)
chains = st.lists(GRID, min_size=2, max_size=8, unique=True).map(sorted)
isoform_exons = chains.map(lambda sites: tuple(zip(sites[::2], sites[1::2], strict=False)))
genes = st.builds(
    lambda found, strand: gene(*found, strand=strand),
    st.lists(isoform_exons, min_size=1, max_size=5),
    st.sampled_from("+-"),
)
spans = st.lists(st.lists(GRID, min_size=2, max_size=2, unique=True).map(sorted).map(tuple), max_size=3)


@pytest.mark.parametrize("turn", [list, mirrored])
@pytest.mark.parametrize(
    ("first", "second", "path", "classic"),
    [
        ([A, B, C], [A, C], "cassette_exon", "SE"),
        ([(1000, 1200), B], [A, B], "alternative_5_site", "A5SS"),
        ([A, (1900, 2100)], [A, B], "alternative_3_site", "A3SS"),
        ([(1000, 2100)], [A, B], "retained_intron", "RI"),
        ([A, B, D], [A, C, D], "mutually_exclusive_exons", "MXE"),
        ([A, C], [B, C], "alternative_first_exon", None),
        ([A, B], [A, C], "alternative_last_exon", None),
        ([A, B, C, D], [A, D], "complex", None),
    ],
)
def test_each_type_on_both_strands(turn, first, second, path, classic):
    graph = build_graph(turn(gene(first, second)))
    ((path_type, *on_paths),) = described(graph, "path")
    assert path_type == path
    # The longer form comes first; where there is none, the left one does.
    unordered = path.endswith(("exons", "first_exon", "last_exon"))
    assert (sorted(on_paths) if unordered else on_paths) == [(0,), (1,)]
    forms = [(1,), (0,)] if classic == "MXE" and turn is mirrored else [(0,), (1,)]
    assert described(graph, "classic") == ([(classic, *forms)] if classic else [])


def test_lsvs_of_a_cassette_beside_a_retained_intron():
    graph = build_graph(gene([A, B, C], [A, C], [(1000, 2100), C]))
    assert {e.type: [way.name for way in e.alternatives] for e in find_events(graph, ["lsv"])} == {
        "source_lsv": ["J:1101-2000", "J:1101-3000", "IR:1101-2000"],
        "target_lsv": ["J:1101-3000", "J:2101-3000"],
    }
    assert described(graph, "lsv") == [("source_lsv", (0,), (1,), (2,)), ("target_lsv", (1,), (0, 2))]


@pytest.mark.parametrize("turn", [list, mirrored])
def test_an_exon_that_shares_the_long_junction_is_not_the_long_form(turn):
    graph = build_graph(turn(gene([(1000, 2100), C], [A, C], [A, B, C])))
    assert ("A5SS", (0,), (1,)) in described(graph, "classic")


def test_overlapping_ends_do_not_swallow_a_junction():
    graph = build_graph(gene([A, B, C], [A, C], [(1000, 1600)], [(1500, 2100)]))
    assert exon_nodes(graph) == [A, B, C]
    assert [event[0] for event in described(graph, "classic")] == ["SE"]


def test_four_first_exons_are_one_multipath_event():
    graph = build_graph(gene(*([exon, (5000, 5100)] for exon in (A, B, C, D))))
    assert described(graph, "path") == [("multipath", (0,), (1,), (2,), (3,))]


@pytest.mark.parametrize("fragment", [[(2050, 2100), C], [(1990, 2100), C], [A, (2000, 2110)], [(3020, 3080)]])
def test_truncated_models_change_no_event(fragment):
    whole = [A, B, C, D], [A, C, D]
    events = [find_events(build_graph(gene(*catalog)), SPLICING) for catalog in (whole, (*whole, fragment))]
    assert [(e.id, e.type) for e in events[0]] == [(e.id, e.type) for e in events[1]]


def test_de_novo_junctions_bring_exons():
    new = [(1100, 1550), (1650, 2000), (2200, 3000), (3100, 3550)]
    graph = build_graph(gene([A, B, C, D]), new, introns=[(2100, 3000)])
    assert exon_nodes(graph) == [A, (1550, 1650), (2000, 2200), C, (3550, 3551), D]
    unheld = {edge for edge, holders in zip(graph.edges, graph.edge_isoforms, strict=True) if not holders}
    segments = {Edge(*span, "segment") for span in [(1550, 1650), (2100, 2200), (3550, 3551)]}
    assert unheld == {Edge(*span, "junction") for span in new} | segments | {Edge(2200, 3000, "intron")}
    assert described(graph, "classic") == [("A5SS", (), (0,)), ("RI", (), ()), ("RI", (), (0,)), ("SE", (), (0,))]


@pytest.mark.parametrize(
    ("second", "extra"),
    [
        ([A, C], {"junctions": [(1100, 3000)]}),
        ([(1000, 2100), C], {"introns": [(1100, 2000)]}),
        ([(1000, 1200), B, C], {"junctions": [(1200, 2000)]}),
        ([A, (1500, 1600), B, C], {"junctions": [(1100, 1500), (1600, 2000)]}),
    ],
)
def test_an_event_has_one_name_whether_isoforms_or_short_reads_show_it(second, extra):
    annotated, found = build_graph(gene([A, B, C], second)), build_graph(gene([A, B, C]), **extra)
    assert [(e.id, e.type) for e in find_events(found)] == [(e.id, e.type) for e in find_events(annotated)] != []


@pytest.mark.parametrize("rare", [[(1000, 1200), B, C], [(1000, 2100), C], [A, (1500, 1600), B, C]])
def test_hiding_an_isoforms_own_edges_removes_its_events(rare):
    graph = build_graph(gene([A, B, C], [A, C], rare))
    hidden = {i for i, edge in enumerate(graph.edges) if graph.edge_isoforms[i] == (2,) and edge.kind != "segment"}
    plain = find_events(build_graph(gene([A, B, C], [A, C])))
    assert [(e.id, e.type) for e in find_events(graph, hidden=hidden)] == [(e.id, e.type) for e in plain]


@given(genes, spans)
@settings(max_examples=200)
def test_hiding_all_that_short_reads_added_gives_the_catalogs_events(isoforms, junctions):
    plain = build_graph(isoforms)
    # New sites stay in known exons, since a guessed exon would still lie in the intron that it splits.
    nodes = exon_nodes(plain)
    inside = [(a + 7, b - 7) for a, b in junctions if None not in (containing(nodes, a + 6), containing(nodes, b - 7))]
    graph = build_graph(isoforms, inside, introns=[(0, FAR)])
    hidden = {i for i, edge in enumerate(graph.edges) if edge.kind != "segment" and edge not in plain.edges}
    assume(exon_nodes(graph) == nodes)
    assert {(e.id, e.type) for e in find_events(graph, hidden=hidden)} == {(e.id, e.type) for e in find_events(plain)}


@given(genes, spans, spans, st.data())
@settings(max_examples=200)
def test_any_graph_is_consistent(isoforms, junctions, introns, data):
    graph = build_graph(isoforms, junctions, introns=introns)
    matrix, nodes = [[i in own for own in graph.edge_isoforms] for i in range(len(isoforms))], exon_nodes(graph)
    for isoform, row in zip(isoforms, matrix, strict=True):
        held = [graph.edges[i] for i in np.flatnonzero(row)]
        assert tuple(edge[:2] for edge in held if edge.kind == "junction") == isoform.introns
        for start, end, kind in graph.edges:
            if kind == "segment":
                assert ((start, end, kind) in held) == any(a < end and start < b for a, b in isoform.exons)
            elif kind == "intron":
                assert ((start, end, kind) in held) == any(a < start and end < b for a, b in isoform.exons)
    for start, end, kind in graph.edges:
        assert kind == "segment" or None not in (containing(nodes, start - 1), containing(nodes, end))
    hideable = [i for i, edge in enumerate(graph.edges) if edge.kind != "segment"]
    hidden = data.draw(st.sets(st.sampled_from(hideable), max_size=2)) if hideable else set()
    events = find_events(graph, hidden=hidden, trust_ends=data.draw(st.booleans()))
    assert len({event.id for event in events}) == len(events)
    for event in events:
        edges = [i for way in event.alternatives for i in way.edges]
        users = [i for way in event.alternatives for i in way.isoforms]
        assert len(event.alternatives) > 1 and hidden.isdisjoint(edges)
        assert len(set(edges)) == len(edges) and len(set(users)) == len(users)
        assert all(event.start <= graph.edges[i].start and graph.edges[i].end <= event.end for i in edges)


@given(genes, spans, spans)
@settings(max_examples=150)
def test_the_other_strand_is_a_mirror_image(isoforms, junctions, introns):
    def shapes(graph, turn):
        def shape(way):
            return sorted((turn(graph.edges[i][:2]), graph.edges[i].kind) for i in way.edges), way.isoforms

        return sorted((e.type, sorted(map(shape, e.alternatives))) for e in find_events(graph))

    here = build_graph(isoforms, junctions, introns=introns)
    there = build_graph(mirrored(isoforms), map(flip, junctions), introns=map(flip, introns))
    assert shapes(here, tuple) == shapes(there, flip)


@given(genes)
def test_identifiers_ignore_names_order_and_outer_ends(isoforms):
    low, high = min(t.start for t in isoforms), max(t.end for t in isoforms)
    others = [
        Transcript(
            f"x{t.id}", "x", t.contig, t.strand, tuple((a - 7 * (a == low), b + 9 * (b == high)) for a, b in t.exons)
        )
        for t in reversed(isoforms)
    ]
    assert {e.id for e in find_events(build_graph(isoforms), SPLICING)} == {
        e.id for e in find_events(build_graph(others), SPLICING)
    }


@given(genes, spans, st.booleans())
@settings(max_examples=100)
def test_paths_equal_a_search_over_all_walks(isoforms, junctions, trust_ends):
    found = flows(build_graph(isoforms, junctions), trust_ends=trust_ends)
    steps = [step for group in found.groups for step in group]

    def walks(step):
        if step.kind == "right_end":
            return [{step}]
        kinds = ("junction", "touch", "right_end") if step.kind == "segment" else ("segment",)
        return [{step, *rest} for s in steps if s.start == step.end and s.kind in kinds for rest in walks(s)]

    every = [walk for step in steps if step.kind == "left_end" for walk in walks(step)]
    usage = {step: sum(16**i for i, walk in enumerate(every) if step in walk) for step in steps}
    assert all(usage[a] == usage[b] for group in found.groups for a, b in pairwise(group))
    number = {usage[group[0]]: i for i, group in enumerate(found.groups)}
    assert len(number) == len(found.groups)
    expected = {
        (tuple(number[flow] for flow in parts), number[sum(parts)])
        for size in (2, 3)
        for parts in combinations(number, size)
        if sum(parts) in number
    }
    assert {event for event in sums(found) if len(event[0]) < 4} == expected


@given(genes)
@settings(max_examples=100)
def test_classic_events_equal_a_comparison_of_all_isoform_pairs(isoforms):
    expected = set()
    five, three = ("A5SS", "A3SS") if isoforms[0].strand == "+" else ("A3SS", "A5SS")
    for t in isoforms:
        for u in isoforms:
            for a, b in pairwise(t.introns):
                expected |= {("SE", (a, b), (j,)) for j in u.introns if j == (a[0], b[1])}
                expected |= {
                    ("MXE", (a, b), (c, d))
                    for c, d in pairwise(u.introns)
                    if (a[0], b[1]) == (c[0], d[1]) and b[0] <= c[1]
                }
            for j in u.introns:
                expected |= {("RI", (), (j,)) for start, end in t.exons if start < j[0] and j[1] < end}
                for left, right in pairwise(t.exons):
                    if right[0] == j[1] and left[0] < j[0] < left[1]:
                        expected.add((five, ((left[1], right[0]),), (j,)))
                    if left[1] == j[0] and right[0] < j[1] < right[1]:
                        expected.add((three, ((left[1], right[0]),), (j,)))
    graph = build_graph(isoforms)
    assert expected == {
        (
            e.type,
            *(
                tuple(graph.edges[i][:2] for i in way.edges if graph.edges[i].kind == "junction")
                for way in e.alternatives
            ),
        )
        for e in find_events(graph, ["classic"])
    }


@given(genes)
def test_bunches_need_no_catalog(isoforms):
    alone = junction_bunches(junction for t in isoforms for junction in t.junctions)
    with_catalog = find_events(build_graph(isoforms), ["bunch"])
    assert sorted((e.id, e.type) for _, (e,) in alone) == sorted((e.id, e.type) for e in with_catalog)
    assert all(graph.gene_id == event.gene_id == event.id for graph, (event,) in alone)


def test_unstranded_junctions_borrow_a_strand_only_if_it_is_clear():
    plus, minus = Junction("1", 10, 50, "+"), Junction("1", 20, 90, "-")
    clear, torn, lone = (Junction("1", *span, ".") for span in ((10, 70), (10, 90), (5, 70)))
    resolved = resolve_strands([plus, minus, clear, torn, lone])
    assert [resolved[j].strand for j in (plus, minus, clear, torn, lone)] == ["+", "-", "+", ".", "."]
    assert [event.type for _, (event,) in junction_bunches([clear, torn])] == ["shared_start"]


@pytest.mark.parametrize(
    ("start", "end", "strand", "expected"),
    [
        (1100, 3000, "+", ["sense"]),
        (1100, 3000, ".", ["sense"]),  # its sites decide
        (1100, 3000, "-", ["antisense"]),
        (1120, 2990, ".", ["antisense", "sense"]),
        (4150, 6000, "+", []),
        (3100, 6000, "+", ["sense"]),  # a last exon that the catalog lacks
        (3100, 71000, "+", []),  # read-through
        (4050, 6000, "+", ["sense"]),  # the model stops short
        (4050, 6000, ".", []),
        (4050, 70050, "+", []),
    ],
)
def test_junctions_find_their_genes(start, end, strand, expected):
    catalog = gene([A, B, C, D], name="sense") + gene([(900, 1150), (2950, 3300)], strand="-", name="antisense")
    catalog += gene([(70000, 70100), (71000, 71100)], name="next")
    assert list(assign_junctions([Junction("chr1", start, end, strand)], catalog)) == expected
