import keras
import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st
from skimage.color import hed_from_rgb, lab2rgb, rgb2lab

from corrsurv_tf.layers.stain import Reinhard, jitter_stain

MEAN, SPREAD = (55, 25, -15), (6, 4, 3)


def tissue(mean, spread, seed=0):
    lab = np.random.default_rng(seed).normal(mean, spread, (32, 32, 3))
    return (255 * lab2rgb(lab)).astype(np.float32)


def moments(patch):
    lab = rgb2lab(np.asarray(patch) / 255)
    return np.array([lab.mean(axis=(0, 1)), lab.std(axis=(0, 1))])


@pytest.fixture(scope="module")
def layer():
    layer = Reinhard()
    layer.adapt([tissue(MEAN, SPREAD), np.full((32, 32, 3), 255)])
    return layer


def test_every_patch_takes_the_colours_of_the_training_tissue(layer):
    patches = np.stack([tissue((65, 10, -5), (4, 5, 2), 1), tissue((40, 30, -25), (7, 3, 4), 2)])
    for patch in layer(patches):
        np.testing.assert_allclose(moments(patch), moments(tissue(MEAN, SPREAD)), atol=0.02)
    assert not layer.trainable_weights


def test_glass_neither_changes_nor_counts(layer):
    patch = tissue((65, 10, -5), (4, 5, 2), 1)
    with_glass = layer(np.hstack([patch, np.full_like(patch, 250)])[None])[0]
    np.testing.assert_allclose(with_glass[:, :32], layer(patch[None])[0], atol=0.02)
    np.testing.assert_allclose(with_glass[:, 32:], 250, atol=0.02)


@given(st.tuples(*[st.sampled_from([0, 1, 128, 230, 255])] * 3))
def test_a_blank_patch_stays_in_range(layer, colour):
    patch = np.full((8, 8, 3), colour, np.float32)
    for result in (layer(patch[None]), jitter_stain(patch, [0, 1])):
        assert np.all((result >= 0) & (result <= 255))


def test_without_a_reference_patches_pass_through():
    patches = tissue(MEAN, SPREAD)[None]
    np.testing.assert_allclose(Reinhard()(patches), patches, atol=0.02)


def test_the_reference_survives_saving_and_export(layer, tmp_path):
    patches = tissue((65, 10, -5), (4, 5, 2), 1)[None]
    keras.Sequential([keras.Input((32, 32, 3)), layer]).save(tmp_path / "model.keras")
    keras.saving.load_model(tmp_path / "model.keras").export(tmp_path / "export", verbose=False)
    exported = tf.saved_model.load(tmp_path / "export")
    np.testing.assert_allclose(exported.serve(patches), layer(patches), atol=0.01)


def test_jitter_depends_on_its_seed_alone():
    patch = tissue(MEAN, SPREAD)
    np.testing.assert_allclose(
        tf.function(jitter_stain)(patch, [1, 2]), jitter_stain(patch, [1, 2]), atol=0.01
    )
    assert np.abs(jitter_stain(patch, [1, 3]) - jitter_stain(patch, [1, 2])).mean() > 1


def test_jitter_scales_and_shifts_each_stain_by_itself():
    patch = tissue(MEAN, SPREAD)
    before, after = (
        -np.log((np.reshape(image, (-1, 3)) + 1) / 256) @ hed_from_rgb
        for image in (patch, jitter_stain(patch, [4, 2]))
    )
    for stain in range(3):
        scale, shift = np.polyfit(before[:, stain], after[:, stain], 1)
        np.testing.assert_allclose(after[:, stain], scale * before[:, stain] + shift, atol=1e-3)
        assert 0.8 <= scale <= 1.2
        assert abs(shift) <= 0.05
