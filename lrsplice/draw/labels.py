"""Names and colours that stay apart, however many and however long they are."""

import textwrap
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path
from matplotlib.transforms import Bbox

from lrsplice.draw.style import GREY, PALETTE, SEQUENTIAL, shortened

MISSING = "not given"
MOST_GROUPS = 60  # that a figure can tell apart
FEW_NAMES = 30
_DIRECTIONS = [(1, 0), (-1, 0), (0, 1), (0, -1), (0.7, 0.7), (-0.7, 0.7), (0.7, -0.7), (-0.7, -0.7)]
_DISTANCES = 5, 12, 22, 34  # points


def short_names(names: Iterable[object], most: int = 32) -> list[str]:
    """Shortened, but never so far that two different names look the same."""
    names = list(names)
    distinct = len({shortened(name, 10_000) for name in names})
    while len(set(labels := [shortened(name, most) for name in names])) < distinct:
        most += 6
    return labels


def text_width(texts: Iterable[str], size: float) -> float:
    """Of the widest, in inches."""
    font, longest = FontProperties(size=size), sorted(texts, key=len)[-20:]
    return max((text_to_path.get_text_width_height_descent(t, font, False)[0] for t in longest), default=0) / 72


def wrapped(text: str, inches: float, size: float = 9) -> str:
    return "\n".join(textwrap.fill(line, max(20, int(inches * 72 / (0.56 * size)))) for line in text.splitlines())


def as_groups(cells: pd.Series) -> pd.Series:
    """Categories in the order that they have or first appear in, then one for empty cells."""
    levels = cells.cat.categories if isinstance(cells.dtype, pd.CategoricalDtype) else cells.dropna().unique()
    order = dict.fromkeys([*map(str, levels), MISSING])
    filled = cells.astype(object).where(cells.notna(), MISSING).astype(str)
    return filled.astype(pd.CategoricalDtype(list(order))).cat.remove_unused_categories()


def group_colours(levels: Iterable[str], first: int = 0) -> dict[str, str]:
    """The palette's from its `first`, or for more groups than it holds, steps along the sequential scale."""
    levels = list(levels)
    named = [level for level in levels if level != MISSING]
    colours = [*PALETTE[first:], *PALETTE[:first]]
    if len(named) > len(PALETTE):
        colours = [to_hex(own) for own in colormaps[SEQUENTIAL](np.linspace(0, 0.95, len(named)))]
    chosen = dict(zip(named, colours, strict=False))
    return {level: chosen.get(level, GREY) for level in levels}


def settle(figure: Figure) -> None:
    """Lay the figure out for good, so that what is then placed by its size on the page stays clear of the rest."""
    figure.draw_without_rendering()
    figure.set_layout_engine("none")


def label_points(axes: Axes, points: np.ndarray, texts: Sequence[str], others: np.ndarray, size: float = 7.5) -> int:
    """Name points, in order, clear of other names and their lines, and over fewest of the `others`.

    Call `settle` first. Returns how many found no room.
    """
    scale, frame = axes.figure.dpi / 72, axes.get_window_extent()
    dots, taken, left_out = axes.transData.transform(others), list[Bbox](), 0
    lines = np.empty((0, 2))  # points along those that lead to the names
    for point, text in zip(points, texts, strict=True):
        half, at = np.array([36 * text_width([text], size) + 1, 0.6 * size]), axes.transData.transform(point)
        choices = []
        for distance in _DISTANCES:
            for direction in _DIRECTIONS:
                offset = np.multiply(direction, distance) + np.sign(direction) * half
                box = Bbox([at + (offset - half) * scale, at + (offset + half) * scale])
                path = at + np.outer(np.arange(2, distance, 2), direction) * scale
                crossed = box.count_contains(lines) or any(other.count_contains(path) for other in taken)
                if frame.contains(*box.min) and frame.contains(*box.max) and not (crossed or box.count_overlaps(taken)):
                    choices.append((box.padded(2 * scale).count_contains(dots), distance, offset, box, path))
        if len(texts) > FEW_NAMES:  # so many would hide the points
            choices = [choice for choice in choices if not choice[0]]
        if not choices:
            left_out += 1
            continue
        _, distance, offset, box, path = min(choices, key=lambda choice: choice[:2])
        taken.append(box)
        lines = np.concatenate([lines, path])
        line: Any = {"arrowstyle": "-", "color": GREY, "linewidth": 0.5, "shrinkA": 0, "shrinkB": 2}
        placing: Any = {"textcoords": "offset points", "ha": "center", "va": "center", "fontsize": size}
        axes.annotate(text, point, offset, arrowprops=line if distance > _DISTANCES[0] else None, **placing)
    return left_out
