"""The values come from tools/reference/survival_metrics.R."""

import json
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from corrsurv_tf import metrics
from corrsurv_tf.cohort.summary import median_follow_up
from corrsurv_tf.evaluation import diagnostics
from corrsurv_tf.metrics.concordance import concordance_within
from corrsurv_tf.metrics.intervals import holm
from corrsurv_tf.metrics.kaplan_meier import kaplan_meier

REFERENCE = json.loads((Path(__file__).parent / "survival_reference.json").read_text())


@pytest.fixture(params=REFERENCE["cases"], ids=["heavily tied", "tied", "untied"])
def r(request):
    return SimpleNamespace(**{name: np.array(value) for name, value in request.param.items()})


def test_harrell(r):
    assert metrics.concordance_index(r.time, r.event, r.risk) == pytest.approx(r.harrell, abs=1e-10)


def test_within_strata(r):
    assert concordance_within(r.time, r.event, r.risk, r.stratum) == pytest.approx(r.within, abs=1e-10)


def test_uno(r):
    assert metrics.uno_concordance(r.time, r.event, r.risk, until=9) == pytest.approx(r.uno, abs=1e-10)


def test_kaplan_meier(r):
    assert kaplan_meier(r.time, r.event).at(r.times) == pytest.approx(r.kaplan_meier)
    assert median_follow_up(r.time, r.event == 1) == r.median_follow_up


def test_brier(r):
    survival = np.exp(-np.outer(np.exp(r.risk), r.times / 10))
    assert metrics.brier_score(r.time, r.event, survival, r.times) == pytest.approx(r.brier)
    area = 3 * (r.brier[0] + r.brier[1]) / 2 + 4 * (r.brier[1] + r.brier[2]) / 2
    assert metrics.integrated_brier_score(r.time, r.event, survival, r.times) == pytest.approx(area / 7)


def test_auc(r):
    assert metrics.time_dependent_auc(r.time, r.event, r.risk, r.times) == pytest.approx(r.auc)


def test_slope_and_log_rank(r):
    slope = diagnostics.cox_slope(r.time, r.event, r.risk)
    assert [slope.value, slope.low, slope.high] == pytest.approx(r.slope, abs=1e-3)
    assert diagnostics.log_rank(r.time, r.event, r.stratum) == pytest.approx(r.log_rank)


@pytest.mark.parametrize("case", REFERENCE["cases"][1:], ids=["tied", "untied"])
def test_proportional_hazards_is_near_the_exact_score_test(case):
    """lifelines has the 1994 approximation, which strays further on the small, heavily tied case."""
    p, _ = diagnostics.proportional_hazards(*(np.array(case[name]) for name in ("time", "event", "risk")))
    assert p == pytest.approx(case["proportional_hazards"], abs=0.1)


def test_holm():
    adjusted = holm(np.array([np.nan, *REFERENCE["p"]]))
    assert adjusted == pytest.approx([np.nan, *REFERENCE["holm"]], nan_ok=True)
