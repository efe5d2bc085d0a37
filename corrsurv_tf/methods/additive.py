"""Fits the default model's additive part: for each set of views and each member, a dense and a sparse model."""

import dataclasses
import itertools

import numpy as np

from corrsurv_tf.cohort.cohort import Cohort
from corrsurv_tf.cohort.views import TableView
from corrsurv_tf.config.views import COVARIATES
from corrsurv_tf.methods.blocks import block_variances, cox_mode
from corrsurv_tf.methods.canonical import canonical_directions
from corrsurv_tf.methods.single_effects import single_effects
from corrsurv_tf.models.additive import Term, with_hinges
from corrsurv_tf.preprocessing import fit_transform

PARTS = ("dense", "sparse")
# The variance of the log hazard that each kind of block is expected to explain.
_LINEAR, _TAILS, _SHARED, _CLINICAL = 0.05, 0.03, 0.025, 0.15


@dataclasses.dataclass(eq=False)
class _View:
    x: np.ndarray
    """float32 [patients, 3 x width]: centred `with_hinges` columns, and 0 for a patient who lacks the view."""
    present: np.ndarray
    clinical: bool
    shared: np.ndarray
    """[width, components]: the directions that correlate with the other views."""

    @property
    def linear(self) -> np.ndarray:
        return self.x[:, : len(self.shared)]

    def blocks(self) -> list[tuple[np.ndarray, float]]:
        if self.clinical:
            return [(self.linear, _CLINICAL)]
        shared = self.linear @ self.shared.astype(np.float32)
        return [(self.linear, _LINEAR), (self.x[:, len(self.shared) :], _TAILS), (shared, _SHARED)]

    def unfold(self, coefficients: np.ndarray) -> np.ndarray:
        """From the coefficients of `blocks` to those of `x`."""
        own = np.zeros(self.x.shape[1])
        own[: len(coefficients)] = coefficients[: len(own)]
        own[: len(self.shared)] += self.shared @ coefficients[len(own) :]
        return own


def fit_terms(
    cohort: Cohort,
    tables: dict[str, TableView],
    patterns: np.ndarray,
    held_out: np.ndarray,
    max_features: int,
    correlate: bool,
) -> dict[str, Term]:
    """A term for each of `tables`. Its parts are PARTS for the first pattern, then for the second, and so on.

    Args:
        patterns: bool [patterns, the cohort's views].
        held_out: bool [patients, members].
    """
    transforms, centres, views = {}, {}, {}
    for name, table in tables.items():
        transforms[name] = fit_transform(table, max_features, "standard" if name == COVARIATES else "rank")
        x = np.array(with_hinges(transforms[name].apply(table.values).astype(np.float32)))
        centres[name] = x[table.present].sum(axis=0) / max(table.present.sum(), 1)
        x = np.where(table.present[:, None], x - centres[name], 0).astype(np.float32)
        views[name] = _View(x, table.present, name == COVARIATES, np.zeros((transforms[name].width, 0)))
    if correlate:
        _share([view for view in views.values() if not view.clinical])
    shape = (held_out.shape[1], len(patterns), len(PARTS))
    kernels = {name: np.zeros((view.x.shape[1], *shape)) for name, view in views.items()}
    for index, pattern in enumerate(patterns):
        names = [name for name in itertools.compress(cohort.views, pattern) if name in views]
        fits = _fit_pattern([views[name] for name in names], cohort, held_out) if names else []
        for name, kernel in zip(names, fits, strict=True):
            kernels[name][:, :, index] = kernel
    kernels = {name: kernel.reshape(len(kernel), shape[0], -1) for name, kernel in kernels.items()}
    return {
        name: Term(transforms[name], kernel, -np.tensordot(centres[name], kernel, 1))
        for name, kernel in kernels.items()
    }


def _share(views: list[_View]) -> None:
    """Stage 1, on every patient who has both views of a pair, with an outcome or without."""
    for pair in itertools.combinations(views, 2):
        both = pair[0].present & pair[1].present
        directions = canonical_directions(*(view.linear[both].astype(np.float64) for view in pair))
        for view, more in zip(pair, directions, strict=True):
            view.shared = np.hstack([view.shared, more])


def _fit_pattern(views: list[_View], cohort: Cohort, held_out: np.ndarray) -> list[np.ndarray]:
    """Each view's [columns, members, PARTS]."""
    kernels = [np.zeros((view.x.shape[1], held_out.shape[1], len(PARTS))) for view in views]
    usable = cohort.has_outcome & np.any([view.present for view in views], axis=0)
    if not cohort.event[usable].any():
        return kernels
    time, event = cohort.time[usable], cohort.event[usable]
    by_view = [view.blocks() for view in views]
    blocks = [block[usable] for each in by_view for block, _ in each]
    priors = np.array([prior for each in by_view for _, prior in each])
    variance = np.repeat(block_variances(blocks, time, event, priors), [block.shape[1] for block in blocks])
    dense = np.hstack(blocks)
    widths = [sum(block.shape[1] for block, _ in each) for each in by_view]
    clinical = np.repeat([view.clinical for view in views], widths)
    # An effect is as likely to lie in one view as in another, so a wide view cannot drown a narrow one.
    sparse = np.hstack([view.x[usable] for view in views])
    odds = np.concatenate([np.full(len(kernel), 1 / len(kernel)) for kernel in kernels])
    for member, rows in enumerate(~held_out[usable].T):
        x, outcomes = dense[rows], (time[rows], event[rows])
        smooth = np.split(cox_mode(x, *outcomes, variance), np.cumsum(widths)[:-1])
        few, given = single_effects(sparse[rows], odds, x[:, clinical], variance[clinical], *outcomes)
        by_kernel = np.split(few, np.cumsum([len(kernel) for kernel in kernels])[:-1])
        for view, kernel, of_dense, of_sparse in zip(views, kernels, smooth, by_kernel, strict=True):
            of_sparse = of_sparse + (view.unfold(given) if view.clinical else 0)
            kernel[:, member] = np.column_stack([view.unfold(of_dense), of_sparse])
    return kernels
