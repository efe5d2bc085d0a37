import keras
import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from corrsurv_tf.baseline import fit_baseline
from corrsurv_tf.cohort.views import TableView
from corrsurv_tf.layers.bags import Pool, decode_patch
from corrsurv_tf.layers.members import MemberLayer
from corrsurv_tf.layers.output import Prognosis
from corrsurv_tf.layers.pixels import MuteStain
from corrsurv_tf.layers.tables import ScaleTable
from corrsurv_tf.models.branches import PixelBranch
from corrsurv_tf.preprocessing import fit_transform
from tests.cohorts import table_cohort

awkward = st.sampled_from([np.nan, np.inf, -np.inf, 0, 1, 2, -3.5, 0.25, 1e9, 1e9 + 128])


@pytest.mark.parametrize("scaling", ["standard", "rank", "normal"])
@given(arrays(np.float32, (14, 4), elements=awkward))
def test_the_scaling_layer_is_the_numpy_transform(scaling, values):
    table = TableView(tuple("abcd"), values[:10], levels={"d": ("x", "y", "z")})
    transform = fit_transform(table, 2, scaling)
    expected = transform.apply(values)
    assert np.isfinite(expected).all()
    assert ScaleTable.of(transform)(values).numpy() == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("size", [32, 100])
def test_each_member_is_the_papers_cnn(size):
    random = np.random.default_rng(0)
    encoder = PixelBranch("image", size, False, "float32").encoder(members=2)
    layers = [layer for layer in encoder.layers if isinstance(layer, MemberLayer)]
    for layer in layers:
        layer.set_weights([random.normal(0, 0.1, weight.shape) for weight in layer.weights])
    pixels = maps = random.normal(size=(3, size, size, 3)).astype(np.float32)
    for layer, stride in zip(layers, (3, 2, 2), strict=False):
        kernel, bias = (weight[..., 1, :] for weight in layer.get_weights())
        padding = "valid" if maps.shape[1] >= len(kernel) else "same"
        maps = keras.ops.relu(keras.ops.conv(maps, kernel, stride, padding) + bias)
        maps = keras.ops.max_pool(maps, 2) if stride == 3 else maps
    kernel, bias = (weight[..., 1, :] for weight in layers[-1].get_weights())
    expected = np.maximum(np.reshape(maps, (3, -1)) @ kernel / maps.shape[1] ** 2 + bias, 0)
    assert encoder(pixels).numpy()[:, 1] == pytest.approx(expected, abs=1e-4)


def test_pooling_by_mean_and_by_attention():
    items, owner, present = np.array([[1.0], [3.0], [7.0]]), np.array([0, 0, 2]), np.ones((3, 1))
    assert Pool()([items, owner, present]).numpy().ravel() == pytest.approx([2, 0, 7])
    attention = 500 + np.log([[3], [1], [1]])
    assert Pool()([items, owner, present, attention]).numpy().ravel() == pytest.approx([1.5, 0, 7], abs=1e-3)


@pytest.mark.parametrize("encode", [tf.io.encode_png, tf.io.encode_jpeg])
def test_a_patch_of_another_size_is_refused(encode):
    grey = encode(tf.fill([20, 20, 1], tf.constant(9, tf.uint8)))
    assert (decode_patch(grey, 20).numpy() == np.full((20, 20, 3), 9)).all()
    with pytest.raises(tf.errors.InvalidArgumentError, match="16 x 16"):
        decode_patch(grey, 16)


def test_the_prognosis_layer_is_the_numpy_baseline():
    cohort = table_cohort()
    risk = cohort.views["genes"].values[:, 0]
    baseline = fit_baseline(cohort.time, cohort.event, risk)
    present = (np.arange(len(risk)) > 0)[:, None].astype(np.float32)
    outputs = Prognosis.of(baseline, (100.0, 400.0))([risk[:, None], present])
    assert (
        np.isnan(outputs["risk"][0]) and np.isnan(outputs["survival"][0]).all() and outputs["group"][0] == -1
    )
    assert outputs["survival"].numpy()[1:] == pytest.approx(baseline.survival(risk[1:], [100, 400]), abs=1e-5)
    assert outputs["percentile"].numpy()[1:] == pytest.approx(baseline.percentile(risk[1:]), abs=1e-2)
    assert (outputs["group"].numpy()[1:] == baseline.group(risk[1:])).all()


@pytest.mark.parametrize(("side", "step"), [(16, 1), (259, 2)])
def test_muting_keeps_a_trace_of_each_channels_mean_and_contrast(side, step):
    pixels = np.random.default_rng(0).normal([200, 90, 250], [30, 5, 0], (2, side, side, 3))
    scaled = (pixels - 160) / 64
    mean, variance = (each(scaled[:, ::step, ::step], (1, 2), keepdims=True) for each in (np.mean, np.var))
    expected = (scaled - mean) / (variance + 0.002) ** 0.375 + 0.15 * mean
    np.testing.assert_allclose(MuteStain()(pixels), expected, atol=1e-4)
