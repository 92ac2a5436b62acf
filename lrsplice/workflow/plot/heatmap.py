"""The rows of a heatmap, and their clustering."""

import logging
from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.cluster import hierarchy

from lrsplice.io.contigs import examples
from lrsplice.runtime.errors import InputError
from lrsplice.view.words import spoken
from lrsplice.workflow.plot.source import Source, gene_labels, noun_of, of_genes
from lrsplice.workflow.plot.values import chosen_rows, kind_of, most_variable, row_keys, value_pieces

log = logging.getLogger(__name__)

MOST_ROWS = 1000


def heatmap_rows(
    source: Source, top: int, genes: Sequence[str], variable: bool, adjusted: bool
) -> tuple[pd.DataFrame, list[str], str]:
    """The values, indexed by event and alternative; a label for each row; and what they are, in words."""
    if not 0 < top <= MOST_ROWS:
        raise InputError(f"A heatmap holds 1 to {MOST_ROWS:,} rows. Change --top.")
    kind = kind_of(source)
    noun, events = f"{noun_of(kind)}s", _of_genes(source, _events(source, kind), genes)
    keys = row_keys(events, kind)
    if variable or not source.result:
        pieces = value_pieces(source, adjusted, steady=True, genes=events["gene_id"])
        values = most_variable((own[own.index.isin(keys.get_level_values(0), level=0)] for own in pieces), top)
        events = events.set_axis(keys.get_level_values(0)).loc[lambda own: ~own.index.duplicated()]
        events, what = events.loc[values.index.get_level_values(0)], f"The {{}} most variable {noun}"
    else:
        tested = events["delta_psi"].notna() | events["p_value"].notna()
        wanted = (tested if genes else events["changing"]).to_numpy() & ~keys.duplicated()
        if not wanted.any():
            raise InputError(
                f"{source.name} has no {'tested' if genes else 'changing'} {noun} to draw. Try --variable."
            )
        events, keys = events[wanted].head(top), keys[wanted][:top]
        if source.imported and not source.samples and not adjusted:
            values = _group_values(source, events, keys)
        else:
            values = chosen_rows(value_pieces(source, adjusted, genes=events["gene_id"]), keys)
        what = f"The best {{}} of {wanted.sum():,} " if wanted.sum() > top else "{} "
        what += f"{'tested' if genes else 'changing'} {noun}"
    measured = values.notna().any(axis=1).to_numpy()
    if not measured.any():
        raise InputError(f"{source.name} has no {noun} with enough reads to draw. Choose other genes or samples.")
    if not measured.all():
        log.warning("Left out, having too few reads in every sample: %s.", examples(events["event_id"][~measured]))
    values, events = values[measured], events[measured]
    return values, _labels(events, values.index.get_level_values(1)), what.format(f"{len(values):,}")


def cluster(values: pd.DataFrame, linkage: str, metric: str) -> tuple[np.ndarray | None, np.ndarray]:
    """The tree of rows that are centred on 0, and its order of them. A gap counts as 0."""
    if len(values) < 2:
        return None, np.arange(len(values))
    try:
        tree = hierarchy.linkage(values.fillna(0).to_numpy(), linkage, metric, optimal_ordering=len(values) <= 300)
    except ValueError as error:
        raise InputError(f"Cannot cluster by {linkage} and {metric}: {error}. Use --metric euclidean.") from error
    return tree, hierarchy.leaves_list(tree)


def _events(source: Source, kind: str) -> pd.DataFrame:
    if source.result:
        return source.table
    study, name = source.study, "isoforms" if kind == "isoform" else "events"
    table = getattr(study.whole(kind), name).rename(columns={"transcript_id": "event_id"})
    return table.assign(gene_name=study.genes["gene_name"].replace("", None).reindex(table["gene_id"]).to_numpy())


def _of_genes(source: Source, events: pd.DataFrame, genes: Sequence[str]) -> pd.DataFrame:
    if not genes:
        return events
    events = events[of_genes(events, list(genes))]
    if events.empty:
        raise InputError(f"{source.name} has none of the genes {examples(genes)}. Give their gene_id or gene_name.")
    distinct = events.drop_duplicates("gene_id")
    if absent := [gene for gene in genes if not of_genes(distinct, [gene]).any()]:
        log.warning("%s has nothing of the genes %s.", source.name, examples(absent, 10))
    return events


def _group_values(source: Source, events: pd.DataFrame, keys: pd.MultiIndex) -> pd.DataFrame:
    """For a tool that reports groups only."""
    levels, counted = source.info["levels"], kind_of(source) == "intron"
    values = events[[f"{'mean' if counted else 'psi'}_{level}" for level in levels]].to_numpy(float)
    return pd.DataFrame(np.log2(values + 1) if counted else values, keys, levels)


def _labels(events: pd.DataFrame, alternatives: Sequence[str]) -> list[str]:
    labels = []
    for gene, row, way in zip(gene_labels(events), events.itertuples(), alternatives, strict=True):
        if way.startswith(("J:", "IR:")):
            way = f"{'retained ' * way.startswith('IR')}{row.contig}:{way.partition(':')[2]}"
        elif way != row.event_id and not way.startswith(f"{row.contig}:"):
            way = f"{row.event_type} {row.start}-{row.end} {way}".replace("_", " ")
        labels.append(way if gene == f"{row.contig}:{row.start}" else f"{gene} {way}")
    # A junction has a PSI in the event at each of its ends.
    repeated = pd.Series(labels).duplicated(keep=False)
    types = events["event_type"]
    return [
        f"{own}, {spoken(kind)}" if twice else own for own, kind, twice in zip(labels, types, repeated, strict=True)
    ]
