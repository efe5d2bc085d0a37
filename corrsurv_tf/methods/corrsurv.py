"""The default method: five members, each a network and two additive models, weighted out of fold."""

import numpy as np

from corrsurv_tf.cohort.cohort import Cohort
from corrsurv_tf.cohort.views import TableView
from corrsurv_tf.config.views import COVARIATES
from corrsurv_tf.methods.additive import PARTS, fit_terms
from corrsurv_tf.methods.network import NetworkMethod
from corrsurv_tf.methods.registry import DEFAULT_ENCODER
from corrsurv_tf.methods.tuning import FOLDS
from corrsurv_tf.models.additive import Term
from corrsurv_tf.models.network import Architecture
from corrsurv_tf.training.stages import Stage
from corrsurv_tf.training.trainer import Loss, Update

LEARNING_RATE = 3e-3
_DROPOUT = 0.5
# The shares expected before any validation. Pixels reach the risk through the network alone.
_ADDITIVE_SHARE, _NETWORK_SHARE, _PIXEL_SHARE = 0.45, 0.15, 0.5


class CorrSurv(NetworkMethod):
    members = FOLDS
    hidden = 32
    scaling = "rank"
    pooling = "attention"
    encoder = DEFAULT_ENCODER
    products = True
    additive = True
    share_spread = 0.2

    def trains_on(self, cohort: Cohort) -> np.ndarray:
        return cohort.present.any(axis=1)

    def stages(self, cohort: Cohort, held_out: np.ndarray, architecture: Architecture) -> list[Stage]:
        pairs = sum(view.present for name, view in cohort.views.items() if name != COVARIATES)
        patients: dict[Loss, np.ndarray] = {
            "correlation": np.greater(pairs, 1),
            "survival": cohort.has_outcome & cohort.present.all(axis=1),
        }
        if not (self.study.model.correlate and held_out[patients["correlation"]].any(axis=0).all()):
            del patients["correlation"]
        rate = self.study.training.learning_rate or LEARNING_RATE
        return [
            Stage.of(Update(loss, rate, dropout=_DROPOUT), rows, held_out) for loss, rows in patients.items()
        ]

    def terms(
        self, cohort: Cohort, tables: dict[str, TableView], patterns: np.ndarray, held_out: np.ndarray
    ) -> dict[str, Term]:
        settings = self.study.model
        return fit_terms(cohort, tables, patterns, held_out, settings.max_features, settings.correlate)

    def priors(self, patterns: np.ndarray, terms: dict[str, Term]) -> list[tuple[str, np.ndarray]]:
        pixels = patterns[:, [name not in terms for name in self.views]].any(axis=1)
        parts = [("network", np.where(pixels, _PIXEL_SHARE, _NETWORK_SHARE))]
        if terms:
            parts += [(f"{part} additive", own * _ADDITIVE_SHARE) for own in np.eye(len(patterns)) for part in PARTS]
        return parts
