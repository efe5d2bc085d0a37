"""The additive part of the default model: a sum of one bent line per feature."""

import dataclasses
from collections.abc import Mapping
from typing import Any

import numpy as np
from keras import ops

from corrsurv_tf.layers.members import MemberDense
from corrsurv_tf.layers.tables import ScaleTable
from corrsurv_tf.preprocessing import TableTransform

_BEND = 0.5
_HINGE_GAIN = 2.4  # gives the hinge of a standard normal a variance of 1


def with_hinges(x: Any) -> Any:
    """Scaled [patients, width] to [patients, 3 x width]: each column, its high tail and its low tail."""
    tails = [_HINGE_GAIN * ops.relu(side - _BEND) for side in (x, -x)]
    return ops.concatenate([x, *tails], axis=1)


@dataclasses.dataclass(frozen=True, eq=False)
class Term:
    """One view's contribution to every member's additive scores."""

    transform: TableTransform
    kernel: np.ndarray
    """[3 x width, members, parts]."""
    bias: np.ndarray
    """[members, parts]. It centres the term, so that a patient who lacks the view can be given 0."""

    def __call__(self, rows: Any) -> Any:
        dense = MemberDense(self.bias.shape[1], self.bias.shape[0], relu=False)
        dense.build((None, len(self.kernel)))
        dense.set_weights([self.kernel, self.bias])
        return dense(with_hinges(ScaleTable.of(self.transform)(rows)))


def additive_scores(terms: Mapping[str, Term], rows: Mapping[str, Any], present: Any) -> list[Any]:
    """[patients, members, parts] in a list, which is empty where there are no terms.

    Args:
        rows: for every view in order, one raw row per patient, as arrays or as a model's tensors.
    """
    scores = [
        terms[name](values) * ops.reshape(present[:, view], (-1, 1, 1))
        for view, (name, values) in enumerate(rows.items())
        if name in terms
    ]
    return [sum(scores[1:], scores[0])] if scores else []
