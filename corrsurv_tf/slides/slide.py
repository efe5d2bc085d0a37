"""A slide or plain image, opened: its size, its resolution, and any part of it at any scale.

Only the scan itself is decoded, never the label or macro image.
"""

import contextlib
import dataclasses
import logging
import re
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import openslide
import tifffile
from PIL import Image

from corrsurv_tf.errors import InputError
from corrsurv_tf.slides.levels import Level, image_levels, openslide_levels, tiff_levels

_MOST_PIXELS_AT_ONCE = 2**23
_COARSER_BY = 1.03  # a 40x scan at 0.2525 microns per pixel serves 0.5 from its half-size level
_MICROSCOPE_MPP = (0.02, 10)  # image editors write 72 or 300 dpi, which are 353 and 85 microns per pixel
_MICRONS_IN: dict[int, int] = {tifffile.RESUNIT.INCH: 25_400, tifffile.RESUNIT.CENTIMETER: 10_000}
_DESCRIBED_MPP = re.compile(r'(?:\|MPP = |PhysicalSizeX=")(\d*\.?\d+)')

# What these say of a large or damaged file is said again, by name, if it cannot be read.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)
logging.getLogger("tifffile").addHandler(logging.NullHandler())


class Box(NamedTuple):
    """A rectangle in full-resolution pixels."""

    x: int
    y: int
    width: int
    height: int


@dataclasses.dataclass(frozen=True, eq=False)
class Thumbnail:
    pixels: np.ndarray
    """uint8 RGB."""
    box: Box
    """The part of the slide that it shows."""

    def place(self, points: np.ndarray) -> np.ndarray:
        """From [..., 2] full-resolution x and y to this picture's pixels."""
        return (points - self.box[:2]) * self.pixels.shape[1::-1] / self.box[2:]


@dataclasses.dataclass(frozen=True, eq=False)
class Slide:
    path: Path
    bounds: Box
    """The scanned part. Some scanners (MIRAX, Leica) set it inside a larger, empty canvas."""
    mpp: float | None
    """Microns per full-resolution pixel, or None where the file states nothing believable."""
    levels: list[Level]

    def read(self, box: Box, width: int, height: int) -> np.ndarray:
        """`box` as uint8 RGB [height, width, 3], from the smallest level that has the detail for it."""
        scale = max(box.width / width, 1) * _COARSER_BY
        level = max((lv for lv in self.levels if lv.downsample <= scale), key=lambda lv: lv.downsample)
        with _readable(self.path):
            return _resampled(level, [round(value / level.downsample) for value in box], width, height)

    def thumbnail(self, side: int = 1600) -> Thumbnail:
        scale = min(side / max(self.bounds[2:]), 1)
        width, height = (max(round(length * scale), 1) for length in self.bounds[2:])
        return Thumbnail(self.read(self.bounds, width, height), self.bounds)


@contextlib.contextmanager
def open_slide(path: Path) -> Iterator[Slide]:
    """Opens whatever OpenSlide reads, any other colour TIFF, or a plain image. Threads may share it."""
    with contextlib.ExitStack() as opened:
        with _readable(path):
            slide = _open(path, opened)
        yield slide


def _open(path: Path, opened: contextlib.ExitStack) -> Slide:
    vendor = openslide.OpenSlide.detect_format(path)
    with path.open("rb") as file:
        is_tiff = file.read(2) in (b"II", b"MM")
    stated = None
    if is_tiff and vendor in ("aperio", "generic-tiff", None):
        tiff = opened.enter_context(tifffile.TiffFile(path))
        page = tiff.pages.first
        stated = _tiff_mpp(page)
        if levels := tiff_levels(tiff):
            return Slide(path, Box(0, 0, page.imagewidth, page.imagelength), stated, levels)
    if vendor:
        slide = opened.enter_context(openslide.OpenSlide(path))
        canvas = Box(0, 0, *slide.dimensions)._asdict()
        bounds = Box(*(int(slide.properties.get(f"openslide.bounds-{key}", canvas[key])) for key in canvas))
        stated = stated or _believable(float(slide.properties.get("openslide.mpp-x", 0)))
        return Slide(path, bounds, stated, openslide_levels(slide))
    image = opened.enter_context(Image.open(path))
    dpi = float(image.info.get("dpi", [0])[0])
    return Slide(
        path, Box(0, 0, *image.size), stated or _believable(dpi and 25_400 / dpi), image_levels(image)
    )


def _tiff_mpp(page: tifffile.TiffPage) -> float | None:
    if described := _DESCRIBED_MPP.search(page.description.replace(",", ".")):
        return _believable(float(described[1]))
    imagej_microns = re.search(r"^unit=(microns?|(u|\\u00B5)m)$", page.description, re.MULTILINE)
    microns = 1 if imagej_microns else _MICRONS_IN.get(page.resolutionunit, 0)
    pixels, units = page.tags.valueof("XResolution", (0, 1))
    return _believable(pixels and microns * units / pixels)


def _believable(mpp: float) -> float | None:
    return mpp if _MICROSCOPE_MPP[0] <= mpp <= _MICROSCOPE_MPP[1] else None


@contextlib.contextmanager
def _readable(path: Path) -> Iterator[None]:
    try:
        yield
    except Image.DecompressionBombError:
        raise InputError(
            f"{path}: too large to hold in memory as a plain image. Save it as a tiled TIFF, "
            "for example: vips tiffsave IN OUT.tif --tile --pyramid --compression jpeg"
        ) from None
    except Exception as error:  # every decoder has its own ways of failing on a damaged file
        reason = (
            "it is not a known kind of slide" if isinstance(error, Image.UnidentifiedImageError) else error
        )
        raise InputError(f"{path}: cannot be read ({reason}). If it is damaged, copy it again.") from error


def _resampled(level: Level, box: list[int], width: int, height: int) -> np.ndarray:
    """Reads in halves until a part is small, so that a huge level never has to fit in memory."""
    x, y, across, down = box[0], box[1], max(box[2], 1), max(box[3], 1)
    if across * down > _MOST_PIXELS_AT_ONCE and height > 1 and (down > 1024 or width == 1):
        half = height // 2
        cut = round(down * half / height)
        top = _resampled(level, [x, y, across, cut], width, half)
        return np.vstack([top, _resampled(level, [x, y + cut, across, down - cut], width, height - half)])
    if across * down > _MOST_PIXELS_AT_ONCE and width > 1:
        half = width // 2
        cut = round(across * half / width)
        left = _resampled(level, [x, y, cut, down], half, height)
        return np.hstack([left, _resampled(level, [x + cut, y, across - cut, down], width - half, height)])
    pixels = level.read(x, y, across, down)
    if (across, down) == (width, height):
        return pixels
    # Averaging avoids aliasing, but would soften a patch that hardly changes size.
    shrinking = across > 1.2 * width
    return cv2.resize(pixels, (width, height), interpolation=cv2.INTER_AREA if shrinking else cv2.INTER_CUBIC)
