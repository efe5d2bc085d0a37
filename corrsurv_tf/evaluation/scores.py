"""One model's predictions for one set of test patients, and every score of them."""

import dataclasses
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from corrsurv_tf import metrics
from corrsurv_tf.evaluation.timeline import STEPS, Timeline
from corrsurv_tf.metrics.kaplan_meier import Steps, kaplan_meier


@dataclasses.dataclass(frozen=True, eq=False)
class Predictions:
    risk: np.ndarray
    group: np.ndarray
    """Indexes into `baseline.GROUPS`, by cut-offs from the model's training patients."""
    survival: np.ndarray | None
    """[patients, Timeline.times], or None from a method that only ranks."""
    details: Mapping[str, Any] = dataclasses.field(default_factory=dict)
    """The model's `Fitted.details`."""

    def take(self, rows: np.ndarray) -> "Predictions":
        survival = None if self.survival is None else self.survival[rows]
        return Predictions(self.risk[rows], self.group[rows], survival, self.details)


class Tested(NamedTuple):
    """Patients, as rows of their cohort, and the predictions of one model that never saw them."""

    rows: np.ndarray
    predicted: Predictions


def score(
    time: np.ndarray,
    event: np.ndarray,
    predicted: Predictions,
    timeline: Timeline,
    blind: Steps | None = None,
) -> dict[str, float]:
    """Each measure by name. It is NaN where these patients, or this kind of model, leave it undefined.

    `blind` is the Kaplan-Meier curve whose Brier score is there to beat. By default, these patients' own.
    """
    grid, own = timeline.grid, kaplan_meier(time, event)
    auc = auc_curve(time, event, predicted.risk, timeline)
    weight = -np.diff(own.at(grid), prepend=1) * ~np.isnan(auc[:STEPS])
    scores = {
        "c_index": metrics.concordance_index(time, event, predicted.risk),
        "uno_c": metrics.uno_concordance(time, event, predicted.risk, timeline.end),
        "auc": np.nansum(weight * auc[:STEPS]) / weight.sum() if weight.any() else np.nan,
        "brier": np.nan,
        "brier_kaplan_meier": np.nan,
    }
    if predicted.survival is not None and timeline.end < time.max():
        curves = {"brier": predicted.survival[:, :STEPS], "brier_kaplan_meier": (blind or own).at(grid)}
        for name, survival in curves.items():
            survival = np.broadcast_to(survival, (len(time), STEPS))
            scores[name] = metrics.integrated_brier_score(time, event, survival, grid)
    return scores | {f"auc_{at:g}": each for at, each in zip(timeline.horizons, auc[STEPS:], strict=True)}


def auc_curve(time: np.ndarray, event: np.ndarray, risk: np.ndarray, timeline: Timeline) -> np.ndarray:
    """[Timeline.times], NaN before these patients' first event and after their follow-up."""
    times = timeline.times
    auc, usable = np.full(len(times), np.nan), times < time.max()
    auc[usable] = metrics.time_dependent_auc(time, event, risk, times[usable])
    return auc


def resamples(patients: int, count: int, seed: int) -> Iterator[np.ndarray]:
    """Bootstrap rows. One seed gives every method the same ones, so that their differences are paired."""
    random = np.random.default_rng(seed)
    return (random.integers(patients, size=patients) for _ in range(count))
