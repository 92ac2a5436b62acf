"""Isoforms on a genome axis whose introns are shrunk. Coding parts are tall."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from lrsplice.draw.labels import short_names
from lrsplice.draw.style import FAINT, GREEN, GREY, PURPLE
from lrsplice.model.transcript import Interval, Transcript, merge_intervals

FALLING, RISING, PLAIN = PURPLE, GREEN, "#5F6B76"  # the palette's first colours are left to the groups
ROW_INCHES, CODING, UNTRANSLATED = 0.21, 0.68, 0.36
INTRON_POWER = 0.7


class Scale:
    """From positions in `span` to 0..1. Exons keep their proportions; introns take at most half of the width."""

    def __init__(self, exons: Iterable[Interval], span: Interval | None = None, shrink: bool = True) -> None:
        merged = merge_intervals(exons)
        self.start, self.end = span or (merged[0][0], merged[-1][1])
        self.exons, self.shrunk = merged, shrink
        inner = np.clip(np.array(merged, float).ravel(), self.start, self.end)
        self._positions = np.concatenate([[self.start], inner, [self.end]])
        widths = np.diff(self._positions)
        if shrink:
            widths[::2] **= INTRON_POWER
            if 0 < widths[1::2].sum() < widths[::2].sum():
                widths[::2] *= widths[1::2].sum() / widths[::2].sum()
        self._places = np.concatenate([[0], widths.cumsum()]) / widths.sum()

    def __call__(self, positions: ArrayLike) -> np.ndarray:
        """What lies outside the span lands just outside 0..1."""
        return np.interp(np.asarray(positions, float), self._positions, self._places, left=-0.05, right=1.05)

    def positions(self, places: ArrayLike) -> np.ndarray:
        return np.interp(np.asarray(places, float), self._places, self._positions)


def draw_genome_axis(axes: Axes, scale: Scale, contig: str, strand: str, ticks: int = 5) -> None:
    bases = np.unique(np.clip(scale.positions(np.linspace(0, 1, ticks)).round(), scale.start + 1, scale.end))
    axes.set_xticks(scale(bases - 0.5), [f"{base:,.0f}" for base in bases], fontsize=7.5)
    axes.get_xticklabels()[0].set_horizontalalignment("left")
    axes.get_xticklabels()[-1].set_horizontalalignment("right")
    notes = [contig, *{"+": ["plus strand →"], "-": ["← minus strand"]}.get(strand, [])]
    axes.set_xlabel(", ".join(notes + ["introns shrunk"] * scale.shrunk), fontsize=8)
    axes.set_xlim(-0.005, 1.005)


def draw_isoforms(
    axes: Axes,
    isoforms: Sequence[Transcript],
    scale: Scale,
    colours: Mapping[str, str] | None = None,
    labels: Sequence[str] | None = None,
    thickness: float = 1,
) -> None:
    """Isoform i lies at y = i, from the top. Its `cds` is its ORF."""
    for row, isoform in enumerate(isoforms):
        colour = (colours or {}).get(isoform.id, PLAIN)
        axes.plot(scale([isoform.start, isoform.end]), [row, row], color=colour, linewidth=0.7, solid_capstyle="butt")
        low, high = isoform.cds or (0, 0)
        coding = [(max(a, low), min(b, high)) for a, b in isoform.exons if max(a, low) < min(b, high)]
        for blocks, height in (isoform.exons, UNTRANSLATED * thickness), (coding, CODING * thickness):
            boxes = [(a, b - a) for a, b in scale(blocks).reshape(-1, 2)]
            # The outline keeps a micro-exon visible.
            axes.broken_barh(boxes, (row - height / 2, height), color=colour, linewidth=0.3, zorder=3)
        if isoform.strand in ("+", "-"):
            introns = np.clip(scale(isoform.introns).reshape(-1, 2), 0, 1)
            middles = introns[introns[:, 1] - introns[:, 0] > 0.025].mean(axis=1)
            arrow = "4" if isoform.strand == "+" else "3"
            axes.plot(middles, [row] * len(middles), arrow, color=colour, markersize=5, markeredgewidth=0.6)
    axes.set_yticks(range(len(isoforms)), labels or short_names(own.label for own in isoforms), fontsize=7.5)
    axes.set_ylim(max(len(isoforms), 1) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)
    axes.spines["bottom"].set_color(GREY)


def shade(axes: Axes, scale: Scale, stretches: Iterable[Interval]) -> None:
    for stretch in stretches:
        axes.axvspan(*scale(stretch), color=FAINT, linewidth=0.8, zorder=0)
