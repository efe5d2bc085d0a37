"""The default method: five members, each a network and two regressions, weighted out of fold."""

import itertools

import numpy as np

from corrsurv_tf.cohort.cohort import Cohort
from corrsurv_tf.errors import InputError
from corrsurv_tf.methods.network import LEAST_EVENTS, NetworkMethod
from corrsurv_tf.methods.network_fit import patient_tables
from corrsurv_tf.methods.registry import DEFAULT_ENCODER
from corrsurv_tf.methods.regressions import PARTS, fit_regressions
from corrsurv_tf.methods.tuning import FOLDS
from corrsurv_tf.models.branches import PixelBranch
from corrsurv_tf.models.network import Architecture, Network
from corrsurv_tf.models.terms import Regressions
from corrsurv_tf.progress import log
from corrsurv_tf.training.stages import Stage
from corrsurv_tf.training.trainer import Update

LEARNING_RATE = 3e-3
_DROPOUT = 0.5
_ENOUGH_EVENTS = 20  # with fewer, the network only adds noise to regressions that have many more
# The shares expected before any validation. Raw pixels reach the risk through the network alone.
_REGRESSION_SHARES, _NETWORK_SHARE, _PIXEL_SHARE = {"dense": 0.35, "sparse": 0.45}, 0.15, 0.5


class CorrSurv(NetworkMethod):
    members = FOLDS
    hidden = 32
    scaling = "normal"
    pooling = "attention"
    encoder = DEFAULT_ENCODER
    products = True
    share_spread = 0.12

    def trains_on(self, cohort: Cohort) -> np.ndarray:
        return cohort.has_a_view

    def stages(self, cohort: Cohort, held_out: np.ndarray, architecture: Architecture) -> list[Stage]:
        """The network learns risk only from patients with every view, so it cannot learn from an absence."""
        rate, present, stages = self.study.training.learning_rate or LEARNING_RATE, cohort.present, []
        paired = np.zeros(len(cohort), bool)
        for pair in architecture.pairs:
            paired |= present[:, pair].all(axis=1)
        if self.study.model.correlate and held_out[paired].sum(axis=0).min() > 1:
            stages.append(Stage.of(Update("correlation", rate, dropout=_DROPOUT), paired, held_out))
        complete = cohort.has_outcome & present.all(axis=1)
        pixels = any(isinstance(branch, PixelBranch) for branch in architecture.branches)
        needed = LEAST_EVENTS if pixels else np.clip(cohort.event.sum() / 2, LEAST_EVENTS, _ENOUGH_EVENTS)
        if cohort.event[complete].sum() >= needed:
            stages.append(Stage.of(Update("survival", rate, dropout=_DROPOUT), complete, held_out))
        elif pixels:
            raise InputError(
                f"The CNN learns from patients who have every view, and they have fewer than {LEAST_EVENTS} "
                "events.\nUse a frozen encoder, or leave out the rarest view."
            )
        return stages

    def regress(
        self, network: Network, cohort: Cohort, patterns: np.ndarray, held_out: np.ndarray
    ) -> tuple[Regressions | None, list[np.ndarray]]:
        _warn_of_gaps(cohort)
        if not (tables := patient_tables(network, cohort)):
            return None, []
        regressions, scores = fit_regressions(cohort, tables, patterns, held_out, self.study.model)
        return regressions, [scores]

    def priors(self, patterns: np.ndarray, regressions: Regressions | None) -> list[tuple[str, np.ndarray]]:
        if regressions is None:
            return super().priors(patterns, regressions)
        has_pixels = patterns[:, [name not in regressions.transforms for name in self.views]].any(axis=1)
        return [
            ("network", np.where(has_pixels, _PIXEL_SHARE, _NETWORK_SHARE)),
            *(
                (f"{part} regression", own * _REGRESSION_SHARES[part])
                for own in np.eye(len(patterns))
                for part in PARTS
            ),
        ]


def _warn_of_gaps(cohort: Cohort) -> None:
    present = cohort.present[cohort.event]
    for name in itertools.compress(cohort.views, ~present.any(axis=0)):
        log.warning(f'No training patient with the view "{name}" had the event, so it tells no risk.')
    if not present[:, present.any(axis=0)].all(axis=1).any():
        log.warning(
            "No training patient with every view had the event, so nothing shows how far the views repeat "
            "each other. New patients who have them all are ranked, but their survival curves are not "
            "calibrated."
        )
