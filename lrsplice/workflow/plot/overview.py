"""The data of the plots that show a whole study or result: PCA and volcano."""

import logging
from typing import NamedTuple

import numpy as np
import pandas as pd

from lrsplice.io.contigs import examples
from lrsplice.runtime.errors import InputError
from lrsplice.stats.components import Components, principal_components
from lrsplice.workflow.plot.source import Source, gene_labels
from lrsplice.workflow.plot.values import MEASURED_SHARE, STEADY_READS, most_variable, value_pieces

log = logging.getLogger(__name__)


class Volcano(NamedTuple):
    """The first arguments of `volcano_plot`."""

    points: pd.DataFrame
    xlabel: str
    ylabel: str


def sample_components(source: Source, adjusted: bool = False, top: int = 2000) -> Components:
    """The PCA of the `top` most variable events. Raises InputError if there are too few samples or events."""
    if len(source.samples) < 3:
        raise InputError(f"{source.name} has values for {len(source.samples)} sample(s); a PCA needs three or more.")
    values = most_variable(value_pieces(source, adjusted, steady=True), top)
    if len(values) < 2:
        raise InputError(
            f"{source.name}: fewer than two events vary and have {STEADY_READS} reads in {MEASURED_SHARE:.0%} of the "
            "samples, which is too few for a PCA. Leave out the shallowest samples."
        )
    if len(sparse := values.columns[values.isna().mean() > 0.5]):
        log.warning(
            "These samples lack most of the PCA's events, so their places are uncertain: %s.", examples(sparse, 8)
        )
    return principal_components(values)


def volcano_points(source: Source) -> Volcano:
    """A point for each row that has an effect and a p-value, or for dpsi and MAJIQ a probability."""
    table = source.table
    effect = table[source.effect]
    if source.by_probability:
        evidence, ylabel = table["probability_changing"], "Probability of a change"
    else:
        with np.errstate(divide="ignore"):
            evidence, ylabel = -np.log10(table["p_value"]), "−log₁₀ p"
    points = table[["event_id", "changing"]].assign(name=gene_labels(table), effect=effect, evidence=evidence)
    points = points[np.isfinite(points["effect"]) & points["evidence"].notna()]
    what = {"intron": "log₂ fold change", "isoform": "Change of share"}.get(source.kind, "ΔPSI")
    contrast = "the pair of groups that differs most" if "contrast" in table else source.contrast
    xlabel = f"{what} ({contrast})" if contrast else what
    return Volcano(points.sort_values("evidence", ascending=False, kind="stable"), xlabel, ylabel)
