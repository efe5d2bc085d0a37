"""Measures of survival predictions, as plain functions on arrays. A higher risk means an earlier event."""

from corrsurv_tf.metrics.concordance import concordance_index

__all__ = ["concordance_index"]
