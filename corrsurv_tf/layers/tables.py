"""Layers that turn raw numbers into fixed, scaled ones."""

from typing import Any

import keras
import numpy as np
import tensorflow as tf

from corrsurv_tf.layers.base import fitted, register
from corrsurv_tf.preprocessing import TableTransform


def interpolate(values: tf.Tensor, knots: tf.Tensor, scores: tf.Tensor) -> tf.Tensor:
    """`numpy.interp` for each row: values [rows, n], knots and scores [rows, knots]."""
    above = tf.clip_by_value(tf.searchsorted(knots, values, side="right"), 1, knots.shape[1] - 1)
    above += tf.range(knots.shape[0])[:, None] * knots.shape[1]
    (x0, x1), (y0, y1) = (
        (tf.gather(flat, above - 1), tf.gather(flat, above))
        for flat in (tf.reshape(knots, [-1]), tf.reshape(scores, [-1]))
    )
    return y0 + (y1 - y0) * tf.clip_by_value(tf.math.divide_no_nan(values - x0, x1 - x0), 0.0, 1.0)


@register
class ScaleTable(keras.layers.Layer):
    """Applies a `TableTransform`: raw [patients, features] to imputed and scaled [patients, width]."""

    def __init__(self, width: int, knots: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.source = fitted(self, "source", width, dtype="int64")
        self.level = fitted(self, "level", width)
        self.knots = fitted(self, "knots", width, knots)
        self.scores = fitted(self, "scores", width, knots)
        self.width = width

    @classmethod
    def of(cls, transform: TableTransform) -> "ScaleTable":
        layer = cls(*transform.knots.shape)
        layer.set_weights(cls.weights_of(transform))
        return layer

    @staticmethod
    def weights_of(transform: TableTransform) -> list[np.ndarray]:
        return [transform.source, transform.level, transform.knots, transform.scores]

    def call(self, table: tf.Tensor) -> tf.Tensor:
        columns, level = tf.transpose(tf.gather(table, self.source.value, axis=1)), self.level[:, None]
        known = tf.math.is_finite(columns)
        columns = tf.where(level < 0, tf.where(known, columns, 0.0), tf.cast(columns == level, tf.float32))
        return tf.transpose(tf.where(known, interpolate(columns, self.knots.value, self.scores.value), 0.0))

    def compute_output_shape(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        return (shape[0], self.width)


@register
class Standardise(keras.layers.Layer):
    """Standard scores of patch embeddings [patches, width]."""

    def build(self, shape: tuple[int, ...]) -> None:
        self.mean, self.scale = fitted(self, "mean", shape[-1]), fitted(self, "scale", shape[-1])

    def call(self, items: tf.Tensor) -> tf.Tensor:
        return tf.where(tf.math.is_finite(items), (items - self.mean) * self.scale, 0.0)

    def compute_output_shape(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        return shape


@register
class HasValues(keras.layers.Layer):
    """[patients, 1]: 1 where a patient's row is not wholly blank."""

    def call(self, table: tf.Tensor) -> tf.Tensor:
        return tf.cast(tf.reduce_any(tf.math.is_finite(table), axis=1, keepdims=True), tf.float32)

    def compute_output_shape(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        return (shape[0], 1)
