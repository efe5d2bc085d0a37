"""From a Cox risk to a survival curve, a percentile and a risk group."""

import dataclasses
from collections.abc import Sequence

import numpy as np

GROUPS = ("low", "intermediate", "high")
GRID = 30
"""Steps in both grids: coarse, so that a model holds no patient's time or risk."""
_CROWD = 5  # a time that this many events share, and a tenth of all, is nobody's own


@dataclasses.dataclass(frozen=True, eq=False)
class Baseline:
    times: np.ndarray
    """Increasing, from 0 to about the end of follow-up."""
    cumulative_hazard: np.ndarray
    """At `times`, for a risk of 0. It is linear in between."""
    quantiles: np.ndarray
    """The training patients' risks at evenly spaced probabilities from 0 to 1."""

    def hazard(self, times: Sequence[float] | np.ndarray) -> np.ndarray:
        return np.interp(times, self.times, self.cumulative_hazard)

    def survival(self, risk: np.ndarray, times: Sequence[float] | np.ndarray) -> np.ndarray:
        """[patients, times]: exp(-H(t) exp(risk))."""
        return np.exp(-np.outer(np.exp(np.minimum(risk, 50)), self.hazard(times)))

    def percentile(self, risk: np.ndarray) -> np.ndarray:
        return np.interp(risk, self.quantiles, np.linspace(0, 100, len(self.quantiles)))

    @property
    def cutoffs(self) -> np.ndarray:
        """The risks that split the training patients into equal groups."""
        return np.quantile(self.quantiles, np.arange(1, len(GROUPS)) / len(GROUPS))

    def group(self, risk: np.ndarray) -> np.ndarray:
        """An index into GROUPS, or -1 where there is no risk."""
        return np.where(np.isnan(risk), -1, np.searchsorted(self.cutoffs, risk))


def breslow(time: np.ndarray, event: np.ndarray, risk: np.ndarray, at: np.ndarray) -> np.ndarray:
    """Breslow's cumulative baseline hazard at the times `at`."""
    distinct, index = np.unique(time, return_inverse=True)
    at_risk = np.cumsum(np.bincount(index, np.exp(risk))[::-1])[::-1]
    hazard = np.cumsum(np.bincount(index, event) / at_risk)
    return np.concatenate([[0.0], hazard])[np.searchsorted(distinct, at, side="right")]


def fit_baseline(time: np.ndarray, event: np.ndarray, risk: np.ndarray) -> Baseline:
    """Fits on training patients, whose `risk` is centred near 0 and, for a network, out of fold."""
    probabilities = np.linspace(0, 1, GRID + 1)
    steps = np.concatenate([[0], np.quantile(time[event], probabilities[1:]), [time.max()]])
    times = np.unique([*(float(f"{step:.2g}") for step in steps), *_jumps(time[event])])
    quantiles = np.quantile(risk, np.clip(probabilities, 0.01, 0.99)).round(3)
    # The tilt keeps them strictly increasing, and tied patients off a cut-off where rounding would decide.
    quantiles += 1e-4 * (1 + probabilities)
    return Baseline(times, breslow(time, event, np.clip(risk, -50, 50), times), quantiles)


def _jumps(event_times: np.ndarray) -> np.ndarray:
    """Both sides of each time that many events share, as with yearly visits: a line would blur the jump."""
    distinct, counts = np.unique(event_times, return_counts=True)
    crowded = distinct[counts >= max(_CROWD, len(event_times) / 10)]
    return np.concatenate([crowded * (1 - 1e-9), crowded])
