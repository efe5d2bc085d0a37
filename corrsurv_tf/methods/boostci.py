"""BoostCI (Mayr and Schmid 2014): component-wise linear boosting of a smoothed Uno's concordance index."""

import numpy as np

from corrsurv_tf.methods.design import FAINT_RIDGE, Design, LinearFit, Sample, TableMethod
from corrsurv_tf.metrics.kaplan_meier import kaplan_meier

SIGMA = 0.1
STEP = 0.1
ROUNDS = 100
MOST_WEIGHT = 5.0
_BLOCK = 64  # events whose pairs are in memory at once


class BoostCI(TableMethod):
    def fit_sample(self, design: Design, sample: Sample, present: np.ndarray) -> LinearFit:
        return LinearFit(design, boost(sample), {"rounds": ROUNDS, "step": STEP, "sigma": SIGMA})


def boost(sample: Sample) -> np.ndarray:
    """Each round fits the gradient by least squares on all the covariates and the best single feature."""
    sample = sample.take(np.argsort(sample.time, kind="stable"))
    concordance = _SmoothConcordance(sample.time, sample.event)
    shrunk = np.flatnonzero(sample.shrunk)
    features, covariates = sample.x[:, shrunk], sample.x[:, ~sample.shrunk]
    ridge = FAINT_RIDGE * np.eye(covariates.shape[1])
    on_covariates = np.linalg.solve(covariates.T @ covariates + ridge, covariates.T)
    explained = on_covariates @ features
    unexplained = features - covariates @ explained
    squares = (features * unexplained).sum(axis=0)
    coefficients = np.zeros(sample.x.shape[1])
    for _ in range(ROUNDS):
        gradient = concordance.gradient(sample.x @ coefficients)
        coefficients[~sample.shrunk] += STEP * on_covariates @ gradient
        if shrunk.size:
            slopes = gradient @ unexplained / squares
            best = np.argmax(slopes**2 * squares)
            coefficients[shrunk[best]] += STEP * slopes[best]
            coefficients[~sample.shrunk] -= STEP * slopes[best] * explained[:, best]
    return coefficients


class _SmoothConcordance:
    """The weighted mean of sigmoid((risk[i] - risk[j]) / SIGMA) over events i and later patients j.

    As in mboost, a pair with equal times counts half. `time` is increasing.
    """

    def __init__(self, time: np.ndarray, event: np.ndarray) -> None:
        self._events = np.flatnonzero(event)
        # For each event, the first patient who shares its time, and the first who outlives it.
        self._tied, self._later = (np.searchsorted(time, time[event], side) for side in ("left", "right"))
        uncensored = kaplan_meier(time, ~event).at(time[event])
        weights = np.maximum(uncensored, 1 / MOST_WEIGHT) ** -2
        pairs = len(time) - (self._tied + self._later + 1) / 2
        self._weights = weights / max(weights @ pairs, 1)

    def gradient(self, risk: np.ndarray) -> np.ndarray:
        odds = np.exp(np.clip(risk / SIGMA, -150, 150))
        gradient = np.zeros_like(risk)
        for start in range(0, len(self._events), _BLOCK):
            block = slice(start, start + _BLOCK)
            events, tied, later = self._events[block], self._tied[block, None], self._later[block, None]
            first, near = tied[0, 0], np.arange(tied[0, 0], later[-1, 0])
            # The sigmoid's slope is odds[i] * odds[j] / (odds[i] + odds[j])^2, with no exp for each pair.
            slopes = 1 / np.square(odds[events, None] + odds[first:])
            slopes[:, : len(near)] *= 0.5 * (near >= tied) + 0.5 * (near >= later)
            weighted = self._weights[block] * odds[events] / SIGMA
            gradient[events] += weighted * (slopes @ odds[first:])
            gradient[first:] -= odds[first:] * (weighted @ slopes)
        return gradient
