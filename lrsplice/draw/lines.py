"""A line chart that the report draws as SVG itself, which takes a hundredth of the time that matplotlib would."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.ticker import MaxNLocator

from lrsplice.draw.style import BLUE, PALETTE, shortened

MOST_LINES = 48
LEFT, RIGHT, TOP, BOTTOM = 58, 484, 8, 178  # of the plotting area, in the units of the template's view box


class Layout(NamedTuple):
    lines: list[tuple[str, str, str]]  # name, colour and points
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]
    legend: dict[str, str]
    box: tuple[int, int, int, int] = LEFT, RIGHT, TOP, BOTTOM


@dataclass(frozen=True)
class Lines:
    """`values` has a column for each line, and x as its index. Lines of one of the `groups` share a colour."""

    title: str
    values: pd.DataFrame
    x_label: str
    x_ticks: Mapping[float, str]
    y_label: str
    y_pattern: str = "{:.0%}"
    note: str = ""
    groups: Mapping[str, str] = field(default_factory=dict)

    def layout(self) -> Layout:
        values = self.values.iloc[:, :: -(-self.values.shape[1] // MOST_LINES)]
        highest = float(values.to_numpy().max()) or 1
        locator = MaxNLocator(5, steps=[1, 2, 5, 10], integer=highest > 1)
        y_ticks = np.asarray(locator.tick_values(0, highest))
        x_range, y_range = (values.index[0], values.index[-1]), (0, y_ticks[-1])

        def placed(xs: Sequence[float], ys: Sequence[float]) -> tuple[np.ndarray, np.ndarray]:
            return np.interp(xs, x_range, (LEFT, RIGHT)).round(1), np.interp(ys, y_range, (BOTTOM, TOP)).round(1)

        keys = {name: self.groups.get(name, "not compared") if self.groups else name for name in values}
        levels = list(dict.fromkeys([*self.groups.values(), *keys.values()]))
        colours = dict(zip(levels, PALETTE, strict=False)) if len(levels) <= len(PALETTE) else {}
        lines = []
        for name, own in values.items():
            points = " ".join(f"{x},{y}" for x, y in zip(*placed(values.index.tolist(), own.tolist()), strict=True))
            lines.append((str(name), colours.get(keys[name], BLUE), points))
        x_ticks = {x: label for x, label in self.x_ticks.items() if x_range[0] <= x <= x_range[1]}
        xs, ys = placed(list(x_ticks), y_ticks.tolist())
        legend = {shortened(level, 30): colour for level, colour in colours.items() if level in keys.values()}
        if not colours or values.shape != self.values.shape:
            legend[f"{values.shape[1]} of {self.values.shape[1]:,} samples; point at a line for its name"] = "none"
        y_labels = map(self.y_pattern.format, y_ticks)
        return Layout(lines, list(zip(xs, x_ticks.values(), strict=True)), list(zip(ys, y_labels, strict=True)), legend)
