"""Fits the default model's regressions: a dense and a sparse one, for each member and each set of views."""

import itertools

import numpy as np

from corrsurv_tf.cohort.cohort import Cohort
from corrsurv_tf.cohort.views import TableView
from corrsurv_tf.config.training import ModelSettings
from corrsurv_tf.methods.blocks import block_variances, cox_mode
from corrsurv_tf.methods.columns import Columns, columns_of, with_tails
from corrsurv_tf.methods.single_effects import single_effects
from corrsurv_tf.models.terms import Regressions, Term

PARTS = ("dense", "sparse")
# Looser priors than the most likely ones rank patients better, and the parts' weights restore the scale.
_SLACK = 3.0


def fit_regressions(
    cohort: Cohort,
    tables: dict[str, TableView],
    patterns: np.ndarray,
    held_out: np.ndarray,
    settings: ModelSettings,
) -> tuple[Regressions, np.ndarray]:
    """The regressions, and scores [patients, members, parts] in which a held-out patient is like a new one.

    The parts are PARTS for the first pattern, then for the second, and so on.

    Args:
        patterns: bool [patterns, the cohort's views].
        held_out: bool [patients, members].
    """
    transforms, scaled = {}, {}
    for name, table in tables.items():
        transforms[name], scaled[name] = with_tails(name, table, settings.max_features)
    columns = columns_of(cohort, scaled, tables, settings.correlate)
    shape = held_out.shape[1], len(patterns), len(PARTS)
    kernels = {each: np.zeros((each.x.shape[1], *shape)) for each in columns}
    scores = np.zeros((len(cohort), *shape), np.float32)
    for index, pattern in enumerate(patterns):
        seen = set(itertools.compress(cohort.views, pattern))
        usable = [each for each in columns if seen.issuperset(each.basis.views)]
        found, scores[:, :, index] = _fit_pattern(usable, cohort, held_out)
        for each, kernel in zip(usable, found, strict=True):
            kernels[each][:, :, index] = kernel
    flat = {each: kernel.reshape(*kernel.shape[:2], -1) for each, kernel in kernels.items()}
    terms = [Term(each.basis, kernel, -np.tensordot(each.centre, kernel, 1)) for each, kernel in flat.items()]
    return Regressions(transforms, terms), scores.reshape(*held_out.shape, -1)


def _fit_pattern(
    columns: list[Columns], cohort: Cohort, held_out: np.ndarray
) -> tuple[list[np.ndarray], np.ndarray]:
    """For each of `columns` the coefficients [columns, members, PARTS], and the patients' scores."""
    usable = cohort.has_outcome & np.any([each.present for each in columns], axis=0)
    samples = usable & np.vstack([~held_out.T, usable])  # each member's patients, and then all
    kernels = [np.zeros((each.x.shape[1], len(samples), len(PARTS))) for each in columns]
    scores = np.zeros((len(cohort), len(samples), len(PARTS)))
    if cohort.event[usable].any():
        design = _Design(columns, cohort, usable)
        # A rare view's only events may be held out.
        for sample in np.flatnonzero((samples & cohort.event).any(axis=1)):
            found, scores[:, sample] = design.fit(samples[sample])
            for kernel, own in zip(kernels, found, strict=True):
                kernel[:, sample] = own
    # The members keep their differences, but their mean becomes the fit on all, which is more accurate.
    members = [each[:, :-1] - each[:, :-1].mean(axis=1, keepdims=True) + each[:, -1:] for each in kernels]
    return members, scores[:, :-1]


class _Design:
    """Both regressions' columns and priors for one set of views. The priors adapt to `usable` patients."""

    def __init__(self, columns: list[Columns], cohort: Cohort, usable: np.ndarray) -> None:
        self.columns, self.time, self.event = columns, cohort.time, cohort.event
        self.dense = dense = _Layout([each.blocks() for each in columns])
        self.sparse = _Layout([each.candidates() for each in columns])
        blocks = np.split(dense.x[usable], np.cumsum(dense.sizes)[:-1], axis=1)
        likeliest = block_variances(blocks, self.time[usable], self.event[usable], dense.priors)
        self.variance = np.repeat(_SLACK * likeliest, dense.sizes)
        self.odds = np.repeat(self.sparse.priors, self.sparse.sizes)
        self.clinical = np.repeat([each.clinical for each in columns], dense.widths)

    def fit(self, rows: np.ndarray) -> tuple[list[np.ndarray], np.ndarray]:
        """Each basis's coefficients [columns, PARTS] on the patients `rows`, and everybody's scores."""
        dense, sparse, outcomes = self.dense, self.sparse, (self.time[rows], self.event[rows])
        covariates, variance = dense.x[:, self.clinical], self.variance[self.clinical]
        many = cox_mode(dense.x[rows], *outcomes, self.variance)
        few, given = single_effects(sparse.x[rows], self.odds, covariates[rows], variance, *outcomes)
        kernels = [
            np.column_stack([each.unfold(a), each.unfold(b) + (each.unfold(given) if each.clinical else 0)])
            for each, a, b in zip(self.columns, dense.split(many), sparse.split(few), strict=True)
        ]
        return kernels, np.column_stack([dense.scores(many), sparse.scores(few) + covariates @ given])


class _Layout:
    """Several bases' blocks, side by side."""

    def __init__(self, by_basis: list[list[tuple[np.ndarray, float]]]) -> None:
        blocks, priors = zip(*(block for own in by_basis for block in own if block[0].size), strict=True)
        self.x, self.priors = np.hstack(blocks), np.array(priors)
        self.sizes = [block.shape[1] for block in blocks]
        self.widths = [sum(block.shape[1] for block, _ in own) for own in by_basis]

    def scores(self, coefficients: np.ndarray) -> np.ndarray:
        return self.x @ coefficients.astype(self.x.dtype)

    def split(self, coefficients: np.ndarray) -> list[np.ndarray]:
        return np.split(coefficients, np.cumsum(self.widths)[:-1])
