"""The one plot style. A plot is a `@styled` function that draws on a `new_figure` and returns it, for `save_figure`."""

import io
import logging
import re
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import matplotlib.style
from cycler import cycler
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager
from matplotlib.ticker import FuncFormatter, NullFormatter

from lrsplice.draw.options import PLOT_FORMAT
from lrsplice.runtime.errors import InputError
from lrsplice.runtime.output import staged_file

log = logging.getLogger(__name__)

# Okabe and Ito's colours, which stay apart under the common kinds of colour blindness.
PALETTE = BLUE, VERMILION, GREEN, ORANGE, PURPLE, SKY, YELLOW, BLACK = (
    "#0072B2",
    "#D55E00",
    "#009E73",
    "#E69F00",
    "#CC79A7",
    "#56B4E9",
    "#F0E442",
    "#000000",
)
INK, GREY, FAINT = "#262626", "#8C8C8C", "#E3E3E3"
SEQUENTIAL, DIVERGING = "viridis", "RdBu_r"

# Without these, a file would hold the time at which it was written.
_METADATA: dict[str, dict[str, None]] = {"png": {}, "svg": {"Date": None}, "pdf": {"CreationDate": None}}

_STYLE = {
    "text.parse_math": False,  # a sample may be called "$5 or $6"
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.titlelocation": "left",
    "axes.titleweight": "bold",
    "figure.titlesize": 10,
    "figure.titleweight": "bold",
    "axes.prop_cycle": cycler(color=PALETTE),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": FAINT,
    "legend.frameon": False,
    "image.cmap": SEQUENTIAL,
    "savefig.dpi": 200,
    "svg.fonttype": "none",  # text stays editable
    "svg.hashsalt": "lrsplice",
    "pdf.fonttype": 42,  # journals refuse Type 3 fonts
    **dict.fromkeys(("text.color", "axes.edgecolor", "axes.labelcolor", "xtick.color", "ytick.color"), INK),
}
_EAST_ASIAN_FONTS = "Noto Sans CJK", "Source Han Sans", "WenQuanYi", "Droid Sans Fallback", "PingFang", "Arial Unicode"
_MISSING_GLYPH = "Glyph .* missing from|Matplotlib currently does not support"
_lock = threading.RLock()  # matplotlib's settings belong to the whole process


@cache
def _fonts() -> list[str]:
    """matplotlib's own font, and then the installed ones that have the scripts which it lacks."""
    installed = {font.name for font in fontManager.ttflist}
    return ["sans-serif", *sorted(name for name in installed if name.startswith(_EAST_ASIAN_FONTS))[:3]]


@contextmanager
def _style() -> Iterator[None]:
    with _lock, matplotlib.style.context(["default", _STYLE, {"font.family": _fonts()}]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", _MISSING_GLYPH)  # figure_bytes says so once
        yield


# Decorates a function that draws: it runs under our settings, and the caller's are put back afterwards.
styled = _style()


@styled
def new_figure(width: float, height: float) -> Figure:
    """An empty figure that pyplot knows nothing of. Sizes are in inches."""
    return Figure(figsize=(width, height), layout="constrained")


def colour(index: int) -> str:
    return PALETTE[index % len(PALETTE)]


def line_style(index: int) -> str:
    """Tells series apart once the colours have run out."""
    return ("-", "--", ":", "-.")[index // len(PALETTE) % 4]


def shortened(label: object, most: int = 40) -> str:
    """A label on one line, cut in the middle if it would crowd out the plot."""
    text = " ".join(str(label).split())
    return text if len(text) <= most else f"{text[: most // 2]}…{text[len(text) - (most - 1) // 2 :]}"


def plain_ticks(axis: Axis) -> None:
    """Ticks such as 1,000 and 0.01. Every logarithmic axis needs this, as its own labels are mathtext."""
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,.10g}"))
    axis.set_minor_formatter(NullFormatter())


def figure_format(path: Path) -> str:
    """The format that a file's name asks for. Call it early, to refuse a bad name before any work is done."""
    if (kind := path.suffix.lower().lstrip(".")) not in PLOT_FORMAT.choices:
        raise InputError(f"Cannot tell how to draw {path}. End its name in .png, .svg or .pdf.")
    return kind


@styled
def figure_bytes(figure: Figure, kind: str) -> bytes:
    """The figure as PNG, SVG or PDF. The same plot gives the same bytes."""
    buffer = io.BytesIO()
    with warnings.catch_warnings(record=True) as caught:
        warnings.filterwarnings("always", _MISSING_GLYPH)
        figure.savefig(buffer, format=kind, metadata=_METADATA[kind])
    if kind != "svg" and any(re.match(_MISSING_GLYPH, str(warning.message)) for warning in caught):
        _report_missing_letters()
    return buffer.getvalue()


@cache
def _report_missing_letters() -> None:
    log.warning(
        "No installed font has all the letters of your names, so plots show boxes for some. "
        "Install Noto Sans CJK, or plot as SVG."
    )


def save_figure(figure: Figure, path: Path) -> None:
    """Write the figure, whole or not at all, in the format of the file's suffix."""
    content = figure_bytes(figure, figure_format(path))
    with staged_file(path) as staged:
        staged.write_bytes(content)
