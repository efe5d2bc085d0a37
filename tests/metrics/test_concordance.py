import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from corrsurv_tf.errors import InputError
from corrsurv_tf.metrics import concordance_index, uno_concordance

patients = st.lists(st.tuples(st.integers(0, 6), st.booleans(), st.integers(-4, 4)), min_size=1, max_size=70)


@pytest.mark.parametrize(
    ("time", "event", "risk", "expected"),
    [
        ([1, 2, 3, 4], [1, 1, 1, 1], [4, 3, 2, 1], 1),
        ([1, 1, 2, 3], [1, 0, 1, 1], [3, 1, 2, 2], 0.875),
        ([16777216, 16777217], [1, 1], [2, 1], 1),
        ([0, 1], [True, False], [[np.inf], [-1000]], 1),
        ([1, 2, 3], [1.0, 1.0, 0.0], [5, 5, 5], 0.5),
    ],
)
def test_worked_examples(time, event, risk, expected):
    assert concordance_index(time, event, risk) == expected


@pytest.mark.parametrize(
    ("time", "event"), [([], []), ([1], [1]), ([1, 2], [0, 0]), ([2, 2], [1, 1]), ([1, 2], [0, 1])]
)
def test_undefined_without_a_comparable_pair(time, event):
    assert np.isnan(concordance_index(time, event, range(len(time))))
    assert np.isnan(uno_concordance(time, event, range(len(time))))


@given(patients)
def test_equals_a_count_of_every_pair(rows):
    time, event, risk = map(np.array, zip(*rows, strict=True))
    comparable = event[:, None] & ((time[:, None] < time) | ((time[:, None] == time) & ~event))
    agreement = (np.sign(risk[:, None] - risk)[comparable] + 1) / 2
    expected = agreement.mean() if comparable.any() else np.nan
    assert concordance_index(time, event, risk) == pytest.approx(expected, nan_ok=True)


@given(patients)
def test_unos_is_harrells_without_censoring(rows):
    time, _, risk = map(np.array, zip(*rows, strict=True))
    event = np.ones(len(time))
    assert uno_concordance(time, event, risk) == pytest.approx(
        concordance_index(time, event, risk), nan_ok=True
    )


def test_counts_stay_exact_past_32_bits():
    time = np.random.default_rng(0).permutation(150_000)
    risk = np.where(time == 0, -np.inf, -time)
    assert concordance_index(time, np.ones(len(time)), risk) == pytest.approx(1 - 2 / len(time), abs=1e-14)


@pytest.mark.parametrize(
    ("event", "risk", "message"),
    [
        ([1, 2], [1, 2], "event must be 1"),
        ([1, 1], [1, np.nan], "risk is NaN"),
        ([1, 1], [1, 2, 3], "each of 2 patients"),
    ],
)
def test_refuses_what_it_would_misread(event, risk, message):
    with pytest.raises(InputError, match=message):
        concordance_index([1, 2], event, risk)
