"""Fits the default model's regressions: a dense and a sparse one, for each member and each set of views."""

import itertools

import numpy as np

from corrsurv_tf.cohort.cohort import Cohort
from corrsurv_tf.cohort.views import TableView
from corrsurv_tf.config.training import ModelSettings
from corrsurv_tf.config.views import COVARIATES
from corrsurv_tf.methods.blocks import block_variances, cox_mode
from corrsurv_tf.methods.canonical import canonical_directions
from corrsurv_tf.methods.single_effects import single_effects, strongest_products
from corrsurv_tf.models.terms import Basis, Regressions, Term
from corrsurv_tf.preprocessing import fit_transform

PARTS = ("dense", "sparse")
# The variance of the log hazard that each kind of block is expected to explain.
_LINEAR, _TAILS, _SHARED, _CLINICAL = 0.04, 0.02, 0.02, 0.15
_PRODUCT_ODDS = 0.2  # of an effect lying among two views' products, against among one view's columns


class _Columns:
    """A basis on the training patients: centred, and 0 for those who lack one of its views."""

    def __init__(self, basis: Basis, scaled: dict[str, np.ndarray], tables: dict[str, TableView]) -> None:
        self.basis = basis
        self.present = np.all([tables[view].present for view in basis.views], axis=0)
        x = np.array(basis(scaled))
        self.centre = x[self.present].sum(axis=0) / max(self.present.sum(), 1)
        self.x = np.where(self.present[:, None], x - self.centre, 0).astype(np.float32)
        widths = [scaled[view].shape[1] for view in basis.views]
        self.width = widths[0] if basis.pairs is None else 0
        self.shared = np.zeros((self.width, 0))  # the directions that correlate with the other views
        self.clinical = basis.views == (COVARIATES,)
        # An effect is as likely to lie in one view as in another, so a wide view cannot drown a narrow one.
        self.odds = 1 / x.shape[1] if basis.pairs is None else _PRODUCT_ODDS / np.prod(widths)

    @property
    def linear(self) -> np.ndarray:
        return self.x[:, : self.width]

    def blocks(self) -> list[tuple[np.ndarray, float]]:
        """What the dense regression sees, and each block's prior."""
        if self.clinical or not self.width:
            return [(self.linear, _CLINICAL)]
        shared = self.linear @ self.shared.astype(np.float32)
        return [(self.linear, _LINEAR), (self.x[:, self.width :], _TAILS), (shared, _SHARED)]

    def unfold(self, coefficients: np.ndarray) -> np.ndarray:
        """From the coefficients of `blocks` to those of `x`."""
        own = np.zeros(self.x.shape[1])
        own[: len(coefficients)] = coefficients[: len(own)]
        own[: self.width] += self.shared @ coefficients[len(own) :]
        return own


def fit_regressions(
    cohort: Cohort,
    tables: dict[str, TableView],
    patterns: np.ndarray,
    held_out: np.ndarray,
    settings: ModelSettings,
) -> Regressions:
    """Their scores are PARTS for the first pattern, then for the second, and so on.

    Args:
        patterns: bool [patterns, the cohort's views].
        held_out: bool [patients, members].
    """
    transforms = {
        name: fit_transform(table, settings.max_features, "standard" if name == COVARIATES else "rank")
        for name, table in tables.items()
    }
    scaled = {name: transforms[name].apply(table.values).astype(np.float32) for name, table in tables.items()}
    columns = [_Columns(Basis((name,)), scaled, tables) for name in tables]
    for a, b in list(itertools.combinations(columns, 2)):
        both = a.present & b.present
        if settings.correlate and not (a.clinical or b.clinical):  # stage 1 also uses pairs with no outcome
            of_a, of_b = canonical_directions(a.linear[both], b.linear[both])
            a.shared, b.shared = np.hstack([a.shared, of_a]), np.hstack([b.shared, of_b])
        rows = both & cohort.has_outcome
        if cohort.event[rows].any():
            pairs = strongest_products(a.linear[rows], b.linear[rows], cohort.time[rows], cohort.event[rows])
            columns.append(_Columns(Basis(a.basis.views + b.basis.views, pairs), scaled, tables))
    members = held_out.shape[1]
    kernels = {each: np.zeros((each.x.shape[1], members, len(patterns), len(PARTS))) for each in columns}
    for index, pattern in enumerate(patterns):
        seen = set(itertools.compress(cohort.views, pattern))
        usable = [each for each in columns if seen.issuperset(each.basis.views)]
        for each, kernel in zip(usable, _fit_pattern(usable, cohort, held_out), strict=True):
            kernels[each][:, :, index] = kernel
    flat = {each: kernel.reshape(len(kernel), members, -1) for each, kernel in kernels.items()}
    terms = [Term(each.basis, kernel, -np.tensordot(each.centre, kernel, 1)) for each, kernel in flat.items()]
    return Regressions(transforms, terms)


def _fit_pattern(columns: list[_Columns], cohort: Cohort, held_out: np.ndarray) -> list[np.ndarray]:
    """For each of `columns`, the coefficients [columns, members, PARTS]."""
    kernels = [np.zeros((each.x.shape[1], held_out.shape[1], len(PARTS))) for each in columns]
    usable = cohort.has_outcome & np.any([each.present for each in columns], axis=0)
    if not cohort.event[usable].any():
        return kernels
    time, event = cohort.time[usable], cohort.event[usable]
    by_basis = [each.blocks() for each in columns]
    blocks, priors = zip(*((x[usable], prior) for own in by_basis for x, prior in own if x.size), strict=True)
    variance = np.repeat(block_variances(blocks, time, event, np.array(priors)), [x.shape[1] for x in blocks])
    dense, dense_widths = np.hstack(blocks), [sum(x.shape[1] for x, _ in own) for own in by_basis]
    sparse, sparse_widths = np.hstack([each.x[usable] for each in columns]), list(map(len, kernels))
    clinical = np.repeat([each.clinical for each in columns], dense_widths)
    odds = np.repeat([each.odds for each in columns], sparse_widths)
    for member, rows in enumerate(~held_out[usable].T):
        x, outcomes = dense[rows], (time[rows], event[rows])
        many = cox_mode(x, *outcomes, variance)
        few, given = single_effects(sparse[rows], odds, x[:, clinical], variance[clinical], *outcomes)
        pieces = zip(columns, kernels, _split(many, dense_widths), _split(few, sparse_widths), strict=True)
        for each, kernel, of_dense, of_sparse in pieces:
            kernel[:, member, 0] = each.unfold(of_dense)
            kernel[:, member, 1] = of_sparse + (each.unfold(given) if each.clinical else 0)
    return kernels


def _split(values: np.ndarray, widths: list[int]) -> list[np.ndarray]:
    return np.split(values, np.cumsum(widths)[:-1])
