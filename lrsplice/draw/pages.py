"""What the report and the viewer share: templates that escape all text, and the plot style's colours."""

from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from lrsplice.draw import style
from lrsplice.draw.words import TYPE_WORDS
from lrsplice.version import VERSION

_COLOURS = "BLUE VERMILION GREEN ORANGE PURPLE SKY YELLOW INK GREY FAINT".split()
_COMMON_STYLES = Path(__file__).with_name("static") / "common.css"


@cache
def _templates(package: str) -> Environment:
    loader = PackageLoader(package)
    return Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)


def render(package: str, template: str, **values: Any) -> str:
    """Fill one of the templates in the package's folder `templates`."""
    return _templates(package).get_template(template).render(version=VERSION, type_words=TYPE_WORDS, **values)


def stylesheet(own: Path) -> str:
    """The colours as CSS variables, the common rules, and then the page's own."""
    colours = "".join(f"--{colour.lower()}: {getattr(style, colour)}; " for colour in _COLOURS)
    rules = (sheet.read_text(encoding="utf-8") for sheet in (_COMMON_STYLES, own))
    return "\n".join([f":root {{ {colours}}}", *rules])
