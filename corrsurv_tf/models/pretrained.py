"""A frozen pretrained encoder, from Hugging Face or a folder, as a Keras model of patches."""

import hashlib
import json
from pathlib import Path
from typing import Any

import keras
import numpy as np
from safetensors import SafetensorError

from corrsurv_tf.errors import InputError
from corrsurv_tf.outputs import digest

HUB = "hf://"
LARGEST_SIDE = 256
"""Larger patches are reduced to this: the encoders learned at about this size, and attention is quadratic."""
_FAMILIES = ("resnet", "densenet", "dinov2", "vit")
_SUPPORTED = (
    "An encoder is a ResNet or DenseNet in timm's format, a DINOv2 or ViT in Transformers' format, or one of "
    "these as a KerasHub preset.\nFor any other model, give its feature files as a view's `embeddings`."
)


def load_encoder(name: str, size: int) -> keras.Model:
    """A frozen model from float32 [patches, size, size, 3] RGB in 0..255 to [patches, width].

    The embedding is each channel's mean and standard deviation over the patch, at up to two depths.

    Args:
        name: `hf://owner/model`, or a folder that holds such a model.
    """
    backbone = _backbone(name, min(size, LARGEST_SIDE))
    side = backbone.inputs[0].shape[1]
    pixels = patches = keras.Input((size, size, 3))
    # Trimming a few pixels to a whole number of tokens keeps the detail that resampling would blur.
    if side < size <= LARGEST_SIDE:
        pixels = keras.layers.CenterCrop(side, side)(pixels)
    elif side != size:
        pixels = keras.layers.Resizing(side, side, antialias=True)(pixels)
    encoder = keras.Model(patches, _embedding(backbone, _normalisation(name)(pixels)))
    encoder.trainable = False
    return encoder


def licence(name: str) -> str:
    """The licence that the model's card states, or "not stated"."""
    from huggingface_hub import metadata_load

    card = _file(name, "README.md")
    stated = (card and metadata_load(card)) or {}
    return str(stated.get("license_name") or stated.get("license") or "not stated")


def fingerprint(name: str) -> str:
    """Changes whenever the model's files do."""
    folder = _config_file(name).parent
    if name.startswith(HUB):
        return digest(name, folder.name)  # the hub keeps each commit's files in a folder named after it
    files = (path for path in folder.iterdir() if path.suffix in (".json", ".safetensors", ".h5"))
    return digest([hashlib.sha256(path.read_bytes()).hexdigest() for path in sorted(files)])


def _backbone(name: str, side: int) -> keras.Model:
    config = _json(_config_file(name))
    kind = str(config.get("class_name") or config.get("model_type") or config.get("architecture"))
    family = next((family for family in _FAMILIES if kind.lower().startswith(family)), None)
    if family is None:
        raise InputError(f'{name}: its config.json describes a model of type "{kind}".\n{_SUPPORTED}')
    import keras_hub

    try:
        token = config.get("config", config)["patch_size"] if family == "dinov2" else 1
        # A ViT's position embeddings fix its input size.
        shape = {} if family == "vit" else {"image_shape": (side - side % token, side - side % token, 3)}
        source = name if name.startswith(HUB) else str(_config_file(name).parent.resolve())
        return keras_hub.models.Backbone.from_preset(source, **shape)
    except (ValueError, KeyError, OSError, SafetensorError) as error:
        raise InputError(
            f"{name}: could not be loaded ({str(error).splitlines()[0]})\n{_SUPPORTED}"
        ) from error


def _embedding(backbone: keras.Model, pixels: keras.KerasTensor) -> keras.KerasTensor:
    stages = list(getattr(backbone, "pyramid_outputs", {}).values())
    if len(backbone.output.shape) == 4:
        # A convolutional network's last stage describes everyday objects, and the two before it texture.
        maps, axes = keras.Model(backbone.inputs[0], stages[-3:-1])(pixels), [1, 2]
    else:
        # A ViT shows no stages, and only loads from a Keras file as a whole backbone.
        trunk = stages and keras.Model(backbone.inputs[0], [stages[len(stages) // 2], backbone.output])
        tokens = (pixels.shape[1] // int(np.max(backbone.patch_size))) ** 2
        maps = keras.tree.flatten((trunk or backbone)(pixels))
        maps, axes = [values[:, -tokens:] for values in maps], [1]
    parts = []
    for values in maps:
        # The small constant keeps the gradient finite where a channel is flat.
        parts += [keras.ops.mean(values, axes), keras.ops.sqrt(keras.ops.var(values, axes) + 1e-8)]
    return keras.layers.Concatenate()(parts)


def _normalisation(name: str) -> keras.layers.Rescaling:
    """The scaling of pixels that the model was trained with, from wherever its format keeps that."""
    config = _json(_config_file(name))
    try:
        if "class_name" in config:
            stated = _json(_file(name, "image_converter.json"))["config"]
            return keras.layers.Rescaling(stated["scale"] or 1.0, stated["offset"] or 0.0)
        if "model_type" in config:
            stated = _json(_file(name, "preprocessor_config.json"))
            mean, spread = np.array([stated["image_mean"], stated["image_std"]])
        else:
            mean, spread = np.array([config["pretrained_cfg"]["mean"], config["pretrained_cfg"]["std"]])
    except KeyError:
        raise InputError(
            f"{name}: does not say how its pixels are normalised. Add the model's preprocessor_config.json "
            "(Transformers), image_converter.json (KerasHub) or `pretrained_cfg` in config.json (timm)."
        ) from None
    return keras.layers.Rescaling((1 / 255 / spread).tolist(), (-mean / spread).tolist())


def _config_file(name: str) -> Path:
    path = _file(name, "config.json")
    if path:
        return path
    if name.startswith(HUB):
        raise InputError(
            f"{name}: could not be downloaded, and is not in the Hugging Face cache.\n"
            "Check the name (hf://owner/model) and the network. A gated model needs `hf auth login`.\n"
            "With no network, download the model elsewhere and give its folder as the encoder."
        )
    raise InputError(f"{name}: this is neither hf://owner/model nor a folder that holds a config.json.")


def _file(name: str, file: str) -> Path | None:
    """One of the model's files on this machine, or None where it cannot be had."""
    if not name.startswith(HUB):
        path = Path(name).expanduser() / file
        return path if path.is_file() else None
    from huggingface_hub import errors, hf_hub_download

    try:
        return Path(hf_hub_download(name.removeprefix(HUB), file))
    except (errors.EntryNotFoundError, errors.HfHubHTTPError, errors.HFValidationError):
        return None


def _json(path: Path | None) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes())) if path else {}
    except (ValueError, TypeError) as error:
        raise InputError(f"{path}: is not a JSON object ({error}). Download the model again.") from None
