import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from corrsurv_tf.evaluation.timeline import round_horizons


def test_follow_up_that_is_cut_at_five_years_gets_no_later_horizon():
    assert round_horizons(np.array([100, 420, 1825, 1825, 1825.0])) == (400, 1000)
    assert round_horizons(np.array([5, 21, 60, 60, 60.0])) == (20, 50)


@given(st.lists(st.floats(0.01, 1e6), min_size=1, max_size=8))
def test_horizons_are_distinct_and_within_the_follow_up(time):
    horizons = round_horizons(np.array(time))
    assert horizons and np.all(np.diff([0, *horizons, max(time)]) > 0)
