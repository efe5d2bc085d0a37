"""A real step, with dropout, augmentation, attention and missing views, however it is divided up."""

import dataclasses

import numpy as np
import pytest
import tensorflow as tf

from corrsurv_tf.cohort.reading import read_study
from corrsurv_tf.config.loading import load_study
from corrsurv_tf.losses import cox_loss
from corrsurv_tf.models.network import Architecture
from corrsurv_tf.preprocessing import fit_transform
from corrsurv_tf.training import fronts
from corrsurv_tf.training.pipeline import Plan
from corrsurv_tf.training.trainer import Trainer, Update

PATIENTS = 11  # odd, so two replicas split them unevenly


@pytest.fixture(scope="module")
def cohort(simulated):
    cohort = (
        read_study(load_study(simulated)).cohort.with_views(["image", "proteins"]).take(np.arange(PATIENTS))
    )
    image = cohort.views["image"]
    paths = tuple(paths[: patient % 4] for patient, paths in enumerate(image.paths))
    views = cohort.views | {"image": dataclasses.replace(image, paths=paths)}
    return dataclasses.replace(
        cohort, views=views, event=np.arange(PATIENTS) < 4
    )  # none on the second replica


def prepared(simulated, cohort, *settings):
    study = load_study(simulated, settings)
    transforms = {"proteins": fit_transform(cohort.views["proteins"], 100)}
    branches = [
        fronts.branch_of(name, view, transforms.get(name), False, 8, study)
        for name, view in cohort.views.items()
    ]
    trainer = Trainer(Architecture(tuple(branches), 2, attention=True, products=True), study)
    random = np.random.default_rng(0)
    for variable in trainer.variables:
        variable.assign(random.normal(0.02, 0.15, variable.shape).astype(np.float32))
    sources = fronts.sources_of(trainer.network, cohort, study)
    fronts.fit_fronts(trainer.network, transforms, sources)
    return trainer, fronts.inputs_of(trainer.network, cohort, sources)


def step(trainer, inputs, loss):
    weights = np.random.default_rng(0).integers(1, 3, (PATIENTS, 2))
    feeds = trainer.feeds(inputs, Plan(weights, draws={"image": 2}, training=True, backward=True))
    return trainer.loss_and_gradients(Update(loss, 0.0, dropout=0.3), feeds)


@pytest.mark.parametrize("loss", ["correlation", "survival"])
def test_the_gradient_is_the_same_on_any_replicas_and_chunks(simulated, cohort, loss):
    whole = prepared(simulated, cohort)
    expected_loss, expected = step(*whole, loss)
    assert sum(np.abs(each).max() > 1e-4 for each in expected) > len(expected) / 2
    divided = prepared(simulated, cohort, "training.replicas=2", "training.chunk=3")
    assert isinstance(divided[0].strategy, tf.distribute.MirroredStrategy)
    for trainer, inputs in (whole, divided):
        for chunk in (1, 5, 100):
            trainer.study = load_study(simulated, [f"training.chunk={chunk}"])
            found_loss, found = step(trainer, inputs, loss)
            assert found_loss == pytest.approx(expected_loss, rel=1e-5)
            for one, other in zip(found, expected, strict=True):
                np.testing.assert_allclose(one, other, atol=2e-4 * np.abs(other).max() + 1e-5)


def test_the_gradient_is_that_of_the_plain_model(simulated, cohort):
    trainer, inputs = prepared(simulated, cohort, "training.chunk=4")
    plan = Plan(np.ones((PATIENTS, 2)), backward=True)
    loss, found = trainer.loss_and_gradients(Update("survival", 0.0), trainer.feeds(inputs, plan))
    network, counts = trainer.network, cohort.views["image"].counts
    pixels = tf.cast(inputs.bags["image"].load(tf.range(counts.sum()), None), tf.float32)
    with tf.GradientTape() as tape:
        values = inputs.tables | {"image": network.fronts["image"](pixels)}
        embeddings = {name: network.encoders[name](each) for name, each in values.items()}
        owners = {"image": tf.repeat(tf.range(PATIENTS), counts)}
        _, scores = network.head(embeddings, owners, tf.cast(cohort.present, tf.float32))
        plain = cox_loss(cohort.time, cohort.event, scores[..., 0])
    assert loss == pytest.approx(float(plain), rel=1e-5)
    first_kernel = network.encoders["image"].trainable_variables[0].value
    expected = 2 * tape.gradient(plain, first_kernel).numpy()  # the two members' losses are summed
    (kernel,) = [each for each in found if each.shape == expected.shape]
    np.testing.assert_allclose(kernel, expected, atol=1e-4 * np.abs(expected).max())


def test_bfloat16_changes_the_arithmetic_and_keeps_the_gradient(simulated, cohort):
    exact, rough = (
        step(*prepared(simulated, cohort, f"training.precision={precision}"), "survival")[1]
        for precision in ("float32", "bfloat16")
    )
    exact, rough = (np.concatenate([each.ravel() for each in gradients]) for gradients in (exact, rough))
    assert rough.dtype == np.float32
    assert not np.array_equal(exact, rough)
    assert np.corrcoef(exact, rough)[0, 1] > 0.98
