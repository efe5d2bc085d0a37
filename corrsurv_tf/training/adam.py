"""Adam on TensorFlow's fused kernel.

Keras's optimiser takes a dozen operations per variable, which on tables is as slow as the network itself.
"""

import tensorflow as tf

_BETAS, _EPSILON = (0.9, 0.999), 1e-7


class Adam:
    def __init__(self, variables: list[tf.Variable]) -> None:
        self._moments = {
            id(variable): [tf.Variable(tf.zeros(variable.shape), trainable=False) for _ in _BETAS]
            for variable in variables
        }

    @property
    def variables(self) -> list[tf.Variable]:
        return [moment for moments in self._moments.values() for moment in moments]

    def apply(
        self,
        gradients: list[tf.Tensor],
        variables: list[tf.Variable],
        step: tf.Tensor,
        rate: float,
    ) -> None:
        """Updates this replica's copies. Every replica has the same `gradients`, so the copies stay equal."""
        powers = [beta ** tf.cast(step + 1, tf.float32) for beta in _BETAS]
        for gradient, variable in zip(gradients, variables, strict=True):
            first, second = self._moments[id(variable)]
            tf.raw_ops.ResourceApplyAdam(
                var=variable.handle,
                m=first.handle,
                v=second.handle,
                beta1_power=powers[0],
                beta2_power=powers[1],
                lr=rate,
                beta1=_BETAS[0],
                beta2=_BETAS[1],
                epsilon=_EPSILON,
                grad=gradient,
            )
