"""Events as the rows that `project` writes and a study stores. Coordinates here are 1-based and closed."""

from collections import Counter
from collections.abc import Iterable, Sequence

import pyarrow as pa

from lrsplice.model.coordinates import one_based
from lrsplice.model.graph import Event, SpliceGraph

_TEXT, _ROWS = pa.string(), pa.list_(pa.int32())
_PLACE = {"contig": _TEXT, "start": pa.int64(), "end": pa.int64(), "strand": _TEXT}
EVENTS = pa.schema(
    dict.fromkeys(("event_id", "gene_id", "kind", "event_type"), _TEXT)
    | _PLACE
    | {"alternatives": pa.int32(), "reference_edges": _ROWS}
)
ALTERNATIVES = pa.schema(
    dict.fromkeys(("gene_id", "event_id", "kind", "alternative"), _TEXT)
    | _PLACE
    | {"isoforms": _TEXT, "edges": _ROWS, "holders": _ROWS}
)


def event_tables(genes: Iterable[tuple[SpliceGraph, Sequence[Event]]]) -> tuple[pa.Table, pa.Table]:
    """The `events` and `alternatives` tables of any number of genes, in the order given.

    An alternative spans its edges, its site, or else its event. `edges` and `holders` (its isoforms) are
    indices into the gene's graph.
    """
    events, alternatives = [], []
    for graph, found in genes:
        gene, contig, strand, edges = graph.gene_id, graph.contig, graph.strand, graph.edges
        names = [isoform.id for isoform in graph.isoforms]
        for event in found:
            reference = event.reference.edges if event.reference else ()
            place = contig, one_based(event.start), event.end, strand
            events.append((event.id, gene, event.kind, event.type, *place, len(event.alternatives), reference))
            for choice in event.alternatives:
                own = place
                if choice.place:
                    own = contig, one_based(choice.place[0]), choice.place[1], strand
                elif choice.edges:
                    own = (
                        contig,
                        one_based(edges[choice.edges[0]].start),
                        max([edges[i].end for i in choice.edges]),
                        strand,
                    )
                isoforms = ",".join([names[i] for i in choice.isoforms])
                alternatives.append(
                    (gene, event.id, event.kind, choice.name, *own, isoforms, choice.edges, choice.isoforms)
                )
    return table_of(events, EVENTS), table_of(alternatives, ALTERNATIVES)


def distinct_ids(events: pa.Table, alternatives: pa.Table, seen: Counter[str]) -> tuple[pa.Table, pa.Table]:
    """The tables, with `_2`, `_3`, ... after identifiers that earlier genes have, as overlapping genes may.

    Pass every batch of a catalog through here, in order, with one `Counter` that starts empty.
    """
    names = events["event_id"].to_pylist()
    fresh = []
    for name in names:
        seen[name] += 1
        fresh.append(name if seen[name] == 1 else f"{name}_{seen[name]}")
    if fresh == names:
        return events, alternatives
    repeated = [name for name, n in zip(fresh, events["alternatives"].to_pylist(), strict=True) for _ in range(n)]
    return (
        events.set_column(events.schema.get_field_index("event_id"), "event_id", pa.array(fresh, _TEXT)),
        alternatives.set_column(alternatives.schema.get_field_index("event_id"), "event_id", pa.array(repeated, _TEXT)),
    )


def table_of(rows: list[tuple], schema: pa.Schema) -> pa.Table:
    if not rows:
        return schema.empty_table()
    columns = zip(schema, zip(*rows, strict=True), strict=True)
    return pa.table([pa.array(column, field.type) for field, column in columns], schema=schema)
