"""Which calls depend on the correction of the libraries' biases."""

import logging
from dataclasses import replace

import pandas as pd

from lrsplice.differential.job import Job
from lrsplice.differential.planning import find
from lrsplice.differential.tables import event_table

log = logging.getLogger(__name__)

NEGLIGIBLE = 0.001  # a sample's mean change of PSI, below which the second test is not worth its time


def mark_corrected_calls(job: Job, table: pd.DataFrame) -> pd.DataFrame:
    """The table with `depends_on_correction`: whether the test calls an event otherwise without the correction."""
    study, effect = job.study, job.settings.method.effect
    if study.info["format"] < 2 and job.platform in ("short", "long"):
        log.warning(
            "%s was made before lrsplice corrected the biases of libraries. If your groups' libraries may differ, "
            "run lrsplice quantify again.",
            study.path,
        )
    if not study.is_corrected(job.platform):
        return table
    size = study.libraries(job.platform).get("correction")
    without = table
    if size is None or not size.iloc[job.columns].max() < NEGLIGIBLE:
        uncorrected = replace(job, uncorrected=True, calls_only=True)
        without = event_table(uncorrected, find(uncorrected)).set_index("event_id").reindex(table["event_id"])
    depends = table["changing"].to_numpy() != without["changing"].to_numpy()
    return table.assign(depends_on_correction=depends, **{f"uncorrected_{effect}": without[effect].to_numpy()})
