"""Trainable layers that hold every member of an ensemble, so that all train in one matrix product.

The member axis is the last but one of every activation and every weight.
"""

from typing import Any

import keras
import numpy as np
import tensorflow as tf

from corrsurv_tf.layers.base import register


class MemberLayer(keras.layers.Layer):
    def _add_weights(self, *kernel_shape: int) -> None:
        self.kernel = self.add_weight(name="kernel", shape=kernel_shape, initializer="zeros", autocast=False)
        self.bias = self.add_weight(name="bias", shape=kernel_shape[-2:], initializer="zeros", autocast=False)

    def initialise(self, random: np.random.Generator) -> None:
        """Starts afresh from `random` alone, whatever was built or trained before."""
        self.kernel.assign(self._first_kernel(random))
        self.bias.assign(np.zeros(self.bias.shape))

    def _first_kernel(self, random: np.random.Generator) -> np.ndarray:
        return random.normal(0, np.prod(self.kernel.shape[:-2]) ** -0.5, self.kernel.shape)


@register
class MemberDense(MemberLayer):
    """[items, inputs] or [items, members, inputs] to [items, members, units].

    `gain` scales the first weights.
    """

    def __init__(self, units: int, members: int, relu: bool = True, gain: float = 1.0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.units, self.members, self.relu, self.gain = units, members, relu, gain

    def build(self, shape: tuple[int, ...]) -> None:
        self._add_weights(shape[-1], self.members, self.units)

    def _first_kernel(self, random: np.random.Generator) -> np.ndarray:
        return self.gain * super()._first_kernel(random)

    def call(self, inputs: tf.Tensor) -> tf.Tensor:
        width = self.kernel.shape[0]
        if inputs.shape.rank == 2 or self.members == 1:
            outputs = tf.matmul(tf.reshape(inputs, [-1, width]), tf.reshape(self.kernel, [width, -1]))
        else:
            outputs = tf.einsum("imw,wmu->imu", inputs, self.kernel)
        outputs = tf.reshape(outputs, [-1, self.members * self.units])
        outputs = tf.nn.bias_add(outputs, tf.reshape(self.bias, [-1]))
        return tf.reshape(tf.nn.relu(outputs) if self.relu else outputs, [-1, self.members, self.units])

    def compute_output_shape(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        return (shape[0], self.members, self.units)


@register
class MemberFlatDense(MemberDense):
    """Flattens feature maps [items, height, width, members, filters] into a dense layer.

    It starts as an average over positions, so that one learning rate suits every patch size.
    """

    def build(self, shape: tuple[int, ...]) -> None:
        self.positions = shape[1] * shape[2]
        super().build((self.positions * shape[-1],))

    def _first_kernel(self, random: np.random.Generator) -> np.ndarray:
        filters = self.kernel.shape[0] // self.positions
        return np.tile(random.normal(0, filters**-0.5, (filters, *self.bias.shape)), (self.positions, 1, 1))

    def call(self, maps: tf.Tensor) -> tf.Tensor:
        flat = tf.reshape(tf.transpose(maps, [0, 3, 1, 2, 4]), [-1, self.members, self.kernel.shape[0]])
        return super().call(flat / self.positions)


@register
class MemberConv(MemberLayer):
    """A ReLU convolution of pixels or feature maps, to [items, height, width, members, filters].

    With `pool`, a 2 x 2 max-pool follows. It multiplies in `precision` while training, and else in float32.
    """

    def __init__(
        self, filters: int, size: int, stride: int, members: int, pool: bool, precision: str, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.filters, self.size, self.stride, self.members = filters, size, stride, members
        self.pool, self.precision = pool, precision

    def build(self, shape: tuple[int, ...]) -> None:
        self._add_weights(self.size, self.size, shape[-1], self.members, self.filters)

    def _first_kernel(self, random: np.random.Generator) -> np.ndarray:
        return np.sqrt(2) * super()._first_kernel(random)

    def call(self, inputs: tf.Tensor, training: bool = False) -> tf.Tensor:
        dtype = self.precision if training else "float32"
        inputs, kernel, bias = (
            tf.cast(tensor, dtype) for tensor in (inputs, self.kernel.value, self.bias.value)
        )
        padding = "VALID" if inputs.shape[1] >= self.size else "SAME"
        flat = tf.reshape(inputs, [-1, *inputs.shape[1:3], np.prod(inputs.shape[3:])])
        # Even shared pixels are convolved member by member, or five would pass the limit in sources.py.
        own = [flat] * self.members if inputs.shape.rank == 4 else tf.split(flat, self.members, -1)
        pairs = zip(own, tf.unstack(kernel, axis=3), strict=True)
        parts = [tf.nn.conv2d(each, filters, self.stride, padding) for each, filters in pairs]
        # The maximum commutes with the bias and ReLU, which then touch a quarter as much.
        maps = tf.concat([tf.nn.max_pool2d(each, 2, 2, "VALID") if self.pool else each for each in parts], -1)
        maps = tf.cast(tf.nn.relu(tf.nn.bias_add(maps, tf.reshape(bias, [-1]))), tf.float32)
        return tf.reshape(maps, [-1, *maps.shape[1:3], self.members, self.filters])

    def compute_output_shape(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        side = (shape[1] - (self.size if shape[1] >= self.size else 1)) // self.stride + 1
        side //= 2 if self.pool else 1
        return (shape[0], side, side, self.members, self.filters)
