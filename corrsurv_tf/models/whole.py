"""A trained network, its output, and the one model from raw views to answers that joins them."""

import dataclasses
from typing import Any

import keras
import numpy as np
from keras import ops

from corrsurv_tf.baseline import Baseline
from corrsurv_tf.layers.output import Combine, Prognosis
from corrsurv_tf.models.network import Network
from corrsurv_tf.models.terms import Regressions


@dataclasses.dataclass(frozen=True, eq=False)
class Mixture:
    """The weights of a `Combine` layer."""

    patterns: np.ndarray
    """bool [patterns, views], smallest first."""
    shares: np.ndarray
    """[patterns, parts]."""
    offsets: np.ndarray
    """[patterns, members]."""

    def __call__(self, scores: Any, present: Any) -> keras.KerasTensor:
        """Each member's risk [patients, members], from arrays or from a model's tensors."""
        layer = Combine(len(self.patterns))
        layer.build([np.shape(scores), np.shape(present)])
        layer.set_weights([self.patterns.astype(np.float32), self.shares, self.offsets])
        return layer([scores, present])


@dataclasses.dataclass(frozen=True, eq=False)
class Output:
    """What is fitted in NumPy once the network has trained."""

    regressions: Regressions | None
    mixture: Mixture
    baseline: Baseline


def whole_model(network: Network, output: Output, horizons: tuple[float, ...]) -> keras.Model:
    served = {
        branch.name: branch.serve(network.fronts[branch.name], network.encoders[branch.name])
        for branch in network.architecture.branches
    }
    present = ops.concatenate([view.present for view in served.values()], axis=1)
    embeddings = {name: view.embedding for name, view in served.items()}
    owners = {name: view.owner for name, view in served.items() if view.owner is not None}
    _, scores = network.head(embeddings, owners, present)
    if output.regressions:
        rows = {name: view.rows for name, view in served.items()}
        scores = ops.concatenate([scores, output.regressions(rows, list(served), present)], axis=2)
    outputs = Prognosis.of(output.baseline, horizons)([output.mixture(scores, present), present])
    return keras.Model({name: view.input for name, view in served.items()}, outputs)
