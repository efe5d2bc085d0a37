"""Patches with round nuclei of a known size and place, in microns."""

import numpy as np
from PIL import Image

SIDE = 64
CENTRES = ((18, 18), (18, 46), (46, 20), (45, 45))


def drawn_patch(mpp, radius=4.0, centres=CENTRES):
    y, x = (np.mgrid[: SIDE * 4, : SIDE * 4] + 0.5) / 4
    pixels = np.full((*y.shape, 3), (230.0, 160.0, 200.0))
    for row, column in centres:
        pixels[np.hypot(y - row, x - column) < radius] = (80, 50, 130)
    pixels += np.random.default_rng(0).normal(0, 6, (*y.shape, 1))
    return Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).resize((round(SIDE / mpp),) * 2)
