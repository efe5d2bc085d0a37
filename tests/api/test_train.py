import dataclasses
import json
import shutil

import numpy as np
import pandas as pd
import pytest

from corrsurv_tf.api.crossval import crossval
from corrsurv_tf.api.evaluate import evaluate
from corrsurv_tf.api.train import train
from corrsurv_tf.config.loading import load_study
from corrsurv_tf.errors import InputError
from corrsurv_tf.methods.registry import METHODS
from corrsurv_tf.serving.scoring import open_model
from tests.cohorts import table_cohort, write_study

METHOD = "ridge_cox/genes"


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """Of 60 patients, the first ten lack the genes."""
    cohort = table_cohort(60)
    cohort.views["genes"].values[:10] = np.nan
    file = write_study(tmp_path_factory.mktemp("study"), cohort, evaluation={"report": False})
    return lambda *overrides: load_study(file, overrides)


@pytest.fixture(scope="module")
def finished(study, tmp_path_factory):
    run = tmp_path_factory.mktemp("run")
    assert repr(train(study(), run, METHOD)) == "<ridge_cox/genes, trained on 50 patients>"
    return run


@pytest.fixture
def run(finished, tmp_path):
    return shutil.copytree(finished, tmp_path / "run")


def test_a_new_recipe_neither_replaces_a_model_nor_resumes_folds(study, run, tmp_path, monkeypatch):
    model = (run / "model.keras").read_bytes()
    crossval(study(), [METHOD], tmp_path / "cv")
    monkeypatch.setitem(METHODS, "ridge_cox", dataclasses.replace(METHODS["ridge_cox"], recipe=2))
    with pytest.raises(InputError, match="the recipe of ridge_cox"):
        train(study(), run, METHOD)
    with pytest.raises(InputError, match="the recipe of ridge_cox"):
        crossval(study(), [METHOD], tmp_path / "cv")
    assert (run / "model.keras").read_bytes() == model


def test_a_rerun_on_other_hardware_mends_the_export_and_clears_what_a_kill_left(study, run):
    (run / "saved_model/1/saved_model.pb").write_bytes(b"damaged")
    (run / ".partial-0a1b2c3d-model.keras").write_bytes(b"half")
    (run / "saved_model/.partial-x/model").mkdir(parents=True)
    train(study("training.chunk=3", "training.replicas=1", "evaluation.report=true"), run, METHOD)
    assert open_model(run).contract.method == METHOD
    assert [path.name for path in (run / "saved_model").iterdir()] == ["1"]
    assert not list(run.glob(".partial-*"))
    assert "fitted on 50 patients" in (run / "report.html").read_text()


def test_it_counts_only_the_patients_whom_the_method_learned_from(finished):
    assert json.loads((finished / "metrics.json").read_text())["patients"] == 50
    assert list(pd.read_csv(finished / "trained_on.csv").patient_id) == [f"P{i:04d}" for i in range(10, 60)]


def test_evaluate_never_overwrites_the_model(study, run):
    with pytest.raises(InputError, match="holds a model"):
        evaluate(run, study(), run, overwrite=True)


def test_another_seed_is_refused_and_a_bad_horizon_overwrites_nothing(study, run):
    with pytest.raises(InputError, match="what differs: settings"):
        train(study("seed=1"), run, METHOD)
    with pytest.raises(InputError, match=r"horizons: Time 99999 .* usable range"):
        train(study("horizons=[99999]"), run, METHOD, overwrite=True)
    assert (run / "model.keras").exists()
