import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from corrsurv_tf.cli.main import main
from corrsurv_tf.methods import registry
from corrsurv_tf.metrics import concordance_index
from tests.cohorts import table_cohort, write_study


@pytest.fixture
def study(tmp_path):
    return write_study(tmp_path, table_cohort(100))


def crossval(study, output, methods, *more):
    quick = ["--set", "evaluation.report=false"]
    return main(
        ["crossval", f"--config={study}", f"--output={output}", f"--methods={methods}", *quick, *more]
    )


def test_the_files_agree_with_each_other_and_tensorflow_stays_out(study, tmp_path):
    output = tmp_path / "out"
    arguments = ["crossval", f"--config={study}", f"--output={output}", "--methods=Ridge_Cox,ridge_cox/genes"]
    script = (
        f"import sys; from corrsurv_tf.cli.main import main; sys.modules['tensorflow'] = None; "
        f"sys.exit(main({arguments}))"
    )
    printed = subprocess.run(
        [sys.executable, "-c", script], check=True, capture_output=True, text=True
    ).stdout
    predictions, summary = pd.read_csv(output / "predictions.csv"), pd.read_csv(output / "summary.csv")
    assert list(predictions) == ["method", "repeat", "fold", "patient_id", "risk"] and len(predictions) == 200
    assert list(summary)[:3] == ["method", "c_index", "sd"]
    assert list(summary["method"]) == ["Ridge_Cox", "ridge_cox/genes"]
    rows = predictions.merge(pd.read_csv(tmp_path / "clinical.csv")).merge(pd.read_csv(output / "folds.csv"))
    assert (rows["fold"] == rows["repeat_1"]).all()
    by_fold = rows.query("method == 'Ridge_Cox'").groupby("fold")
    scores = [concordance_index(each["time"], each["event"], each["risk"]) for _, each in by_fold]
    assert list(summary.iloc[0, 1:3]) == pytest.approx([np.mean(scores), np.std(scores, ddof=1)])
    for text in (
        printed,
        *((output / name).read_text() for name in ("summary.md", "summary.tex", "report.html")),
    ):
        assert f"{np.mean(scores):.4f}" in text


def test_it_resumes_its_own_results_and_guards_them_from_another_run(study, tmp_path, capsys):
    output = tmp_path / "out"
    assert crossval(study, output, "ridge_cox") == 0
    before = (output / "predictions.csv").read_text()
    assert crossval(study, output, "ridge_cox", "--set", "evaluation.workers=1") == 0
    assert "5 already done" in capsys.readouterr().err
    assert crossval(study, output, "ridge_cox", "--set", "seed=1") == crossval(study, output, "weibull") == 1
    assert "--overwrite" in capsys.readouterr().err and (output / "predictions.csv").read_text() == before
    assert crossval(study, output, "ridge_cox", "--set", "seed=1", "--overwrite") == 0
    assert (output / "predictions.csv").read_text() != before and not (output / "report.html").exists()


def test_its_folds_file_can_be_given_to_another_run(study, tmp_path):
    crossval(study, tmp_path / "first", "ridge_cox")
    crossval(study, tmp_path / "second", "ridge_cox", "--set", "folds=first/folds.csv")
    first, second = (pd.read_csv(tmp_path / name / "predictions.csv") for name in ("first", "second"))
    pd.testing.assert_frame_equal(first, second)


def test_other_groups_are_another_run_because_they_make_other_folds(study, tmp_path, capsys):
    clinical, statuses = pd.read_csv(tmp_path / "clinical.csv"), []
    for hospitals in (7, 9):
        clinical.assign(hospital=clinical.index % hospitals).to_csv(tmp_path / "clinical.csv", index=False)
        statuses.append(crossval(study, tmp_path / "out", "ridge_cox", "--set", "evaluation.group=hospital"))
    assert statuses == [0, 1] and "what differs: groups" in capsys.readouterr().err


def test_results_never_replace_a_file_that_the_study_reads(study, tmp_path, capsys):
    own = pd.read_csv(tmp_path / "clinical.csv")[["patient_id"]].assign(split=np.arange(100) % 2 + 1)
    own.to_csv(tmp_path / "folds.csv", index=False)
    assert crossval(study, tmp_path, "ridge_cox", "--set", "folds=folds.csv", "--overwrite") == 1
    assert "folds.csv: the study reads this" in capsys.readouterr().err


def test_a_failed_method_gives_a_non_zero_status_and_the_rest_is_written(study, tmp_path, monkeypatch):
    monkeypatch.setitem(registry.METHODS, "broken", registry.Entry("absent:Absent"))
    assert crossval(study, tmp_path / "out", "broken,ridge_cox", "--set", "evaluation.workers=1") == 1
    summary = pd.read_csv(tmp_path / "out/summary.csv", index_col="method")
    assert list(summary["failed_folds"]) == [5, 0] and list(summary["c_index"].isna()) == [True, False]


def test_on_glioma_the_views_add_to_age_and_the_project_shows_as_a_confounder(shared, tmp_path):
    assert crossval(shared / "tasks/glioma_cnv.yaml", tmp_path, "ridge_cox", "--set", "covariates=[age]") == 0
    summary = pd.read_csv(tmp_path / "summary.csv", index_col="method")
    assert summary["c_index"]["clinical_cox"] == pytest.approx(0.743, abs=0.002)
    assert summary["gain_low"]["ridge_cox"] > 0.02
    alone = pd.read_csv(tmp_path / "within.csv").query("method == '(column alone)'").set_index("column")
    assert alone["c_index"]["project"] == pytest.approx(0.736, abs=0.002)
