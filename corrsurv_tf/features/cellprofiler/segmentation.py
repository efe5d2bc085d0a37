"""Finding tissue, nuclei and cells. Every length is in microns, so the resolution does not matter."""

import cv2
import numpy as np
from skimage.segmentation import watershed

from corrsurv_tf.features.cellprofiler.stains import Stains

_GLASS = 0.08
"""The most stain that bare glass shows, in optical density."""
_OUTLINE = 0.3
"""A nucleus ends this far up from the darkness of its tissue to that of the darkest nuclei."""
_FAINTEST = 0.035
"""The least darkness that a nucleus adds, so that tissue with no nuclei gets none."""
_GRAIN, _THINNEST, _CLOSEST_CENTRES, _CYTOPLASM = 0.5, 2.0, 4.0, 4.0
_SMALLEST_AREA, _LARGEST_HOLE, _LARGEST_AREA = 6, 32, 500
_TYPICAL_RADIUS = 2.8
_RESOLUTIONS = (0.25, 0.5, 1.0, 2.0)


def find_tissue(stains: Stains, mpp: float) -> np.ndarray:
    return _blur(stains.haematoxylin + stains.eosin, _GRAIN / mpp) > _GLASS


def find_nuclei(stains: Stains, tissue: np.ndarray, mpp: float) -> np.ndarray:
    """int32 [height, width]: 0, or the number of the pixel's nucleus, counting from 1."""
    if not tissue.any():
        return np.zeros(tissue.shape, np.int32)
    darkness = _blur(_darkness(stains), _GRAIN / mpp)
    # Otsu's threshold would split the tissue itself where nuclei are few.
    between, darkest = np.percentile(darkness[tissue], [40, 99.5])
    inside = darkness > between + max(_OUTLINE * (darkest - between), _FAINTEST)
    inside = _fill_holes(inside, _LARGEST_HOLE / mpp**2).view(np.uint8)
    inside = cv2.morphologyEx(inside, cv2.MORPH_OPEN, _element(cv2.MORPH_ELLIPSE, _THINNEST / mpp))

    # Touching nuclei are parted where they are narrow and pale.
    depth = _blur(cv2.distanceTransform(inside, cv2.DIST_L2, 5) * darkness, 2 * _GRAIN / mpp)
    centres = inside & (depth == cv2.dilate(depth, _element(cv2.MORPH_RECT, _CLOSEST_CENTRES / mpp)))
    labels = watershed(-depth, cv2.connectedComponents(centres)[1], mask=inside)
    area = np.bincount(labels.ravel()) * mpp**2
    return keep(labels, (area >= _SMALLEST_AREA) & (area <= _LARGEST_AREA))


def grow_cells(nuclei: np.ndarray, mpp: float) -> np.ndarray:
    """Each nucleus and the pixels near it, as H&E shows no cell borders (CellProfiler's "Distance - N")."""
    distance, nearest = cv2.distanceTransformWithLabels(
        (nuclei == 0).view(np.uint8), cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL
    )
    # OpenCV numbers the nuclei's pixels from 1, in reading order.
    return np.insert(nuclei[nuclei > 0], 0, 0)[nearest] * (distance <= _CYTOPLASM / mpp)


def keep(labels: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """`labels` with only the objects whose number is true in `wanted`, counted from 1 again."""
    numbers = np.cumsum(wanted[1:], dtype=np.int32) * wanted[1:]
    return np.insert(numbers, 0, 0)[labels]


def likely_resolution(patch: Stains) -> float:
    """The usual resolution at which the patch's blobs of haematoxylin have most nearly a nucleus's size."""
    darkness = _darkness(patch)

    def response(mpp: float) -> float:
        # The scale-normalised Laplacian of a Gaussian peaks on a disc of radius sigma times root two.
        sigma = _TYPICAL_RADIUS / 2**0.5 / mpp
        return float(np.percentile(-(sigma**2) * cv2.Laplacian(_blur(darkness, sigma), -1), 99.5))

    return max(_RESOLUTIONS, key=response)


def _darkness(stains: Stains) -> np.ndarray:
    """0 to 1. Eosin discounts red cells, and saturating keeps black nuclei from hiding pale ones."""
    return 1 - np.exp(-np.maximum(stains.haematoxylin - 0.3 * stains.eosin, 0))


def _element(shape: int, width: float) -> np.ndarray:
    side = 2 * round(width / 2) + 1
    return cv2.getStructuringElement(shape, (side, side))


def _blur(image: np.ndarray, sigma: float) -> np.ndarray:
    return cv2.GaussianBlur(image, (0, 0), sigma)


def _fill_holes(inside: np.ndarray, largest: float) -> np.ndarray:
    """Fills a nucleus's pale centre, and not the gland that a ring of nuclei encloses."""
    _, gaps, sizes, _ = cv2.connectedComponentsWithStats((~inside).view(np.uint8), connectivity=4)
    return inside | (sizes[:, cv2.CC_STAT_AREA] <= largest)[np.asarray(gaps, np.int32)]
