import json

import huggingface_hub
import keras
import numpy as np
import pytest
import tensorflow as tf

from corrsurv_tf.errors import InputError
from corrsurv_tf.models.pretrained import licence, load_encoder
from tests.encoders import OFFSET, SCALE, write_encoder


def noise(size):
    return np.random.default_rng(0).uniform(0, 255, (2, size, size, 3)).astype(np.float32)


def assert_survives_saving(encoder, patches, folder):
    expected = encoder(patches).numpy()
    encoder.save(folder / "model.keras")
    loaded = keras.saving.load_model(folder / "model.keras", safe_mode=True)
    np.testing.assert_allclose(loaded(patches), expected, atol=1e-4)
    encoder.export(folder / "export", verbose=False)
    exported = tf.saved_model.load(folder / "export")
    np.testing.assert_allclose(exported.serve(patches), expected, atol=1e-3)
    assert b"PyFunc" not in (folder / "export" / "saved_model.pb").read_bytes()


def test_a_convolutional_embedding_pools_the_normalised_patch_before_the_last_stage(tmp_path):
    backbone, patches = write_encoder(tmp_path), noise(40)
    stages = keras.Model(backbone.input, backbone.pyramid_outputs)(patches * SCALE + OFFSET)
    expected = [pool(stages[key].numpy(), axis=(1, 2)) for key in ("P2", "P3") for pool in (np.mean, np.std)]

    encoder = load_encoder(str(tmp_path), 40)

    np.testing.assert_allclose(encoder(patches, training=True), np.hstack(expected), atol=2e-4)
    assert not encoder.trainable_weights


def test_a_transformer_pools_its_patch_tokens_and_not_its_class_token(tmp_path):
    backbone, patches = write_encoder(tmp_path, "vit"), noise(48)
    tokens = backbone((patches * SCALE + OFFSET).astype(np.float32)).numpy()[:, 1:]
    expected = np.hstack([tokens.mean(axis=1), tokens.std(axis=1)])
    np.testing.assert_allclose(load_encoder(str(tmp_path), 48)(patches), expected, atol=1e-4)


@pytest.mark.parametrize(
    ("family", "size"),
    [
        ("resnet", 300),
        ("dinov2", 32),
        pytest.param("vit", 32, marks=pytest.mark.slow),
        pytest.param("densenet", 64, marks=pytest.mark.slow),
    ],
)
def test_an_encoder_survives_saving_and_export(tmp_path, family, size):
    write_encoder(tmp_path / "encoder", family)
    assert_survives_saving(load_encoder(str(tmp_path / "encoder"), size), noise(size), tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "width"), [("hf://timm/resnet18.a1_in1k", 768), ("hf://facebook/dinov2-small", 1536)]
)
def test_a_model_from_the_hub(tmp_path, name, width):
    encoder = load_encoder(name, 64)
    scaling = next(layer for layer in encoder.layers if isinstance(layer, keras.layers.Rescaling))
    imagenet_mean = 255 * np.array([[[[0.485, 0.456, 0.406]]]], np.float32)
    np.testing.assert_allclose(scaling(imagenet_mean), 0, atol=1e-5)
    assert encoder.output.shape == (None, width)
    assert licence(name) == "apache-2.0"
    assert_survives_saving(encoder, noise(64), tmp_path)


def test_the_licence_comes_from_the_model_card(tmp_path):
    assert licence(str(tmp_path)) == "not stated"
    (tmp_path / "README.md").write_text("---\nlicense: other\nlicense_name: research-only\n---\n# A model\n")
    assert licence(str(tmp_path)) == "research-only"


@pytest.mark.parametrize(
    ("config", "message"),
    [
        (None, "nor a folder that holds a config.json"),
        ("<html>", "not a JSON object"),
        (json.dumps({"model_type": "bert"}), 'of type "bert"'),
        (json.dumps({"architecture": "vit_large_patch16_224"}), "feature files"),
        (json.dumps({"model_type": "dinov2"}), "could not be loaded"),
    ],
)
def test_a_folder_without_a_supported_model_is_refused(tmp_path, config, message):
    if config:
        (tmp_path / "config.json").write_text(config)
    with pytest.raises(InputError, match=message):
        load_encoder(str(tmp_path), 32)


def test_a_normalisation_is_never_guessed(tmp_path):
    write_encoder(tmp_path)
    (tmp_path / "image_converter.json").unlink()
    with pytest.raises(InputError, match="how its pixels are normalised"):
        load_encoder(str(tmp_path), 32)


def test_with_no_network_the_message_offers_a_folder(monkeypatch):
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(InputError, match=r"(?s)could not be downloaded.*give its folder"):
        load_encoder("hf://owner/model", 32)
