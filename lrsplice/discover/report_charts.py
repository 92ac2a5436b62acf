"""The report's charts of what discovery observed: read lengths, coverage along isoforms, and saturation."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from lrsplice.draw.lines import Lines

FEWEST_READS = 2  # that a novel isoform needs by default
_LENGTH_TICKS = 100, 200, 500, 1000, 2000, 5000, 10_000, 20_000


def read_charts(stats: pd.DataFrame, groups: Mapping[str, str]) -> list[Lines]:
    """From a discovery's `read_stats`. A sample without reads has no line."""
    charts = []
    lengths, coverage = stats.loc["length"], stats.loc["coverage"]
    if not (lengths := (lengths / lengths.sum()).dropna(axis=1)).empty:
        # Each bin is drawn at its middle, on a logarithmic axis. The first, from 0, lies one step before the second.
        bounds = np.log2(lengths.index[1:].to_numpy(float))
        step = (bounds[-1] - bounds[0]) / (len(bounds) - 1)
        lengths = lengths.set_axis(np.append(bounds[0] - step, bounds) + step / 2)
        used = np.flatnonzero(lengths.sum(axis=1))
        lengths = lengths.iloc[max(used[0] - 4, 0) : used[-1] + 5]
        ticks = {np.log2(length): f"{length:,}" for length in _LENGTH_TICKS}
        note = "Adapters, poly(A) tails and introns do not count towards the length."
        charts.append(Lines("Read lengths", lengths, "Aligned length (nt)", ticks, "Reads", note=note, groups=groups))
    if not (coverage := (coverage / stats.loc["assigned"].iloc[0]).dropna(axis=1)).empty:
        ticks = {coverage.index[0]: "5′ end", 50: "middle", coverage.index[-1]: "3′ end"}
        note = "Each read is placed on its own isoform. Truncated reads make the line fall towards the 5′ end."
        title, axis = "Coverage along transcripts", "Position in the isoform"
        charts.append(Lines(title, coverage, axis, ticks, "Reads that cover it", note=note, groups=groups))
    return charts


def saturation_chart(isoforms: pd.DataFrame) -> Lines:
    depths = np.linspace(0, 1, 41)
    reads = {"isoforms": isoforms["reads"], "genes": isoforms.groupby("gene_id")["reads"].sum()}
    values = pd.DataFrame({name: still_seen(own.to_numpy(), depths) for name, own in reads.items()}, depths)
    note = (
        "The expected numbers in a random share of the reads, worked out from the counts. A line that still climbs "
        "at 100% means that deeper sequencing would find more."
    )
    ticks = {share: f"{share:.0%}" for share in (0, 0.25, 0.5, 0.75, 1)}
    axis = f"With {FEWEST_READS} reads or more"
    return Lines("How discovery saturates with depth", values, "Share of the reads", ticks, axis, "{:,.0f}", note)


def still_seen(reads: np.ndarray, depths: np.ndarray) -> np.ndarray:
    """How many of these counts are expected to stay at two or more, if each read is kept with the chance `depths`."""
    counts, features = np.unique(np.rint(reads[np.rint(reads) >= FEWEST_READS]), return_counts=True)
    kept = depths[:, None]
    none_or_one = (1 - kept) ** counts + counts * kept * (1 - kept) ** (counts - 1)
    return (1 - none_or_one) @ features
