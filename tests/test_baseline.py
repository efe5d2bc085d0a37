import numpy as np
import pandas as pd
import pytest
from lifelines import CoxPHFitter

from corrsurv_tf.baseline import GRID, breslow, fit_baseline
from tests.cohorts import table_cohort


def test_survival_agrees_with_lifelines_on_a_coarse_grid():
    cohort = table_cohort(600)
    frame = pd.DataFrame(
        {"time": cohort.time, "event": cohort.event, "x": cohort.views["genes"].values[:, 0]}
    )
    cox = CoxPHFitter().fit(frame, "time", "event")
    risk = cox.predict_log_partial_hazard(frame).to_numpy()
    baseline = fit_baseline(cohort.time, cohort.event, risk)
    expected = cox.predict_survival_function(frame, [50, 200, 600]).to_numpy().T
    assert baseline.survival(risk, [50, 200, 600]) == pytest.approx(expected, abs=0.02)
    assert len(baseline.times) <= GRID + 2
    assert np.bincount(baseline.group(risk)) == pytest.approx(200, abs=3)


def test_events_found_at_yearly_visits_count_from_the_visit_and_not_before():
    time, event, risk = np.repeat([365.0, 730, 1095], 20), np.ones(60, bool), np.zeros(60)
    at = np.array([200, 365, 400, 1095])
    assert fit_baseline(time, event, risk).hazard(at) == pytest.approx(breslow(time, event, risk, at))
