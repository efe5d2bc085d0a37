"""The default model's regressions: a bent line per feature, and the products of a few pairs of features."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from keras import ops

from corrsurv_tf.layers.members import MemberDense
from corrsurv_tf.layers.tables import ScaleTable
from corrsurv_tf.preprocessing import TableTransform


@dataclasses.dataclass(frozen=True, eq=False)
class Basis:
    """The columns of one scaled view, or products of the columns of two."""

    views: tuple[str, ...]
    pairs: np.ndarray | None = None
    """For two views, int [2, products]: the column of each that is multiplied."""

    def __call__(self, scaled: Mapping[str, Any]) -> Any:
        if self.pairs is None:
            return scaled[self.views[0]]
        a, b = (ops.take(scaled[view], own, axis=1) for view, own in zip(self.views, self.pairs, strict=True))
        return a * b


@dataclasses.dataclass(frozen=True, eq=False)
class Term:
    basis: Basis
    kernel: np.ndarray
    """[columns, members, parts]."""
    bias: np.ndarray
    """[members, parts]. It centres the term, so that a patient who lacks its views can be given 0."""


@dataclasses.dataclass(frozen=True, eq=False)
class Regressions:
    transforms: dict[str, TableTransform]
    terms: list[Term]

    def __call__(self, rows: Mapping[str, Any], views: Sequence[str], present: Any) -> Any:
        """Scores [patients, members, parts], from arrays or from a model's tensors.

        Args:
            rows: each view's raw row per patient.
            present: [patients, `views`].
        """
        scaled = {name: ScaleTable.of(transform)(rows[name]) for name, transform in self.transforms.items()}
        scores = []
        for term in self.terms:
            dense = MemberDense(term.bias.shape[1], term.bias.shape[0], relu=False)
            dense.build((1, len(term.kernel)))
            dense.set_weights([term.kernel, term.bias])
            score = dense(term.basis(scaled))
            for view in term.basis.views:
                score = score * ops.reshape(present[:, views.index(view)], (-1, 1, 1))
            scores.append(score)
        return sum(scores[1:], scores[0])
