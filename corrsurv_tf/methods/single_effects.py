"""A sparse Cox model: a sum of a few effects, each on one uncertain column (SuSiE, Wang et al. 2020)."""

import numpy as np
from scipy import special

from corrsurv_tf.methods.blocks import cox_mode
from corrsurv_tf.methods.partial_likelihood import PartialLikelihood

EFFECTS = 10
_VARIANCE = 0.03  # of one effect, on a standard score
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
    scale, response = odds_response(time, event, given @ cox_mode(given, time, event, variance))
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
    # The effects are log odds, so the Cox likelihood sets the final scale.
    risk = x @ effects.sum(axis=0)
    refit = cox_mode(np.column_stack([risk, given]), time, event, np.append(_SCALE_VARIANCE, variance), risk)
    return effects.sum(axis=0) * (1 + refit[0]), refit[1:]


def odds_response(time: np.ndarray, event: np.ndarray, risk: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Proportional odds around `risk` as a regression with unit noise: its rows' scales and residuals.

    These residuals (Peto and Peto 1972) are bounded. Under the Cox model's, a few long survivors would
    choose the columns.
    """
    dead = -np.expm1(-PartialLikelihood(time, event).expected(risk))
    scale = np.sqrt(np.maximum((1 + event) * dead * (1 - dead), 1e-6))
    return scale, (event - (1 + event) * dead) / scale


def strongest_products(a: np.ndarray, b: np.ndarray, time: np.ndarray, event: np.ndarray) -> np.ndarray:
    """int [2, products]: the columns of `a` and of `b` whose products have the largest score statistics.

    No other product could earn an effect against its prior odds, so the others need never be formed.
    """
    scale, response = (each[:, None].astype(a.dtype) for each in odds_response(time, event, np.zeros(len(a))))
    score = (a * scale * response).T @ b
    strength = score**2 / (np.square(a * scale).T @ np.square(b) + 1 / _VARIANCE)
    count = min(_PRODUCTS, strength.size)
    return np.array(
        np.unravel_index(np.argpartition(-strength, count - 1, axis=None)[:count], strength.shape)
    )
