"""The one place where coordinates are converted.

Records count from 0 and are half-open. Tables, GTF and typed places count from 1 and are closed. An interval's end is
the same number in both, so only starts and single positions change. They may be numbers, arrays or table columns.
"""

from typing import Any, TypeVar

Position = TypeVar("Position", bound=Any)


def one_based(start: Position) -> Position:
    return start + 1


def zero_based(start: Position) -> Position:
    return start - 1


def span_text(start: int, end: int) -> str:
    """A record's interval as users read it, such as `101-200`."""
    return f"{one_based(start)}-{end}"


def parse_span(text: str) -> tuple[int, int]:
    """The inverse of `span_text`."""
    first, last = text.split("-")
    return zero_based(int(first)), int(last)
