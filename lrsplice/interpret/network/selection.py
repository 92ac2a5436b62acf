"""The options of `network`, and the genes and events that they select."""

import logging
from dataclasses import dataclass

import numpy as np
import pandas as pd

from lrsplice.runtime.errors import InputError
from lrsplice.runtime.messages import examples
from lrsplice.stats.design import Design
from lrsplice.stats.linear import fit_linear, moderated_t
from lrsplice.stats.multiple import benjamini_hochberg

log = logging.getLogger(__name__)

LARGEST_QUERY = 500


@dataclass(frozen=True)
class NetworkSettings:
    """docs/network.md explains them."""

    features: int = 100
    min_correlation: float | None = None
    restart: float = 0.7
    folds: int = 5
    permutations: int = 1000
    seed: int = 0
    min_expression: float = 1.0
    max_missing: float = 0.05
    max_extreme: float = 1.0
    max_events: int = 10_000
    min_pathway_genes: int = 11
    min_score: int = 700
    query_fdr: float = 0.05
    query_p: float | None = None
    query_fold: float = 1.5
    query_direction: str = "both"


def variable_events(psi: pd.DataFrame, expressed: pd.Series, settings: NetworkSettings) -> pd.DataFrame:
    """The most variable events of expressed genes, by name, with gaps filled by each one's median."""
    missing, extreme = psi.isna().mean(axis=1), psi.isin([0, 1]).mean(axis=1)
    measured = (missing < settings.max_missing) | (missing == 0)
    varying = (extreme < settings.max_extreme) & (psi.max(axis=1) > psi.min(axis=1))
    kept = psi[measured & varying & expressed].astype(float).sort_index()
    losses = (
        f"{(~measured).sum():,} lack too many values (--max-missing), {(measured & ~varying).sum():,} do not vary, "
        f"and {(measured & varying & ~expressed).sum():,} are in no expressed gene (--min-expression)"
    )
    if kept.empty:
        raise InputError(f"None of the {len(psi):,} events can be used: {losses}. Relax those options.")
    kept = kept.mask(kept.isna(), kept.median(axis=1), axis=0)
    kept = kept.loc[kept.var(axis=1).round(14).nlargest(settings.max_events).index].sort_index()
    log.info("Using %s of %s events: %s.", f"{len(kept):,}", f"{len(psi):,}", losses)
    return kept


def differential_expression(expression: pd.DataFrame, design: Design) -> pd.DataFrame:
    """The moderated t of log2(expression + 1), with a trend in the variance."""
    if len(design.effects) > 1:
        raise InputError(f"'{design.compare}' has the groups {examples(design.levels, 6)}. Choose two with --groups.")
    logs = np.log2(expression[design.samples].to_numpy() + 1)
    fit = fit_linear(logs, design.matrix, design.contrasts)
    test = moderated_t(fit, logs.mean(axis=1))
    log.info("Changes in expression are %s.", design.effect_names[0])
    columns = {"log2_fold_change": fit.estimate[:, 0], "t": test.t[:, 0], "p_value": test.p[:, 0]}
    return pd.DataFrame(columns | {"q_value": benjamini_hochberg(test.p[:, 0])}, expression.index.rename("gene"))


def derived_query(changes: pd.DataFrame, settings: NetworkSettings) -> dict[str, float]:
    folds = changes["log2_fold_change"]
    size = {"both": folds.abs(), "up": folds, "down": -folds}[settings.query_direction]
    small = changes["p_value"] < settings.query_p if settings.query_p else changes["q_value"] < settings.query_fdr
    called = changes[small & (size >= np.log2(settings.query_fold))]
    if len(called) < settings.folds:
        best = changes.nsmallest(3, "p_value")
        nearest = examples(f"{g} (q = {q:.2g}, {2**f:.2g}-fold)" for g, f, _, _, q in best.itertuples(name=None))
        raise InputError(
            f"The query is {'too small' if len(called) else 'empty'}: {len(called)} genes are differentially "
            f"expressed. The likeliest are {nearest}. Use --query-p or --query-fold, or list genes with --query."
        )
    capped = f", and the best {LARGEST_QUERY} form the query" if len(called) > LARGEST_QUERY else ""
    log.info("%s genes of the network are differentially expressed%s.", f"{len(called):,}", capped)
    return dict.fromkeys(called.nsmallest(LARGEST_QUERY, "p_value").index, 1.0)
