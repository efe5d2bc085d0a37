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
_LINEAR, _TAILS, _ATYPICAL, _SHARED, _CLINICAL = 0.04, 0.02, 0.01, 0.02, 0.15
# The odds of a sparse effect lying among two views' products or a view's shared components, to its columns.
_PRODUCT_ODDS, _SHARED_ODDS = 0.2, 0.5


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

    @property
    def components(self) -> np.ndarray:
        return self.linear @ self.shared.astype(np.float32)

    def blocks(self) -> list[tuple[np.ndarray, float]]:
        """What the dense regression sees, and each block's prior."""
        if self.clinical or not self.width:
            return [(self.linear, _CLINICAL)]
        own = np.split(self.x, [self.width, -1], axis=1)
        return list(zip([*own, self.components], (_LINEAR, _TAILS, _ATYPICAL, _SHARED), strict=True))

    def candidates(self) -> list[tuple[np.ndarray, float]]:
        """What the sparse regression sees, and the prior odds of an effect on each column."""
        return [(self.x, self.odds), (self.components, _SHARED_ODDS / max(self.shared.shape[1], 1))]

    def unfold(self, coefficients: np.ndarray) -> np.ndarray:
        """From the coefficients of `blocks` or `candidates` to those of `x`."""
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
    dense = _Layout([each.blocks() for each in columns], usable)
    sparse = _Layout([each.candidates() for each in columns], usable)
    variance = np.repeat(block_variances(dense.blocks, time, event, dense.priors), dense.sizes)
    odds = np.repeat(sparse.priors, sparse.sizes)
    clinical = np.repeat([each.clinical for each in columns], dense.widths)
    for member, rows in enumerate(~held_out[usable].T):
        if not event[rows].any():  # a rare view's only events are held out
            continue
        x, outcomes = dense.x[rows], (time[rows], event[rows])
        many = cox_mode(x, *outcomes, variance)
        few, given = single_effects(sparse.x[rows], odds, x[:, clinical], variance[clinical], *outcomes)
        for each, kernel, *own in zip(columns, kernels, dense.split(many), sparse.split(few), strict=True):
            kernel[:, member] = np.column_stack([each.unfold(coefficients) for coefficients in own])
            kernel[:, member, 1] += each.unfold(given) if each.clinical else 0
    return kernels


class _Layout:
    """Several bases' blocks, side by side."""

    def __init__(self, by_basis: list[list[tuple[np.ndarray, float]]], rows: np.ndarray) -> None:
        blocks, priors = zip(*(block for own in by_basis for block in own if block[0].size), strict=True)
        self.x, self.priors = np.hstack(blocks)[rows], np.array(priors)
        self.sizes = [block.shape[1] for block in blocks]
        self.blocks = np.split(self.x, np.cumsum(self.sizes)[:-1], axis=1)
        self.widths = [sum(block.shape[1] for block, _ in own) for own in by_basis]

    def split(self, coefficients: np.ndarray) -> list[np.ndarray]:
        return np.split(coefficients, np.cumsum(self.widths)[:-1])
