"""No method learns from its test patients, from an earlier fit, or from which views are missing."""

import dataclasses

import numpy as np
import pytest

from corrsurv_tf.config.study import Study
from corrsurv_tf.methods.registry import METHODS, choose
from corrsurv_tf.metrics import concordance_index
from tests.cohorts import cohort_with, table

VIEWS = ("image", "genes", "covariates")
TRAINING, TEST = np.arange(120), np.arange(120, 420)


def simulated(seed, effect=1.0):
    """The image and, less well, the covariate measure the risk. The genes are noise."""
    random = np.random.default_rng(seed)
    cause = random.normal(size=(len(TRAINING) + len(TEST), 1))
    views = {
        "image": cause + random.normal(size=(len(cause), 5)),
        "genes": random.normal(size=(len(cause), 5)),
        "covariates": cause + 2 * random.normal(size=cause.shape),
    }
    return cohort_with({name: table(values) for name, values in views.items()}, effect * cause[:, 0], seed)


def build(name):
    if name == "forest":
        pytest.importorskip("sksurv")
    return choose(name, VIEWS).build(Study(training={"epochs": 20}))


@pytest.fixture(scope="module", params=METHODS)
def name(request):
    return request.param


@pytest.fixture(scope="module")
def method(name):
    """One instance for all of a method's fits, as in cross-validation."""
    return build(name)


@pytest.fixture(scope="module")
def fitted(method):
    return method.fit(simulated(0).take(TRAINING))


def test_test_patients_outcomes_do_not_change_their_risks(fitted):
    test = simulated(0).take(TEST)
    shuffled = dataclasses.replace(test, time=test.time[::-1], event=test.event[::-1])
    for other in (shuffled, test.without_outcomes()):
        np.testing.assert_array_equal(fitted.risk(other), fitted.risk(test))


def test_one_test_patient_changes_no_other_risk(fitted):
    test, changed = simulated(0).take(TEST), simulated(0).take(TEST)
    for view in changed.views.values():
        view.values[0] = 1000
    before, after = fitted.risk(test), fitted.risk(changed)
    np.testing.assert_allclose(after[1:], before[1:], atol=1e-6)
    np.testing.assert_allclose(fitted.risk(test.take(np.array([7]))), before[7], rtol=1e-5, atol=1e-5)


def test_unrelated_outcomes_score_about_a_half(method):
    scores = []
    for seed in range(1, 4):
        cohort = simulated(seed, effect=0)
        risk = method.fit(cohort.take(TRAINING)).risk(cohort.take(TEST))
        scores.append(concordance_index(cohort.time[TEST], cohort.event[TEST], risk))
    assert np.mean(scores) == pytest.approx(0.5, abs=0.04)  # three standard errors


def test_a_fold_gives_the_same_risks_alone_and_after_others(name, method, fitted):
    cohort = simulated(0)
    test, earlier = cohort.take(TEST), fitted.risk(cohort.take(TEST))
    method.fit(cohort.take(TEST[: len(TRAINING)]))
    np.testing.assert_array_equal(fitted.risk(test), earlier)
    after_others = method.fit(cohort.take(TRAINING)).risk(test)
    np.testing.assert_allclose(after_others, build(name).fit(cohort.take(TRAINING)).risk(test), atol=1e-6)


def test_that_a_view_is_missing_is_not_learned(method):
    cohort = simulated(4)
    early = cohort.event & (cohort.time < np.median(cohort.time))
    missing = np.random.default_rng(0).random(len(cohort)) < np.where(early, 0.85, 0.05)
    cohort.views["genes"].values[TRAINING[missing[TRAINING]]] = np.nan
    fitted = method.fit(cohort.take(TRAINING))
    having, lacking = cohort.take(TEST), cohort.take(TEST)
    lacking.views["genes"].values[:] = np.nan
    with_view, without = fitted.risk(having), fitted.risk(lacking)
    if method.views == ("genes",):
        assert np.isnan(without).all()
    else:
        assert abs(np.mean(without - with_view)) < 0.25 * with_view.std()
