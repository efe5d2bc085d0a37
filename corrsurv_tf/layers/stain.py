"""Two answers to stains that differ between laboratories: normalise them away, or train across them."""

import functools
import warnings
from collections.abc import Iterable
from types import ModuleType
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from corrsurv_tf.layers.base import fitted, register

# Pixels fade from tissue to glass between these two values of CIELAB lightness.
_TISSUE, _GLASS = 85.0, 95.0
# A nearly flat patch has only noise to stretch.
_MOST_GAIN = 3.0
_JITTER_SCALE, _JITTER_SHIFT = 0.2, 0.05


@register
class Reinhard(keras.layers.Layer):
    """Gives each patch's tissue the reference's mean and spread in CIELAB (Reinhard et al. 2001).

    Takes and returns float32 [patches, height, width, 3] RGB in 0..255. Glass neither counts in a patch's
    statistics nor changes. Until `adapt` has seen tissue, patches pass through.
    """

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**{**kwargs, "autocast": False})
        self.mean = fitted(self, "mean", 3)
        self.spread = fitted(self, "spread", 3)

    def adapt(self, patches: Iterable[Any]) -> None:
        """Learns the reference from training patches, each [height, width, 3] in 0..255.

        It is the patches' average mean and spread, each patch counting by its share of tissue.
        """
        total, mean, spread = 1e-12, np.zeros(3), np.zeros(3)
        for patch in patches:
            lab, tissue = _lab_and_tissue(tf.cast(patch, tf.float32)[None])
            share = float(tf.reduce_mean(tissue))
            own_mean, own_spread = (share * value.numpy().ravel() for value in _moments(lab, tissue))
            total, mean, spread = total + share, mean + own_mean, spread + own_spread
        self.mean.assign(mean / total)
        self.spread.assign(spread / total)

    def call(self, patches: tf.Tensor) -> tf.Tensor:
        lab, tissue = _lab_and_tissue(patches)
        mean, spread = _moments(lab, tissue)
        moved = (lab - mean) * tf.minimum(self.spread / spread, _MOST_GAIN) + self.mean
        adapted = tf.sign(tf.reduce_max(self.spread))
        return 255 * _colour().lab_to_rgb(lab + adapted * tissue * (moved - lab))

    def compute_output_shape(self, input_shape: tuple) -> tuple:
        return input_shape


def jitter_stain(image: tf.Tensor, seed: tf.Tensor) -> tf.Tensor:
    """Scales and shifts the amount of each stain at random (Tellez et al. 2018).

    Args:
        image: float32 [height, width, 3] RGB in 0..255, as is the result.
        seed: integer [2]. The same seed gives the same result.
    """
    from skimage.color import hed_from_rgb, rgb_from_hed

    to_stains, to_density = tf.constant(hed_from_rgb, tf.float32), tf.constant(rgb_from_hed, tf.float32)
    scale, shift = tf.unstack(tf.random.stateless_uniform([2, 3], seed, -1.0, 1.0))
    mixing = (to_stains * (1 + _JITTER_SCALE * scale)) @ to_density
    offset = (_JITTER_SHIFT * shift[None]) @ to_density
    density = tf.tensordot(-tf.math.log((image + 1) / 256), mixing, 1) + offset
    return tf.clip_by_value(256 * tf.exp(-density) - 1, 0, 255)


def _lab_and_tissue(patches: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    lab = _colour().rgb_to_lab(patches / 255)
    return lab, tf.clip_by_value((_GLASS - lab[..., :1]) / (_GLASS - _TISSUE), 0, 1)


def _moments(lab: tf.Tensor, tissue: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """The tissue's mean and standard deviation, [patches, 1, 1, 3] each."""
    weights = tf.math.divide_no_nan(tissue, _patch_sum(tissue))
    mean = _patch_sum(weights * lab)
    return mean, tf.sqrt(_patch_sum(weights * tf.square(lab - mean)) + 1e-6)


def _patch_sum(values: tf.Tensor) -> tf.Tensor:
    # Columns first, then rows: one float32 sum over a million pixels would lose digits.
    return tf.reduce_sum(tf.reduce_sum(values, 1, keepdims=True), 2, keepdims=True)


@functools.cache
def _colour() -> ModuleType:
    # tensorflow-io warns that its native kernels do not load. Its colour conversions need none.
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        import tensorflow_io

    return tensorflow_io.experimental.color
