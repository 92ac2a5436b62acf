"""Each sample's pathway activity, and how the PSI of events follows it."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy import special

from lrsplice.stats.linear import fit_linear

FEWEST_SAMPLES = 6  # that have a PSI, for a correlation
MIN_TPM = 1


def activity_scores(expression: pd.DataFrame, pathways: Mapping[str, list[str]], fewest: int) -> pd.DataFrame:
    """Pathways × samples: the combined z-score (Lee et al. 2008) of those that have `fewest` expressed genes."""
    logs = np.log2(expression[expression.mean(axis=1) > MIN_TPM] + 1)
    logs = logs[logs.max(axis=1) > logs.min(axis=1)]
    z, scores = logs.sub(logs.mean(axis=1), axis=0).div(logs.std(axis=1), axis=0).to_numpy(), {}
    row = {gene: i for i, gene in enumerate(logs.index)}
    for name, genes in pathways.items():
        if len(rows := [row[gene] for gene in genes if gene in row]) >= fewest:
            scores[name] = z[rows].sum(axis=0) / np.sqrt(len(rows))
    return pd.DataFrame(list(scores.values()), pd.Index(list(scores), name="pathway"), expression.columns)


def correlations(psi: pd.DataFrame, activity: pd.Series, design: np.ndarray) -> pd.DataFrame:
    """For each event: Spearman's correlation, and the partial one given the `design` matrix, with its p-value.

    Any two things that differ between the groups correlate, so only the partial correlation is tested.
    """
    psi = psi[(psi.count(axis=1) >= FEWEST_SAMPLES) & (psi.max(axis=1) > psi.min(axis=1))]
    ranks = psi.rank(axis=1)
    activity_ranks = (0 * psi + activity).rank(axis=1)  # among the samples that have the event's PSI
    fits = [fit_linear(own.to_numpy(float), design, np.eye(design.shape[1])) for own in (ranks, activity_ranks)]
    left, right = (own - fit.coefficients @ design.T for own, fit in zip((ranks, activity_ranks), fits, strict=True))
    df = fits[0].df - 1
    # Where the design explains all, what is left is rounding error.
    varying = (df > 0) & (fits[0].variance > 1e-9) & (fits[1].variance > 1e-9)
    with np.errstate(divide="ignore", invalid="ignore"):
        partial = left.corrwith(right, axis=1).clip(-1, 1).where(varying)
        p = 2 * special.stdtr(df, -partial.abs() * np.sqrt(df / (1 - partial**2)))
        plain = ranks.corrwith(activity_ranks, axis=1)
    return pd.DataFrame({"samples": psi.count(axis=1), "rho": plain, "partial_rho": partial, "p_value": p})
