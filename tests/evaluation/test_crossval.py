import dataclasses
import os

import numpy as np
import pytest

from corrsurv_tf.config.study import Study
from corrsurv_tf.evaluation.crossval import cross_validate
from corrsurv_tf.evaluation.within import ALL_LEVELS, COLUMN_ALONE
from corrsurv_tf.methods.registry import choose
from corrsurv_tf.metrics import concordance_index
from tests.cohorts import cohort_with, table, table_cohort
from tests.evaluation.toy_methods import Toy, study_data

STUDY = Study(evaluation={"workers": 1, "bootstraps": 100})
SPLIT = {"split": np.repeat(["train", "test"], [100, 50])}
RIDGE = choose("ridge_cox", ["image", "genes"])


def test_a_fit_sees_the_training_and_extra_patients_alone():
    cohort = table_cohort()
    cohort.time[140:], cohort.event[140:] = np.nan, False
    result = cross_validate(study_data(cohort), STUDY, [Toy()])
    assert sorted(result.predictions["patient_id"]) == list(cohort.patients[:140])
    for rows, predicted in result.tested("toy"):
        assert set(predicted.details["trained_on"]) == set(cohort.patients) - set(cohort.patients[rows])


def test_shuffling_the_test_outcomes_changes_no_risk():
    cohort, order = table_cohort(), np.r_[:100, 100 + np.random.default_rng(0).permutation(50)]
    shuffled = dataclasses.replace(cohort, time=cohort.time[order], event=cohort.event[order])
    first, second = (cross_validate(study_data(each, SPLIT), STUDY, [RIDGE]) for each in (cohort, shuffled))
    assert first.predictions.equals(second.predictions)
    assert first.estimate("ridge_cox").low > 0.65 > second.estimate("ridge_cox").value


def test_one_test_patient_does_not_move_another():
    cohort, changed = table_cohort(), table_cohort()
    changed.views["genes"].values[149] = 1e9
    first, second = (cross_validate(study_data(each, SPLIT), STUDY, [RIDGE]) for each in (cohort, changed))
    assert list(np.flatnonzero(first.predictions["risk"] != second.predictions["risk"])) == [49]


def test_a_fold_alone_or_last_gives_the_same_risks():
    numbers = np.arange(150) % 3 + 1
    last = cross_validate(study_data(folds={"a": numbers}), STUDY, [RIDGE]).predictions.query("fold == '3'")
    alone = cross_validate(study_data(folds={"a": np.where(numbers == 3, "test", "train")}), STUDY, [RIDGE])
    assert list(last["risk"]) == list(alone.predictions["risk"])


@pytest.mark.parametrize("ranks_only", [False, True])
def test_an_unseen_patient_gets_the_training_mean(ranks_only):
    cohort = table_cohort()
    genes = cohort.views["genes"].values
    genes[[0, 148]], genes[149] = np.nan, genes[1:100].mean(axis=0)
    result = cross_validate(study_data(cohort, SPLIT), STUDY, [Toy(views=("genes",), ranks_only=ranks_only)])
    unseen, average = result.predictions["risk"][-2:]
    assert unseen == pytest.approx(average, abs=1e-6)
    assert np.isnan(result.summary["brier"][0]) == ranks_only


def test_scores_are_means_over_folds_and_an_undefined_fold_is_left_out():
    cohort = table_cohort()
    numbers = np.where(~cohort.event & (np.arange(150) < 20), 4, np.arange(150) % 3 + 1)
    result = cross_validate(study_data(cohort, {"a": numbers}), STUDY, [Toy()])
    each = [
        concordance_index(cohort.time[at], cohort.event[at], one.risk) for at, one in result.tested("toy")
    ]
    row = result.summary.iloc[0]
    assert list(result.scores["status"]) == ["ok", "ok", "ok", "undefined"] and not result.failed
    assert [row.c_index, row.sd] == pytest.approx([np.mean(each[:3]), np.std(each[:3], ddof=1)])
    assert row.brier < row.brier_kaplan_meier and (row.folds, row.undefined_folds) == (3, 1)


def test_risks_of_different_folds_are_never_ranked_together():
    data = study_data(site=np.arange(150) % 2)
    result, moved = (cross_validate(data, STUDY, [Toy()]) for _ in range(2))
    for offset, (_, predicted) in enumerate(moved.tested("toy")):
        predicted.risk[:] += 100 * offset
    assert result.summary.equals(moved.summary) and result.within.equals(moved.within)


def test_methods_are_compared_with_the_first_and_not_the_best():
    cohort = table_cohort()
    cohort.views["image"].values[:] = np.random.default_rng(1).normal(size=(150, 8))
    choices = [Toy("noise", views=("image",)), Toy("good"), Toy("same", views=("image",))]
    result = cross_validate(study_data(cohort), STUDY, choices)
    summary = result.summary.set_index("method")
    assert summary["difference_low"]["good"] > 0 and np.isnan(summary["difference"]["noise"])
    assert summary["difference_p_holm"]["good"] == 2 * result.difference("good", "noise").p
    assert summary["difference_p_holm"]["same"] == 1


def test_a_model_of_the_hospital_scores_chance_within_hospitals():
    random = np.random.default_rng(0)
    site = random.integers(2, size=400)
    cohort = cohort_with({"genes": table(site[:, None] + random.normal(0, 0.1, (400, 3)))}, 2.5 * site)
    result = cross_validate(study_data(cohort, site=site), STUDY, [Toy(views=("genes",))])
    within = result.within.set_index(["level", "method"])["c_index"]
    assert min(result.estimate("toy").value, within[ALL_LEVELS, COLUMN_ALONE]) > 0.68
    assert list(within[:, "toy"]) == pytest.approx([0.5] * 3, abs=0.06)


def test_a_horizon_beyond_the_follow_up_is_left_out_with_the_usable_range(messages):
    result = cross_validate(study_data(), STUDY.model_copy(update={"horizons": (100, 1e6)}), [Toy()])
    assert result.timeline.horizons == (100,) and result.scores["auc_100"].min() > 0.6
    assert any(f"from 0 to just under {result.data.cohort.time.max():g}" in line for line in messages)


@pytest.mark.parametrize("trouble", ["raise", "nan"])
def test_a_failed_fold_stops_nothing_and_a_rerun_does_only_that_fold(tmp_path, trouble, messages):
    first = cross_validate(study_data(), STUDY, [Toy(trouble=trouble), Toy("other")], tmp_path)
    assert first.failed == ["toy"] and list(first.summary["folds"]) == [4, 5]
    assert any("toy failed on fold" in line for line in messages)
    second = cross_validate(study_data(), STUDY, [Toy(details={"new": 1}), Toy("other")], tmp_path)
    assert sum("new" in each.details for _, each in second.tested("toy")) == 1
    whole = cross_validate(study_data(), STUDY, [Toy(), Toy("other")])
    assert second.predictions.equals(whole.predictions) and second.summary.equals(whole.summary)


def test_an_interrupted_run_keeps_its_folds_and_a_damaged_one_is_fitted_again(tmp_path, messages):
    data = study_data(folds={"a": 3 - np.arange(150) % 3})
    with pytest.raises(KeyboardInterrupt):
        cross_validate(data, STUDY, [Toy(trouble="interrupt")], tmp_path)
    (tmp_path / "fits/toy/a-1.json").write_text('{"key": ')
    assert not cross_validate(data, STUDY, [Toy()], tmp_path).failed
    assert "1 already done" in messages[-1]


def test_folds_of_other_settings_are_not_reused(tmp_path):
    data = study_data(folds=SPLIT)
    cross_validate(data, STUDY, [Toy()], tmp_path)
    again = cross_validate(data, STUDY.model_copy(update={"seed": 1}), [Toy(details={"new": 1})], tmp_path)
    assert "new" in again.tested("toy")[0].predicted.details


def test_every_fit_has_its_own_folder_inside_the_output(tmp_path):
    names = ["../../up", "A", "a", "a b", "a_b"]
    data = study_data(folds=dict.fromkeys(names, SPLIT["split"]))
    result = cross_validate(data, STUDY, [Toy("toy/image+genes")], tmp_path)
    folders = {each.details["tensorboard"].lower() for _, each in result.tested("toy/image+genes")}
    assert len(folders) == len(names)
    assert set(map(os.path.dirname, folders)) == {str(tmp_path / "tensorboard/toy--image+genes").lower()}
