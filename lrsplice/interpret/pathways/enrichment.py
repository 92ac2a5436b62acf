"""Whether a pathway holds more spliced genes than do other genes in which a change is as easy to find."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy import optimize, special

from lrsplice.stats.contingency import Tables, exact_tail
from lrsplice.stats.multiple import benjamini_hochberg
from lrsplice.store.study import MATRICES, Study

MOST_CLASSES, GENES_PER_CLASS = 20, 30
RIDGE = 0.1  # keeps the fit finite where depth alone separates the spliced genes


def gene_depths(study: Study, platform: str, samples: list[str]) -> pd.Series:
    """By gene_id: its reads or, where none are counted, its strongest signal.

    The mean over samples is geometric, because a gene that is silent in one group is hard to call.
    """
    matrix = next(name for name in ("isoform_depth", "counts", "signal") if study.has(name, platform))
    columns, parts = study.libraries(platform).index.get_indexer(samples), []
    for block in study.batches(None, platform):
        means = np.expm1(np.log1p(np.nan_to_num(block.matrix(matrix)[:, columns])).mean(axis=1))
        parts.append(pd.Series(means).groupby(getattr(block, MATRICES[matrix])["gene_id"].to_numpy()).max())
    return pd.concat(parts)


def power_classes(genes: pd.DataFrame) -> np.ndarray:
    """Classes of genes with a like chance of a call, by a logistic regression on `depth` and `tested_events`."""
    logs = np.log1p(genes[["depth", "tested_events"]].to_numpy(float))
    depth, events = ((logs - logs.mean(axis=0)) / np.maximum(logs.std(axis=0), 1e-6)).T
    terms = np.column_stack([np.ones(len(genes)), depth, events, depth**2, events**2, depth * events])
    spliced = genes["spliced"].to_numpy(float)

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        logits = terms @ weights
        value = (np.logaddexp(0, logits) - spliced * logits).sum() + RIDGE * weights @ weights
        return value, (special.expit(logits) - spliced) @ terms + 2 * RIDGE * weights

    fitted = terms @ optimize.minimize(loss, np.zeros(terms.shape[1]), jac=True).x
    classes = min(MOST_CLASSES, max(1, len(genes) // GENES_PER_CLASS))
    return np.searchsorted(np.quantile(fitted, np.arange(1, classes) / classes), fitted)


def enrichment_table(genes: pd.DataFrame, pathways: Mapping[str, np.ndarray], fdr: float) -> pd.DataFrame:
    """A row per pathway, best first. `pathways` hold rows of `genes`, which have `spliced` and `power_class`."""
    classes, spliced, names = genes["power_class"].to_numpy(), genes["spliced"].to_numpy(), genes.index.to_numpy()
    total = np.bincount(classes)
    called, rows = np.bincount(classes[spliced], minlength=len(total)), []
    for name, members in pathways.items():
        hits = members[spliced[members]]
        both, inside = (np.bincount(classes[own], minlength=len(total)) for own in (hits, members))
        expected = inside @ (called / np.maximum(total, 1))
        strata = Tables(*(own[inside > 0] for own in (both, inside, called, total)))
        p = exact_tail(strata) if len(hits) else 1.0
        fold = len(hits) / expected if expected else np.nan
        rows.append((name, len(members), len(hits), expected, fold, p, ",".join(names[hits]) or None))
    columns = "pathway tested_genes spliced_genes expected fold_enrichment p_value genes".split()
    table = pd.DataFrame(rows, columns=columns).sort_values(["p_value", "pathway"], ignore_index=True)
    q = benjamini_hochberg(table["p_value"].to_numpy())
    return table.drop(columns="genes").assign(q_value=q, significant=q < fdr, genes=table["genes"])
