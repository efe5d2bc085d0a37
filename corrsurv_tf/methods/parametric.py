"""Censored regression as in R's `survreg`, with a ridge penalty on the features.

The model is `z = precision * response - intercept + risk`, where z has a standard distribution. The risk is
survreg's linear predictor, negated and divided by its scale. In these terms the loss is convex, and a fit
with more features than patients cannot escape the penalty by shrinking the scale to 0.
"""

import abc
from collections.abc import Iterator

import numpy as np
from scipy import special

from corrsurv_tf.methods.design import FAINT_RIDGE, Design, LinearFit, Sample, TableMethod
from corrsurv_tf.methods.ridge import FINE, ROUGH, Loss, Rotation, ridge_path, ridge_penalties
from corrsurv_tf.methods.tuning import tune


class Family(abc.ABC):
    """A distribution of survival times. Its response is standardised on the training patients' `time`."""

    def __init__(self, time: np.ndarray) -> None:
        self.earliest = time[time > 0].min() / 2 if time.any() else 1.0
        response = self.response(time)
        self.centre, self.spread = response.mean(), response.std() if np.ptp(response) else 1.0

    @abc.abstractmethod
    def response(self, time: np.ndarray) -> np.ndarray:
        """The function of time that is linear in the features."""

    @abc.abstractmethod
    def hazards(self, z: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The cumulative hazard of z, the log of its hazard, and the slope of that log."""

    def standard(self, time: np.ndarray) -> np.ndarray:
        return (self.response(time) - self.centre) / self.spread

    def loss(self, sample: Sample) -> Loss:
        """Minus the log likelihood. Its own parameters are the intercept and the log of the precision."""
        response, event = self.standard(sample.time), sample.event.astype(np.float64)
        events = event.sum()

        def evaluate(risk: np.ndarray, own: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
            intercept, log_precision = own
            precision = np.exp(min(log_precision, 30))
            cumulative, log_hazard, slope = self.hazards(precision * response - intercept + risk)
            by_z = np.exp(log_hazard) - event * slope
            # The faint prior keeps the precision finite where all events come at one time.
            prior = FAINT_RIDGE * (precision - log_precision)
            value = cumulative.sum() - event @ log_hazard - events * log_precision + prior
            by_log_precision = precision * (by_z @ response) - events + FAINT_RIDGE * (precision - 1)
            return value, by_z, np.array([-by_z.sum(), by_log_precision])

        return evaluate


class WeibullFamily(Family):
    def response(self, time: np.ndarray) -> np.ndarray:
        return np.log(np.maximum(time, self.earliest))

    def hazards(self, z: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        # Far beyond any fit, exp(z) goes on as its tangent, so that a trial step cannot overflow.
        log_hazard = np.minimum(z, 30)
        return np.exp(log_hazard) * (1 + z - log_hazard), log_hazard, z < 30


class LogisticFamily(Family):
    def response(self, time: np.ndarray) -> np.ndarray:
        return time

    def hazards(self, z: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        cumulative = np.logaddexp(0, z)
        return cumulative, z - cumulative, special.expit(-z)


class ParametricFit(LinearFit):
    def __init__(
        self, design: Design, coefficients: np.ndarray, penalty: float, family: Family, own: np.ndarray
    ) -> None:
        self._family, self._intercept, self._precision = family, own[0], np.exp(own[1])
        details = {"penalty": float(penalty), "scale": float(family.spread / self._precision)}
        super().__init__(design, coefficients, details)

    def survival(self, risk: np.ndarray, times: np.ndarray) -> np.ndarray:
        z = np.add.outer(risk, self._precision * self._family.standard(np.asarray(times)) - self._intercept)
        with np.errstate(invalid="ignore"):  # a patient with no risk has no curve
            return np.exp(-self._family.hazards(z)[0])


class _Parametric(TableMethod):
    family: type[Family]

    def fit_sample(self, design: Design, sample: Sample, present: np.ndarray) -> ParametricFit:
        family, rotation = self.family(sample.time), Rotation(sample)
        candidates = ridge_penalties(sample)

        def held_out_losses(held_out: np.ndarray) -> Iterator[float]:
            training, judged = rotation.sample.take(~held_out), rotation.sample.take(held_out)
            loss = family.loss(judged)
            for coefficients, own in ridge_path(training, family.loss(training), candidates, ROUGH, 2):
                yield loss(judged.x @ coefficients, own)[0]

        penalties = tune(candidates, held_out_losses, sample.event, self.study.seed)
        ((rotated, own),) = ridge_path(rotation.sample, family.loss(sample), penalties[-1:], FINE, 2)
        return ParametricFit(design, rotation.undo(rotated), penalties[-1], family, own)


class Weibull(_Parametric):
    """Log time has an extreme-value distribution. Time 0 counts as half the least positive time."""

    family = WeibullFamily


class Logistic(_Parametric):
    """Time itself has a logistic distribution."""

    family = LogisticFamily
