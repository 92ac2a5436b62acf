"""Background correction and quantile normalisation of any number of arrays, one in memory at a time."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from lrsplice.quantify.arrays.rma import Background, at_ranks, mean_ranks
from lrsplice.quantify.arrays.sources import SAME_CHIP, Array
from lrsplice.quantify.disk import DiskMatrix
from lrsplice.runtime.errors import InputError
from lrsplice.runtime.executor import Executor
from lrsplice.runtime.progress import track

MOST_WORKERS = 3  # each takes about half a gigabyte for the largest chips
DETECTED_SDS = 2  # above the background
LEAST_LIKENESS = 0.1  # rank correlation of neighbouring probes; it is 0 if the cells are another chip's


def normalise(
    arrays: Sequence[Array], samples: Sequence[str], probes: np.ndarray, scratch: Path, executor: Executor
) -> tuple[DiskMatrix, pd.DataFrame]:
    """log2 intensities of `probes`, which are in their order along the genes, and a description of each sample.

    All of an array's probes are normalised, whichever are asked for. A sample's arrays are averaged.
    """
    ranks = [scratch / f"ranks{i}.npy" for i in range(len(arrays))]
    workers, total, rows = Executor(min(executor.threads, MOST_WORKERS)), np.zeros(1), []
    results = workers.map(partial(_rank, probes), zip(arrays, ranks, strict=True))
    for corrected, row in track(results, "Reading arrays", len(arrays)):
        total = total + corrected
        rows.append(row)
    target, logs = total / len(arrays), DiskMatrix.create(scratch / "probes", len(probes), len(samples))
    for column, sample in enumerate(track(samples, "Normalising arrays", len(samples))):
        own = [path for array, path in zip(arrays, ranks, strict=True) if array.sample == sample]
        logs.write_sample(column, np.mean([np.log2(at_ranks(target, np.load(path) / 2)) for path in own], axis=0))
        for path in own:
            path.unlink()
    described = pd.DataFrame(rows).groupby([array.sample for array in arrays])
    libraries = described.mean().round(3).assign(arrays=described.size()).astype({"library_size": int})
    return logs, libraries.loc[list(samples)]


def _rank(probes: np.ndarray, task: tuple[Array, Path]) -> tuple[np.ndarray, dict[str, float]]:
    """Store twice the ranks of `probes`. Returns the array's corrected values in order, and its description."""
    array, path = task
    values = array.read()
    ordered = np.sort(values)
    try:
        background = Background.of(ordered)
    except ValueError as error:
        raise InputError(
            f"{array.path}: the {len(values):,} intensities of {array.sample} show no background ({error}). "
            "Give raw intensities of the whole chip, or remove the sample."
        ) from error
    ranks = mean_ranks(ordered, values[probes])
    likeness = np.corrcoef(ranks[1:], ranks[:-1])[0, 1] if len(ranks) > 3 and ranks[1:-1].std() else 0.0
    if likeness + 3 / np.sqrt(len(ranks)) < LEAST_LIKENESS:
        raise InputError(
            f"{array.path} is of another chip than the probes, or the hybridisation of {array.sample} failed: "
            f"neighbouring probes are no more alike than any others (r = {likeness:.2f}). {SAME_CHIP[:-1]}, or "
            "remove the sample."
        )
    np.save(path, (2 * ranks).astype(np.int32))
    row = {"library_size": ordered.sum(dtype=float), "median_intensity": float(ordered[len(ordered) // 2])}
    row |= {"background": background.mean, "background_sd": background.sd, "neighbour_correlation": likeness}
    row["detection_limit"] = background.corrected(np.array(background.mean + DETECTED_SDS * background.sd)).item()
    return background.corrected(ordered).astype(np.float32), row
