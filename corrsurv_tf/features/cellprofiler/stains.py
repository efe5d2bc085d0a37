"""Separating haematoxylin from eosin (Ruifrok and Johnston 2001)."""

from typing import NamedTuple

import cv2
import numpy as np

# Each stain's optical density in red, green and blue, and a third axis for what neither explains.
_COLOURS = np.array([[0.644, 0.717, 0.267], [0.093, 0.954, 0.283]])
_UNMIX = np.linalg.inv([*_COLOURS, np.cross(*_COLOURS)])[:, :2].T
_DENSITY = -np.log10(np.arange(1, 257) / 256).astype(np.float32)


class Stains(NamedTuple):
    """Each is float32 [height, width], in optical density."""

    haematoxylin: np.ndarray
    eosin: np.ndarray


def separate(rgb: np.ndarray) -> Stains:
    """The stains of a uint8 [height, width, 3] image."""
    return Stains(*cv2.split(cv2.transform(cv2.LUT(rgb, _DENSITY), _UNMIX)))
