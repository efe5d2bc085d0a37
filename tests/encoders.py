"""Tiny pretrained encoders with random weights, and patches to give them."""

import numpy as np
from PIL import Image

SCALE, OFFSET = [0.01, 0.02, 0.03], [-1.0, -2.0, -3.0]


def write_encoder(folder, family="resnet", seed=0):
    """Saves a KerasHub preset in `folder`, and returns its backbone."""
    import keras
    import keras_hub

    keras.utils.set_random_seed(seed)
    models = keras_hub.models
    backbone = {
        "resnet": lambda: models.ResNetBackbone([64], [3], [64, 6, 8], [1, 1, 1], [1, 2, 2], "basic_block"),
        "densenet": lambda: models.DenseNetBackbone([1, 1, 1], growth_rate=4),
        "dinov2": lambda: models.DINOV2Backbone(14, 2, 8, 2, 16, position_embedding_shape=(56, 56)),
        "vit": lambda: models.ViTBackbone((48, 48, 3), 16, 1, 2, 8, 16),
    }[family]()
    backbone.save_to_preset(str(folder))
    keras_hub.layers.ImageConverter(scale=SCALE, offset=OFFSET).save_to_preset(str(folder))
    return backbone


def write_patches(folder, counts, size=32, seed=0):
    """Each patient's paths: JPEG patches of noise."""
    folder.mkdir(parents=True, exist_ok=True)
    random = np.random.default_rng(seed)
    paths = [[folder / f"{patient}_{i}.jpg" for i in range(count)] for patient, count in enumerate(counts)]
    for path in (path for own in paths for path in own):
        Image.fromarray(random.integers(0, 256, (size, size, 3), np.uint8)).save(path)
    return tuple(map(tuple, paths))
