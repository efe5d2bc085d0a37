"""A Cox model whose columns come in blocks, each with a Gaussian prior of its own variance.

The variances maximise the marginal likelihood, so a block of noise is shrunk away without inner folds.
"""

from collections.abc import Sequence

import numpy as np
from scipy import linalg, optimize

from corrsurv_tf.methods.partial_likelihood import PartialLikelihood

_MOST_PATIENTS = 1000  # the variances are estimated on this many, because that step is cubic
_LOG_SPREAD = 1.0  # of the normal prior on each log variance


def _working_response(time: np.ndarray, event: np.ndarray, risk: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The Cox likelihood around `risk` as a regression with unit noise: its rows' scales and residuals."""
    scale = np.sqrt(np.maximum(PartialLikelihood(time, event).expected(risk), 1e-6))
    return scale, event / scale - scale


def block_variances(
    blocks: Sequence[np.ndarray], time: np.ndarray, event: np.ndarray, prior: np.ndarray
) -> np.ndarray:
    """The prior variance of one coefficient in each block.

    Args:
        blocks: each [patients, columns], centred, and 0 for the patients who lack it.
        prior: the variance of the log hazard that each block is expected to explain in those who have it.
    """
    totals = np.array([np.square(block).sum() / max(block.any(axis=1).sum(), 1) for block in blocks]) + 1e-6
    rows = np.lexsort((time, event))[:: -(-len(time) // _MOST_PATIENTS)]
    blocks, time, event = [block[rows] for block in blocks], time[rows], event[rows]
    kernels = np.stack(
        [each @ each.T / np.float32(total) for each, total in zip(blocks, totals, strict=True)]
    )
    # Around the null model a strong signal looks weaker than it is, so a first fit gives a second estimate.
    rough = _variances_around(np.zeros(len(rows)), kernels, time, event, prior) / totals
    x, sizes = np.hstack(blocks), [block.shape[1] for block in blocks]
    risk = x @ cox_mode(x, time, event, np.repeat(rough, sizes))
    return _variances_around(risk, kernels, time, event, prior) / totals


def _variances_around(
    risk: np.ndarray, kernels: np.ndarray, time: np.ndarray, event: np.ndarray, prior: np.ndarray
) -> np.ndarray:
    scale, residual = _working_response(time, event, risk)
    response = residual + scale * risk
    kernels = kernels * np.outer(scale, scale).astype(np.float32)
    noise = np.eye(len(risk)) + np.outer(scale, scale)  # the second term is a free intercept
    log_variance = np.log(prior)
    for _ in range(8):  # Newton's method on the average information (Gilmour et al. 1995)
        variance = np.exp(log_variance)
        precision = linalg.inv(noise + np.tensordot(variance.astype(np.float32), kernels, 1), assume_a="pos")
        precision, solved = precision.astype(np.float32), (precision @ response).astype(np.float32)
        effects = variance[:, None] * (kernels @ solved)
        surplus = effects @ solved - variance * (kernels.reshape(len(kernels), -1) @ precision.ravel())
        gradient = surplus / 2 - (log_variance - np.log(prior)) / _LOG_SPREAD**2
        curvature = effects @ precision @ effects.T / 2 + np.diag(
            _LOG_SPREAD**-2 + np.maximum(-surplus / 2, 0)
        )
        step = np.linalg.solve(curvature, gradient)
        log_variance = log_variance + np.clip(step, -1.2, 1.2)
        if np.abs(step).max() < 0.15:
            break
    return np.exp(log_variance)


def cox_mode(
    x: np.ndarray, time: np.ndarray, event: np.ndarray, variance: np.ndarray, offset: np.ndarray | float = 0
) -> np.ndarray:
    """The most probable coefficients of `x` [patients, columns], given each one's prior `variance`."""
    if not x.shape[1]:
        return np.zeros(0)
    likelihood = PartialLikelihood(time, event)
    unit = (event.mean() * np.einsum("pc,pc->c", x, x) + 1 / variance) ** -0.5  # about a standard error

    def objective(scaled: np.ndarray) -> tuple[float, np.ndarray]:
        point = scaled * unit
        loss, gradient = likelihood.loss_and_gradient((x @ point.astype(x.dtype)).astype(float) + offset)
        return loss + point**2 @ (0.5 / variance), (gradient.astype(x.dtype) @ x + point / variance) * unit

    options = {"ftol": 1e-7, "maxiter": 200}
    return (
        unit
        * optimize.minimize(objective, np.zeros(len(unit)), jac=True, method="L-BFGS-B", options=options).x
    )
