import numpy as np

from corrsurv_tf.baseline import fit_baseline
from corrsurv_tf.cohort.views import PatchView
from corrsurv_tf.config.study import Study
from corrsurv_tf.serving.contracts import make_contract
from tests.cohorts import cohort_with, table

PATIENTS = 12


def image_contract(method, view, settings):
    cohort = cohort_with({"image": view}, np.zeros(PATIENTS))
    baseline = fit_baseline(cohort.time, cohort.event, np.zeros(PATIENTS))
    study = Study.model_validate({"views": {"image": settings}})
    return make_contract(study, cohort, method, ["image"], baseline, [100]).views["image"]


def test_a_cox_model_of_patches_takes_their_table():
    view = PatchView(((),) * PATIENTS, 64, table=table(np.eye(PATIENTS, 3)))
    described = image_contract("Ridge_Cox/image", view, {"patches": "patches.csv"})
    assert (described.kind, described.features, described.size) == ("table", ("f0", "f1", "f2"), 64)


def test_slides_keep_their_tiling_and_an_encoders_folder_is_not_named(tmp_path, monkeypatch):
    monkeypatch.setattr("corrsurv_tf.models.pretrained.licence", lambda name: "mit")
    view = PatchView(((),) * PATIENTS, 64, 0.5, encoder=str(tmp_path / "encoder"))
    settings = {"slides": tmp_path, "tiling": {"size": 64, "per_slide": 7, "slide_mpp": 0.25}}
    described = image_contract("cnn_surv", view, settings)
    assert (described.tiling.per_slide, described.tiling.slide_mpp) == (7, None)
    assert (described.encoder, described.licence) == ("encoder", "mit")
    assert str(tmp_path) not in described.model_dump_json()
