"""A Cox baseline's fit as a Keras model, with the same inputs and outputs as a network's."""

from collections.abc import Mapping

import keras
import numpy as np

from corrsurv_tf.baseline import Baseline
from corrsurv_tf.cohort.views import TableView
from corrsurv_tf.layers.output import Prognosis
from corrsurv_tf.layers.tables import HasValues, ScaleTable
from corrsurv_tf.preprocessing import TableTransform


def linear_model(
    transforms: Mapping[str, TableTransform],
    views: Mapping[str, TableView],
    coefficients: Mapping[str, np.ndarray],
    baseline: Baseline,
    horizons: tuple[float, ...],
) -> keras.Model:
    """The risk is the sum over views of `transform.apply(values) @ coefficients`."""
    inputs = {name: keras.Input((len(views[name].features),), name=name) for name in transforms}
    scaled = [ScaleTable.of(transforms[name])(table) for name, table in inputs.items()]
    dense = keras.layers.Dense(1, use_bias=False)
    risk = dense(keras.ops.concatenate(scaled, axis=1))
    dense.set_weights([np.concatenate([coefficients[name] for name in inputs])[:, None]])
    present = keras.ops.concatenate([HasValues()(table) for table in inputs.values()], axis=1)
    return keras.Model(inputs, Prognosis.of(baseline, horizons)([risk, present]))
