"""Positions and counts in text."""

import re

LIMIT = 2**31  # as in BAM files
# R writes 100000 as 1e+05, and pandas as 100000.0. Excel's 1.23E+08 and awk's 1.23457e+08 have lost digits.
_RESPELT = re.compile(r"\d{1,10}\.0|\d(\.\d{1,3})?e\+0\d")


def whole_number(text: str) -> int:
    """Raises ValueError unless it is one, from 0 to below LIMIT."""
    try:
        value = int(text)
    except ValueError:
        if not _RESPELT.fullmatch(text.strip()) or float(text) != round(float(text)):
            raise
        value = round(float(text))
    if not 0 <= value < LIMIT:
        raise ValueError(f"{value} is not from 0 to {LIMIT - 1:,}")
    return value
