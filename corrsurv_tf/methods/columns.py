"""The training patients' columns for the default model's regressions, and each column's prior."""

import dataclasses
import itertools

import numpy as np

from corrsurv_tf.cohort.cohort import Cohort
from corrsurv_tf.cohort.views import TableView
from corrsurv_tf.config.views import COVARIATES
from corrsurv_tf.methods.canonical import Components, canonical_components
from corrsurv_tf.methods.single_effects import strongest_products
from corrsurv_tf.models.terms import Basis
from corrsurv_tf.preprocessing import TableTransform, fit_transform

# The variance of the log hazard that each kind of block is expected to explain.
_LINEAR, _TAILS, _ATYPICAL, _SHARED, _CLINICAL = 0.04, 0.02, 0.01, 0.02, 0.15
# The odds of a sparse effect lying among two views' products or a view's shared components, to its columns.
_PRODUCT_ODDS, _SHARED_ODDS = 0.2, 0.25
_BEND, _TAIL_GAIN = 0.5, 2.4  # the gain gives a tail a variance near 1
_REACH = 3.0


def with_tails(name: str, table: TableView, max_features: int) -> tuple[TableTransform, np.ndarray]:
    """A transform to the features, then their high tails, then their low ones, and `table` under it.

    Each column is centred by itself, so that a blank is typical in the tails too.
    """
    plain = fit_transform(table, max_features, "standard" if name == COVARIATES else "rank")
    tails = [_TAIL_GAIN * np.maximum(side - _BEND, 0) for side in (plain.scores, -plain.scores)]
    source, level, knots = (np.concatenate([each] * 3) for each in (plain.source, plain.level, plain.knots))
    bent = TableTransform(source, level, knots, np.concatenate([plain.scores, *tails]))
    x, known = bent.apply(table.values).astype(np.float32), np.isfinite(table.values)[:, source]
    centre = (x.sum(axis=0) / known.sum(axis=0).clip(1)).astype(np.float32)
    x -= known * centre
    # A rare mutation would get a huge score, and by chance a huge risk. Rounding hides the patient's value.
    excess = np.maximum(np.ceil(4 * np.abs(x).max(axis=0) / _REACH) / 4, 1)
    return dataclasses.replace(bent, scores=(bent.scores - centre[:, None]) / excess[:, None]), x / excess


class Columns:
    """A basis on the training patients: centred, and 0 for those who lack one of its views."""

    def __init__(self, basis: Basis, scaled: dict[str, np.ndarray], tables: dict[str, TableView]) -> None:
        self.basis = basis
        self.present = np.all([tables[view].present for view in basis.views], axis=0)
        x = np.array(basis(scaled))
        self.centre = x[self.present].sum(axis=0) / max(self.present.sum(), 1)
        self.x = np.where(self.present[:, None], x - self.centre, 0).astype(np.float32)
        widths = [scaled[view].shape[1] // 3 for view in basis.views]
        self.width = widths[0] if basis.pairs is None else 0
        self.shared = np.zeros((self.width, 0))  # the directions that correlate with the other views
        self.components = np.zeros(
            (len(x), 0), np.float32
        )  # the scores on those, as if each patient were new
        self.clinical = basis.views == (COVARIATES,)
        # An effect is as likely to lie in one view as in another, so a wide view cannot drown a narrow one.
        self.odds = 1 / x.shape[1] if basis.pairs is None else _PRODUCT_ODDS / np.prod(widths)

    @property
    def linear(self) -> np.ndarray:
        return self.x[:, : self.width]

    @property
    def atypical(self) -> np.ndarray:
        """[patients, 1]: the mean of the tails, which says how far a patient is from typical in all."""
        return self.x[:, self.width :].mean(axis=1, keepdims=True)

    def share(self, components: Components, pairs: np.ndarray) -> None:
        """Adds the `components` that were found on the patients `pairs`."""
        scores = self.linear @ components.directions.astype(np.float32)
        scores[pairs] -= components.optimism
        self.shared = np.hstack([self.shared, components.directions])
        self.components = np.hstack([self.components, scores])

    def blocks(self) -> list[tuple[np.ndarray, float]]:
        """What the dense regression sees, and each block's prior."""
        if self.clinical or not self.width:
            return [(self.linear, _CLINICAL)]
        own = self.linear, self.x[:, self.width :], self.atypical, self.components
        return list(zip(own, (_LINEAR, _TAILS, _ATYPICAL, _SHARED), strict=True))

    def candidates(self) -> list[tuple[np.ndarray, float]]:
        """What the sparse regression sees, and the prior odds of an effect on each column."""
        shared = self.components, _SHARED_ODDS / max(self.shared.shape[1], 1)
        return [(self.x, self.odds), *([(self.atypical, self.odds), shared] if self.width else [])]

    def unfold(self, coefficients: np.ndarray) -> np.ndarray:
        """From the coefficients of `blocks` or `candidates` to those of `x`."""
        count = self.x.shape[1]
        padded = np.pad(coefficients, (0, count + 1 + self.shared.shape[1] - len(coefficients)))
        own, atypical, shared = np.split(padded, [count, count + 1])
        own[: self.width] += self.shared @ shared
        own[self.width :] += atypical / (count - self.width)
        return own


def columns_of(
    cohort: Cohort, scaled: dict[str, np.ndarray], tables: dict[str, TableView], correlate: bool
) -> list[Columns]:
    """Each view's own, and then each pair's products."""
    columns = [Columns(Basis((name,)), scaled, tables) for name in tables]
    for a, b in list(itertools.combinations(columns, 2)):
        both = a.present & b.present
        if correlate and not (a.clinical or b.clinical):  # stage 1 also uses pairs with no outcome
            of_a, of_b = canonical_components(a.linear[both], b.linear[both])
            a.share(of_a, both)
            b.share(of_b, both)
        rows = both & cohort.has_outcome
        if cohort.event[rows].any():
            pairs = strongest_products(a.linear[rows], b.linear[rows], cohort.time[rows], cohort.event[rows])
            columns.append(Columns(Basis(a.basis.views + b.basis.views, pairs), scaled, tables))
    return columns
