"""Scaling pixels for the CNN."""

import keras
import numpy as np
import tensorflow as tf

from corrsurv_tf.layers.base import register

_CENTRE, _SPREAD = 160.0, 64.0  # of stained tissue, in grey levels
_COLOUR_KEPT, _CONTRAST_REMOVED = 0.15, 0.75
_SAMPLED_SIDE = 128


@register
class MuteStain(keras.layers.Layer):
    """Centres and scales each patch's channels, all but a trace of their own mean and contrast.

    Left whole, those two vary so much between slides that a small CNN learns nothing else. The trace lets it
    still use them.
    """

    def call(self, pixels: tf.Tensor) -> tf.Tensor:
        _, side, _, channels = pixels.shape
        step = max(1, side // _SAMPLED_SIDE)
        # Whole rows are summed and broadcast several times faster than three channels are.
        rows = tf.reshape(pixels, [-1, side, side * channels])

        def along_rows(values: tf.Tensor) -> tf.Tensor:
            return tf.tile(values, [1, side])[:, None]

        def sampled_mean(rows: tf.Tensor) -> tf.Tensor:
            return tf.reduce_mean(tf.reshape(tf.reduce_mean(rows, 1), [-1, side, channels])[:, ::step], 1)

        sample = tf.gather(rows, np.arange(0, side, step), axis=1)
        mean = sampled_mean(sample)
        variance = sampled_mean(tf.math.squared_difference(sample, along_rows(mean))) / _SPREAD**2
        gain = (variance + 0.002) ** (-_CONTRAST_REMOVED / 2) / _SPREAD
        shift = _COLOUR_KEPT * (mean - _CENTRE) / _SPREAD - gain * mean
        return tf.reshape(rows * along_rows(gain) + along_rows(shift), [-1, side, side, channels])

    def compute_output_shape(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        return shape
