"""Principal components of samples."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd

LEAST_COVER = 0.2  # of a component; a sample that has less of it would be flung out by noise

STEADY_READS = 10  # with fewer, the most variable rows would be the noisiest
MEASURED_SHARE = 0.8


class Components(NamedTuple):
    scores: pd.DataFrame  # samples × PC1, PC2...
    explained: np.ndarray  # each one's share of the variance
    rows: int  # that it rests on


def principal_components(values: pd.DataFrame, most: int = 10) -> Components:
    """Of rows × samples, centred and not scaled. Gaps do not draw a sample towards the centre.

    The components take a gap for its row's mean. Each sample is then fitted to them on the rows that it has.
    """
    centred = np.nan_to_num(values.sub(values.mean(axis=1), axis=0).to_numpy(float))
    loadings, sizes, directions = np.linalg.svd(centred, full_matrices=False)
    kept = min(most, len(sizes), values.shape[1] - 1)
    scores = directions[:kept].T * sizes[:kept]
    scores /= np.maximum(values.notna().to_numpy().T @ loadings[:, :kept] ** 2, LEAST_COVER)
    scores *= np.where(scores[np.abs(scores).argmax(axis=0), np.arange(kept)] < 0, -1, 1)  # signs are arbitrary
    table = pd.DataFrame(scores, values.columns.rename("sample"), [f"PC{i + 1}" for i in range(kept)])
    return Components(table, sizes[:kept] ** 2 / max((sizes**2).sum(), 1e-300), len(values))


def most_variable(pieces: Iterable[pd.DataFrame], most: int) -> pd.DataFrame:
    """Of each event that most samples measure, the alternative that varies most; of those, the `most` first."""
    kept = pd.DataFrame(index=pd.MultiIndex.from_arrays([[], []], names=["event_id", "alternative"]))
    for piece in pieces:
        piece = piece[piece.notna().mean(axis=1) >= MEASURED_SHARE]
        both = pd.concat([kept, piece]) if len(kept) else piece
        variance = both.var(axis=1).round(9).to_numpy()
        order = np.argsort(-variance, kind="stable")
        both = both.iloc[order[variance[order] > 0]]
        kept = both[~both.index.get_level_values(0).duplicated()].head(most)
    return kept
