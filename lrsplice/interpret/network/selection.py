"""Which genes and events enter the network, and which genes form the query."""

import logging
from collections.abc import Iterable

import numpy as np
import pandas as pd

from lrsplice.interpret.network.options import Direction
from lrsplice.model.gene_names import GeneMatcher
from lrsplice.runtime.errors import InputError
from lrsplice.runtime.messages import examples
from lrsplice.stats.design import Design
from lrsplice.stats.linear import fit_linear, moderated_t
from lrsplice.stats.multiple import benjamini_hochberg

log = logging.getLogger(__name__)

LARGEST_QUERY = 500
DOUBTFUL = 0.5  # the share of matching names below which two files seem to use different identifiers


class GeneNames:
    """The measured genes. A name matches as it is or, if that is unambiguous, in another case or Ensembl version."""

    def __init__(self, names: Iterable[str], expressed: Iterable[str], source: str, remedy: str) -> None:
        self.names, self.expressed, self.source, self.remedy = set(names), set(expressed), source, remedy
        self.matcher = GeneMatcher((name, name) for name in self.names)

    def match(self, names: Iterable[str], source: object, least: float = 0.25) -> dict[str, str]:
        """Refuses if less than the share `least` of these names match, and of the expressed genes too."""
        given = list(dict.fromkeys(names))
        found = {name: own[0] for name in given if len(own := self.matcher.find(name)) == 1}
        covered = len(self.expressed & set(found.values())) / max(1, len(self.expressed))
        share = max(len(found) / max(1, len(given)), covered)
        if share < DOUBTFUL:
            problem = (
                f"The gene identifiers of {source} mostly do not match those of {self.source}: {len(found):,} of "
                f"{len(given):,} do. The first has {examples(name for name in given if name not in found)}; "
                f"the second has {examples(sorted(self.expressed - set(found.values())) or sorted(self.names))}."
            )
            if share < least:
                raise InputError(f"{problem} {self.remedy}")
            log.warning("%s", problem)
        if respelt := [f"{name} as {own}" for name, own in found.items() if name != own]:
            log.warning("%s: read %s.", source, examples(respelt))
        return found


def variable_events(
    psi: pd.DataFrame, expressed: pd.Series, max_missing: float, max_extreme: float, max_events: int
) -> pd.DataFrame:
    """The most variable events of expressed genes, by name, with gaps filled by each one's median."""
    missing, extreme = psi.isna().mean(axis=1), psi.isin([0, 1]).mean(axis=1)
    measured = (missing < max_missing) | (missing == 0)
    varying = (extreme < max_extreme) & (psi.max(axis=1) > psi.min(axis=1))
    kept = psi[measured & varying & expressed].astype(float).sort_index()
    losses = (
        f"{(~measured).sum():,} lack too many values (--max-missing), {(measured & ~varying).sum():,} do not vary, "
        f"and {(measured & varying & ~expressed).sum():,} are in no expressed gene (--min-expression)"
    )
    if kept.empty:
        raise InputError(f"None of the {len(psi):,} events can be used: {losses}. Relax those options.")
    kept = kept.mask(kept.isna(), kept.median(axis=1), axis=0)
    kept = kept.loc[kept.var(axis=1).round(14).nlargest(max_events).index].sort_index()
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


def derived_query(
    changes: pd.DataFrame, fdr: float, p: float | None, fold: float, direction: Direction, fewest: int
) -> dict[str, float]:
    folds = changes["log2_fold_change"]
    size = {"both": folds.abs(), "up": folds, "down": -folds}[direction]
    small = changes["p_value"] < p if p else changes["q_value"] < fdr
    called = changes[small & (size >= np.log2(fold))]
    if len(called) < fewest:
        best = changes.nsmallest(3, "p_value")
        nearest = examples(f"{g} (q = {q:.2g}, {2**f:.2g}-fold)" for g, f, _, _, q in best.itertuples(name=None))
        raise InputError(
            f"The query is {'too small' if len(called) else 'empty'}: {len(called)} genes are differentially "
            f"expressed. The likeliest are {nearest}. Use --query-p or --query-fold, or list genes with --query."
        )
    capped = f", and the best {LARGEST_QUERY} form the query" if len(called) > LARGEST_QUERY else ""
    log.info("%s genes of the network are differentially expressed%s.", f"{len(called):,}", capped)
    return dict.fromkeys(called.nsmallest(LARGEST_QUERY, "p_value").index, 1.0)
