"""Our Keras layers. Importing this package registers them, so that `model.keras` opens in safe mode."""

from corrsurv_tf.runtime import start_tensorflow

start_tensorflow()

from corrsurv_tf.layers import bags, members, output, pixels, stain, tables  # noqa: E402, F401
from corrsurv_tf.layers.losses import CorrelationLoss, CoxLoss  # noqa: E402

__all__ = ["CorrelationLoss", "CoxLoss"]
