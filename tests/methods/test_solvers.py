"""Properties of the pieces that the classical methods are built from."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.isotonic import isotonic_regression

from corrsurv_tf.methods.design import FAINT_RIDGE, Sample
from corrsurv_tf.methods.elastic_net import elastic_net_path, elastic_net_penalties
from corrsurv_tf.methods.mtlsa import project
from corrsurv_tf.methods.partial_likelihood import PartialLikelihood
from corrsurv_tf.methods.tuning import FOLDS, inner_folds, tune

seeds = st.integers(0, 10_000)


@given(seeds, st.integers(8, 30), st.integers(3, 40), st.sampled_from([0.5, 1.0]))
def test_the_elastic_net_path_meets_the_conditions_for_an_optimum(seed, patients, columns, l1_share):
    random = np.random.default_rng(seed)
    x = random.normal(size=(patients, columns)) + random.normal(size=(patients, 1))
    x[:, -1] = x[:, -2]
    sample = Sample(x, random.integers(0, 9, patients), np.arange(patients) % 3 > 0, np.arange(columns) > 0)
    penalties = elastic_net_penalties(sample, l1_share)[::4]
    for penalty, b in zip(penalties, elastic_net_path(sample, penalties, 1e-6, l1_share), strict=True):
        gradient = PartialLikelihood(sample.time, sample.event).loss_and_gradient(x @ b)[1] @ x
        assert gradient[0] == pytest.approx(-FAINT_RIDGE * b[0], abs=1e-4)
        force, b = -gradient[1:] - patients * penalty * (1 - l1_share) * b[1:], b[1:]
        bound = patients * penalty * l1_share
        assert b.any()
        assert (np.abs(force) <= bound + 1e-4).all()
        np.testing.assert_allclose(force[b != 0], bound * np.sign(b[b != 0]), atol=1e-4)


@given(seeds, st.integers(1, 6), st.integers(1, 6))
def test_rows_are_projected_one_by_one(seed, patients, intervals):
    random = np.random.default_rng(seed)
    rows, weights = random.normal(size=(patients, intervals)), random.uniform(1, 3, (patients, intervals))
    expected = [
        isotonic_regression(row, sample_weight=weight, y_min=0, increasing=False)
        for row, weight in zip(rows, weights, strict=True)
    ]
    np.testing.assert_allclose(project(rows, weights), expected, atol=1e-12)


@given(st.lists(st.booleans(), min_size=FOLDS, max_size=60), seeds)
def test_inner_folds_share_out_patients_and_events_evenly(events, seed):
    folds = np.array(inner_folds(np.array(events), seed))
    assert (folds.sum(axis=0) == 1).all()
    assert np.ptp(folds.sum(axis=1)) <= 1
    assert np.ptp((folds & events).sum(axis=1)) <= 1


def test_tuning_passes_a_bump_and_stops_well_past_the_best():
    penalties, tried = 0.5 ** np.arange(8), set()

    def losses(held_out):
        for step, loss in enumerate([5, 6, 4, 5, 6, 7, 8, 9]):
            tried.add(step)
            yield loss

    assert tune(penalties, losses, np.zeros(10), seed=0)[-1] == 0.25
    assert max(tried) == 4
