"""A sparse Cox model: a sum of a few effects, each on one uncertain column (SuSiE, Wang et al. 2020)."""

import numpy as np
from scipy import special

from corrsurv_tf.methods.blocks import cox_mode, working_response

EFFECTS = 10
_VARIANCE = 0.02  # of one effect, on a standard score
_SWEEPS = 6
_PRODUCTS = 8
_SCALE_VARIANCE = 0.1


def single_effects(
    x: np.ndarray,
    odds: np.ndarray,
    given: np.ndarray,
    variance: np.ndarray,
    time: np.ndarray,
    event: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """The coefficients of `x` and of `given`.

    Args:
        x: [patients, columns], among which the effects lie, with the prior `odds` of each column.
        given: [patients, covariates], which are all in the model, with the prior `variance` of each.
    """
    scale, response = working_response(time, event, given @ cox_mode(given, time, event, variance))
    explained = np.linalg.qr(scale[:, None] * np.column_stack([np.ones(len(x)), given]))[0].astype(x.dtype)
    adjusted = scale[:, None].astype(x.dtype) * x
    adjusted -= explained @ (explained.T @ adjusted)
    posterior = 1 / (np.einsum("pc,pc->c", adjusted, adjusted) + 1 / _VARIANCE)
    log_prior = np.log(odds * np.sqrt(posterior))
    effects, fits = np.zeros((EFFECTS, x.shape[1]), x.dtype), np.zeros((EFFECTS, len(x)), x.dtype)
    for effect in list(range(EFFECTS)) * _SWEEPS:
        score = (response - fits.sum(axis=0) + fits[effect]).astype(x.dtype) @ adjusted
        effects[effect] = special.softmax(log_prior + score**2 * posterior / 2) * score * posterior
        fits[effect] = adjusted @ effects[effect]
    # The regression only approximates the Cox likelihood, so that sets the final scale.
    risk = x @ effects.sum(axis=0)
    refit = cox_mode(np.column_stack([risk, given]), time, event, np.append(_SCALE_VARIANCE, variance), risk)
    return effects.sum(axis=0) * (1 + refit[0]), refit[1:]


def strongest_products(a: np.ndarray, b: np.ndarray, time: np.ndarray, event: np.ndarray) -> np.ndarray:
    """int [2, products]: the columns of `a` and of `b` whose products have the largest score statistics.

    No other product could earn an effect against its prior odds, so the others need never be formed.
    """
    scale, response = (
        each[:, None].astype(a.dtype) for each in working_response(time, event, np.zeros(len(a)))
    )
    score = (a * scale * response).T @ b
    strength = score**2 / (np.square(a * scale).T @ np.square(b) + 1 / _VARIANCE)
    count = min(_PRODUCTS, strength.size)
    return np.array(
        np.unravel_index(np.argpartition(-strength, count - 1, axis=None)[:count], strength.shape)
    )
