"""What the report and the viewer share: templates that escape all text, and the plot style's colours."""

from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from lrsplice.version import VERSION
from lrsplice.view import style
from lrsplice.view.words import TYPE_WORDS

STATIC = Path(__file__).with_name("static")
_COLOURS = "BLUE VERMILION GREEN ORANGE PURPLE SKY YELLOW INK GREY FAINT".split()
_templates = Environment(
    loader=PackageLoader("lrsplice.view"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def render(template: str, **values: Any) -> str:
    return _templates.get_template(template).render(version=VERSION, type_words=TYPE_WORDS, **values)


def stylesheet(name: str) -> str:
    """The colours as CSS variables, the common rules, and then those of `name`.css."""
    colours = "".join(f"--{colour.lower()}: {getattr(style, colour)}; " for colour in _COLOURS)
    rules = ((STATIC / f"{sheet}.css").read_text(encoding="utf-8") for sheet in ("common", name))
    return "\n".join([f":root {{ {colours}}}", *rules])
