"""Each sample's value of an event or isoform, and how the groups compare, for the violins and the heatmap."""

from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd

from lrsplice.model.coordinates import zero_based
from lrsplice.plots.source import Source
from lrsplice.plots.values import shown_psi
from lrsplice.runtime.errors import InputError
from lrsplice.stats.het import TESTS, p_values
from lrsplice.viewer.gene import Record, listed, members, summarised
from lrsplice.viewer.measured import ViewedGene

RANKED_SAMPLES = 6  # with fewer in a group, a rank test can hardly reach a small p


class Values(NamedTuple):
    rows: np.ndarray  # alternatives × samples
    samples: list[str]
    unit: str
    ratio: bool = True


def event_values(gene: ViewedGene, event_id: str, fewest: int | None) -> Values:
    """NaN where psi.tsv has NA."""
    first = 0
    for event in gene.events:
        own = slice(first, first := first + len(event.alternatives))
        if event.id == event_id:
            psi, counts = gene.matrix("psi")[own], gene.matrix("counts")[own]
            if not np.isnan(counts).all():  # arrays count nothing
                psi = shown_psi(psi, np.nansum(counts, axis=0), event.kind, fewest)
            return Values(psi, gene.samples, "PSI")
    raise InputError(f"The gene {gene.graph.gene_id} has no event {event_id}.")


def isoform_values(gene: ViewedGene, isoform: str) -> Values:
    names = [own.id for own in gene.graph.isoforms]
    if isoform not in names:
        raise InputError(f"The gene {gene.graph.gene_id} has no isoform {isoform}.")
    return Values(gene.matrix("isoform_share")[[names.index(isoform)]], gene.samples, "Share of the gene")


def intron_values(gene: ViewedGene, start: int, end: int, result: Source, platform: str) -> Values:
    rows = [i for i, edge in enumerate(gene.graph.edges) if edge == (zero_based(start), end, "junction")]
    counts = gene.matrix("edge_counts")[rows] if rows else np.full((1, len(gene.samples)), np.nan)
    if "size_factors" not in result.info or result.info["platform"] != platform:
        return Values(counts, gene.samples, "Reads", False)
    factors = pd.Series(result.info["size_factors"]).reindex(gene.samples).to_numpy()
    return Values(counts / factors, gene.samples, "Normalised reads", False)


def imported_values(result: Source, event_id: str) -> Values:
    """The other program's own values, in the order of the event's alternatives."""
    table, alternatives, ratio = result.part("samples"), result.part("alternatives"), result.info["kind"] != "intron"
    names = (
        [event_id]
        if alternatives is None
        else alternatives["alternative"][alternatives["event_id"] == event_id].tolist()
    )
    unit = f"{'PSI' if ratio else 'Reads'} from {result.info['imported_from']}"
    if table is None:
        return Values(np.zeros((len(names), 0)), [], unit, ratio)
    own = table[table["event_id"] == event_id].drop_duplicates("alternative").set_index("alternative")
    own = own.reindex(names) if alternatives is not None else own
    return Values(own[result.samples].to_numpy(float, na_value=np.nan), result.samples, unit, ratio)


def described(values: Values, groups: pd.Series, alternative: int) -> Record:
    """The medians of all alternatives; and of one, the samples' values and every pair of groups."""
    if not 0 <= alternative < len(values.rows):
        raise InputError(f"There is no alternative {alternative + 1} of this event.")
    columns, row = members(groups, values.samples), values.rows[alternative]
    medians = summarised(values.rows, columns, np.nanmedian)
    measured = [own[np.isfinite(row[own])] for own in columns]
    ranked = min((len(own) for own in measured if len(own) > 1), default=0) >= RANKED_SAMPLES
    test, p = TESTS.index("mann_whitney" if ranked else "welch"), np.full((len(columns), len(columns)), np.nan)
    for (i, a), (j, b) in combinations(enumerate(measured), 2):
        if min(len(a), len(b)) > 1:
            p[i, j] = p[j, i] = p_values(row[np.concatenate([a, b])][None], np.arange(len(a) + len(b)) < len(a))[test]
    return {
        "unit": values.unit,
        "ratio": values.ratio,
        "medians": listed(medians),
        "groups": [
            {
                "name": str(name),
                "size": len(every),
                "samples": [values.samples[i] for i in own],
                "values": listed(row[own]),
            }
            for name, every, own in zip(groups.cat.categories, columns, measured, strict=True)
        ],
        "test": "Mann–Whitney" if ranked else "Welch’s t",
        "p": [[float(f"{cell:.3g}") if np.isfinite(cell) else None for cell in line] for line in p],
    }
