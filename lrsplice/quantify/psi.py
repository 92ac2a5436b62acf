"""PSI with its uncertainty. Rows are alternatives, columns samples; event i has the rows offsets[i]:offsets[i + 1]."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import nnls

from lrsplice.store.blocks import event_totals

PENALTY = 0.1
READ_PULL = 2.0  # the least penalty for reads, in misfits: their paths differ in affinity far less than probes do
LEAST_AFFINITY = 0.05  # of the event's largest; below it PSI hardly moves, whatever the signals do
STRONGER, RETRIES = 4.0, 12


class Affinities(NamedTuple):
    weights: np.ndarray  # per alternative
    residual: float  # relative to the reference; NaN if nothing could be fitted


def shares(signal: np.ndarray, offsets: np.ndarray, fewest: int = 2) -> np.ndarray:
    """Each alternative's part of its event's signal: NaN without signal, or with too few measured to compare."""
    with np.errstate(invalid="ignore"):
        share = signal / event_totals(signal, offsets)
    return np.where(event_totals(1.0 * ~np.isnan(signal), offsets) >= fewest, share, np.nan)


def event_psi(
    kinds: np.ndarray, offsets: np.ndarray, signal: np.ndarray, variance: np.ndarray, quantum: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """PSI and its SD, as each alternative's kind defines them. For LSVs, `signal` must be reads.

    LSVs and bunches divide what was measured. A path or classic event needs all of its alternatives.
    """
    whole = np.isin(kinds, ("path", "classic"))[:, None]
    signal = np.where(whole & (event_totals(1.0 * np.isnan(signal), offsets) > 0), np.nan, signal)
    psi = shares(signal, offsets)
    sd = np.where(np.isnan(psi), np.nan, ratio_sd(signal, variance, quantum, offsets))
    lsv = kinds == "lsv"
    own = np.cumsum([0, *np.diff(offsets)[lsv[offsets[:-1]]]])
    psi[lsv], sd[lsv] = posterior(signal[lsv], variance[lsv], own)
    return psi, sd


def posterior(reads: np.ndarray, variance: np.ndarray, offsets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean and SD of PSI under the prior Beta(1/J, 1 - 1/J), for the J measured alternatives of an event.

    The SD is that of the mixture of posteriors over bootstrap replicates, of which `variance` is the spread.
    Only the spread beyond Poisson is added, since the posterior already holds that much.
    """
    total, measured = event_totals(reads, offsets), event_totals(1.0 * ~np.isnan(reads), offsets)
    with np.errstate(invalid="ignore", divide="ignore"):
        mean = np.where((total > 0) & (measured > 1), (reads + 1 / measured) / (total + 1), np.nan)
    excess = propagated(mean, np.maximum(variance - reads, 0), offsets) / (total + 1) ** 2
    return mean, _bounded_sd(mean, mean * (1 - mean) / (total + 2) + excess)


def ratio_sd(signal: np.ndarray, variance: np.ndarray, quantum: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """The SD of `shares(signal)`, by the delta method. `quantum` is the signal that one more read would add.

    Half a read is added to each alternative, so that one without reads is not taken for certain.
    """
    padded = signal + quantum / 2
    total = event_totals(padded, offsets)
    with np.errstate(invalid="ignore", divide="ignore"):
        share = padded / total
        spread = propagated(share, variance + quantum**2 / 2, offsets) / total**2
    return _bounded_sd(share, spread)


def path_affinities(
    kinds: np.ndarray, offsets: np.ndarray, signal: np.ndarray, reference: np.ndarray, *, reads: bool
) -> tuple[np.ndarray, np.ndarray]:
    """A column of weights for all alternatives, 1 but for paths; and each event's residual, NaN but for paths."""
    weights, residual = np.ones(len(signal)), np.full(len(reference), np.nan)
    for event in np.flatnonzero(kinds[offsets[:-1]] == "path"):
        rows = slice(offsets[event], offsets[event + 1])
        weights[rows], residual[event] = fit_affinities(signal[rows], reference[event], reads=reads)
    return weights[:, None], residual


def fit_affinities(
    paths: np.ndarray, reference: np.ndarray, *, reads: bool = False, guarded: bool = True
) -> Affinities:
    """Weights near 1 under which the paths' signals (paths by samples) add up to the reference's.

    This is EventPointer's penalised NNLS. If `guarded`, a fit that all but silences a path is redone with a
    stronger penalty. For `reads` the reference is first brought to the paths' scale, since a factor that all paths
    share does not change PSI, and the penalty would lay it on the largest path alone.
    """
    known = np.isfinite(reference) & np.isfinite(paths).all(axis=0)
    design, target, ones = paths[:, known].T, reference[known], np.ones(len(paths))
    if not target.any() or not design.any():
        return Affinities(ones, np.nan)
    if reads:
        target = target * design.sum() / target.sum()
    scale = np.linalg.norm(target)
    design, target = design / scale, target / scale
    weights, misfit = nnls(design, target)
    # An exact fit by few samples says nothing of the noise, and would leave the weights unpenalised.
    if guarded and len(target) <= len(paths):
        return Affinities(ones, float(np.linalg.norm(design @ ones - target)))
    distance = np.linalg.norm(weights - 1)
    strength = max(np.sqrt(PENALTY) * misfit / max(distance, 1e-9), READ_PULL * misfit * reads, 1e-6)
    for attempt in range(RETRIES):
        pull = strength * STRONGER**attempt
        weights = nnls(np.vstack([design, np.diag(pull * ones)]), np.append(target, pull * ones))[0]
        if not guarded or weights.min() >= LEAST_AFFINITY * weights.max():
            break
    return Affinities(weights, float(np.linalg.norm(design @ weights - target)))


def propagated(share: np.ndarray, variance: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """The variance of an alternative's share, times the squared total."""
    others = np.maximum(event_totals(variance, offsets) - variance, 0)
    return (1 - share) ** 2 * variance + share**2 * others


def _bounded_sd(mean: np.ndarray, variance: np.ndarray) -> np.ndarray:
    return np.sqrt(np.minimum(variance, mean * (1 - mean)))
