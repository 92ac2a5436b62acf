"""The probes of a microarray."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd


@dataclass(frozen=True)
class ProbeFile:
    """probes: a row per record, with those of `id`, `x`, `y` and `sequence` that the file gives.
    blocks: a row per stretch of genome under a record: `record` (its row), contig, strand (1, -1, or 0 if
        unknown), start and end. A record's blocks run from left to right. None if the file has no positions.
    """

    path: Path
    probes: pd.DataFrame
    blocks: pd.DataFrame | None
    chips: tuple[str, ...] = ()  # that the file says it is for
