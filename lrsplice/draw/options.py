"""The option that all commands with plots share."""

from typing import Literal, get_args

from lrsplice.runtime.options import Choice

PlotFormat = Literal["png", "svg", "pdf"]
PLOT_FORMAT = Choice[PlotFormat]("plot_format", "png", get_args(PlotFormat))
