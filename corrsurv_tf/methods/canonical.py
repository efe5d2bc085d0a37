"""Stage 1 in closed form: the directions in which two tables correlate most (ridge CCA)."""

from typing import NamedTuple

import numpy as np

from corrsurv_tf.methods.ridge import principal_axes

COMPONENTS = 8
_RIDGE = 1.0  # the variance of one scaled feature
_LEAST_PAIRS = 10


class Components(NamedTuple):
    directions: np.ndarray
    """[features, components]. The pairs' scores have unit variance."""
    optimism: np.ndarray
    """[pairs, components]: what each pair's score owes to that pair having helped to choose the direction.

    With hundreds of features it is half of the score, and a new patient's score has none of it.
    """


def canonical_components(a: np.ndarray, b: np.ndarray) -> list[Components]:
    """Those of each of two tables [pairs, features]."""
    pairs = len(a)
    if pairs < _LEAST_PAIRS:
        return [Components(np.zeros((x.shape[1], 0)), np.zeros((pairs, 0))) for x in (a, b)]
    centred = [x - x.mean(axis=0, dtype=np.float64) for x in (a, b)]
    whitenings = [_whitening(x) for x in centred]
    white = [x @ whitening for x, whitening in zip(centred, whitenings, strict=True)]
    left, covariance, right = np.linalg.svd(white[0].T @ white[1] / pairs, full_matrices=False)
    count = np.sum(covariance[:COMPONENTS] > pairs**-0.5)  # chance gives any two columns that much
    turns = left[:, :count], right[:count].T
    scores = [x @ turn for x, turn in zip(white, turns, strict=True)]
    components = []
    for x, whitening, turn, own, other in zip(white, whitenings, turns, scores, scores[::-1], strict=True):
        # A direction is the ridge regression of the other table's score, so leaving one out has a formula.
        leverage = np.square(x).sum(axis=1, keepdims=True) / pairs
        optimism = (other / covariance[:count] - own) * leverage / (1 - leverage)
        components.append(Components(whitening @ turn / own.std(axis=0), optimism / own.std(axis=0)))
    return components


def _whitening(x: np.ndarray) -> np.ndarray:
    axes = principal_axes(x)
    return axes / np.sqrt((x @ axes).var(axis=0) + _RIDGE)
