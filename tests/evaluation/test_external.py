import dataclasses

import numpy as np
import pandas as pd
import pytest

from corrsurv_tf.baseline import GROUPS, fit_baseline
from corrsurv_tf.cohort.contract import Contract
from corrsurv_tf.cohort.outcomes import Outcomes
from corrsurv_tf.config.study import Study
from corrsurv_tf.errors import InputError
from corrsurv_tf.evaluation import diagnostics
from corrsurv_tf.evaluation.external import check_same_outcome, validate
from corrsurv_tf.metrics import concordance_index
from corrsurv_tf.reporting.findings import evaluate_findings
from tests.cohorts import cohort_with
from tests.evaluation.toy_methods import study_data

STUDY = Study(evaluation={"bootstraps": 100})
RISK = np.random.default_rng(0).normal(size=1000)
TRAINING = cohort_with({}, RISK, seed=1)
BASELINE = vars(fit_baseline(TRAINING.time, TRAINING.event, RISK))
CONTRACT = Contract(
    method="true_risk",
    views={},
    horizons=(365,),
    groups=GROUPS,
    baseline=BASELINE,
    endpoint="OS",
    unit="days",
)


def validated(true_risk, risk=RISK):
    return validate(study_data(cohort_with({}, true_risk, seed=2)), STUDY, CONTRACT, risk)


def test_the_true_model_is_calibrated():
    result = validated(RISK)
    for name in "calibration_slope", "observed_to_expected":
        assert result.estimates[name].low < 1 < result.estimates[name].high
    metrics, cohort = result.metrics, result.data.cohort
    assert metrics["c_index_low"] < metrics["c_index"] == concordance_index(cohort.time, cohort.event, RISK)
    assert f"{metrics['c_index']:.3f}" in repr(result) and len(repr(result)) < 80
    assert metrics["brier_high"] < metrics["brier_kaplan_meier"]
    assert evaluate_findings(result)[1].verdict == "No clear miscalibration"


def test_twice_the_hazard_shows_as_twice_the_events():
    result = validated(RISK + np.log(2))
    assert result.metrics["observed_to_expected"] == pytest.approx(2, rel=0.12)
    assert evaluate_findings(result)[1].verdict == "Survival is overestimated"


def test_exaggerated_risks_show_in_the_slope():
    result = validated(RISK / 2)
    assert result.metrics["calibration_slope"] == pytest.approx(0.5, abs=0.1)
    assert evaluate_findings(result)[1].verdict == "Risks are too far apart"


def test_patients_without_a_risk_are_counted_and_left_out():
    metrics = validated(RISK, np.where(np.arange(1000) < 900, np.nan, RISK)).metrics
    assert (metrics["patients"], metrics["patients_without_risk"]) == (100, 900)
    with pytest.raises(InputError, match="cannot be evaluated on 0 patients"):
        validated(RISK, RISK * np.nan)


def test_a_constant_risk_has_no_slope():
    metrics = validated(RISK, RISK * 0).metrics
    assert metrics["c_index"] == 0.5 and np.isnan(metrics["calibration_slope"])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"endpoint": "PFS"}, "its endpoint is PFS, and the model's is OS"),
        ({"unit": "months"}, "its time unit is months, and the model's is days"),
        ({"time": pd.Series(TRAINING.time / 30.4)}, "looks like another time unit"),
    ],
)
def test_another_outcome_is_refused(change, message):
    same = Outcomes(pd.Series(TRAINING.time), pd.Series(TRAINING.event), {}, (), "os", None, ())
    check_same_outcome(same, CONTRACT, "clinical.csv")
    with pytest.raises(InputError, match=message):
        check_same_outcome(dataclasses.replace(same, **change), CONTRACT, "clinical.csv")


def test_an_effect_that_fades_is_found():
    random = np.random.default_rng(0)
    early = random.exponential(np.exp(-RISK))
    time = np.where(early < 0.5, early, 0.5 + random.exponential(size=1000))
    p, periods = diagnostics.proportional_hazards(time, random.random(1000) < 0.8, RISK)
    first, last = periods[0].log_hazard_ratio, periods[-1].log_hazard_ratio
    assert p < 0.001 and first.low > 0.6 and last.low < 0 < last.high
