"""What the default method promises, on simulated cohorts. 300 patients train, and 1,500 test."""

import dataclasses
import functools

import numpy as np
import pytest

from corrsurv_tf.config.loading import make_study
from corrsurv_tf.methods.mixing import view_patterns
from corrsurv_tf.methods.registry import choose
from corrsurv_tf.metrics import concordance_index
from tests.cohorts import cohort_with, table, table_cohort
from tools.accuracy.simulations import few_outcomes, slope

TRAINING, TEST = np.arange(300), np.arange(300, 1800)


@functools.cache
def method(label="corrsurv", correlate=True):
    study = make_study({"model": {"correlate": correlate}, "training": {"epochs": 100}})
    return choose(label, ["image", "genes"]).build(study)


def score(fitted, cohort):
    return concordance_index(cohort.time[TEST], cohort.event[TEST], fitted.risk(cohort.take(TEST)))


def with_genes(cohort, values):
    return dataclasses.replace(cohort, views=cohort.views | {"genes": table(values)})


def hidden(cohort, name, rows):
    values = cohort.views[name].values.copy()
    values[rows] = np.nan
    return dataclasses.replace(cohort, views=cohort.views | {name: table(values)})


@pytest.fixture(scope="module")
def cohort():
    return table_cohort(1800, 20, effect=1.0)


@pytest.fixture(scope="module")
def fitted(cohort):
    return method().fit(cohort.take(TRAINING))


@pytest.fixture(scope="module")
def image_alone(cohort):
    return score(method("corrsurv/image").fit(cohort.take(TRAINING)), cohort)


@pytest.mark.parametrize("features", [20, 500])
def test_risks_are_calibrated_on_new_patients(features):
    cohort = table_cohort(1800, features, effect=1.0)
    fitted = method().fit(cohort.take(TRAINING))
    test = cohort.take(TEST)
    assert 0.8 < slope(fitted, test) < 1.25
    expected = fitted.baseline.hazard(test.time) * np.exp(fitted.risk(test))
    assert test.event.sum() / expected.sum() == pytest.approx(1, abs=0.15)


def test_a_hidden_view_costs_no_more_than_never_having_had_it(cohort, fitted, image_alone):
    assert score(fitted, hidden(cohort, "genes", TEST)) > image_alone - 0.01


def test_a_view_of_noise_costs_little(cohort, image_alone):
    noisy = with_genes(cohort, np.random.default_rng(5).normal(size=(len(cohort), 20)))
    assert score(method().fit(noisy.take(TRAINING)), noisy) > image_alone - 0.01


def test_it_trains_when_no_patient_has_both_views(cohort, capsys):
    apart = hidden(hidden(cohort, "genes", TRAINING[:150]), "image", TRAINING[150:])
    assert score(method().fit(apart.take(TRAINING)), apart) > 0.68
    assert "survival curves are not calibrated" in capsys.readouterr().err


def test_a_view_that_one_training_patient_has_spoils_no_risk(cohort, image_alone):
    rare = hidden(cohort, "genes", np.delete(TRAINING, cohort.event.argmax()))
    assert score(method().fit(rare.take(TRAINING)), rare) > image_alone - 0.01


def test_a_view_of_noise_that_few_training_patients_have_costs_little(cohort, image_alone):
    noisy = with_genes(cohort, np.random.default_rng(5).normal(size=(len(cohort), 20)))
    fitted = method().fit(hidden(noisy, "genes", TRAINING[15:]).take(TRAINING))
    assert score(fitted, noisy) > image_alone - 0.01


def test_a_view_with_no_events_is_named(cohort, capsys):
    method().fit(hidden(cohort, "genes", cohort.event).take(TRAINING))
    assert 'No training patient with the view "genes" had the event' in capsys.readouterr().err


def test_a_rare_mutation_gives_nobody_a_wild_risk():
    mutated = with_genes(table_cohort(2300, 20, 1.0, 5), np.random.default_rng(14).random((2300, 500)) < 0.01)
    assert np.abs(method().fit(mutated.take(TRAINING)).risk(mutated.take(TEST))).max() < 3


@pytest.mark.parametrize("spread", [False, True], ids=["in two features", "in two hidden factors"])
def test_it_finds_an_interaction_that_no_additive_model_can(spread):
    random = np.random.default_rng(0)
    causes, views = random.normal(size=(2, 1800)), random.normal(size=(2, 1800, 20))
    if spread:
        views += 0.7 * causes[..., None] * random.normal(size=(2, 1, 20))
    else:
        views[..., 0] = causes
    cohort = cohort_with({"image": table(views[0]), "genes": table(views[1])}, 1.5 * causes[0] * causes[1])
    assert score(method("ridge_cox").fit(cohort.take(TRAINING)), cohort) < 0.55
    assert score(method().fit(cohort.take(TRAINING)), cohort) > 0.66


def test_stage_1_learns_from_pairs_that_have_no_outcome():
    training, test = few_outcomes(seed=0)
    fits = [method(correlate=correlate).fit(training) for correlate in (True, False)]
    with_stage_1, without = (concordance_index(test.time, test.event, each.risk(test)) for each in fits)
    assert with_stage_1 > without + 0.02


def test_every_set_of_up_to_three_views_has_its_own_pattern():
    assert len(view_patterns(("a", "b", "c"))) == 7
    assert view_patterns(("a", "covariates")).tolist() == [[False, True], [True, True]]
