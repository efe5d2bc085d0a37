"""A ridge penalty on any smooth loss of a linear risk."""

import dataclasses
from collections.abc import Callable, Iterator

import numpy as np
from scipy import optimize

from corrsurv_tf.methods.design import FAINT_RIDGE, Sample

Loss = Callable[[np.ndarray, np.ndarray], tuple[float, np.ndarray, np.ndarray]]
"""From the risks and the loss's own parameters, to its sum over patients and its gradient in each."""

ROUGH, FINE = 1e-2, 1e-5
"""Tolerances, in standard errors of a coefficient: for comparing penalties, and for the model itself."""


def principal_axes(x: np.ndarray) -> np.ndarray:
    """[columns, rank]: the right singular vectors of `x`, from the smaller of its two Gram matrices."""
    wide = x.shape[1] > x.shape[0]
    squares, vectors = np.linalg.eigh(x @ x.T if wide else x.T @ x)
    kept = squares > 1e-10 * squares.max(initial=0)
    return x.T @ (vectors[:, kept] / np.sqrt(squares[kept])) if wide else vectors[:, kept]


class Rotation:
    """A sample with its features turned to their principal axes.

    That changes no ridge fit, on these patients or on some of them. It leaves no more features than
    patients, and a Hessian that is nearly diagonal.
    """

    def __init__(self, sample: Sample) -> None:
        self._shrunk = sample.shrunk
        self._axes = principal_axes(sample.x[:, sample.shrunk])
        x = np.hstack([sample.x[:, sample.shrunk] @ self._axes, sample.x[:, ~sample.shrunk]])
        self.sample = dataclasses.replace(sample, x=x, shrunk=np.arange(x.shape[1]) < self._axes.shape[1])

    def undo(self, rotated: np.ndarray) -> np.ndarray:
        """The coefficients of the original columns."""
        coefficients = np.zeros(len(self._shrunk))
        coefficients[self._shrunk] = self._axes @ rotated[self.sample.shrunk]
        coefficients[~self._shrunk] = rotated[~self.sample.shrunk]
        return coefficients


def ridge_penalties(sample: Sample) -> np.ndarray:
    """From one that leaves the features almost no say, down by factors of 1.6 to almost none."""
    if not sample.shrunk.any():
        return np.zeros(1)
    total_variance = np.square(sample.x[:, sample.shrunk]).sum() / len(sample)
    return 10 * total_variance * np.logspace(0, -6, 31)


def ridge_path(
    sample: Sample, loss: Loss, penalties: np.ndarray, tolerance: float, own_parameters: int = 0
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The coefficients and the loss's own parameters that minimise, for each penalty in turn,

    loss / patients + penalty / 2 * |coefficients of the features|^2.
    """
    x, columns = sample.x, sample.x.shape[1]
    variance = np.concatenate([np.square(x).mean(axis=0), np.ones(own_parameters)])
    shrunk = np.concatenate([sample.shrunk, np.zeros(own_parameters, bool)])
    faint = np.where(np.arange(len(shrunk)) < columns, FAINT_RIDGE, 0)

    def objective(scaled: np.ndarray, unit: np.ndarray, ridge: np.ndarray) -> tuple[float, np.ndarray]:
        point = scaled * unit
        value, by_risk, by_own = loss(x @ point[:columns], point[columns:])
        gradient = np.concatenate([by_risk @ x, by_own]) + ridge * point
        return value + ridge @ point**2 / 2, gradient * unit

    point = np.zeros(len(shrunk))
    for penalty in penalties:
        ridge = np.where(shrunk, penalty * len(sample), faint)
        unit = (sample.event.sum() * variance + ridge) ** -0.5  # about one standard error
        if len(point):
            options = {"gtol": tolerance, "ftol": 0, "maxiter": 500}
            found = optimize.minimize(
                objective, point / unit, (unit, ridge), "L-BFGS-B", jac=True, options=options
            )
            point = found.x * unit
        yield point[:columns], point[columns:]
