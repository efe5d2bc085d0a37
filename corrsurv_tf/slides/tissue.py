"""Telling tissue from glass, ink and blur.

Thresholds are absolute, and relative only to the slide's own glass. One fitted to the slide's histogram
would find tissue on an empty slide, and lose a pale biopsy beside a dark one.
"""

import cv2
import numpy as np

from corrsurv_tf.slides.slide import Thumbnail

BACKGROUND, INK, BLUR = "background", "ink", "blur"
_COLOUR_MPP = 8.0  # colours are judged where single nuclei and red cells are averaged away
_FOCUS_MPP = 1.0
_LEAST_PINK, _LEAST_SHADE, _LEAST_CHROMA = 5, 7, 24
_MOST_INK = 0.01
_LEAST_SHARPNESS = 0.2  # scans in focus have 0.5 to 1, and a Gaussian blur of 1.5 microns leaves 0.15
_NOISE = 1.5  # the fine detail that rounding and JPEG give to any image


class Tissue:
    """Where one slide has tissue, for patches of `extent` full-resolution pixels of `slide_mpp` microns."""

    def __init__(self, thumbnail: Thumbnail, slide_mpp: float, extent: int) -> None:
        self._patch_microns = extent * slide_mpp
        self._slide_mpp = slide_mpp
        self._colour_mpp = min(_COLOUR_MPP, self._patch_microns / 8)
        thumbnail_mpp = slide_mpp * thumbnail.box.width / thumbnail.pixels.shape[1]
        coarse = _reduced(thumbnail.pixels, self._colour_mpp / thumbnail_mpp)
        self._glass = _glass(coarse)
        self._map = Thumbnail(self._tissue_and_ink(coarse)[0], thumbnail.box)
        self._sums = cv2.integral(self._map.pixels.view(np.uint8))

    def fills(self, xs: np.ndarray, ys: np.ndarray, extent: int, share: float) -> np.ndarray:
        """bool [ys, xs]: whether tissue fills about `share` of the square with each top left corner."""
        (left, right), (top, bottom) = self._edges(xs, extent, 0), self._edges(ys, extent, 1)
        rows = self._sums[bottom] - self._sums[top]
        return rows[:, right] - rows[:, left] >= share * np.outer(bottom - top, right - left)

    def points(self) -> np.ndarray:
        """[points, 2]: full-resolution x and y, spread evenly over the tissue."""
        box, mask = self._map.box, self._map.pixels
        return (np.argwhere(mask)[:, ::-1] + 0.5) * box[2:] / mask.shape[::-1] + box[:2]

    def fault(self, patch: np.ndarray, least_share: float) -> str | None:
        """Why an RGB patch is unfit, if it is."""
        mpp = self._patch_microns / len(patch)
        fine = _reduced(patch, max(_FOCUS_MPP, self._slide_mpp) / mpp)
        tissue, ink = self._tissue_and_ink(_reduced(fine, self._colour_mpp * len(fine) / self._patch_microns))
        if ink.mean() > _MOST_INK:
            return INK
        # The map of the slide counts the gaps in loose tissue as tissue, so they are measured here.
        grey = cv2.cvtColor(fine, cv2.COLOR_RGB2GRAY)
        darker = np.count_nonzero(grey < int(self._glass.mean()) - _LEAST_SHADE) / grey.size
        if min(tissue.mean(), darker) < 0.85 * least_share:
            return BACKGROUND
        return BLUR if _is_blurred(grey, tissue) else None

    def _edges(self, starts: np.ndarray, extent: int, axis: int) -> tuple[np.ndarray, np.ndarray]:
        pixels = self._map.pixels.shape[1 - axis]
        scale = pixels / self._map.box[2 + axis]
        starts = starts - self._map.box[axis]
        first = np.clip(np.rint(starts * scale), 0, pixels - 1)
        return first.astype(int), np.clip(np.rint((starts + extent) * scale), first + 1, pixels).astype(int)

    def _tissue_and_ink(self, pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        # Dividing by the glass takes out the tint of the lamp, and leaves brighter pixels white.
        balanced = cv2.transform(pixels, np.diag(255 / self._glass))
        red, green, blue = (channel.astype(np.int16) for channel in cv2.split(balanced))
        hue, saturation, value = cv2.split(cv2.cvtColor(balanced, cv2.COLOR_RGB2HSV))  # hue in 2-degree steps
        ink = (
            ((hue >= 35) & (hue < 100) & (saturation > 30))  # green
            | ((hue >= 100) & (hue <= 123) & (saturation > 110))  # blue
            | (((hue <= 5) | (hue >= 176)) & (saturation > 170))  # red
            | (value < 80)  # black
        )
        ink = cv2.morphologyEx(ink.view(np.uint8), cv2.MORPH_OPEN, np.ones((3, 3), np.uint8)).view(bool)
        # Haematoxylin and eosin both absorb green. Other stains need a stronger colour to count.
        stained = (red + blue - 2 * green >= 2 * _LEAST_PINK) | (saturation >= _LEAST_CHROMA)
        return stained & ~ink, ink


def _reduced(pixels: np.ndarray, factor: float) -> np.ndarray:
    """Averaged down by the nearest whole factor. OpenCV is fast at those, and fastest at halves."""
    whole = max(min(round(factor), *pixels.shape[:2]), 1)
    while whole > 1:
        step = whole if whole % 2 else 2
        pixels = cv2.resize(pixels, None, fx=1 / step, fy=1 / step, interpolation=cv2.INTER_AREA)
        whole //= step
    return pixels


def _glass(pixels: np.ndarray) -> np.ndarray:
    """The colour of the bright, greyish and featureless part of a slide, or white if there is none."""
    grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
    relief = cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, np.ones((5, 5), np.uint8))
    flat = pixels[::4, ::4][((relief <= 3) & (grey > 170) & (grey < 255))[::4, ::4]]
    glass = flat[np.ptp(flat, axis=1) < _LEAST_CHROMA]
    return np.median(glass, axis=0) if len(glass) > 0.02 * grey.size / 16 else np.full(3, 255.0)


def _is_blurred(grey: np.ndarray, tissue: np.ndarray) -> bool:
    """Whether over a third of the tissue lacks fine detail beside its coarse detail.

    The ratio of the two does not depend on contrast, so a pale stain is not taken for blur.
    """
    blocks = min(max(len(grey) // 64, 1), 4)
    reduced = _reduced(grey, 4)
    # Even badly blurred tissue has relief. Flat colour, as in a drawn slide, has nothing to be out of focus.
    flat = cv2.morphologyEx(reduced, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)) == 0
    if flat[cv2.resize(tissue.view(np.uint8), flat.shape[::-1]) > 0].sum() > flat.size * tissue.mean() / 2:
        return False

    def by_block(values: np.ndarray) -> np.ndarray:
        side = len(values) // blocks
        return values[: side * blocks, : side * blocks].reshape(blocks, side, blocks, side).mean(axis=(1, 3))

    fine, coarse = (
        by_block(cv2.convertScaleAbs(cv2.Laplacian(image, cv2.CV_16S))) for image in (grey, reduced)
    )
    blurred = fine - _NOISE < _LEAST_SHARPNESS * coarse
    weights = by_block(tissue)
    return bool(weights[blurred].sum() > weights.sum() / 3)
