"""Kaplan-Meier estimates of survival and of censoring, quick enough for every resample of a bootstrap."""

import dataclasses

import numpy as np
from numpy.typing import ArrayLike

from corrsurv_tf.metrics.arrays import as_outcomes


@dataclasses.dataclass(frozen=True, eq=False)
class Steps:
    """A function that starts at 1, and falls to `values` at `times`."""

    times: np.ndarray
    values: np.ndarray

    def at(self, times: ArrayLike) -> np.ndarray:
        return np.append(1.0, self.values)[np.searchsorted(self.times, np.asarray(times), side="right")]

    def before(self, times: ArrayLike) -> np.ndarray:
        return np.append(1.0, self.values)[np.searchsorted(self.times, np.asarray(times), side="left")]


def kaplan_meier(time: ArrayLike, event: ArrayLike) -> Steps:
    """The probability of having had no event."""
    times, at_risk, events, _ = _life_table(time, event)
    return Steps(times, np.cumprod(1 - events / at_risk))


def uncensored(time: ArrayLike, event: ArrayLike) -> Steps:
    """The reverse estimate: the probability of still being followed. At a tie, events come first."""
    times, at_risk, events, censored = _life_table(time, event)
    return Steps(times, np.cumprod(1 - censored / np.maximum(at_risk - events, 1)))


def _life_table(time: ArrayLike, event: ArrayLike) -> tuple[np.ndarray, ...]:
    time, event = as_outcomes(time, event)
    times, index, leaving = np.unique(time, return_inverse=True, return_counts=True)
    events = np.bincount(index, event)
    return times, np.cumsum(leaving[::-1])[::-1], events, leaving - events
