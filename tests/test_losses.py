import itertools
import json
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

from corrsurv_tf.losses import TIES, correlation_loss, cox_loss

FROM_R = json.loads(Path(__file__).with_name("cox_loss.json").read_text())
both_ties = pytest.mark.parametrize("ties", TIES)
patients = st.lists(st.tuples(st.integers(0, 5), st.booleans(), st.floats(-5, 5)), min_size=1, max_size=15)


def with_gradient(time, event, risk, **options):
    risk = tf.constant(risk, tf.float64)
    with tf.GradientTape() as tape:
        tape.watch(risk)
        loss = cox_loss(time, event, risk, **options)
    return float(loss), tape.gradient(loss, risk).numpy()


@pytest.mark.parametrize("case", FROM_R)
def test_loss_and_gradient_agree_with_r(case):
    loss, gradient = with_gradient(
        case["time"], case["event"], case["risk"], ties=case["ties"], weights=case["weights"]
    )
    assert loss == pytest.approx(case["loss"], abs=1e-9)
    assert gradient == pytest.approx(case["gradient"], abs=1e-9)


@pytest.mark.parametrize(
    ("event", "ties", "total"),
    [
        ([1, 1, 1], "breslow", 18),
        ([1, 1, 1], "efron", 13.5),
        ([1, 0, 1], "breslow", 6),
        ([1, 0, 1], "efron", 6),
    ],
)
def test_tied_times_in_any_row_order(event, ties, total):
    for rows in itertools.permutations(zip([1, 1, 2], event, np.log([1, 2, 3]), strict=True)):
        assert float(cox_loss(*zip(*rows, strict=True), ties)) == pytest.approx(np.log(total) / sum(event))


@both_ties
@pytest.mark.parametrize(("time", "event", "risk"), [([1, 2], [0, 0], [0.3, -1]), ([5], [1], [2.0])])
def test_nothing_to_compare_gives_zero(time, event, risk, ties):
    loss, gradient = with_gradient(time, event, risk, ties=ties)
    assert loss == 0
    assert gradient == pytest.approx(0)


@both_ties
def test_extreme_risks_are_exact(ties):
    loss, gradient = with_gradient([1, 2, 3], [1, 1, 1], [1000, -1000, 0], ties=ties)
    assert loss == pytest.approx(1000 / 3)
    assert gradient == pytest.approx([0, -1 / 3, 1 / 3])


@pytest.mark.parametrize("event_type", [bool, np.int32, np.float32])
def test_a_column_of_risks_is_the_plain_case(event_type):
    time, event, risk = [3, 1, 2], np.array([1, 0, 1]), np.array([0.5, -1, 2], np.float32)
    assert cox_loss(time, event.astype(event_type), risk[:, None]) == cox_loss(time, event, risk)


@pytest.mark.parametrize("time", [[16777216, 16777217], [16777216.0, 16777217.0]])
def test_times_that_float32_would_tie_stay_distinct(time):
    assert float(cox_loss(time, [1, 1], [0.0, 0.0])) == pytest.approx(np.log(2) / 2)


def test_both_zeros_are_one_time():
    assert float(cox_loss([0.0, -0.0], [1, 1], [0.0, 0.0])) == pytest.approx(np.log(2))


def test_extreme_risks_within_a_tie_are_exact():
    loss, gradient = with_gradient([1, 1, 1, 2], [1, 1, 0, 0], [1000, -1000, 0, 0], ties="efron")
    assert loss == pytest.approx(1000 - np.log(2) / 2)
    assert gradient == pytest.approx([0.5, -0.5, 0, 0])


def test_bad_arguments_are_named():
    with pytest.raises(ValueError, match="one row per patient"):
        cox_loss([1, 2], [1, 1], [0.0, 1.0, 2.0])
    with pytest.raises(ValueError, match="ties"):
        cox_loss([1], [1], [0.0], "exact")


@both_ties
@given(patients, patients, st.floats(-100, 100))
def test_a_shift_and_weightless_patients_change_nothing(ties, kept, ignored, shift):
    loss, gradient = with_gradient(*zip(*kept, strict=True), ties=ties)
    time, event, risk = zip(*kept, *ignored, strict=True)
    weights = [1] * len(kept) + [0] * len(ignored)
    other_loss, other = with_gradient(time, event, np.add(risk, shift), ties=ties, weights=weights)
    assert other_loss == pytest.approx(loss, abs=1e-9)
    assert other == pytest.approx([*gradient, *[0] * len(ignored)], abs=1e-9)


def test_members_are_separate_models():
    random = np.random.default_rng(0)
    time, event = random.integers(5, size=20), random.random(20) < 0.7
    risk, weights = random.normal(size=(20, 3)), random.integers(3, size=(20, 3))
    alone = [cox_loss(time, event, risk[:, each], "efron", weights[:, each]) for each in range(3)]
    assert float(cox_loss(time, event, risk, "efron", weights)) == pytest.approx(np.mean(alone))


@given(st.integers(0, 1000), st.integers(2, 4), st.sampled_from([1e-4, 1, 1e4]))
def test_correlation_is_pearsons_over_units_pairs_and_weights(seed, views, scale):
    random = np.random.default_rng(seed)
    embeddings, weights = (
        scale * random.normal(size=(views, 12, 3)),
        random.integers(1, 3, 12) * (np.arange(12) > 1),
    )
    repeated = embeddings.repeat(weights, axis=1)
    pairs = itertools.combinations(repeated, 2)
    expected = np.mean([np.corrcoef(a[:, unit], b[:, unit])[0, 1] for a, b in pairs for unit in range(3)])
    assert float(correlation_loss(list(embeddings), weights)) == pytest.approx(-expected, abs=1e-5)


@pytest.mark.parametrize("constant", [0.0, 0.1, 1234.567])
def test_a_constant_unit_has_no_correlation_and_no_gradient(constant):
    a = tf.constant([[constant, 1], [constant, 2], [constant, 4]])
    with tf.GradientTape() as tape:
        tape.watch(a)
        loss = correlation_loss([a, [[1, 1], [5, 2], [2, 4]]])
    assert float(loss) == pytest.approx(-0.5)
    assert tape.gradient(loss, a).numpy() == pytest.approx(0, abs=1e-6)
