"""The paper's networks learn what they should, and their Keras model is the fitted one."""

import dataclasses

import h5py
import keras
import numpy as np
import pytest

from corrsurv_tf.cohort.reading import read_study
from corrsurv_tf.cohort.simulated import write_simulated_study
from corrsurv_tf.cohort.views import EmbeddingFile, EmbeddingView
from corrsurv_tf.config.loading import load_study, make_study
from corrsurv_tf.errors import InputError
from corrsurv_tf.methods.interface import Folders
from corrsurv_tf.methods.registry import choose
from corrsurv_tf.metrics import concordance_index
from corrsurv_tf.training.checkpoints import load_checkpoint
from tests.cohorts import cohort_with, table_cohort

TRAINING, TEST = np.arange(200), np.arange(200, 320)


def score(fitted, test):
    return concordance_index(test.time, test.event, fitted.risk(test))


@pytest.fixture(scope="module")
def textured(tmp_path_factory):
    path = write_simulated_study(tmp_path_factory.mktemp("textured"), patients=320, patches=2, proteins=10)
    study = load_study(path, ["training.epochs=12"])
    return study, read_study(study).cohort


def test_the_cnn_recovers_a_risk_planted_in_texture_alone(textured):
    study, cohort = textured
    test = cohort.take(TEST)
    colours = np.array(
        [np.mean(keras.utils.load_img(paths[0]), axis=(0, 1)) for paths in test.views["image"].paths]
    )
    assert all(abs(concordance_index(test.time, test.event, channel) - 0.5) < 0.08 for channel in colours.T)
    assert score(choose("cnn_surv", list(cohort.views)).build(study).fit(cohort.take(TRAINING)), test) > 0.68


def test_stage_1_raises_the_correlation_on_unseen_patients_and_deepsurv_leaves_it_frozen(textured, tmp_path):
    study, cohort = textured
    cohort = cohort.with_views(["image", "proteins"])
    method = choose("deepcorr_deepsurv", list(cohort.views)).build(study)
    trainer, test = method.set_up(cohort.take(TEST))

    def correlation():
        image, proteins = trainer.pooled(test)[:, :, 0].transpose(1, 2, 0)
        return np.mean(
            [
                np.corrcoef(a, b)[0, 1] if a.std() * b.std() else 0
                for a, b in zip(image, proteins, strict=True)
            ]
        )

    before = correlation()
    method.fit(cohort.take(TRAINING), Folders(checkpoints=tmp_path))
    assert abs(before) < 0.05 and correlation() > 0.1
    first, second = (load_checkpoint(tmp_path / f"{stage}.npz").best for stage in ("correlation", "survival"))
    unchanged = [np.array_equal(a, b) for a, b in zip(first, second, strict=True)]
    head = len(trainer.network.head_variables)
    assert all(unchanged[:-head]) and not unchanged[-head]


def test_the_keras_model_gives_the_fitted_risks_with_stain_normalisation_and_missing_views(
    simulated, tmp_path
):
    settings = ["training.epochs=1", "model.normalise_stain=true", "training.jitter_stain=true"]
    study = load_study(simulated, settings)
    cohort = read_study(study).cohort
    fitted = choose("corrsurv", list(cohort.views)).build(study).fit(cohort)
    new = cohort.take(np.arange(4))
    image = dataclasses.replace(
        new.views["image"], paths=((), (), new.views["image"].paths[2][:1], new.views["image"].paths[3])
    )
    new = dataclasses.replace(new, views=new.views | {"image": image})
    new.views["proteins"].values[[0, 2]], new.views["covariates"].values[0] = np.nan, np.nan
    inputs = {name: keras.ops.array(new.views[name].values) for name in ("proteins", "covariates")}
    encoded = [[path.read_bytes() for path in paths] + [b""] * (3 - len(paths)) for paths in image.paths]
    fitted.keras_model((365.0,)).save(tmp_path / "model.keras")
    outputs = keras.saving.load_model(tmp_path / "model.keras")(
        inputs | {"image": keras.ops.array(encoded, "string")}
    )
    assert outputs["views_used"].numpy().tolist() == [[0, 0, 0], [0, 1, 1], [1, 0, 1], [1, 1, 1]]
    assert np.isnan(outputs["risk"][0]) and (outputs["disagreement"].numpy()[1:] > 0).all()
    np.testing.assert_allclose(outputs["risk"], fitted.risk(new), atol=1e-4)
    assert fitted.risk(new.take(np.array([1]))) == pytest.approx(outputs["risk"].numpy()[1], abs=1e-4)


def test_attention_finds_the_few_patches_that_matter(tmp_path):
    random = np.random.default_rng(0)
    cause = random.normal(size=400)
    with h5py.File(tmp_path / "all.h5", "w") as opened:
        for patient, value in enumerate(cause):
            patches = np.column_stack([2 * random.normal(size=30), np.zeros(30)])
            patches[: random.integers(1, 4)] = value, 1
            opened[str(patient)] = patches
    files = tuple((EmbeddingFile(tmp_path / "all.h5", str(patient), 30),) for patient in range(400))
    cohort = cohort_with({"bag": EmbeddingView(files, 2)}, 2 * cause)
    scores = {}
    for pooling in ("mean", "attention"):
        study = make_study({"model": {"pooling": pooling}, "training": {"epochs": 10}})
        fitted = choose("cnn_surv", ["bag"]).build(study).fit(cohort.take(np.arange(250)))
        scores[pooling] = score(fitted, cohort.take(np.arange(250, 400)))
    assert scores["attention"] > max(0.75, scores["mean"])


def test_too_few_events_are_refused():
    cohort = table_cohort(30)
    cohort.event[4:] = False
    with pytest.raises(InputError, match="Too few events"):
        choose("deepcorrsurv", list(cohort.views)).build(make_study({})).fit(cohort)
