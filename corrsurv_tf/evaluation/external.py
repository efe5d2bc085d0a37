"""A frozen model's accuracy on another cohort."""

import dataclasses
from typing import Any

import numpy as np
import pandas as pd

from corrsurv_tf.baseline import Baseline
from corrsurv_tf.cohort.cohort import StudyData
from corrsurv_tf.cohort.contract import Contract
from corrsurv_tf.cohort.outcomes import Outcomes
from corrsurv_tf.config.study import Study
from corrsurv_tf.errors import InputError
from corrsurv_tf.evaluation.columns import columns_within
from corrsurv_tf.evaluation.folds import Fold, stratified
from corrsurv_tf.evaluation.scores import Predictions, Tested, resamples, score
from corrsurv_tf.evaluation.timeline import Timeline, make_timeline
from corrsurv_tf.evaluation.within import breakdown
from corrsurv_tf.metrics import concordance_index
from corrsurv_tf.metrics.intervals import Estimate, over_resamples
from corrsurv_tf.progress import log, progress

_SCALE = 8
"""Events this many times earlier or later than in training point to another unit: a year is 12 months."""


@dataclasses.dataclass(frozen=True, eq=False)
class Validation:
    data: StudyData
    study: Study
    contract: Contract
    timeline: Timeline
    tested: Tested
    estimates: dict[str, Estimate]
    observed_events: int
    expected_events: float
    """Like `observed_events`, up to the end of the model's survival curve."""
    within: pd.DataFrame

    def __repr__(self) -> str:
        c_index, patients = self.estimates["c_index"].value, len(self.tested.rows)
        return f"<C-index on {patients} patients: {self.contract.method} {c_index:.3f}. See .metrics>"

    @property
    def simulated(self) -> bool:
        return self.study.simulated or self.contract.simulated

    @property
    def metrics(self) -> dict[str, Any]:
        """Plain numbers by name. Each estimate has `NAME_low` and `NAME_high` beside it."""
        metrics = {
            "method": self.contract.method,
            "simulated": self.simulated,
            "patients": len(self.tested.rows),
            "events": self.data.cohort.event[self.tested.rows].sum(),
            "patients_without_risk": self.data.in_study.sum() - len(self.tested.rows),
            "observed_events": self.observed_events,
            "expected_events": self.expected_events,
            "integrated_until": self.timeline.end,
        }
        for name, estimate in self.estimates.items():
            metrics |= estimate.columns(name)
        return metrics


def check_same_outcome(outcomes: Outcomes, contract: Contract, source: object) -> None:
    """Refuses outcomes that the model does not predict. Messages name `source`, the clinical table."""
    if outcomes.endpoint and contract.endpoint and outcomes.endpoint.lower() != contract.endpoint.lower():
        raise InputError(
            f"{source}: its endpoint is {outcomes.endpoint}, and the model's is {contract.endpoint}.\n"
            "Choose the model's with clinical.endpoint, or train a model on this one."
        )
    if outcomes.unit and contract.unit and outcomes.unit != contract.unit:
        raise InputError(
            f"{source}: its time unit is {outcomes.unit}, and the model's is {contract.unit}.\nConvert the "
            f"times. Where the file itself shows their unit, --set clinical.unit={contract.unit} does so."
        )
    typical, trained = outcomes.time[outcomes.event].median(), np.median(contract.baseline.times)
    if typical < trained / _SCALE or typical > trained * _SCALE:
        finding = (
            f"{source}: events come at about time {typical:g}, and came at {trained:g} in training.\n"
            "That looks like another time unit."
        )
        if not outcomes.unit:
            raise InputError(
                f"{finding} Convert the times or, if the unit is the same, state it: "
                f"--set clinical.unit={contract.unit or 'days'}"
            )
        log.warning(f"{finding} If it is, the calibration and the Brier score mean nothing.")


def validate(data: StudyData, study: Study, contract: Contract, risk: np.ndarray) -> Validation:
    """Scores `risk`, the model's output for `data.cohort`, on the study's patients who have one."""
    from corrsurv_tf.evaluation.diagnostics import cox_slope

    columns = columns_within(data, study.evaluation)
    rows = np.flatnonzero(data.in_study & ~np.isnan(risk))
    time, event, risk = data.cohort.time[rows], data.cohort.event[rows], risk[rows].astype(np.float64)
    if np.isnan(concordance_index(time, event, risk)):
        raise InputError(
            f"The model cannot be evaluated on {len(rows)} patients with {event.sum()} events.\n"
            "It takes patients with one of the model's views, and an event that another of them outlived."
        )
    baseline = Baseline(**{name: np.array(values) for name, values in contract.baseline})
    last = baseline.times[-1]
    horizons = [each for each in study.horizons or contract.horizons if each <= last]
    if len(horizons) < len(study.horizons or ()):
        log.warning(f"The model predicts survival from 0 to {last:g}. Later horizons are left out.")
    timeline = make_timeline(time, horizons, limit=last)
    predicted = Predictions(risk, baseline.group(risk), baseline.survival(risk, timeline.times))
    observed = event & (time <= last)
    expected = np.interp(time, baseline.times, baseline.cumulative_hazard) * np.exp(np.minimum(risk, 50))

    def measure(at: np.ndarray) -> dict[str, float]:
        ratio = observed[at].sum() / expected[at].sum() if expected[at].any() else np.nan
        return score(time[at], event[at], predicted.take(at), timeline) | {"observed_to_expected": ratio}

    count = study.evaluation.bootstraps
    draws = progress(resamples(len(rows), count, study.seed), "Bootstrap", count, "resample")
    resampled = pd.DataFrame([measure(at) for at in draws])
    estimates = {
        name: over_resamples(value, resampled[name].to_numpy())
        for name, value in measure(np.arange(len(rows))).items()
    }
    estimates["calibration_slope"] = cox_slope(time, event, risk)
    tested = Tested(rows, predicted)
    # A column's own effect is learned in this cohort, so it needs folds, though the model does not.
    numbers = stratified(event, 5, np.random.default_rng(study.seed))
    folds = [Fold("", str(each), rows[numbers != each], rows[numbers == each]) for each in np.unique(numbers)]
    within = breakdown(data.cohort, columns, {contract.method: [tested]}, folds, 1 / 4)
    counts = int(observed.sum()), float(expected.sum())
    return Validation(data, study, contract, timeline, tested, estimates, *counts, within)
