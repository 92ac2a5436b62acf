"""The types of event among a result's changes, with the false discovery rate of each."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from lrsplice.draw.labels import wrapped
from lrsplice.draw.style import BLUE, GREY, VERMILION, new_figure, styled
from lrsplice.draw.words import spoken
from lrsplice.stats.multiple import null_share
from lrsplice.store.results import judged


def type_table(table: pd.DataFrame) -> pd.DataFrame:
    """A row per event type of a result's table, the one with most changes first.

    One threshold serves all types, so a type with few true changes has more than its share of the false calls. They
    are estimated as in EventPointer: the type's null events, times the largest p-value that was called.
    """
    table, rows = table[judged(table)], []
    threshold = table.loc[table["changing"], "p_value"].max()
    for kind, own in table.groupby("event_type"):
        calls, p = own[own["changing"]], own["p_value"].to_numpy(float)
        if np.isnan(p).all() and "probability_changing" in own:
            pi0, false_calls = np.nan, (1 - calls["probability_changing"]).sum()
        else:
            pi0 = null_share(p)
            false_calls = pi0 * len(own) * threshold
        fdr = np.minimum(1, false_calls / len(calls)) if len(calls) else np.nan
        rows.append((kind, len(own), len(calls), len(calls) / len(own), pi0, fdr))
    types = pd.DataFrame(rows, columns="event_type tested changing share_changing pi0 fdr".split())
    return types.sort_values(["changing", "tested"], ascending=False, kind="stable", ignore_index=True)


@styled
def type_plot(types: pd.DataFrame, title: str) -> Figure:
    figure = new_figure(9, 1.3 + 0.3 * len(types))
    panels = figure.subplots(1, 3, sharey=True)
    counts = [f"{row.changing:,} of {row.tested:,}" for row in types.itertuples()]
    columns = {
        "changing": ("Changing events", BLUE),
        "share_changing": ("Share of those tested", GREY),
        "fdr": ("Estimated FDR", VERMILION),
    }
    for axes, (column, (label, shade)) in zip(panels, columns.items(), strict=True):
        values = types[column].fillna(0)
        shares = ["no calls" if np.isnan(value) else f"{value:.1%}" for value in types[column]]
        bars = axes.barh(types.index, values, color=shade)
        axes.bar_label(bars, counts if column == "changing" else shares, padding=3, fontsize=8)
        axes.set(xlabel=label, xlim=(0, 1.5 * (values.max() or 1)))
        axes.xaxis.set_major_locator(MaxNLocator(4, integer=column == "changing"))
        if column != "changing":
            axes.xaxis.set_major_formatter(PercentFormatter(1))
    panels[0].set_yticks(types.index, map(spoken, types["event_type"]))
    panels[0].invert_yaxis()
    figure.suptitle(wrapped(title, 8.5, 10), x=0.01, ha="left")
    return figure
