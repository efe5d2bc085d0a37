"""MTLSA (Li et al. 2016): one linear regression of "still alive" per interval, sharing their features."""

from collections.abc import Iterator

import numpy as np
from scipy import optimize

from corrsurv_tf.methods.design import FAINT_RIDGE, Design, LinearFit, Sample, TableMethod
from corrsurv_tf.methods.ridge import principal_axes
from corrsurv_tf.methods.tuning import tune

INTERVALS = 12
RIDGE = 0.01
_ROUGH, _FINE = 1e-3, 1e-5  # in probabilities: for comparing penalties, and for the model itself
_MOST_STEPS = 2000
_RHO, _STIFFNESS, _RELAXATION = 1.5, 15.0, 1.7  # ADMM's constants, which change only its speed


class Mtlsa(TableMethod):
    def fit_sample(self, design: Design, sample: Sample, present: np.ndarray) -> LinearFit:
        return LinearFit(design, *fit_mtlsa(sample, self.study.seed))


def fit_mtlsa(sample: Sample, seed: int) -> tuple[np.ndarray, dict[str, float]]:
    """The coefficients of the risk, which is minus the sum of a patient's row, and what was chosen."""
    ends = np.unique(np.quantile(sample.time[sample.event], np.arange(1, INTERVALS + 1) / (INTERVALS + 1)))
    alive, known = still_alive(sample, ends)
    residuals = known * (alive - (alive.sum(axis=0) / known.sum(axis=0)))
    strongest = np.linalg.norm(sample.x.T @ residuals, axis=1)[sample.shrunk].max(initial=0) / len(sample)
    candidates = strongest * np.logspace(0, -2, 17)[1:] if strongest else np.ones(1)

    def held_out_losses(held_out: np.ndarray) -> Iterator[float]:
        for intercepts, weights in mtlsa_path(sample.take(~held_out), ends, candidates, _ROUGH):
            predicted = intercepts + sample.x[held_out] @ weights
            curves = project(predicted, np.ones_like(predicted))
            yield np.square(curves - alive[held_out])[known[held_out]].sum()

    penalties = tune(candidates, held_out_losses, sample.event, seed)
    ((_, weights),) = mtlsa_path(sample, ends, penalties[-1:], _FINE)
    return -weights.sum(axis=1), {"penalty": float(penalties[-1]), "intervals": len(ends)}


def still_alive(sample: Sample, ends: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """bool [patients, intervals]: whether each patient outlives each end, and whether that is known."""
    time, event = sample.time[:, None], sample.event[:, None]
    alive = np.where(event, time > ends, time >= ends)
    return alive, alive | event


def project(rows: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The nearest rows, in weighted least squares, that are non-negative and non-increasing."""
    # Each row is put wholly below the one before, so that one isotonic regression does them all.
    offsets = np.ptp(rows) * np.arange(len(rows))[:, None]
    fitted = optimize.isotonic_regression((rows - offsets).ravel(), weights=weights.ravel(), increasing=False)
    return np.maximum(fitted.x.reshape(rows.shape) + offsets, 0)


def mtlsa_path(
    sample: Sample, ends: np.ndarray, penalties: np.ndarray, tolerance: float
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The intercepts [intervals] and weights B [columns, intervals] that minimise, for each penalty in turn,

    |known * (alive - fitted)|^2 / (2 patients) + penalty * |B|_2,1 + RIDGE / 2 * |B|^2, over the features,

    where each row of `fitted = intercepts + x B` is non-negative and non-increasing. ADMM keeps one copy of
    `fitted` that obeys the constraint, `curves`, and one copy of B that bears the penalties, `sparse`.
    """
    alive, known = still_alive(sample, ends)
    patients = len(sample)
    x = np.column_stack([np.ones(patients), sample.x])
    shrunk = np.concatenate([[False], sample.shrunk])
    ridge = np.concatenate([[0], np.where(sample.shrunk, RIDGE * patients, FAINT_RIDGE)])
    axes = principal_axes(x)
    scores = x @ axes
    squares = np.square(scores).sum(axis=0)[:, None]
    trust = known + _RHO
    curves, curves_dual = alive.astype(np.float64), np.zeros(alive.shape)
    sparse, sparse_dual = np.zeros((2, x.shape[1], len(ends)))
    stiffness = 1.0
    for penalty in penalties:
        # How firmly B is tied to its sparse copy. ADMM is fastest when that follows the penalty.
        previous, stiffness = stiffness, _STIFFNESS * penalty * patients
        sparse_dual *= previous / stiffness
        threshold = shrunk * penalty * patients / stiffness
        for _ in range(_MOST_STEPS):
            anchor, before = sparse - sparse_dual, sparse
            rotated = axes.T @ anchor
            pull = _RHO * (scores.T @ (curves - curves_dual)) + stiffness * rotated
            solved = pull / (_RHO * squares + stiffness)
            curves_gap = scores @ solved - curves
            sparse_gap = anchor + axes @ (solved - rotated) - sparse

            curves_dual += curves + _RELAXATION * curves_gap
            curves = project((alive + _RHO * curves_dual) / trust, trust)
            curves_dual -= curves

            sparse_dual += sparse + _RELAXATION * sparse_gap
            norms = np.maximum(np.linalg.norm(sparse_dual, axis=1), 1e-30)
            sparse = sparse_dual * (np.maximum(1 - threshold / norms, 0) / (1 + ridge / stiffness))[:, None]
            sparse_dual -= sparse

            gap = np.square(curves_gap).sum() + stiffness * np.square([sparse_gap, sparse - before]).sum()
            if gap < tolerance**2 * alive.size:
                break
        yield sparse[0], sparse[1:]
