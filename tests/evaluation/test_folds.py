import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from corrsurv_tf.config.study import Study
from corrsurv_tf.errors import InputError
from corrsurv_tf.evaluation.folds import fold_table, split
from tests.cohorts import table_cohort
from tests.evaluation.toy_methods import study_data

SITES = np.random.default_rng(0).choice(list("ABCDEFGHIJKL"), 150)


def folds_of(data, seed=0, **evaluation):
    study = Study(seed=seed, evaluation=evaluation)
    return split(fold_table(data, study), data, study.evaluation.group)


@given(st.integers(30, 90), st.integers(2, 7), st.integers(0, 99))
def test_each_repeat_tests_everyone_once_with_events_spread_evenly(patients, count, seed):
    data = study_data(table_cohort(patients))
    folds = folds_of(data, seed, folds=count, repeats=2)
    for repeat in folds[:count], folds[count:]:
        assert sorted(np.concatenate([fold.test for fold in repeat])) == list(range(patients))
        assert np.ptp([data.cohort.event[fold.test].sum() for fold in repeat]) <= 1
        assert np.ptp([len(fold.test) for fold in repeat]) <= 1
    assert all(sorted([*fold.train, *fold.test]) == list(range(patients)) for fold in folds)
    assert list(folds[0].test) != list(folds[count].test)


def test_folds_depend_on_the_seed_and_not_on_the_order_of_rows():
    cohort = table_cohort()
    table = fold_table(study_data(cohort), Study())
    assert table.equals(fold_table(study_data(cohort.take(np.arange(150)[::-1])), Study()).sort_index())
    assert not table.equals(fold_table(study_data(cohort), Study(seed=1)))


def test_a_group_is_never_on_both_sides_even_through_extra_patients():
    typed = np.where(np.arange(150) % 2, np.char.lower(SITES), SITES).astype(object)
    typed[149] = None
    data = study_data(in_study=np.arange(150) < 120, Site=typed)
    folds = folds_of(data, group="site", repeats=2)
    assert len(folds) == 10
    for fold in folds:
        assert not set(SITES[fold.train]) & set(SITES[fold.test])
        assert 12 <= len(fold.test) <= 36 and fold.test.max() < 120 <= fold.train.max() < 149


def test_the_users_folds_are_kept():
    numbers = np.arange(150) % 11 + 1
    halves = np.repeat(["train", "test", ""], 50)
    folds = folds_of(study_data(folds={"mine": numbers, "split": halves}))
    names = [(fold.repeat, fold.number) for fold in folds]
    assert names == [*(("mine", str(number)) for number in range(1, 12)), ("split", "1")]
    assert (list(folds[-1].train), list(folds[-1].test)) == (list(range(50)), list(range(50, 100)))


@pytest.mark.parametrize(
    ("data", "settings", "message"),
    [
        (study_data(site=SITES), {"group": "sight"}, 'no column "sight". Did you mean "site"'),
        (study_data(site=SITES), {"group": "site", "folds": 13}, "12 levels, too few for 13 folds"),
        (study_data(table_cohort(4)), {}, "events, too few for 5 folds"),
        (
            study_data(folds={"a": np.arange(150) % 2}, site=SITES),
            {"group": "site"},
            "both training and test",
        ),
    ],
)
def test_folds_that_cannot_be_made_are_explained(data, settings, message):
    with pytest.raises(InputError, match=message):
        folds_of(data, **settings)
