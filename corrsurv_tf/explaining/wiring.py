"""A saved model, cut in two where every view has become a fixed row of numbers per patient.

The cuts are found by the layers' types, so nothing here depends on what a recipe puts before or after them.
"""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import keras
import numpy as np

from corrsurv_tf.layers.bags import EncodePatches, Pool, Unpad
from corrsurv_tf.layers.output import MaskAbsent, Prognosis
from corrsurv_tf.layers.tables import HasValues, ScaleTable

Summaries = Mapping[str, Sequence[np.ndarray]]
"""By view, the patients' values at each of its cuts."""


@dataclasses.dataclass(eq=False)
class Cut:
    """A scaled table, or a network's pooled patches."""

    before: keras.KerasTensor
    after: keras.KerasTensor
    typical: np.ndarray
    """The training patients' mean."""
    source: np.ndarray | None = None
    """For a scaled table, the feature that each column comes from."""
    plain: np.ndarray | slice = dataclasses.field(default_factory=lambda: slice(None))
    """The columns that are the features themselves, and not their tails."""


class CutModel:
    def __init__(self, model: keras.Model, views: Sequence[str]) -> None:
        self.views = list(views)
        self.cuts: dict[str, list[Cut]] = {name: [] for name in views}
        self.encoders: dict[str, EncodePatches] = {}
        """For each view of patches, its CNN or frozen encoder."""
        self._has = {name: keras.Input((1,)) for name in views}
        inputs = {
            name: keras.Input(batch_shape=model.input[name].shape, dtype=model.input[name].dtype)
            for name in views
        }
        self._inputs = {name: [tensor] for name, tensor in inputs.items()}
        self._view_of = {id(tensor): name for name, tensor in inputs.items()}
        self._rebuild(model, inputs)
        self._summarisers = {
            name: keras.Model([*self._inputs[name], *self._has.values()], [cut.before for cut in cuts])
            for name, cuts in self.cuts.items()
        }
        after = [cut.after for cuts in self.cuts.values() for cut in cuts]
        self._head = keras.Model([*after, *self._has.values()], self._risks)
        self.members: int = self._risks.shape[1]

    def summarise(self, view: str, patients: int, *inputs: np.ndarray) -> list[np.ndarray]:
        """The values at a view's cuts, from its raw table, or from its encoded patches and their owners."""
        outputs = self._summarisers[view]([*inputs, *np.ones((len(self.views), patients, 1), np.float32)])
        return [np.array(output) for output in keras.tree.flatten(outputs)]

    def risks(self, summaries: Mapping[str, Sequence[Any]], present: np.ndarray) -> Any:
        """Each member's risk [patients, members]. A view that `summaries` lacks is typical."""
        values: list[Any] = []
        for name, cuts in self.cuts.items():
            typical = (np.broadcast_to(cut.typical, (len(present), *cut.typical.shape)) for cut in cuts)
            values += summaries.get(name, typical)
        values += list(present.T[..., None].astype(np.float32))
        return self._head([keras.ops.convert_to_tensor(each) for each in values])

    def risk_alone(self, view: str, summary: Sequence[np.ndarray]) -> np.ndarray:
        """[patients]: the risk of those who have nothing but this view."""
        present = np.tile(np.array(self.views) == view, (len(summary[0]), 1))
        return np.mean(self.risks({view: summary}, present), axis=1)

    def _rebuild(self, model: keras.Model, inputs: Any) -> Any:
        # Keras's public `clone_model` keeps nested models closed, and some cuts lie inside them.
        return model._run_through_graph(inputs, self._rewired)

    def _rewired(self, operation: Any) -> Callable[..., Any]:
        def call(*arguments: Any, **keywords: Any) -> Any:
            if isinstance(operation, keras.Model):
                return self._rebuild(operation, arguments[0])
            # Up to the cuts, a tensor belongs to the view of its first input.
            view = self._view_of.get(id(keras.tree.flatten(arguments)[0]), "")
            outputs = self._replace(operation, view, arguments[0], operation(*arguments, **keywords))
            self._view_of |= {id(tensor): view for tensor in keras.tree.flatten(outputs)}
            return outputs

        return call

    def _replace(self, layer: Any, view: str, inputs: Any, outputs: Any) -> Any:
        """What the rest of the model is given in place of a layer's `outputs`."""
        match layer:
            case HasValues():
                return self._has[view]
            case Unpad():
                self._inputs[view] = [_like(outputs[0]), _like(outputs[1])]
                return *self._inputs[view], self._has[view]
            case EncodePatches():
                self.encoders[view], self._inputs[view][0] = layer, _like(outputs)
                return self._inputs[view][0]
            case ScaleTable():
                source = layer.source.numpy()
                firsts = np.unique(np.stack([source, layer.level.numpy()]), axis=1, return_index=True)[1]
                return self._cut(view, outputs, source=source, plain=np.sort(firsts))
            case Pool() if len(outputs.shape) == 3:  # a plain mean of embeddings is cut once it is scaled
                return self._cut(view, outputs)
            case MaskAbsent():
                for cuts, typical in zip(self.cuts.values(), layer.typical.numpy(), strict=True):
                    for cut in (cut for cut in cuts if cut.source is None):
                        cut.typical = typical
            case Prognosis():
                self._risks = inputs[0]
        return outputs

    def _cut(self, view: str, tensor: keras.KerasTensor, **columns: np.ndarray) -> Any:
        self.cuts[view].append(Cut(tensor, _like(tensor), np.zeros(tensor.shape[1:], np.float32), **columns))
        return self.cuts[view][-1].after


def _like(tensor: keras.KerasTensor) -> keras.KerasTensor:
    return keras.Input(tensor.shape[1:], dtype=tensor.dtype)
