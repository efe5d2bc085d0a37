"""Measures of survival predictions, as plain functions on arrays. A higher risk means an earlier event."""

from corrsurv_tf.metrics.concordance import concordance_index, uno_concordance
from corrsurv_tf.metrics.over_time import brier_score, integrated_brier_score, time_dependent_auc

__all__ = [
    "brier_score",
    "concordance_index",
    "integrated_brier_score",
    "time_dependent_auc",
    "uno_concordance",
]
