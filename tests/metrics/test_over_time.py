import numpy as np
import pytest

from corrsurv_tf.errors import InputError
from corrsurv_tf.metrics import brier_score, time_dependent_auc
from corrsurv_tf.metrics.over_time import net_benefit

TIME, EVENT = [1, 2, 3, 4], [1, 0, 1, 0]


def test_a_censored_patient_hands_their_weight_to_those_followed_longer():
    survival = [[0.1], [0.5], [0.2], [0.7]]
    expected = (0.1**2 + 1.5 * 0.2**2 + 1.5 * 0.3**2) / 4
    assert brier_score(TIME, EVENT, survival, [3]) == pytest.approx([expected])
    assert time_dependent_auc(TIME, EVENT, [3, 9, 1, 2], [3]) == pytest.approx([1 / 2.5])


def test_auc_is_undefined_before_the_first_event():
    assert np.isnan(time_dependent_auc(TIME, EVENT, [4, 3, 2, 1], [0.5])).all()


@pytest.mark.parametrize("at", [-1, 4, 100])
def test_a_time_outside_the_follow_up_gets_the_usable_range(at):
    with pytest.raises(InputError, match="from 0 to just under 4"):
        brier_score(TIME, EVENT, np.ones((4, 1)), [at])
    with pytest.raises(InputError, match="from 0 to just under 4"):
        time_dependent_auc(TIME, EVENT, [4, 3, 2, 1], [at])


def test_net_benefit_counts_true_and_false_positives():
    benefit = net_benefit(TIME, [1, 1, 1, 1], [0.9, 0.3, 0.6, 0.1], 2.5, np.array([0.2, 0.5, 0.95]))
    assert benefit == pytest.approx([2 / 4 - 1 / 4 * 0.2 / 0.8, 1 / 4 - 1 / 4, 0])
