import numpy as np
import pytest

from corrsurv_tf.evaluation.folds import stratified
from corrsurv_tf.evaluation.scores import resamples
from corrsurv_tf.metrics import concordance_index
from corrsurv_tf.metrics.intervals import over_folds, over_resamples


def test_the_corrected_interval_on_paper():
    estimate = over_folds(np.array([0.6, 0.7, np.nan, 0.8]), test_to_train=0.5)
    reach = 4.302653 * 0.1 * np.sqrt(1 / 3 + 0.5)
    assert [estimate.value, estimate.low, estimate.high] == pytest.approx([0.7, 0.7 - reach, 0.7 + reach])
    assert estimate.share().high == 1


def test_too_few_or_identical_folds():
    assert np.isnan(over_folds(np.array([np.nan]), 0.25).value)
    one = over_folds(np.array([0.7]), 0.25)
    assert one.value == 0.7 and np.isnan(one.low)
    assert over_folds(np.zeros(5), 0.25).p == 1


def draw(random, count):
    """Two views of five features each, which are equally informative."""
    views = random.normal(size=(2, count, 5))
    death = random.exponential(np.exp(-0.6 * views[:, :, 0].sum(axis=0)))
    censoring = random.exponential(2, count)
    return views, np.minimum(death, censoring), death <= censoring


def learn(features, time, event):
    return features.T @ (event - time * event.sum() / time.sum())


def covers(estimate, truth):
    return estimate.low <= truth <= estimate.high


@pytest.mark.parametrize("repeats", [1, 3])
def test_intervals_over_folds_cover(repeats):
    """The truth is what models trained on as many patients score, on average, in a large new cohort."""
    random, patients = np.random.default_rng(0), 150
    (new, _), new_time, new_event = draw(random, 8000)
    trained = (draw(random, patients * 4 // 5) for _ in range(200))
    truth = np.mean(
        [concordance_index(new_time, new_event, new @ learn(x[0], *rest)) for x, *rest in trained]
    )
    covered = []
    for _ in range(300):
        views, time, event = draw(random, patients)
        numbers = [stratified(event, 5, random) for _ in range(repeats)]
        tests = [each == fold for each in numbers for fold in range(5)]
        first, second = (
            np.array([
                concordance_index(time[at], event[at], x[at] @ learn(x[~at], time[~at], event[~at]))
                for at in tests
            ])
            for x in views
        )  # fmt: skip
        checks = (first, 1 / 4, truth), (first - second, 1 / 4, 0), (first, 0, truth)
        covered.append([covers(over_folds(scores, ratio), true) for scores, ratio, true in checks])
    corrected, paired, plain = np.mean(covered, axis=0)
    print(f"coverage: corrected {corrected:.0%}, paired {paired:.0%}, plain t {plain:.0%}")
    assert 0.9 <= corrected < 1 and 0.9 <= paired < 1
    assert plain < corrected


def test_bootstrap_intervals_cover():
    random = np.random.default_rng(0)
    views, time, event = draw(random, 100_000)
    risk, covered = views[0, :, 0], []
    truth = concordance_index(time, event, risk)
    for cohort in np.arange(200 * 150).reshape(200, 150):
        drawn = (cohort[rows] for rows in resamples(len(cohort), 200, seed=cohort[0]))
        scores = np.array([concordance_index(time[at], event[at], risk[at]) for at in (cohort, *drawn)])
        covered.append(covers(over_resamples(scores[0], scores[1:]), truth))
    print(f"coverage: {np.mean(covered):.0%}")
    assert 0.9 <= np.mean(covered) < 1
