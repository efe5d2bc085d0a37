import tempfile

import h5py
import numpy as np
import pandas as pd
import pytest

import corrsurv_tf
from corrsurv_tf.cli.main import main
from corrsurv_tf.errors import InputError
from corrsurv_tf.features import cellprofiler
from corrsurv_tf.metrics import concordance_index
from tests.cohorts import table, table_cohort, write_study
from tests.encoders import write_patches

QUICK = {"evaluation": {"report": False, "folds": 2, "workers": 1}}


@pytest.fixture(scope="module")
def study_file(tmp_path_factory):
    return write_study(tmp_path_factory.mktemp("study"), table_cohort(60), **QUICK)


@pytest.fixture(scope="module")
def study(study_file):
    """The same patients as DataFrames, each in an order of its own."""
    clinical, image, genes = (
        pd.read_csv(study_file.with_name(f"{name}.csv")).sample(frac=1, random_state=seed)
        for seed, name in enumerate(["clinical", "image", "genes"])
    )
    return corrsurv_tf.study(clinical, {"image": image, "genes": genes}, **QUICK)


@pytest.fixture(scope="module")
def model(study):
    return corrsurv_tf.fit(study, "ridge_cox")


def test_fresh_and_loaded_models_predict_as_the_verbs_do(model, study, study_file, tmp_path):
    config, ours, theirs = f"--config={study_file}", tmp_path / "ours", tmp_path / "theirs"
    model.save(ours)
    assert main(["train", config, "--method=ridge_cox", f"--output={theirs}"]) == 0
    assert {path.name for path in ours.iterdir()} == {path.name for path in theirs.iterdir()}
    expected = model.predict(study).to_csv(index=False)
    for run in (ours, theirs):
        assert main(["predict", config, f"--model={run}", f"--output={run}.csv"]) == 0
        assert run.with_suffix(".csv").read_text() == expected
    assert corrsurv_tf.load(ours).predict(study_file).to_csv(index=False) == expected
    assert main(["export", f"--model={ours}", f"--output={tmp_path / 'base'}"]) == 0


def test_another_model_is_replaced_only_on_request(model, study, tmp_path):
    other = corrsurv_tf.fit(study, "ridge_cox/genes")
    model.save(tmp_path)
    model.save(tmp_path)
    with pytest.raises(InputError, match="another run"):
        other.save(tmp_path)
    assert corrsurv_tf.load(tmp_path).contract == model.contract
    other.save(tmp_path, overwrite=True)
    assert corrsurv_tf.load(tmp_path).predict(study).equals(other.predict(study))


def test_cross_validation_is_the_verbs(study, study_file, tmp_path):
    assert main(["crossval", f"--config={study_file}", "--methods=ridge_cox", f"--output={tmp_path}"]) == 0
    result = corrsurv_tf.cross_validate(study, "ridge_cox")
    assert result.predictions.to_csv(index=False) == (tmp_path / "predictions.csv").read_text()
    assert repr(result) == f"<C-index over 2 folds: ridge_cox {result.summary.c_index[0]:.3f}. See .summary>"
    assert repr(result.methods) == "{'ridge_cox': <ridge_cox: 2 folds finished, 0 failed>}"


def test_nothing_is_left_on_disk(study, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setenv("CORRSURV_CACHE", str(tmp_path))
    corrsurv_tf.cross_validate(study, "ridge_cox")
    corrsurv_tf.fit(study, "ridge_cox").predict(study)
    assert not [path for path in tmp_path.rglob("*") if path.is_file() and path.suffix not in (".py", ".pyc")]


def test_mistakes_are_explained(model, study):
    with pytest.raises(InputError, match="got a DataFrame"):
        model.predict(pd.DataFrame())
    with pytest.raises(InputError, match="Give each view a name"):
        corrsurv_tf.study(views=pd.DataFrame())
    with pytest.raises(InputError, match="crossval only"):
        corrsurv_tf.fit(study, "boostci")


@pytest.mark.parametrize("kind", ["patches", "embeddings"])
def test_a_cox_model_trained_on_images_predicts_from_them(kind, tmp_path, monkeypatch):
    cohort = table_cohort(40)
    values = cohort.views["image"].values
    if kind == "embeddings":
        source = tmp_path
        for patient, row in zip(cohort.patients, values, strict=True):
            with h5py.File(tmp_path / f"{patient}.h5", "w") as file:
                file["features"] = [row - 1, row + 1]
    else:
        source, paths = tmp_path / "patches.csv", [own for (own,) in write_patches(tmp_path, [1] * 40)]
        pd.DataFrame({"patient_id": cohort.patients, "path": paths}).to_csv(source, index=False)
        # In place of the measurements, which have tests of their own and are slow to compile.
        measured = dict(zip(paths, values, strict=True))
        monkeypatch.setattr(
            cellprofiler, "patient_table", lambda view: table(np.array([measured[p] for (p,) in view.paths]))
        )
    clinical = pd.DataFrame({"time": cohort.time, "event": cohort.event}, cohort.patients)
    views = {"image": {kind: source}}
    model = corrsurv_tf.fit(corrsurv_tf.study(clinical, views), "ridge_cox")
    risk = model.predict(corrsurv_tf.study(views=views)).risk
    assert concordance_index(cohort.time, cohort.event, risk) > 0.6
    as_table = pd.DataFrame(values, cohort.patients, model.contract.views["image"].features)
    from_table = model.predict(corrsurv_tf.study(views={"image": as_table})).risk
    np.testing.assert_allclose(risk, from_table, atol=1e-4)
