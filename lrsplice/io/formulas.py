"""Keeping a spreadsheet from running users' text, such as a sample or a read called `=1+1`."""

import re

# A spreadsheet runs a cell that starts with one of these signs. A lone sign and a number are harmless.
SIGNS = "=+@-"
_FORMULA = re.compile(r"(?![+-][\d.]+$)[=+@-].")


def spreadsheet_text(cell: str) -> str:
    return f"'{cell}" if cell[:1] in SIGNS and _FORMULA.match(cell) else cell


def original_text(cell: str) -> str:
    """The inverse of `spreadsheet_text`."""
    return cell[1:] if cell[:1] == "'" and _FORMULA.match(cell, 1) else cell
