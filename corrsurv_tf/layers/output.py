"""The last layers of a model: absent views, the members' risks, and what follows from a risk."""

from typing import Any

import keras
import numpy as np
import tensorflow as tf

from corrsurv_tf.baseline import GROUPS, Baseline
from corrsurv_tf.layers.base import fitted, register
from corrsurv_tf.layers.tables import interpolate


@register
class MaskAbsent(keras.layers.Layer):
    """[pooled, present]: gives a view that a patient lacks the training patients' mean embedding.

    `pooled` is [patients, views, members, units], and `present` is [patients, views].
    """

    def build(self, shapes: list[tuple[int, ...]]) -> None:
        self.typical = fitted(self, "typical", *shapes[0][1:])

    def call(self, inputs: list[tf.Tensor]) -> tf.Tensor:
        pooled, present = inputs
        present = present[:, :, None, None]
        return present * pooled + (1 - present) * self.typical

    def compute_output_shape(self, shapes: list[tuple[int, ...]]) -> tuple[int, ...]:
        return shapes[0]


@register
class Combine(keras.layers.Layer):
    """[scores [patients, members, parts], present] to each member's risk [patients, members].

    A pattern is a set of views with its own weights and offsets. A patient gets the first that has all
    of theirs.
    """

    def __init__(self, patterns: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.count = patterns

    def build(self, shapes: list[tuple[int, ...]]) -> None:
        (_, members, parts), (_, views) = shapes
        self.patterns = fitted(self, "patterns", self.count, views)
        self.shares = fitted(self, "shares", self.count, parts)
        self.offsets = fitted(self, "offsets", self.count, members)

    def call(self, inputs: list[tf.Tensor]) -> tf.Tensor:
        scores, present = inputs
        left_out = tf.matmul(present, 1 - self.patterns, transpose_b=True)
        pattern = tf.argmin(left_out * self.count + tf.range(self.count, dtype=tf.float32), axis=1)
        shares = tf.gather(self.shares.value, pattern)[:, None]
        return tf.reduce_sum(scores * shares, -1) + tf.gather(self.offsets.value, pattern)

    def compute_output_shape(self, shapes: list[tuple[int, ...]]) -> tuple[int, ...]:
        return shapes[0][:2]


@register
class Prognosis(keras.layers.Layer):
    """[risks [patients, members], present] to the outputs of the serving signature. See `Baseline`."""

    def __init__(self, horizons: int, quantiles: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.hazard = fitted(self, "hazard", horizons)
        self.quantiles = fitted(self, "quantiles", 1, quantiles)
        self.cutoffs = fitted(self, "cutoffs", len(GROUPS) - 1)

    @classmethod
    def of(cls, baseline: Baseline, horizons: tuple[float, ...]) -> "Prognosis":
        layer = cls(len(horizons), len(baseline.quantiles))
        layer.set_weights([baseline.hazard(np.array(horizons)), baseline.quantiles[None], baseline.cutoffs])
        return layer

    def call(self, inputs: list[tf.Tensor]) -> dict[str, tf.Tensor]:
        risks, present = inputs
        seen = tf.reduce_any(present > 0, axis=1)
        risk = tf.reduce_mean(risks, axis=1)
        percent = tf.linspace(0.0, 100.0, self.quantiles.shape[1])[None]
        numbers = {"risk": risk, "percentile": interpolate(risk[None], self.quantiles.value, percent)[0]}
        if risks.shape[1] > 1:
            numbers["disagreement"] = tf.math.reduce_std(risks, axis=1)
        survival = tf.exp(-tf.exp(tf.minimum(risk, 50.0))[:, None] * self.hazard)
        group = tf.reduce_sum(tf.cast(risk[:, None] > self.cutoffs, tf.int32), axis=1)
        return {
            **{name: tf.where(seen, values, np.nan) for name, values in numbers.items()},
            "survival": tf.where(seen[:, None], survival, np.nan),
            "group": tf.where(seen, group, -1),
            "views_used": tf.cast(present, tf.int32),
        }
