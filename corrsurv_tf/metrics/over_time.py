"""Accuracy at given times. A patient whose status then is known stands in for those censored earlier."""

import numpy as np
from numpy.typing import ArrayLike

from corrsurv_tf.errors import InputError, examples
from corrsurv_tf.metrics.arrays import as_outcomes, per_patient
from corrsurv_tf.metrics.kaplan_meier import kaplan_meier, uncensored


def brier_score(time: ArrayLike, event: ArrayLike, survival: ArrayLike, times: ArrayLike) -> np.ndarray:
    """[times]: the mean squared error of `survival` [patients, times] (Graf et al. 1999). Lower is better."""
    cases, controls = _known_status(time, event, times)
    survival = np.asarray(survival, np.float64)
    if survival.shape != cases.shape:
        raise InputError(f"survival must be [patients, times], which is {cases.shape}, not {survival.shape}.")
    return (cases * survival**2 + controls * (1 - survival) ** 2).mean(axis=0)


def integrated_brier_score(time: ArrayLike, event: ArrayLike, survival: ArrayLike, times: ArrayLike) -> float:
    """The Brier score's average from the first of the increasing `times` to the last."""
    times = np.asarray(times, np.float64)
    if times.size < 2 or (np.diff(times) <= 0).any():
        raise InputError("The integrated Brier score needs two or more times, in increasing order.")
    return float(np.trapezoid(brier_score(time, event, survival, times), times) / (times[-1] - times[0]))


def time_dependent_auc(time: ArrayLike, event: ArrayLike, risk: ArrayLike, times: ArrayLike) -> np.ndarray:
    """[times]: how often a patient with an event by then outranks one without (Uno et al. 2007).

    NaN at a time before the first event.
    """
    cases, controls = _known_status(time, event, times)
    risk = per_patient("risk", risk, len(cases))
    order = np.argsort(risk)
    below = np.concatenate([np.zeros_like(controls[:1]), np.cumsum(controls[order], axis=0)])
    outranked = sum(below[np.searchsorted(risk[order], risk, side)] for side in ("left", "right")) / 2
    with np.errstate(invalid="ignore"):
        return (cases * outranked).sum(axis=0) / (cases.sum(axis=0) * below[-1])


def net_benefit(
    time: ArrayLike, event: ArrayLike, probability: ArrayLike, horizon: float, thresholds: np.ndarray
) -> np.ndarray:
    """[thresholds]: true less weighted false positives per patient (Vickers et al. 2008).

    A patient is positive if their `probability` of an event by `horizon` is at least the threshold.
    """
    time, event = as_outcomes(time, event)
    probability = per_patient("probability", probability, len(time))
    check_follow_up(time, np.array([horizon]))
    benefit = np.zeros(len(thresholds))
    for index, threshold in enumerate(thresholds):
        positive = probability >= threshold
        spared = kaplan_meier(time[positive], event[positive]).at(horizon)
        benefit[index] = positive.mean() * (1 - spared - spared * threshold / (1 - threshold))
    return benefit


def check_follow_up(time: np.ndarray, times: np.ndarray) -> None:
    last = time.max(initial=0)
    outside = times[~((times >= 0) & (times < last))]
    if len(outside):
        raise InputError(
            f"Time {examples(f'{each:g}' for each in outside)} is outside the follow-up. "
            f"The usable range is from 0 to just under {last:g}."
        )


def _known_status(time: ArrayLike, event: ArrayLike, times: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """The weights [patients, times] of those with an event by each time, and of those followed past it."""
    time, event = as_outcomes(time, event)
    times = np.atleast_1d(np.asarray(times, np.float64))
    check_follow_up(time, times)
    followed, past = uncensored(time, event), time[:, None] > times
    return ~past * (event / followed.before(time))[:, None], past / followed.at(times)
