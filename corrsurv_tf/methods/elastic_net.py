"""The Cox model's elastic-net path, by proximal Newton steps on the columns that matter."""

from collections.abc import Iterator

import numpy as np
from scipy import linalg

from corrsurv_tf.methods.design import FAINT_RIDGE, Sample
from corrsurv_tf.methods.partial_likelihood import PartialLikelihood

_DAMPING = 1e-6  # added to the Hessian, which copies of one feature would make singular
_MOST_STEPS = 100


def elastic_net_penalties(sample: Sample, l1_share: float) -> np.ndarray:
    """From just under the penalty that admits a first feature, down by factors of 1.17 to a thousandth."""
    covariates = sample.with_columns(~sample.shrunk)
    (coefficients,) = elastic_net_path(covariates, np.zeros(1), 1e-3, l1_share)
    _, by_risk = PartialLikelihood(sample.time, sample.event).loss_and_gradient(covariates.x @ coefficients)
    strongest = np.abs(by_risk @ sample.x)[sample.shrunk].max(initial=0) / len(sample) / l1_share
    return strongest * np.logspace(0, -3, 46)[1:] if strongest else np.zeros(1)


def elastic_net_path(
    sample: Sample, penalties: np.ndarray, tolerance: float, l1_share: float
) -> Iterator[np.ndarray]:
    """The coefficients b that minimise, for each penalty in turn and as glmnet does,

    Cox loss / patients + penalty * (l1_share * |b|_1 + (1 - l1_share) / 2 * |b|^2), over the features.
    """
    likelihood = PartialLikelihood(sample.time, sample.event)
    coefficients = np.zeros(sample.x.shape[1])
    for penalty in penalties * len(sample):
        l1 = np.where(sample.shrunk, penalty * l1_share, 0)
        l2 = np.where(sample.shrunk, penalty * (1 - l1_share), FAINT_RIDGE)
        coefficients = _newton(
            likelihood, sample.x, l1, l2, coefficients, tolerance * sample.event.sum() ** 0.5
        )
        yield coefficients


def _newton(
    likelihood: PartialLikelihood, x: np.ndarray, l1: np.ndarray, l2: np.ndarray, b: np.ndarray, slack: float
) -> np.ndarray:
    def evaluate(b: np.ndarray) -> tuple[np.ndarray, float, np.ndarray]:
        risk = x @ b
        loss, by_risk = likelihood.loss_and_gradient(risk)
        return risk, loss + l1 @ np.abs(b) + l2 @ b**2 / 2, by_risk

    risk, value, by_risk = evaluate(b)
    for _ in range(_MOST_STEPS):
        gradient = by_risk @ x + l2 * b
        violation = np.where(b == 0, np.abs(gradient) - l1, np.abs(gradient + l1 * np.sign(b)))
        if violation.max(initial=0) <= slack:
            break
        working = np.flatnonzero((b != 0) | (violation > 0))
        hessian = likelihood.information(risk, x[:, working]) + np.diag(l2[working] + _DAMPING)
        step = np.zeros_like(b)
        step[working] = quadratic_lasso(hessian, gradient[working], l1[working], b[working]) - b[working]
        while (trial := evaluate(b + step))[1] > value:
            step /= 2
        b, (risk, value, by_risk) = b + step, trial
    return b


def quadratic_lasso(
    hessian: np.ndarray, gradient: np.ndarray, l1: np.ndarray, start: np.ndarray
) -> np.ndarray:
    """The b that minimises `gradient @ d + d @ hessian @ d / 2 + l1 @ abs(b)`, where `d = b - start`.

    With the signs fixed this is a linear system, so it searches over signs (Lee et al. 2007). Unlike
    coordinate descent, that is not slowed by correlated features.
    """
    pull = hessian @ start - gradient
    b, sign = start.copy(), np.sign(start)
    settled = False
    for _ in range(10 * len(b)):
        force = pull - hessian @ b
        entering = (sign == 0) & (np.abs(force) > l1 * (1 + 1e-9))
        if settled and not entering.any():
            break
        sign[entering] = np.sign(force[entering])
        settled = False
        while not settled and (active := np.flatnonzero(sign)).size:
            factor = linalg.cho_factor(hessian[active][:, active], check_finite=False)
            goal = linalg.cho_solve(factor, (pull - l1 * sign)[active], check_finite=False)
            crossing = (goal * sign[active] < 0) & (l1[active] > 0)
            settled = not crossing.any()
            # Go as far towards the goal as the signs allow, and drop the coefficients that reach 0.
            reach = np.divide(b[active], b[active] - goal, out=np.ones(len(active)), where=crossing)
            b[active] += reach.min() * (goal - b[active])
            leaving = active[crossing & (reach == reach.min())]
            b[leaving] = sign[leaving] = 0
    return b
