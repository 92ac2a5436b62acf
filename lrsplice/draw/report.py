"""The parts of a report, and the one HTML file that they make. It holds no script and refers to no other file."""

import base64
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from lrsplice.draw.lines import Lines
from lrsplice.draw.pages import render, stylesheet
from lrsplice.draw.style import figure_bytes

MOST_ROWS, MOST_WARNINGS = 48, 40

SHALLOW = 0.2


@dataclass(frozen=True)
class Text:
    words: str


@dataclass(frozen=True)
class Bars:
    """Counts that add up to a whole, or to `whole` if it is given."""

    title: str
    counts: Mapping[str, float]
    note: str = ""
    colours: Mapping[str, str] = field(default_factory=dict)  # by label, as the stylesheet names them
    whole: float = 0

    @property
    def rows(self) -> list[tuple[str, float, float]]:
        whole = self.whole or sum(self.counts.values()) or 1
        return [(label, count, count / whole) for label, count in self.counts.items()]


@dataclass(frozen=True)
class Table:
    """Cells are text. Only the first MOST_ROWS rows are shown, and the page says so."""

    title: str
    cells: pd.DataFrame
    note: str = ""
    words: int = 1  # how many columns, from the left, are not numbers


@dataclass(frozen=True)
class Picture:
    title: str
    source: str
    note: str = ""
    wide: bool = False
    anchor: str = ""

    @classmethod
    def of(cls, title: str, figure: Figure, note: str = "", wide: bool = False) -> "Picture":
        """As pixels, so that its size does not grow with the number of points."""
        return cls(title, "data:image/png;base64," + base64.b64encode(figure_bytes(figure, "png")).decode(), note, wide)


@dataclass(frozen=True)
class Fold:
    """Details that the reader opens with a click."""

    title: str
    parts: Sequence["Part"]
    opened: bool = False


Part = Text | Bars | Table | Picture | Lines | Fold


@dataclass(frozen=True)
class Finding:
    words: str
    evidence: str
    link: str  # the anchor of its picture, or of a section


@dataclass
class Report:
    headline: str = ""
    top: list[Finding] = field(default_factory=list)
    numbers: list[tuple[str, str]] = field(default_factory=list)  # a figure, and what it counts
    warnings: list[str] = field(default_factory=list)
    sections: dict[str, Sequence[Part]] = field(default_factory=dict)
    methods: list[str] = field(default_factory=list)  # sentences
    options: dict[str, Mapping[str, object]] = field(default_factory=dict)  # by step

    def add(self, section: str, *parts: Part) -> None:
        self.sections[section] = [*self.sections.get(section, ()), *parts]

    def warns_of(self, words: str) -> bool:
        """The steps log some of what the report checks, and a caller may have passed that on."""
        return any(words in warning for warning in self.warnings)

    def html(self) -> str:
        return render(
            "lrsplice.draw",
            "report.html",
            report=self,
            css=stylesheet(Path(__file__).with_name("static") / "report.css"),
            kind=lambda part: type(part).__name__,
            most_rows=MOST_ROWS,
            most_warnings=MOST_WARNINGS,
        )


def shown(cells: pd.Series, form: str | Callable[[Any], str] = "{}") -> pd.Series:
    """A column as text, by a pattern or a function, with a dash for what is missing."""
    write = form.format if isinstance(form, str) else form
    return cells.astype(object).map(lambda cell: "–" if pd.isna(cell) else write(cell))


def shallow(sizes: pd.Series) -> pd.Series:
    return sizes < SHALLOW * sizes.median()
