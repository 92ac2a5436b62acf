"""Is one sample's PSI far from what the rest of its cohort predicts?

As in FRASER (Mertes et al. 2021), reads are beta-binomial around a PSI that latent factors predict. FRASER keeps its
factors from absorbing outliers by training a denoising autoencoder. Here the factors are principal components of
clipped values, and each sample's PSI and variance are predicted from the other samples alone.

    factors = latent_factors(reads, totals, covariates)         # from rows of different genes
    cohort = learn_cohort(reads, totals, covariates, factors)   # from a fair sample of rows
    prediction = predict(reads, totals, cohort)                 # any rows
    p = tail_p(prediction, rows, samples, rising)

Arrays are rows by samples. A total of 0 marks a sample that is not covered.
"""

from typing import NamedTuple

import numpy as np
from scipy import special

from lrsplice.stats._tails import upper_tail
from lrsplice.stats.dispersion import mixture_weights
from lrsplice.stats.linear import gram

VARIANCES = np.geomspace(0.004, 16, 9)  # of a row's logit PSI between samples; p is averaged over them
RARITIES = np.array([0.002, 0.01, 0.05, 0.15])  # rows with a similar minor PSI share a prior on the variance
PRIOR_ROWS, PRIOR_STEPS = 5, 100  # the rows that the starting prior is worth, and the EM steps that refine it
MOST_READS = 2000  # deeper samples are scaled down to this: biological variance dominates long before
CLIP = 2.5  # in standard deviations, for the factors
SET_ASIDE = 3.0  # in standard deviations: further samples do not shape a row's fit
STRAY_SHARE = 1e-3  # of values, which follow no model; so that two patients do not hide each other
SAMPLES_PER_FACTOR, MOST_FACTORS = 5, 25
INTERCEPT_VARIANCE = 50.0  # of its prior
EFFECT_DF = 3  # a batch moves a few events far and most hardly at all, so its effects have a t prior


class Cohort(NamedTuple):
    matrix: np.ndarray  # samples × coefficients: an intercept, the covariates, then the factors
    effect_variance: np.ndarray  # per coefficient: the squared scale of its prior
    noise: np.ndarray  # per sample: its residual variance over the usual sample's; at least 1
    prior: np.ndarray  # rarities × VARIANCES


class Prediction(NamedTuple):
    reads: np.ndarray
    totals: np.ndarray
    psi: np.ndarray  # expected from the other samples
    doubt: np.ndarray  # the variance of its logit
    effects: np.ndarray  # these rows' estimate of the cohort's `effect_variance`
    cohort: Cohort


def learn_cohort(reads: np.ndarray, totals: np.ndarray, covariates: np.ndarray, factors: np.ndarray) -> Cohort:
    """`covariates` is samples × columns, of which the first is the intercept."""
    prior = np.full((len(RARITIES) + 1, len(VARIANCES)), 1 / len(VARIANCES))
    matrix = np.hstack([covariates, factors])
    cohort = Cohort(matrix, np.full(matrix.shape[1], 0.1), np.ones(len(matrix)), prior)
    for _ in range(4):
        prediction = predict(reads, totals, cohort)
        cohort = cohort._replace(effect_variance=prediction.effects)
    cohort = cohort._replace(noise=_sample_noise(prediction))
    likelihood = special.softmax(_log_likelihoods(prediction._replace(cohort=cohort), np.s_[:]).sum(axis=1), axis=1)
    rarity = _rarity(prediction.reads, prediction.totals)
    overall = mixture_weights(likelihood, PRIOR_ROWS * prior[0], PRIOR_STEPS)
    prior = np.array(
        [mixture_weights(likelihood[rarity == i], PRIOR_ROWS * overall, PRIOR_STEPS) for i in range(len(prior))]
    )
    return cohort._replace(prior=prior)


def latent_factors(reads: np.ndarray, totals: np.ndarray, covariates: np.ndarray) -> np.ndarray:
    """Samples × factors, each with a mean square of 1: the components that stand out from noise."""
    covered, samples = totals > 0, totals.shape[1]
    angles = np.ma.masked_array(_angle(reads / np.maximum(totals, 1)), ~covered)
    values = (angles - np.ma.median(angles, axis=1)[:, None]).filled(0)
    # Shallow values are mostly sampling noise, so they count for less.
    values *= np.sqrt(totals / (totals + np.maximum(np.median(totals, axis=1, keepdims=True), 1)))
    spread = 1.25 * np.abs(values).sum(axis=1) / np.maximum(covered.sum(axis=1), 1)
    values = np.clip(values[spread > 0] / spread[spread > 0, None], -CLIP, CLIP)
    if len(values) < 2:
        return np.zeros((samples, 0))
    basis = np.linalg.qr(covariates)[0]
    values -= values @ basis @ basis.T
    values /= np.maximum(np.sqrt((values**2).mean(axis=1, keepdims=True)), 1e-9)
    sizes = np.maximum(np.sqrt((values**2).mean(axis=0)), 1e-9)
    variances, components = np.linalg.eigh((values / sizes).T @ (values / sizes) / len(values))
    variances, components = variances[::-1], components[:, ::-1] * sizes[:, None]
    components /= np.linalg.norm(components, axis=0)
    free, count = samples - covariates.shape[1], 0
    while count < min(free // SAMPLES_PER_FACTOR, MOST_FACTORS):
        noise = variances[count:].sum() / (min(free, len(values)) - count or 1) * min(1, len(values) / free)
        if variances[count] < 1.05 * noise * (1 + np.sqrt(free / len(values))) ** 2:  # Marchenko and Pastur's edge
            break
        count += 1
    # A component that is mostly one sample is that sample's own aberration, and must not explain it away.
    shared = (components[:, :count] ** 2).max(axis=0) < 0.5
    return components[:, :count][:, shared] * np.sqrt(samples)


def predict(reads: np.ndarray, totals: np.ndarray, cohort: Cohort) -> Prediction:
    """Each sample's PSI as a logistic regression on the other samples predicts it."""
    scale = np.minimum(1, MOST_READS / np.maximum(totals, 1))
    reads, totals = np.rint(reads * scale), np.rint(totals * scale)
    used, variance = totals > 0, np.full((len(reads), 1), 0.1)
    most_aside = min(max(1, totals.shape[1] // 15), totals.shape[1] - 1)
    # An outlier pulls the first fit towards itself and so hides. The furthest are therefore set aside on trial.
    for least in 0, SET_ASIDE:
        psi, doubt, _ = _left_out_fit(reads, totals * used, variance, cohort)
        distance = np.abs(_residuals(reads, totals, psi, variance + doubt))
        usual = 1.48 * np.ma.median(np.ma.masked_array(distance, totals == 0), axis=1).filled(0)[:, None]
        limit = np.maximum(least * np.maximum(usual, 1), np.sort(distance, axis=1)[:, -most_aside - 1, None])
        used = (totals > 0) & (distance <= limit)
        variance = _moment_variance(reads, totals * used, psi, variance)
    return Prediction(reads, totals, *_left_out_fit(reads, totals * used, variance, cohort), cohort)


def beyond_sampling(prediction: Prediction) -> np.ndarray:
    """Which values are worth a test. The others are within two standard deviations even of sampling alone."""
    return np.abs(_residuals(*prediction[:4])) > 2


def tail_p(prediction: Prediction, rows: np.ndarray, samples: np.ndarray, rising: np.ndarray) -> np.ndarray:
    """One-sided p-values of single values, averaged over the variances that the row's other samples allow."""
    distinct, place = np.unique(rows, return_inverse=True)
    terms = _log_likelihoods(prediction, distinct)
    prior = prediction.cohort.prior[_rarity(prediction.reads[distinct], prediction.totals[distinct])]
    weights = special.softmax((np.log(prior) + terms.sum(axis=1))[place] - terms[place, samples], axis=1)
    reads, totals, psi, doubt = (values[rows, samples] for values in prediction[:4])
    reads, psi = np.where(rising, reads, totals - reads), np.where(rising, psi, 1 - psi)
    p = np.zeros(len(rows))
    for weight, variance in zip(weights.T, VARIANCES, strict=True):
        a, b = _shapes(totals, psi, variance + doubt, prediction.cohort.noise[samples])
        p += weight * upper_tail(reads, totals, a, b)
    return np.clip(p, 1e-300, 1)


def _left_out_fit(
    reads: np.ndarray, totals: np.ndarray, variance: np.ndarray, cohort: Cohort
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """PSI and the variance of its logit, with each sample in turn left out by one Newton step from the whole fit."""
    observed = reads * (totals > 0) / np.maximum(totals, 1)
    matrix, scale = cohort.matrix, cohort.effect_variance
    precision = np.ones((len(reads), len(scale)))
    capped = np.minimum(totals, 100)
    # A sliver of a read on each side keeps the logit finite where no sample has the alternative.
    observed = (observed + (sliver := 0.3 / (totals.sum(axis=1, keepdims=True) + 1))) / (1 + 2 * sliver)
    start = (observed * capped).sum(axis=1, keepdims=True) / np.maximum(capped.sum(axis=1, keepdims=True), 1)
    start = special.logit(np.clip(start, 1e-6, 1 - 1e-6))
    logits = np.broadcast_to(start, totals.shape)
    for _ in range(4 if matrix.shape[1] > 1 else 2):
        psi = special.expit(logits)
        slope = np.maximum(psi * (1 - psi), 1e-9)
        weights = totals * slope / (1 + totals * slope * variance)
        working = logits - start + (observed - psi) / slope
        precision[:, 0] = 1 / INTERCEPT_VARIANCE
        inverse = np.linalg.inv(gram(matrix, weights) + precision[:, :, None] * np.eye(len(scale)))
        effects = (inverse @ ((weights * working) @ matrix)[:, :, None])[:, :, 0]
        fitted, effect_doubt = effects @ matrix.T, np.einsum("ijj->ij", inverse)
        determined = 1 - effect_doubt * precision
        precision = (EFFECT_DF + determined) / (EFFECT_DF * scale + effects**2)
        logits = logits + np.clip(start + fitted - logits, -2, 2)
    doubt = (
        inverse.reshape(len(reads), len(scale) ** 2)
        @ (matrix[:, :, None] * matrix[:, None, :]).reshape(len(matrix), -1).T
    )
    leverage = np.minimum(weights * doubt, 0.99)
    left_out = logits - np.clip(leverage / (1 - leverage) * (working - fitted), -4, 4)
    scale = scale * (precision * effects**2).sum(axis=0) / (determined.sum(axis=0) + 1e-9)  # MacKay's update
    return special.expit(np.clip(left_out, -14, 14)), doubt / (1 - leverage), np.clip(scale, 1e-4, 1)


def _angle(psi: np.ndarray) -> np.ndarray:
    """On this scale, the binomial variance is 1 / reads whatever the PSI."""
    return 2 * np.arcsin(np.sqrt(np.clip(psi, 0, 1)))


def _residuals(reads: np.ndarray, totals: np.ndarray, psi: np.ndarray, variance: np.ndarray) -> np.ndarray:
    worth = totals / (1 + totals * psi * (1 - psi) * variance)
    return (_angle(reads / np.maximum(totals, 1)) - _angle(psi)) * np.sqrt(worth)


def _moment_variance(reads: np.ndarray, totals: np.ndarray, psi: np.ndarray, variance: np.ndarray) -> np.ndarray:
    information = totals * psi * (1 - psi)
    weights = information / (1 + information * variance) ** 2
    excess = _residuals(reads, totals, psi, np.zeros(1)) ** 2 - 1
    estimate = (weights * excess).sum(axis=1) / ((weights * information).sum(axis=1) + 1e-9)
    return np.clip(estimate, 0.02, 4)[:, None]


def _sample_noise(prediction: Prediction) -> np.ndarray:
    """A degraded library is noisier in every gene, and would else be called in many."""
    reads, totals, psi = prediction[:3]
    informative = totals * psi * (1 - psi) >= 1
    variance = _moment_variance(reads, totals, psi, np.full(1, 0.1))
    squares = np.minimum(_residuals(reads, totals, psi, variance) ** 2, 9) * informative
    usual, rows = squares.sum() / max(informative.sum(), 1) + 1e-9, informative.sum(axis=0)
    # Less two standard errors, so that chance alone costs no sample its power.
    return np.maximum(1, squares.sum(axis=0) / np.maximum(rows, 1) / usual - 2 * np.sqrt(2 / np.maximum(rows, 1)))


def _shapes(
    totals: np.ndarray, psi: np.ndarray, variance: np.ndarray, noise: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The beta distribution with this mean and, roughly, this variance of the logit."""
    correlation = noise * variance * psi * (1 - psi) + (noise - 1) / np.maximum(totals, 1)
    return psi / correlation, (1 - psi) / correlation


def _log_likelihoods(prediction: Prediction, rows: np.ndarray | slice) -> np.ndarray:
    """Rows × samples × VARIANCES."""
    k, n, psi, doubt = (values[rows][:, :, None] for values in prediction[:4])
    a, b = _shapes(n, psi, VARIANCES + doubt, prediction.cohort.noise[:, None])
    log_gamma = special.gammaln
    terms = log_gamma(n + 1) - log_gamma(k + 1) - log_gamma(n - k + 1)
    terms = terms + log_gamma(k + a) + log_gamma(n - k + b) - log_gamma(n + a + b)
    terms += log_gamma(a + b) - log_gamma(a) - log_gamma(b)
    return np.log(np.exp(terms) + STRAY_SHARE / (n + 1))


def _rarity(reads: np.ndarray, totals: np.ndarray) -> np.ndarray:
    """Each row's class of minor PSI. The sample that uses the minor side most has no say."""
    psi, covered = reads / np.maximum(totals, 1), totals > 0
    minor = np.where(psi.sum(axis=1, keepdims=True) > covered.sum(axis=1, keepdims=True) / 2, 1 - psi, psi) * covered
    return RARITIES.searchsorted((minor.sum(axis=1) - minor.max(axis=1)) / np.maximum(covered.sum(axis=1) - 1, 1))
