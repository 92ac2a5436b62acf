"""The changing genes of several results, under names that they share."""

import logging
from collections.abc import Mapping
from itertools import combinations

import pandas as pd

from lrsplice.model.gene_names import without_version
from lrsplice.plots.source import judged
from lrsplice.runtime.errors import InputError

log = logging.getLogger(__name__)


def changing_genes(tables: Mapping[str, pd.DataFrame], tested_in_all: bool = False) -> dict[str, set[str]]:
    """Genes are matched by identifier or by name, whichever the least alike two results share more of."""
    options = [{name: _genes(table, by) for name, table in tables.items()} for by in ("gene_id", "gene_name")]
    genes = max(options, key=lambda own: _least_shared(own)[0])
    shared, first, second = _least_shared(genes)
    if not shared:
        raise InputError(
            f"{first} and {second} list no gene in common, so they name their genes differently. "
            "Give quantify and import the same --isoforms."
        )
    sets, tested = {}, []
    for name, table in tables.items():
        own, changing = genes[name], table.index[table["changing"]]
        if nameless := len(changing.difference(own.index)):
            log.warning("%s: %s changing event(s) lie in no gene, and are not counted.", name, f"{nameless:,}")
        sets[name] = set(own[own.index.isin(changing)])
        tested.append(set(own[own.index.isin(table.index[judged(table)])]))
    return {name: own.intersection(*tested) if tested_in_all else own for name, own in sets.items()}


def _genes(table: pd.DataFrame, by: str) -> pd.Series:
    """By row. LeafCutter and MntJULiP may give an event several."""
    names = table.get(by, table["gene_id"]).astype(object).fillna(table["gene_id"]).dropna().astype(str)
    return names.str.split(",").explode().map(without_version)


def _least_shared(genes: Mapping[str, pd.Series]) -> tuple[int, str, str]:
    return min((len(set(genes[a]) & set(genes[b])), a, b) for a, b in combinations(genes, 2))
