"""What our layers share."""

import keras

register = keras.saving.register_keras_serializable("corrsurv")


def fitted(layer: keras.layers.Layer, name: str, *shape: int, dtype: str = "float32") -> keras.Variable:
    """A value that is fitted outside the training loop. As a variable, it can change under a reused trace."""
    return layer.add_weight(name=name, shape=shape, dtype=dtype, initializer="zeros", trainable=False)
