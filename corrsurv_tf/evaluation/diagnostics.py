"""Small survival models of predictions, by lifelines: hazard ratios, calibration, proportional hazards."""

import dataclasses
import warnings

import numpy as np
import pandas as pd
from lifelines import CoxPHFitter, KaplanMeierFitter
from lifelines.statistics import multivariate_logrank_test, proportional_hazard_test

from corrsurv_tf.metrics.intervals import Estimate


@dataclasses.dataclass(frozen=True)
class Period:
    start: float
    end: float
    log_hazard_ratio: Estimate


def cox_slope(time: np.ndarray, event: np.ndarray, predictor: np.ndarray) -> Estimate:
    """The Cox coefficient of `predictor`, with its Wald interval. Of a log hazard, the calibration slope."""
    model = _cox(_frame(time, event, predictor))
    if model is None:
        return Estimate()
    return Estimate(*model.summary.loc["x", ["coef", "coef lower 95%", "coef upper 95%", "p"]])


def log_rank(time: np.ndarray, event: np.ndarray, group: np.ndarray) -> float:
    """The p-value, which holds for another cohort's risk groups and not for cross-validated ones."""
    return float(multivariate_logrank_test(time, group, event).p_value)


def proportional_hazards(time: np.ndarray, event: np.ndarray, risk: np.ndarray) -> tuple[float, list[Period]]:
    """Grambsch and Therneau's p-value, and the effect of `risk` in periods with equally many events."""
    frame = _frame(time, event, risk)
    model = _cox(frame)
    if model is None or event.sum() < 10:
        return np.nan, []
    test = proportional_hazard_test(model, frame, time_transform="km")
    shares = np.linspace(0, 1, np.clip(event.sum() // 30, 2, 5) + 1)[1:]
    periods, start, at_risk = [], 0.0, np.ones(len(time), bool)
    for end in np.unique(np.quantile(time[event], shares, method="lower")):
        effect = cox_slope(time[at_risk], (event & (time <= end))[at_risk], risk[at_risk])
        periods.append(Period(start, end, effect))
        start, at_risk = end, time > end
    return float(test.p_value[0]), periods


def survival_curve(time: np.ndarray, event: np.ndarray) -> pd.DataFrame:
    """The Kaplan-Meier estimate, indexed by time: `survival`, and its 95% interval `low` to `high`."""
    fitted = KaplanMeierFitter().fit(time, event)
    curve = fitted.survival_function_.join(fitted.confidence_interval_)
    return curve.set_axis(["survival", "low", "high"], axis=1)


def calibration(time: np.ndarray, event: np.ndarray, survival: np.ndarray, horizon: float) -> pd.DataFrame:
    """Groups of patients by their predicted `survival`: its mean, and their `survival_curve` at `horizon`."""
    count = np.clip(len(time) // 60, 3, 8)
    group = np.searchsorted(np.quantile(survival, np.arange(1, count) / count), survival)
    rows = []
    for members in (group == each for each in np.unique(group)):
        observed = survival_curve(time[members], event[members]).loc[:horizon].iloc[-1]
        if time[members].max() >= horizon or observed["survival"] == 0:
            rows.append([survival[members].mean(), *observed])
    return pd.DataFrame(rows, columns=["predicted", "survival", "low", "high"])


def _frame(time: np.ndarray, event: np.ndarray, predictor: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame({"time": time, "event": event, "x": predictor.astype(float)})


def _cox(frame: pd.DataFrame) -> CoxPHFitter | None:
    """None where no finite coefficient exists: no event, one value for all, or a perfect separation."""
    if not frame["event"].any() or frame["x"].nunique() < 2:
        return None
    try:
        with warnings.catch_warnings(action="ignore"):
            model = CoxPHFitter().fit(frame, "time", "event")
            return model if model.standard_errors_["x"] * frame["x"].std() < 10 else None
    except (ValueError, ZeroDivisionError):
        return None
