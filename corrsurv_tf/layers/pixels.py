"""Scaling pixels for the CNN."""

import keras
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
        sample = (pixels[:, ::step, ::step] - _CENTRE) / _SPREAD
        mean, variance = tf.nn.moments(tf.transpose(sample, [0, 3, 1, 2]), [2, 3])
        gain = (variance + 0.002) ** (-_CONTRAST_REMOVED / 2)
        shift = _COLOUR_KEPT * mean - gain * (mean + _CENTRE / _SPREAD)
        # Whole rows broadcast several times faster than three channels do.
        gain, shift = (tf.tile(each, [1, side])[:, None] for each in (gain / _SPREAD, shift))
        rows = tf.reshape(pixels, [-1, side, side * channels])
        return tf.reshape(rows * gain + shift, [-1, side, side, channels])

    def compute_output_shape(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        return shape
