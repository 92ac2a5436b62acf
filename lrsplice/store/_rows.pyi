from collections.abc import Iterable, Mapping
from typing import Any

MISSING: str
TEXT: str
WHOLE: str

def row_text(
    formats: dict[str, str], cells: Mapping[str, Any], by_sample: Iterable[float], sample_format: str
) -> str: ...
def rows_text(formats: tuple[str, ...], rows: Iterable[tuple]) -> str: ...
