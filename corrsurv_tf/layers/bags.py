"""Layers for views with many patches per patient.

Between them, a batch's patches lie in one flat list, and `owner` gives each patch's patient.
"""

from typing import Any, Self

import keras
import tensorflow as tf

from corrsurv_tf.layers.base import register


def decode_patch(encoded: tf.Tensor, size: int) -> tf.Tensor:
    """JPEG or PNG bytes to uint8 [size, size, 3]. A huge image is refused by its header alone."""

    def png_sides() -> tf.Tensor:
        tf.debugging.assert_equal(tf.strings.substr(encoded, 1, 3), "PNG", "A patch must be a JPEG or PNG.")
        return tf.io.decode_raw(tf.strings.substr(encoded, 16, 8), tf.int32, little_endian=False)

    sides = tf.cond(tf.io.is_jpeg(encoded), lambda: tf.image.extract_jpeg_shape(encoded)[:2], png_sides)
    message = f"A patch must be {size} x {size} pixels."
    with tf.control_dependencies([tf.Assert(tf.reduce_all(sides == size), [message])]):
        pixels = tf.io.decode_image(encoded, channels=3, expand_animations=False)
    return tf.ensure_shape(pixels, [size, size, 3])


@register
class Unpad(keras.layers.Layer):
    """Padded patches [patients, patches] or embeddings [..., width] to (items, owner, present)."""

    def call(self, padded: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
        real = padded != "" if padded.dtype == tf.string else tf.reduce_any(tf.math.is_finite(padded), axis=2)
        places = tf.where(real)
        present = tf.cast(tf.reduce_any(real, axis=1, keepdims=True), tf.float32)
        return tf.gather_nd(padded, places), tf.cast(places[:, 0], tf.int32), present

    def compute_output_spec(self, padded: keras.KerasTensor) -> tuple[keras.KerasTensor, ...]:
        items = keras.KerasTensor((None, *padded.shape[2:]), padded.dtype)
        return items, keras.KerasTensor((None,), "int32"), keras.KerasTensor((None, 1))


@register
class EncodePatches(keras.layers.Layer):
    """Decodes patches and runs `model` on each, a few at a time, so that memory stays bounded."""

    def __init__(self, model: keras.Model, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.model = model
        self.built = True

    def call(self, encoded: tf.Tensor) -> tf.Tensor:
        def encode(patch: tf.Tensor) -> tf.Tensor:
            pixels = decode_patch(patch, self.model.input_shape[1])
            return self.model(tf.cast(pixels[None], tf.float32), training=False)[0]

        shape = self.model.output_shape[1:]
        outputs = tf.map_fn(encode, encoded, fn_output_signature=tf.TensorSpec(shape), parallel_iterations=4)
        return tf.reshape(outputs, [-1, *shape])

    def compute_output_spec(self, encoded: keras.KerasTensor) -> keras.KerasTensor:
        return keras.KerasTensor(self.model.output_shape)

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "model": keras.saving.serialize_keras_object(self.model)}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        return cls(**{**config, "model": keras.saving.deserialize_keras_object(config["model"])})


@register
class Pool(keras.layers.Layer):
    """[items, owner, present] to each patient's mean item, or 0 for a patient with none.

    A fourth input holds attention scores, whose softmax over a patient's items weights the mean.
    """

    def call(self, inputs: list[tf.Tensor]) -> tf.Tensor:
        items, owner, present, *attention = inputs
        patients = tf.shape(present)[0]
        if not attention:
            return tf.math.unsorted_segment_mean(items, owner, patients)
        highest = tf.stop_gradient(tf.math.unsorted_segment_max(attention[0], owner, patients))
        weights = tf.exp(attention[0] - tf.gather(highest, owner))
        totals = [tf.math.unsorted_segment_sum(each, owner, patients) for each in (weights * items, weights)]
        return tf.math.divide_no_nan(*totals)

    def compute_output_shape(self, shapes: list[tuple[int, ...]]) -> tuple[int | None, ...]:
        return (None, *shapes[0][1:])
