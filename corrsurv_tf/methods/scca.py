"""Structured sparse CCA (Du et al. 2016) picks the features that the views share, and MTLSA fits them."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy import linalg

from corrsurv_tf.config.views import COVARIATES
from corrsurv_tf.errors import InputError
from corrsurv_tf.methods.design import Design, LinearFit, Sample, TableMethod
from corrsurv_tf.methods.mtlsa import fit_mtlsa
from corrsurv_tf.methods.tuning import tune

SPARSITIES = np.array([0.8, 0.4, 0.2, 0.1])
"""The L1 penalty, as a share of the least one that would leave a view no feature."""
GRAPH = 0.5
LEAST_PAIRED = 10
_NEGLIGIBLE = 1e-2  # a weight under this share of its view's largest is not selected
_MOST_STEPS = 50


class SccaMtlsa(TableMethod):
    def fit_sample(self, design: Design, sample: Sample, present: np.ndarray) -> LinearFit:
        owners = design.column_views
        names = [name for name in self.views if name != COVARIATES and name in owners]
        paired = present[:, np.isin(self.views, names)].all(axis=1)
        if len(names) < 2 or paired.sum() < LEAST_PAIRED:
            both = f"{paired.sum()} patients with {' and '.join(names)}"
            found = both if len(names) > 1 else "fewer than two such views"
            raise InputError(
                f"scca_mtlsa needs two views whose features vary, other than the covariates, and "
                f"{LEAST_PAIRED} training patients who have both. It found {found}.\n"
                "Use mtlsa, which needs neither."
            )
        views = [sample.x[paired][:, owners == name] for name in names]
        sparsity = _tune(views, self.study.seed)
        selected = ~sample.shrunk
        for name, weights in zip(names, sparse_cca(views, sparsity), strict=True):
            selected[owners == name] = weights != 0
        coefficients = np.zeros(len(selected))
        coefficients[selected], details = fit_mtlsa(sample.with_columns(selected), self.study.seed)
        counts = {name: int(selected[owners == name].sum()) for name in names}
        return LinearFit(design, coefficients, {**details, "sparsity": sparsity, "columns_selected": counts})


def _tune(views: Sequence[np.ndarray], seed: int) -> float:
    """The sparsity whose variates correlate best in held-out patients."""

    def held_out_losses(held_out: np.ndarray) -> Iterator[float]:
        for sparsity in SPARSITIES:
            weights = sparse_cca([x[~held_out] for x in views], sparsity)
            variates = [x[held_out] @ each for x, each in zip(views, weights, strict=True)]
            # The squared length of a sum of unit vectors grows with their correlations.
            yield -np.square(sum(_unit(variate - variate.mean()) for variate in variates)).sum()

    return float(tune(SPARSITIES, held_out_losses, np.zeros(len(views[0])), seed)[-1])


def sparse_cca(views: Sequence[np.ndarray], sparsity: float) -> list[np.ndarray]:
    """The weights of each view's [patients, columns] in the first canonical variate; 0 where not selected."""
    sides = [_Side(_unit(x - x.mean(axis=0))) for x in views]
    # Start from the direction in which the first two views covary most, by power iteration.
    first, second = (side.x for side in sides[:2])
    start = first[:, np.argmax(np.square(first.T @ second).sum(axis=1))]
    for _ in range(10):
        start = _unit(first @ (first.T @ (second @ (second.T @ start))))
    variates = [start, *np.zeros((len(sides) - 1, len(start)))]
    for _ in range(_MOST_STEPS):
        change = 0.0
        for index in np.roll(np.arange(len(sides)), -1):
            change = max(change, sides[index].step(_unit(sum(variates) - variates[index]), sparsity))
            variates[index] = _unit(sides[index].x @ sides[index].weights)
        if change < _NEGLIGIBLE / 10:
            break
    return [
        side.weights * (np.abs(side.weights) > _NEGLIGIBLE * np.abs(side.weights).max()) for side in sides
    ]


class _Side:
    """One view's weights u, which minimise |target - x u|^2 / 2 + l1 |u|_1 + GRAPH / 2 * |u|' L |u|.

    L is the Laplacian of the squared correlations between features, divided by their mean degree.
    """

    def __init__(self, x: np.ndarray) -> None:
        self.x = x
        self.weights = np.zeros(x.shape[1])
        self._correlations = x.T @ x
        similarity = np.square(self._correlations)
        self._similarity = similarity * GRAPH / max(similarity.sum(axis=1).mean(), 1)
        self._degree = self._similarity.sum(axis=1)

    def step(self, target: np.ndarray, sparsity: float) -> float:
        """One reweighted least-squares step. Returns the largest change, relative to the largest weight."""
        pull = target @ self.x
        if not pull.any():
            return 0.0
        before = self.weights if self.weights.any() else pull
        size = np.abs(before)
        # Reweighting never revives a weight that has all but vanished, so those leave the system.
        active = np.flatnonzero(size > _NEGLIGIBLE**2 * size.max())
        l1 = sparsity * np.abs(pull[active]).max()
        diagonal = l1 / size[active] + self._degree[active]
        right = pull[active] + np.sign(before[active]) * (self._similarity[active] @ size)
        self.weights = np.zeros_like(before)
        self.weights[active] = self._solve(active, diagonal, right)
        return np.abs(self.weights - before).max() / size.max()

    def _solve(self, active: np.ndarray, diagonal: np.ndarray, right: np.ndarray) -> np.ndarray:
        """(x'x + diagonal)^-1 right, through the smaller of the two Gram matrices."""
        if len(active) <= len(self.x):
            return _solve_positive(self._correlations[active][:, active] + np.diag(diagonal), right)
        root = np.sqrt(diagonal)
        x, right = self.x[:, active] / root, right / root
        return (right - _solve_positive(x @ x.T + np.eye(len(x)), x @ right) @ x) / root


def _solve_positive(matrix: np.ndarray, right: np.ndarray) -> np.ndarray:
    return linalg.cho_solve(linalg.cho_factor(matrix, check_finite=False), right, check_finite=False)


def _unit(x: np.ndarray) -> np.ndarray:
    """`x` with each column scaled to length 1, unless it is 0."""
    return x / np.maximum(np.linalg.norm(x, axis=0), 1e-9)
