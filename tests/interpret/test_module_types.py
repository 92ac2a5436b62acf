"""Modules, their event types and their boundaries. Genes are drawn from 5' to 3', and tried on both strands."""

from collections import Counter

import pytest
from hypothesis import given, strategies as st
from simulator.regulation import GENE_SPACE, placed, two_module_gene

from lrsplice.graph.build import build_graph
from lrsplice.interpret.modules.boundaries import Molecule, facing_boundaries
from lrsplice.interpret.modules.cutting import ExonGraph
from lrsplice.interpret.modules.event_types import TYPES, is_complex, module_events

A, B, C, D, E, F = ((start, start + 100) for start in range(0, 4800, 800))
EXONS = A, B, C, D, E, F
both_strands = pytest.mark.parametrize("strand", "+-")


def gene_of(isoforms, strand, junctions=(), introns=()):
    def turned(spans):
        return [span if strand == "+" else (GENE_SPACE - span[1], GENE_SPACE - span[0]) for span in spans]

    transcripts = [placed(list(exons), strand, 0, f"t{i}", "G") for i, exons in enumerate(isoforms)]
    return ExonGraph(build_graph(transcripts, turned(junctions), introns=turned(introns)))


def edge(gene, start, end, retained=False):
    place = (start, end) if not gene.minus else (start - GENE_SPACE, end - GENE_SPACE)
    return next(i for i, link in gene.links.items() if link[2:5] == (*place, retained))


def typed(gene, removed=(), unread=()):
    reads = {i: 0 if i in unread else 10 for i in gene.links}
    return [module_events(gene, module, reads) for module in gene.modules(set(gene.links) - {*removed, *unread}, reads)]


def types(modules):
    return [dict(Counter(event.type for event in events)) for events in modules]


SIMPLE = {
    "cassette": ([[A, B, C], [A, C]], {}),
    "tandem_cassette": ([[A, B, C, D], [A, D]], {}),
    "mutually_exclusive": ([[A, B, D], [A, C, D]], {}),
    "alt5prime": ([[A, B], [(0, 160), B]], {}),
    "alt3prime": ([[A, B], [A, (740, 900)]], {}),
    "alt3and5prime": ([[A, B], [(0, 160), (740, 900)]], {}),
    "alternative_intron": ([[A, B, C], [(0, 900), C]], {}),
    "alternate_first_exon": ([[A, C, D], [B, C, D]], {}),
    "alternate_last_exon": ([[A, B, C], [A, B, D]], {}),
    "p_alternate_first_exon": ([[A, C]], {"junctions": [(850, 1600)]}),
    "p_alternate_last_exon": ([[A, C]], {"junctions": [(100, 850)]}),
    "p_alt5prime": ([[A, C]], {"junctions": [(850, 1600)], "introns": [(100, 849)]}),
    "p_alt3prime": ([[A, C]], {"junctions": [(100, 850)], "introns": [(851, 1600)]}),
}


def test_every_type_has_a_case():
    assert {*SIMPLE, "multi_exon_spanning", "other"} == set(TYPES)


@both_strands
@pytest.mark.parametrize("kind", SIMPLE)
def test_simple_module(kind, strand):
    isoforms, novel = SIMPLE[kind]
    (events,) = typed(gene_of(isoforms, strand, **novel))
    assert [event.type for event in events] == [kind] + ["multi_exon_spanning"] * (kind == "tandem_cassette")
    assert not is_complex(events)


@both_strands
@pytest.mark.parametrize(
    ("kind", "isoforms", "size"),
    [
        ("cassette", {"included": [0], "skipped": [1]}, 100),
        ("tandem_cassette", {"included": [0], "skipped": [1]}, 200),
        ("mutually_exclusive", {"first": [0], "second": [1]}, 0),
        ("alt5prime", {"long": [1], "short": [0]}, 60),
        ("alt3prime", {"long": [1], "short": [0]}, 60),
        ("alternative_intron", {"retained": [1], "spliced": [0]}, 700),
        ("alternate_first_exon", {"proximal": [1], "distal": [0]}, None),
        ("alternate_last_exon", {"proximal": [0], "distal": [1]}, None),
    ],
)
def test_paths_name_their_isoforms(kind, isoforms, size, strand):
    gene = gene_of(SIMPLE[kind][0], strand)
    event = typed(gene)[0][0]
    assert ({name: gene.isoforms_with(path) for name, path in event.paths.items()}, event.size) == (isoforms, size)


@both_strands
@pytest.mark.parametrize(
    ("isoforms", "expected"),
    [
        ([[A, B, C, D], [A, B, D], [A, C, D], [A, D]], {"cassette": 4, "multi_exon_spanning": 1}),
        ([[A, B, D], [A, C, D], [A, D]], {"cassette": 2, "multi_exon_spanning": 1, "mutually_exclusive": 1}),
        ([[A, B, C], [A, (740, 900), C], [A, C]], {"cassette": 1, "alt3prime": 1}),
        ([[A, B, C], [(0, 900), C], [A, C]], {"cassette": 1, "alternative_intron": 1}),
        ([[A, B, D], [A, D], [C, D]], {"cassette": 1, "multi_exon_spanning": 1, "alternate_first_exon": 2}),
    ],
)
def test_complex_module(isoforms, expected, strand):
    modules = typed(gene_of(isoforms, strand))
    assert types(modules) == [expected]
    assert is_complex(modules[0])


@both_strands
def test_modules_run_from_5_to_3_and_skip_constitutive_stretches(strand):
    gene = gene_of([[A, B, C, D, E, F], [A, C, D, (3100, 3300), F]], strand)
    assert types(typed(gene)) == [{"cassette": 1}, {"alt3prime": 1}]


@both_strands
def test_simplifying_invents_no_terminal_exon(strand):
    gene = gene_of([[A, B, C], [A, C]], strand)
    arm = edge(gene, A[1], B[0])
    assert types(typed(gene, removed=[arm])) == [{"cassette": 1}]
    assert types(typed(gene, unread=[arm])) == [{"other": 1}]
    assert typed(gene, removed=[arm, edge(gene, B[1], C[0])]) == []


@both_strands
def test_a_removed_chain_of_exons_leaves_no_module(strand):
    gene = gene_of([[A, B, C, D], [A, D]], strand)
    assert typed(gene, removed=[edge(gene, A[1], B[0]), edge(gene, C[1], D[0])]) == []


@both_strands
def test_an_intron_is_retained_across_an_unused_exon(strand):
    gene = gene_of([[A, C], [A, B, C], [(0, 1700)]], strand)
    unread = [edge(gene, A[1], B[0]), edge(gene, B[1], C[0])]
    assert types(typed(gene, unread=unread)) == [{"alternative_intron": 1}]
    (module,) = gene.modules(set(gene.links) - set(unread), {})
    assert sorted(gene.paths(module).values()) == [[0], [1], [2]]
    assert gene.paths(module)[()] == [1]


@given(st.lists(st.sets(st.sampled_from(EXONS), min_size=2), min_size=1, max_size=5))
def test_random_genes_are_cut_alike_on_both_strands(isoforms):
    forward, reverse = (gene_of([sorted(own) for own in isoforms], strand) for strand in "+-")
    assert types(typed(forward)) == types(typed(reverse))
    modules = forward.modules(forward.links, {})
    assert all(typed(forward))
    for module in modules:
        inner = set(module.exons[1:-1])
        assert all(link in module.links for link in forward.links.values() if inner & set(link[:2]))
        assert all(any(link.source < exon < link.target for link in module.links) for exon in inner)
        taken = [isoform for own in forward.paths(module).values() for isoform in own]
        assert len(taken) == len(set(taken))


@both_strands
@pytest.mark.parametrize("kind", ["cassettes", "introns"])
def test_boundaries_read_each_isoform_and_nothing_from_a_short_read(kind, strand):
    isoforms = two_module_gene(kind, strand)
    gene = ExonGraph(build_graph(isoforms))
    ((left, right, exons),) = facing_boundaries(gene, gene.modules(gene.links, {}))
    assert exons == 2
    for number, isoform in enumerate(isoforms):
        molecule = Molecule(*map(list, zip(*isoform.exons, strict=True)), [])
        assert number in left.isoforms[left.read(molecule)[0]]
        assert number in right.isoforms[right.read(molecule.mirrored())[0]]
    # An end that runs a few bases into the intron is no retention.
    assert left.read(Molecule([left.site - 10], [left.site + 90], [])) is None


def test_a_junction_beside_a_long_insertion_is_not_read():
    gene = ExonGraph(build_graph(two_module_gene("cassettes")))
    ((left, _, _),) = facing_boundaries(gene, gene.modules(gene.links, {}))
    assert left.names[left.read(Molecule.of(300, "5S98M602N50M2D20M"))[0]] == "J:401-1000"
    assert left.read(Molecule.of(300, "100M40I600N70M")) is None
