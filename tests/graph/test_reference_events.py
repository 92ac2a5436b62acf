"""Events against those of EventPointer and ASpediaFI."""

from collections import Counter
from dataclasses import replace

import pandas as pd
import pytest

from lrsplice.graph.build import build_graph
from lrsplice.graph.events import find_events
from lrsplice.io.annotation import read_transcripts
from lrsplice.model.graph import Edge, SpliceGraph
from lrsplice.model.transcript import Transcript

TYPES = {
    "Alternative First Exon": "alternative_first_exon",
    "Alternative Last Exon": "alternative_last_exon",
    "Alternative 5' Splice Site": "alternative_5_site",
    "Alternative 3' Splice Site": "alternative_3_site",
    "Cassette Exon": "cassette_exon",
    "Retained Intron": "retained_intron",
    "Complex Event": "complex",
    "Multipath": "multipath",
}


def table(shared, name):
    return pd.read_csv(shared / "data" / name, sep="\t")


def edge(kind, first, last):
    """EventPointer names a junction by the exonic bases around it."""
    return Edge(int(first) - 1, int(last), "segment") if kind == "E" else Edge(int(first), int(last) - 1, "junction")


def measured(path):
    edges = [edge(step[0], *step[2:].split("-")) for step in path.split(",") if step[1] == ":"]
    return frozenset(e for e in edges if e.end > e.start)


def published(rows):
    return {
        (frozenset(map(measured, row.filter(regex="^path").dropna())), measured(row["ref"])): TYPES[row["type"]]
        for _, row in rows.iterrows()
    }


def ours(graph, most=2, **options):
    def edges(way):
        return frozenset(graph.edges[i] for i in way.edges) if way else frozenset()

    events = [event for event in find_events(graph, ["path"], **options) if len(event.alternatives) <= most]
    found = {(frozenset(map(edges, e.alternatives)), edges(e.reference)): e.type for e in events}
    assert len(found) == len(events)
    return found


def bare_graph(edges, strand):
    edges = tuple(sorted(e for e in edges if e.end > e.start))
    return SpliceGraph("gene", "16", strand, edges, (), ((),) * len(edges))


@pytest.mark.parametrize("rule", ["dead_ends_only", "all_transcript_ends"])
def test_donson_gives_the_corrected_events(shared, rule):
    graph = build_graph(read_transcripts(shared / "data/eventpointer-array/DONSON.gtf"))
    rows = table(shared, "eventpointer-array/corrected_events.tsv").query("terminal_rule == @rule")
    assert ours(graph, trust_ends=rule == "all_transcript_ends") == published(rows)


def test_fbxo31_gives_the_seventeen_triplets(shared):
    rows = table(shared, "eventpointer-rnaseq/expected_graph_edges.tsv").query("Start > 0")
    graph = bare_graph([edge(row.Type, row.Start, row.End) for row in rows.itertuples()], "-")
    rows = table(shared, "eventpointer-rnaseq/expected_event_edges.tsv")
    # The original calls a cassette complex when an unrelated segment lies in its intron.
    rows.loc[rows["event"] == "3_15", "type"] = "Cassette Exon"
    assert len(rows) == 17
    assert ours(graph) == published(rows)


def test_fbxo31_gives_every_published_multipath_event(shared):
    rows = table(shared, "eventpointer-rnaseq/expected_graph_edges.tsv").query("Start > 0")
    edges = [edge(row.Type, row.Start, row.End) for row in rows.itertuples()]
    # The multipath table was made from a graph without the one-base segment.
    graph = bare_graph([e for e in edges if 87398050 not in e[:2]], "-")
    expected = published(table(shared, "eventpointer-rnaseq/published_multipath_events.tsv"))
    assert len(expected) == 23
    assert expected.items() <= ours(graph, most=3).items()


def test_transcripts_lie_on_the_published_paths(shared):
    """On the original's graph, which is cut at transcript ends and keeps introns of one base."""
    gtf = shared / "data/eventpointer-transcripts/gencode.v24.ann_2genes.gtf"
    exons = pd.read_csv(gtf, sep="\t", comment="#", header=None)
    exons = exons[exons[2] == "exon"].sort_values(3)
    exons = exons.join(exons[8].str.extract('gene_id "(?P<gene>[^"]+).*transcript_id "(?P<id>[^"]+)'))
    found = Counter()
    for gene, rows in table(shared, "eventpointer-transcripts/published_graph_edges.tsv").groupby("gene"):
        isoforms = tuple(
            Transcript(name, gene, "chr22", "+", tuple(zip(own[3] - 1, own[4], strict=True)))
            for name, own in exons[exons["gene"] == gene].groupby("id")
        )
        graph = bare_graph([edge(row.Type, row.Start, row.End) for row in rows.itertuples() if row.Type != "V"], "+")
        holders = tuple(tuple(i for i, t in enumerate(isoforms) if holds(t, e)) for e in graph.edges)
        for event in find_events(replace(graph, isoforms=isoforms, edge_isoforms=holders), ["path"], trust_ends=True):
            ways = frozenset(frozenset(isoforms[i].id for i in way.isoforms) for way in event.alternatives)
            found[ways, event.type] += 1
    expected = Counter(
        (frozenset(frozenset(names.split("|")) for names in (row.tran_P1, row.tran_P2)), TYPES[row.EventType])
        for row in table(shared, "eventpointer-transcripts/published_events.tsv").itertuples()
    )
    assert expected.total() == 12
    assert expected <= found


def holds(isoform, edge):
    if edge.kind == "junction":
        return edge[:2] in isoform.introns
    return any(start < edge.end and edge.start < end for start, end in isoform.exons)


def test_hmbs_gives_aspediafis_events(shared):
    graph = build_graph(read_transcripts(shared / "data/aspediafi-hmbs/GRCh38.subset.gtf"))
    events = find_events(graph, ["classic"])
    assert Counter(event.type for event in events) == {"SE": 10, "MXE": 5, "RI": 14, "A5SS": 8, "A3SS": 7}
    found = set()
    for event in events:
        junctions = [graph.edges[i] for way in event.alternatives for i in way.edges]
        sites = {site for start, end, kind in junctions if kind == "junction" for site in (start, end + 1)}
        found.add((event.type, *sorted(sites)))
    names = [name.split(":") for name in table(shared, "aspediafi-hmbs/expected_events_psi.tsv")["event_id"]]
    expected = {(name[1], *map(int, name[4:-1])) for name in names}
    assert len(expected) == 28
    assert expected <= found
