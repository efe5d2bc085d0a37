import h5py
import numpy as np
import pandas as pd
import pytest
import shapely

from corrsurv_tf import prepare
from corrsurv_tf.cli.main import main
from corrsurv_tf.cohort.contract import BaselineContract, Contract, ViewContract
from corrsurv_tf.cohort.views import TableView
from corrsurv_tf.config.loading import load_study, make_study
from corrsurv_tf.config.tiling import TilingSettings
from corrsurv_tf.errors import InputError
from corrsurv_tf.features import cellprofiler
from tests.cohorts import table_cohort, write_study
from tests.features.drawn import drawn_patch
from tests.slides.made import tissue, write_geojson, write_slide

PATIENTS = 12
SLIDES = {"slides": "slides", "id_pattern": "(.*)-"}
TILING = {"size": 64, "per_slide": 2, "labels": "Tumor"}


def study_file(folder, **view):
    cohort = table_cohort(PATIENTS)
    for patient in cohort.patients:
        write_slide(folder / f"slides/{patient}-HE.svs", tissue(256))
        halves = ("Tumor", shapely.box(0, 0, 128, 256)), ("Fat", shapely.box(128, 0, 256, 256))
        write_geojson(folder / f"drawn/{patient}-HE.geojson", *halves)
    return write_study(folder, cohort, views={"image": view})


def contract(**view):
    baseline = BaselineContract(times=(1,), cumulative_hazard=(1,), quantiles=(0,))
    views = {"image": ViewContract(**{"kind": "patches", "size": 96} | view)}
    return Contract(method="corrsurv", views=views, horizons=(1,), groups=("low",), baseline=baseline)


def lefts(view):
    return [int(path.stem.split("_")[0]) for paths in view.paths for path in paths]


def test_a_study_of_slides_is_tiled_once(tmp_path):
    study = load_study(study_file(tmp_path, **SLIDES, annotations="drawn", tiling=TILING))
    view = prepare.load(study, ["cnn_surv"])[0].cohort.views["image"]
    assert (view.size, view.mpp, list(view.counts), view.table) == (64, 0.5, [2] * PATIENTS, None)
    assert max(lefts(view)) <= 64
    written = view.paths[0][0].stat().st_mtime_ns
    assert prepare.load(study, ["cnn_surv"])[0].cohort.views["image"].paths == view.paths
    assert view.paths[0][0].stat().st_mtime_ns == written


def test_a_pattern_is_applied_once_to_slides_and_once_to_their_table(tmp_path):
    for patient in ("A-1", "A-2"):
        write_slide(tmp_path / f"slides/{patient}-HE.svs", tissue(256))
    (tmp_path / "clinical.csv").write_text("id,time,event\nA-1,5,1\nA-2,9,0")
    (tmp_path / "nuclei.csv").write_text("slide,area\nA-2-HE,7\nA-1-HE,3")
    view = SLIDES | {"table": "nuclei.csv", "tiling": {"size": 64, "per_slide": 2}}
    study = make_study({"clinical": "clinical.csv", "views": {"image": view}}, tmp_path)
    cohort = prepare.load(study, ["ridge_cox"])[0].cohort
    assert (list(cohort.patients), list(cohort.views["image"].counts)) == (["A-1", "A-2"], [2, 2])
    assert list(cohort.tables()["image"].values[:, 0]) == [3, 7]


def test_new_slides_are_tiled_as_the_model_was_trained(tmp_path, messages):
    trained = contract(mpp=0.6, tiling=TilingSettings(size=96, mpp=0.6, per_slide=1, labels=("Fat",)))
    study = load_study(study_file(tmp_path, **SLIDES, annotations="drawn", tiling={"size": 64}))
    view = prepare.load_for_model(study, trained, outcomes=False).cohort.views["image"]
    assert (view.size, view.mpp, list(view.counts)) == (96, 0.6, [1] * PATIENTS)
    assert min(lefts(view)) >= 128

    study = load_study(tmp_path / "study.yaml", ["views.image.tiling.labels=Tumor"])
    assert max(lefts(prepare.load_for_model(study, trained, outcomes=False).cohort.views["image"])) < 128

    study = load_study(tmp_path / "study.yaml", ["views.image.annotations=null"])
    assert prepare.load_for_model(study, trained, outcomes=False).cohort.views["image"].present.all()
    assert any("no annotations" in line for line in messages)


@pytest.mark.parametrize(
    ("view", "message"),
    [({}, "unknown resolution"), ({"kind": "embeddings", "size": None}, "takes embeddings")],
)
def test_slides_that_cannot_be_tiled_as_the_model_needs(tmp_path, view, message):
    with pytest.raises(InputError, match=message):
        prepare.load_for_model(load_study(study_file(tmp_path, **SLIDES)), contract(**view), outcomes=False)


def test_classical_methods_see_the_mean_embedding(tmp_path):
    cohort = table_cohort(PATIENTS)
    embeddings = np.random.default_rng(0).normal(size=(PATIENTS, 5, 3)).astype(np.float32)
    (tmp_path / "features").mkdir()
    for patient, values in zip(cohort.patients, embeddings, strict=True):
        with h5py.File(tmp_path / f"features/{patient}.h5", "w") as file:
            file["features"] = values
    study = load_study(write_study(tmp_path, cohort, views={"image": {"embeddings": "features"}}))
    table = prepare.load(study, ["ridge_cox"])[0].cohort.tables()["image"]
    np.testing.assert_allclose(table.values, embeddings.mean(axis=1), atol=1e-6)


def test_one_train_goes_from_slides_to_a_model_that_scores_slides(tmp_path):
    study = str(study_file(tmp_path, **SLIDES, annotations="drawn", tiling=TILING))
    run, risks = str(tmp_path / "run"), str(tmp_path / "risks.csv")
    assert (
        main(["train", "--config", study, "--method=cnn_surv", "--set=training.epochs=1", "--output", run])
        == 0
    )
    assert str(tmp_path) not in (tmp_path / "run/contract.json").read_text()
    assert (
        main(["predict", "--config", study, "--model", run, "--set=views.image.tiling={}", "--output", risks])
        == 0
    )
    assert np.isfinite(pd.read_csv(risks).risk).sum() == PATIENTS


def test_new_patches_are_measured_at_the_resolution_estimated_in_training(tmp_path, monkeypatch):
    def stated(view):
        return TableView(("mpp",), np.full((len(view.paths), 1), view.mpp, np.float32))

    monkeypatch.setattr(cellprofiler, "patient_table", stated)
    cohort = table_cohort(PATIENTS)
    drawn_patch(1, radius=3).save(tmp_path / "a.png")
    pd.DataFrame({"patient_id": cohort.patients, "path": "a.png"}).to_csv(tmp_path / "p.csv", index=False)
    study = load_study(write_study(tmp_path, cohort, views={"image": {"patches": "p.csv"}}))
    assert prepare.load(study, ["ridge_cox"])[0].cohort.views["image"].mpp == 1

    trained = contract(kind="table", features=("mpp",), size=64, mpp=2)
    assert prepare.load_for_model(study, trained, outcomes=False).cohort.views["image"].values[0] == [2]
    with pytest.raises(InputError, match="the model takes 96 pixels"):
        prepare.load_for_model(study, contract(kind="table", features=("mpp",), size=96), outcomes=False)
