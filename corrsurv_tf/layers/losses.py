"""The two losses as layers. Each calls `add_loss`, and returns the loss: one per member, if there are any."""

from typing import Any

import keras
import tensorflow as tf

from corrsurv_tf import losses
from corrsurv_tf.layers.base import register


class _LossLayer(keras.layers.Layer):
    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**{**kwargs, "autocast": False, "dtype": "float32"})

    def _report(self, by_member: tf.Tensor) -> tf.Tensor:
        by_member = tf.cast(by_member, tf.float32)
        self.add_loss(tf.reduce_mean(by_member))
        return by_member[0] if by_member.shape[0] == 1 else by_member


def _loss_shape(members: int) -> tuple[int, ...]:
    return () if members == 1 else (members,)


@register
class CoxLoss(_LossLayer):
    """`CoxLoss(ties)([time, event, risk])`, with patient weights as an optional last item.

    Give `time` a float64 or integer input where times differ only beyond seven digits.
    """

    def __init__(self, ties: str = "breslow", **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if ties not in losses.TIES:
            raise ValueError(f"`ties` must be one of {losses.TIES}. Received: {ties!r}")
        self.ties = ties

    def call(self, inputs: list[tf.Tensor]) -> tf.Tensor:
        time, event, risk, *weights = inputs
        return self._report(losses.cox_loss_by_member(time, event, risk, self.ties, *weights))

    def compute_output_shape(self, shapes: list[tuple[int, ...]]) -> tuple[int, ...]:
        return _loss_shape(shapes[2][1] if len(shapes[2]) > 1 else 1)

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "ties": self.ties}


@register
class CorrelationLoss(_LossLayer):
    """`CorrelationLoss()([a, b, ...])`. A last item of another shape than the views is patient weights."""

    def call(self, inputs: list[tf.Tensor]) -> tf.Tensor:
        if len(inputs) > 2 and inputs[-1].shape[1:] != inputs[0].shape[1:]:
            return self._report(losses.correlation_loss_by_member(inputs[:-1], inputs[-1]))
        return self._report(losses.correlation_loss_by_member(inputs))

    def compute_output_shape(self, shapes: list[tuple[int, ...]]) -> tuple[int, ...]:
        return _loss_shape(shapes[0][1] if len(shapes[0]) > 2 else 1)
