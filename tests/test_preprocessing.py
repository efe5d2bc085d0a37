import numpy as np
import pytest
from scipy import stats

from corrsurv_tf.cohort.views import TableView
from corrsurv_tf.preprocessing import fit_transform
from tests.cohorts import table


def test_blanks_infinities_and_constants_become_the_mean():
    training = table(np.array([[1, 5], [3, 5], [np.nan, 5], [np.inf, 5]]))
    scaled = fit_transform(training, 10).apply(np.array([[1, 5], [4, 9], [np.nan, 1], [-np.inf, 5]]))
    assert scaled == pytest.approx(np.array([[-1, 0], [2, 0], [0, 0], [0, 0]]))


def test_the_most_variable_features_are_kept_and_the_levels_seen():
    values = np.random.default_rng(0).normal(size=(50, 4)) * [1, 9, 5, 0]
    values[0, 3] = 2
    view = TableView(
        tuple("abcd"), values.astype(np.float32), levels={"d": ("x", "only in a test patient", "z")}
    )
    transform = fit_transform(view, 2)
    assert (transform.source.tolist(), transform.level.tolist()) == ([1, 2, 3, 3], [-1, -1, 0, 2])


def test_a_lone_patients_value_is_not_kept():
    assert not fit_transform(table(np.array([[61.5], [np.nan]])), 10).knots.any()


@pytest.mark.parametrize(("scaling", "score"), [("rank", stats.uniform.ppf), ("normal", stats.norm.ppf)])
def test_rank_scores_follow_the_exact_ones_of_a_skewed_feature(scaling, score):
    values = np.random.default_rng(0).lognormal(0, 1, (400, 1))
    scaled = fit_transform(table(values), 10, scaling).apply(values)[:, 0]
    exact = score(stats.rankdata(values[:, 0]) / 401)
    assert np.corrcoef(scaled, exact)[0, 1] > 0.995
    assert (scaled.mean(), scaled.std()) == pytest.approx((0, 1), abs=1e-4)
