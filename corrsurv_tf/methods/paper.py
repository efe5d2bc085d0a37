"""The networks of Yao et al. 2017. Each trains on the patients who have all of its views."""

import numpy as np

from corrsurv_tf.cohort.cohort import Cohort
from corrsurv_tf.methods.network import NetworkMethod
from corrsurv_tf.models.network import Architecture
from corrsurv_tf.training.stages import Stage
from corrsurv_tf.training.trainer import Loss, Update

LEARNING_RATE = 1e-3


class CoxNetwork(NetworkMethod):
    """CNN-Surv and FCN-Surv: a view's network, then the Cox loss."""

    steps: tuple[tuple[Loss, bool], ...] = (("survival", True),)
    """Each stage's loss, and whether it trains the views' networks."""

    def stages(self, cohort: Cohort, held_out: np.ndarray, architecture: Architecture) -> list[Stage]:
        rate = self.study.training.learning_rate or LEARNING_RATE
        return [
            Stage.of(
                Update(loss, rate, trains_encoders), cohort.has_outcome | (loss == "correlation"), held_out
            )
            for loss, trains_encoders in self.steps
        ]


class DeepCorrSurv(CoxNetwork):
    """Correlates the views' networks, then fine-tunes every weight on the Cox loss."""

    steps = (("correlation", True), ("survival", True))


class DeepCorrDeepSurv(CoxNetwork):
    """Correlates the views' networks, freezes them, and trains a DeepSurv on what they share."""

    steps = (("correlation", True), ("survival", False))
