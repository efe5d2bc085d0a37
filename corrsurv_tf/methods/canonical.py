"""Stage 1 in closed form: the directions in which two tables correlate most (ridge CCA)."""

import numpy as np

from corrsurv_tf.methods.ridge import principal_axes

COMPONENTS = 8
_RIDGE = 1.0  # the variance of one scaled feature
_LEAST_PAIRS = 10


def canonical_directions(a: np.ndarray, b: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For two tables [pairs, features], each one's [features, components]. The scores have unit variance."""
    if len(a) < _LEAST_PAIRS:
        return np.zeros((a.shape[1], 0)), np.zeros((b.shape[1], 0))
    a, b = (x - x.mean(axis=0, dtype=np.float64) for x in (a, b))
    whiten_a, whiten_b = _whitening(a), _whitening(b)
    left, _, right = np.linalg.svd((a @ whiten_a).T @ (b @ whiten_b), full_matrices=False)
    of_a, of_b = whiten_a @ left[:, :COMPONENTS], whiten_b @ right[:COMPONENTS].T
    return of_a / (a @ of_a).std(axis=0), of_b / (b @ of_b).std(axis=0)


def _whitening(x: np.ndarray) -> np.ndarray:
    axes = principal_axes(x)
    return axes / np.sqrt((x @ axes).var(axis=0) + _RIDGE)
