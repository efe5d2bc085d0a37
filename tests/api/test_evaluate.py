import dataclasses
import json

import pandas as pd
import pytest

from corrsurv_tf.cli.main import main
from corrsurv_tf.metrics import concordance_index
from tests.cohorts import table_cohort, write_study

QUICK = ["--set", "evaluation.report=false", "--set", "evaluation.bootstraps=100"]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    study = write_study(folder, table_cohort(300))
    assert main(["train", f"--config={study}", "--method=ridge_cox", f"--output={folder}/run", *QUICK]) == 0
    return folder / "run"


def evaluate(model, folder, cohort, **settings):
    study = write_study(folder, cohort, **settings)
    return main(["evaluate", f"--model={model}", f"--config={study}", f"--output={folder}/out", *QUICK])


def other_cohort(**changes):
    cohort = table_cohort(300, seed=1)
    return dataclasses.replace(cohort, **{"patients": "new-" + cohort.patients} | changes)


def test_a_model_on_new_patients(run, tmp_path, capsys):
    assert evaluate(run, tmp_path, other_cohort()) == 0
    metrics = json.loads((tmp_path / "out/metrics.json").read_text())
    rows = pd.read_csv(tmp_path / "out/predictions.csv").merge(pd.read_csv(tmp_path / "clinical.csv"))
    assert metrics["c_index"] == concordance_index(rows["time"], rows["event"], rows["risk"]) > 0.72
    assert metrics["calibration_slope"] == pytest.approx(1, abs=0.3)
    assert metrics["brier_low"] < metrics["brier"] < metrics["brier_kaplan_meier"]
    assert f"{metrics['c_index']:.3f}" in capsys.readouterr().out


@pytest.mark.parametrize("inside", ["", "saved_model", "saved_model/1"])
def test_one_training_patient_is_refused(run, tmp_path, capsys, inside):
    cohort = other_cohort()
    cohort.patients[5] = "p0007"
    assert evaluate(run / inside, tmp_path, cohort) == 1
    assert "trained on 1 of these 300 patients (p0007)" in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_a_folds_file_chooses_the_patients(run, tmp_path):
    cohort = other_cohort()
    cohort.patients[0] = "P0000"
    pd.DataFrame({"patient_id": cohort.patients[100:], "a": [1, 2] * 100}).to_csv(
        tmp_path / "f.csv", index=False
    )
    assert evaluate(run, tmp_path, cohort, folds="f.csv") == 0
    assert json.loads((tmp_path / "out/metrics.json").read_text())["patients"] == 200


def test_times_in_another_unit_are_refused(run, tmp_path, capsys):
    assert evaluate(run, tmp_path, other_cohort(time=other_cohort().time / 30.4)) == 1
    assert "another time unit" in capsys.readouterr().err
