"""The default method's regressions, against independent references."""

import dataclasses

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from lifelines import CoxPHFitter
from lifelines.statistics import logrank_test
from sklearn.cross_decomposition import CCA

from corrsurv_tf.config.training import ModelSettings
from corrsurv_tf.methods.blocks import block_variances, cox_mode
from corrsurv_tf.methods.canonical import canonical_components
from corrsurv_tf.methods.columns import with_tails
from corrsurv_tf.methods.mixing import view_patterns
from corrsurv_tf.methods.regressions import fit_regressions
from corrsurv_tf.methods.single_effects import odds_response
from corrsurv_tf.methods.tuning import inner_folds
from tests.cohorts import table, table_cohort


@pytest.fixture(scope="module")
def cohort():
    return table_cohort(1800, 20, effect=1.0)


def test_the_marginal_likelihood_shrinks_a_block_of_noise(cohort):
    signal = cohort.views["image"].values[:, :3]
    noise = np.random.default_rng(1).normal(size=signal.shape).astype(np.float32)
    variance = block_variances([signal, noise], cohort.time, cohort.event, np.array([0.05, 0.05]))
    assert variance[0] > 5 * variance[1]


def test_the_mode_agrees_with_lifelines(cohort):
    x, time = cohort.views["image"].values[:200, :4].astype(float), cohort.time[:200] + np.arange(200) / 1000
    x /= x.std(axis=0, ddof=1)
    frame = pd.DataFrame(x).assign(time=time, event=cohort.event[:200])
    expected = CoxPHFitter(penalizer=1 / (0.01 * 200)).fit(frame, "time", "event").params_
    assert cox_mode(x, time, cohort.event[:200], np.full(4, 0.01)) == pytest.approx(
        expected.to_numpy(), abs=2e-3
    )


def test_canonical_directions_agree_with_scikit_learn_where_the_ridge_is_faint(cohort):
    a, b = (100 * view.values[:, :6] for view in cohort.views.values())
    ours, theirs = canonical_components(a, b), CCA(1).fit(a, b).transform(a, b)
    for x, (directions, _), expected in zip((a, b), ours, theirs, strict=True):
        assert abs(np.corrcoef(x @ directions[:, 0], expected.ravel())[0, 1]) > 0.999


def test_scores_without_their_optimism_are_like_those_of_a_patient_left_out():
    a, b = (view.values for view in table_cohort(100, 60).views.values())
    (directions, optimism), _ = canonical_components(a, b)
    inside, outside = (a - a.mean(axis=0)) @ directions[:, 0], []
    for patient in range(len(a)):
        others = np.delete(a, patient, 0)
        direction = canonical_components(others, np.delete(b, patient, 0))[0].directions[:, 0]
        outside.append((a[patient] - others.mean(axis=0)) @ direction * np.sign(direction @ directions[:, 0]))
    assert np.std(inside - optimism[:, 0] - outside) < 0.5 * np.std(inside - outside)


@given(st.integers(2, 40), st.integers(1, 50), st.integers(1, 50), st.floats(0, 1), st.integers(0, 99))
def test_components_are_finite_whatever_the_shape(pairs, first, second, constant, seed):
    random = np.random.default_rng(seed)
    a, b = (
        random.normal(size=(pairs, width)) * (random.random(width) > constant) for width in (first, second)
    )
    for x, (directions, optimism) in zip((a, b), canonical_components(a, b), strict=True):
        assert (x @ directions).std(axis=0) == pytest.approx(1)
        assert optimism.shape == (pairs, directions.shape[1])
        assert np.isfinite(optimism).all()


@given(st.sampled_from(["genes", "covariates"]), st.integers(5, 200), st.floats(0, 0.9), st.integers(0, 99))
def test_a_blank_is_typical_in_every_column_and_no_value_is_wild(name, patients, blank, seed):
    random = np.random.default_rng(seed)
    values = np.column_stack([random.lognormal(0, 2, patients), random.random((patients, 2)) < [0.02, 0.5]])
    values[random.random(values.shape) < blank] = np.nan
    transform, x = with_tails(name, table(values), 10)
    assert x == pytest.approx(transform.apply(table(values).values), abs=1e-4)
    assert x.mean(axis=0) == pytest.approx(0, abs=1e-4)
    assert not transform.apply(np.full((1, 3), np.nan)).any()
    assert np.abs(x).max() <= 3.0001


def test_the_odds_response_gives_the_peto_test_of_lifelines(cohort):
    time, event, group = cohort.time, cohort.event, cohort.views["image"].values[:, 0] > 0
    scale, residual = odds_response(time, event, np.zeros(len(time)))
    x = scale * (group - np.average(group, weights=scale**2))
    expected = logrank_test(time[group], time[~group], event[group], event[~group], weightings="peto")
    assert (x @ residual) ** 2 / (x @ x) == pytest.approx(expected.test_statistic, rel=0.05)


def test_the_members_differ_as_their_own_fits_do_and_their_mean_is_the_fit_on_all():
    cohort = table_cohort(80)
    cohort.views["genes"].values[:20] = np.nan
    cohort.time[70:], cohort.event[70:] = np.nan, False
    tables = {"image": cohort.views["image"], "covariates": cohort.views["genes"]}
    cohort = dataclasses.replace(cohort, views=tables)
    held_out = np.column_stack(inner_folds(cohort.event, 0))
    patterns = view_patterns(tuple(tables))
    regressions, own = fit_regressions(cohort, tables, patterns, held_out, ModelSettings())
    _, on_all = fit_regressions(cohort, tables, patterns, np.zeros((80, 1), bool), ModelSettings())
    rows = {name: table.values for name, table in tables.items()}
    scores = np.array(regressions(rows, list(tables), cohort.present.astype(np.float32)))
    assert scores == pytest.approx(on_all + own - own.mean(axis=1, keepdims=True), abs=1e-4)
