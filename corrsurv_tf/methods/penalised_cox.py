"""Cox models whose penalty is chosen by the cross-validated partial likelihood."""

import functools
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

import numpy as np

from corrsurv_tf.baseline import fit_baseline
from corrsurv_tf.methods.design import Design, LinearFit, Sample, TableMethod
from corrsurv_tf.methods.elastic_net import elastic_net_path, elastic_net_penalties
from corrsurv_tf.methods.interface import Exportable
from corrsurv_tf.methods.partial_likelihood import PartialLikelihood
from corrsurv_tf.methods.ridge import FINE, ROUGH, Rotation, ridge_path, ridge_penalties
from corrsurv_tf.methods.tuning import tune
from corrsurv_tf.runtime import start_tensorflow

if TYPE_CHECKING:
    import keras


class CoxFit(LinearFit, Exportable):
    def __init__(self, design: Design, sample: Sample, coefficients: np.ndarray, penalty: float) -> None:
        super().__init__(design, coefficients, {"penalty": float(penalty)})
        self.baseline = fit_baseline(sample.time, sample.event, self.score(sample.x))

    def keras_model(self, horizons: tuple[float, ...]) -> "keras.Model":
        start_tensorflow()
        from corrsurv_tf.models.linear import linear_model

        design = self.design
        coefficients = design.by_view(self.coefficients)
        return linear_model(design.transforms, design.tables, coefficients, self.baseline, horizons)


class RidgeCox(TableMethod):
    def fit_sample(self, design: Design, sample: Sample, present: np.ndarray) -> CoxFit:
        rotation = Rotation(sample)
        penalties = _tune(rotation.sample, ridge_cox_path, ridge_penalties(sample), self.study.seed)
        (rotated,) = ridge_cox_path(rotation.sample, penalties[-1:], FINE)
        return CoxFit(design, sample, rotation.undo(rotated), penalties[-1])


class ClinicalCox(RidgeCox):
    """Sees only the covariates, which are not shrunk: an ordinary Cox model."""


class ElasticNetCox(TableMethod):
    l1_share = 0.5

    def fit_sample(self, design: Design, sample: Sample, present: np.ndarray) -> CoxFit:
        path = functools.partial(elastic_net_path, l1_share=self.l1_share)
        penalties = _tune(sample, path, elastic_net_penalties(sample, self.l1_share), self.study.seed)
        *_, coefficients = path(sample, penalties, FINE)
        return CoxFit(design, sample, coefficients, penalties[-1])


class LassoCox(ElasticNetCox):
    l1_share = 1.0


def ridge_cox_path(sample: Sample, penalties: np.ndarray, tolerance: float) -> Iterator[np.ndarray]:
    likelihood = PartialLikelihood(sample.time, sample.event)

    def loss(risk: np.ndarray, none: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        return *likelihood.loss_and_gradient(risk), none

    return (coefficients for coefficients, _ in ridge_path(sample, loss, penalties, tolerance))


def _tune(
    sample: Sample,
    path: Callable[[Sample, np.ndarray, float], Iterator[np.ndarray]],
    penalties: np.ndarray,
    seed: int,
) -> np.ndarray:
    everyone = PartialLikelihood(sample.time, sample.event)

    def held_out_losses(held_out: np.ndarray) -> Iterator[float]:
        # What the held-out patients add to the loss (Verweij and van Houwelingen 1993). Their own risk sets
        # would be too small to judge by.
        training = sample.take(~held_out)
        trained = PartialLikelihood(training.time, training.event)
        for coefficients in path(training, penalties, ROUGH):
            risk = sample.x @ coefficients
            yield everyone.loss(risk) - trained.loss(risk[~held_out])

    return tune(penalties, held_out_losses, sample.event, seed)
